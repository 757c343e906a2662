"""An invented source, and answers to it, for tests of the rules."""

import json

from sumgate import RuleSettings
from sumgate.models.state import Draft
from sumgate.models.verdict import CLAIM_RULES
from sumgate.policy.requests import generation_request, with_prompt
from sumgate.profiles import Profiles
from sumgate.rules.case import Task, Translated, Written
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.verdicts import judge
from sumgate.settings.all import Settings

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
FORM_ONLY = dict.fromkeys(CLAIM_RULES, "off")
"""Severities for an answer that is made up to try another rule, and need not be true."""


def answer(*points, headline=HEADLINE):
    return json.dumps({"headline": headline, "points": list(points or POINTS)})


def judged(output, source=SOURCE, *, finish_reason=None, own_call=False, target=None, **settings):
    """The verdict, by default without the language audit and the rules on claims."""
    settings["severity"] = FORM_ONLY | settings.get("severity", {})
    task = Task(source, target, shown=["a prompt"] * own_call)
    rulebook = Rulebook(RuleSettings(**settings))
    return judge(task, Written(output, finish_reason), rulebook)


def request_for(source, settings=None, **draft):
    """What the worker would ask."""
    profile = Profiles(settings or Settings())[None]
    return generation_request(Draft(source=source, **{"language": "en"} | draft), profile)


def judge_reply(source, reply, settings=None, *, purpose="summary"):
    """The verdict on a reply to the worker's own request."""
    profile = Profiles(settings or Settings())[None]
    task = with_prompt(Task(source, "en", purpose=purpose), Draft(purpose=purpose), profile)
    return judge(task, Written(reply.text, reply.finish_reason), profile.rulebook)


def recheck(source, summary, translations, *, target, purpose="summary", **settings):
    task = Task(source, target, purpose=purpose)
    rulebook = Rulebook(RuleSettings(**settings))
    return judge(task, Translated(summary.model_dump(), translations), rulebook)


def rules_of(verdict):
    return [finding.rule for finding in verdict.findings]
