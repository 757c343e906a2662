"""An invented source, and answers to it, for tests of the rules."""

import json

from sumgate import RuleSettings
from sumgate.judgment import judge_answer

SENTENCES = [
    "The ferry to the northern island stops running in November.",
    "Engineers found cracks in both of its propeller shafts.",
    "A smaller boat will carry foot passengers twice a day.",
    "Cars must go round by the bridge, which takes an hour.",
    "Season tickets will be refunded at the harbour office.",
    "The repairs should be finished before the spring fair.",
]
SOURCE = " ".join(SENTENCES)
HEADLINE = "Island ferry is out of service"
POINTS = ["Damage keeps the ferry in dock all winter.", "Drivers face a long detour until then."]


def answer(*points, headline=HEADLINE):
    return json.dumps({"headline": headline, "points": list(points or POINTS)})


def judged(output, source=SOURCE, *, finish_reason=None, own_call=False, **settings):
    """The verdict without the language audit."""
    rules = RuleSettings(**settings)
    return judge_answer(
        source, output, target=None, finish_reason=finish_reason, own_call=own_call, rules=rules
    )


def rules_of(verdict):
    return [finding.rule for finding in verdict.findings]
