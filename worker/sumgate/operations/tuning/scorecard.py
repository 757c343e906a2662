"""What each rule does to labelled answers, and the settings for a rate of false alarms."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from zlib import crc32

from sumgate.models.verdict import Action, Verdict
from sumgate.operations.submissions import Row, Submission
from sumgate.operations.tuning import search
from sumgate.operations.tuning.measures import measure, without_limits
from sumgate.operations.tuning.search import STOPPING, UNSUPPORTED, Choice, Example
from sumgate.profiles import Profile
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings

_BAD_NEEDED = 10


class Scorecard:
    """One profile's labelled answers. They are kept only if there is a `rate` to aim at."""

    def __init__(self, profile: Profile, rate: float | None) -> None:
        self._profile, self._rate = profile, rate
        self._labels: Counter[str] = Counter()
        self._stopped: Counter[str] = Counter()
        self._rules: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._kept: list[Submission] = []

    def add(self, answer: Submission, verdict: Verdict) -> None:
        assert answer.label
        rulebook = self._profile.rulebook
        stopping = _stopping(answer, verdict, rulebook)
        self._labels[answer.label] += 1
        self._stopped[answer.label] += bool(stopping)
        for rule in stopping | _remarks(answer, verdict):
            self._rules[rule][answer.label] += 1
            self._rules[rule]["alone"] += answer.label == "bad" and not stopping - {rule}
        if self._rate is not None:
            self._kept.append(answer)

    def row(self) -> Row:
        name, listed = self._profile.name, self._profile.rulebook.listed()
        severities = {rule["rule"]: rule["severity"] for rule in listed}
        ranked = sorted(self._rules.items(), key=lambda item: (-item[1]["bad"], item[0]))
        return {
            **({"profile": name} if name else {}),
            "good": self._labels["good"],
            "bad": self._labels["bad"],
            "caught": self._stopped["bad"],
            "refused": self._stopped["good"],
            "rules": [
                {"rule": rule, "severity": severities.get(rule, "hold")}
                | {"caught": seen["bad"], "alone": seen["alone"], "refused": seen["good"]}
                for rule, seen in ranked
            ],
            "advice": None if self._rate is None else self._advice(self._rate),
        }

    def _advice(self, rate: float) -> Row:
        needed = {"good": search.good_needed(rate), "bad": _BAD_NEEDED}
        if any(self._labels[label] < count for label, count in needed.items()):
            return {"false_alarms": rate, "labels_needed": needed}
        rulebook = self._profile.rulebook
        choice = search.choose(list(self._examples()), rulebook, rate)
        settings = _settings(choice, rulebook)
        values = {name: getattr(rulebook.settings, name) for name in RuleSettings.model_fields}
        changed = replace(rulebook, settings=RuleSettings(**values | settings))
        # The search goes by measures. What is reported is what the rules themselves then do.
        stopped = Counter(
            each.label for each in self._kept if _stopping(each, each.verdict(changed), changed)
        )
        return {
            "false_alarms": rate,
            "reached": stopped["good"] <= search.allowed(rate, self._labels["good"]),
            "settings": settings,
            "caught": stopped["bad"],
            "refused": stopped["good"],
            "unseen": choice.unseen._asdict(),
        }

    def _examples(self) -> Iterator[Example]:
        rulebook = self._profile.rulebook
        lenient = without_limits(rulebook, search.stopping_limits(rulebook))
        for each in self._kept:
            verdict = each.verdict(lenient)
            yield Example(
                each.label == "good",
                # Answers to one source are alike, so they are left out together.
                crc32(each.chunk.source.encode(errors="replace")) % search.FOLDS,
                frozenset(_rejecting(verdict, lenient) | _remarks(each, verdict)),
                {setting: value for setting, value, _ in measure(each.read())},
                each.score,
            )


def _remarks(answer: Submission, verdict: Verdict) -> set[str]:
    recorded = set() if answer.score is None else {UNSUPPORTED}
    return {warning.rule for warning in verdict.warnings} | recorded


def _stopping(answer: Submission, verdict: Verdict, rulebook: Rulebook) -> set[str]:
    """The rules that stop the answer, the verifier's by its recorded score included."""
    rules = _rejecting(verdict, rulebook)
    doubted = answer.score is not None and answer.score < rulebook.settings.verify_threshold
    if doubted and rulebook.severity(UNSUPPORTED) in STOPPING:
        rules.add(UNSUPPORTED)
    return rules


def _rejecting(verdict: Verdict, rulebook: Rulebook) -> set[str]:
    # A translated answer is kept, so it is neither caught nor refused.
    if verdict.action not in (Action.REGENERATE, Action.HOLD):
        return set()
    # Findings also tell of what was mended, which stops an answer only if nothing is left.
    rules = {f.rule for f in verdict.findings if rulebook.severity(f.rule) in STOPPING}
    return rules or {f.rule for f in verdict.findings if f.reason is verdict.reason}


def _settings(choice: Choice, rulebook: Rulebook) -> Row:
    """A new table of severities replaces the old, so it repeats what that has."""
    severity = rulebook.settings.severity | choice.severity
    return choice.limits | ({"severity": severity} if choice.severity else {})
