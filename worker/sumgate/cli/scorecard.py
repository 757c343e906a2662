"""The part of `calibrate` that needs labels: each rule's record, and settings for a rate."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from zlib import crc32

from rich.console import Console
from rich.table import Table

from sumgate.cli.labels import Labelled
from sumgate.cli.terminal import plain
from sumgate.models.verdict import Verdict
from sumgate.operations import tuning
from sumgate.operations.intervals import wilson
from sumgate.operations.measures import measure
from sumgate.operations.tuning import UNSUPPORTED, Choice, Example
from sumgate.profiles import Profile
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.table import RULES
from sumgate.settings.load import variable
from sumgate.settings.rules import RuleSettings

Row = dict[str, Any]

_BAD_NEEDED = 10


class Scorecard:
    """One profile's labelled answers. They are kept only if there is a `rate` to aim at."""

    def __init__(self, profile: Profile, rate: float | None) -> None:
        self._profile, self._rate = profile, rate
        self._labels: Counter[str] = Counter()
        self._stopped: Counter[str] = Counter()
        self._rules: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._kept: list[Labelled] = []

    def add(self, answer: Labelled, verdict: Verdict) -> None:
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
        needed = {"good": tuning.good_needed(rate), "bad": _BAD_NEEDED}
        if any(self._labels[label] < count for label, count in needed.items()):
            return {"false_alarms": rate, "labels_needed": needed}
        rulebook = self._profile.rulebook
        choice = tuning.choose(list(self._examples()), rulebook, rate)
        settings = _settings(choice, rulebook)
        values = {name: getattr(rulebook.settings, name) for name in RuleSettings.model_fields}
        changed = replace(rulebook, settings=RuleSettings(**values | settings))
        # The search goes by measures. What is reported is what the rules themselves then do.
        stopped = Counter(
            each.label for each in self._kept if _stopping(each, _judged(each, changed), changed)
        )
        return {
            "false_alarms": rate,
            "reached": stopped["good"] <= tuning.allowed(rate, self._labels["good"]),
            "settings": settings,
            "caught": stopped["bad"],
            "refused": stopped["good"],
            "unseen": choice.unseen._asdict(),
        }

    def _examples(self) -> Iterator[Example]:
        lenient = tuning.without_limits(self._profile.rulebook)
        for each in self._kept:
            verdict = _judged(each, lenient)
            yield Example(
                each.label == "good",
                # Answers to one source are alike, so they are left out together.
                crc32(each.submission.chunk.source.encode(errors="replace")) % tuning.FOLDS,
                frozenset(tuning.stopped_by(verdict, lenient) | _remarks(each, verdict)),
                {setting: value for setting, value, _ in measure(each.submission.read())},
                each.score,
            )


def _judged(answer: Labelled, rulebook: Rulebook) -> Verdict:
    submission = answer.submission
    return replace(submission, profile=replace(submission.profile, rulebook=rulebook)).verdict()


def _remarks(answer: Labelled, verdict: Verdict) -> set[str]:
    recorded = set() if answer.score is None else {UNSUPPORTED}
    return {warning.rule for warning in verdict.warnings} | recorded


def _stopping(answer: Labelled, verdict: Verdict, rulebook: Rulebook) -> set[str]:
    rules = tuning.stopped_by(verdict, rulebook)
    if answer.score is not None:
        limit = tuning.verifier_limit(rulebook)
        if answer.score < getattr(rulebook.settings, limit) if limit else UNSUPPORTED not in RULES:
            rules.add(UNSUPPORTED)
    return rules


def _settings(choice: Choice, rulebook: Rulebook) -> Row:
    """A new table of severities replaces the old, so it repeats what that has."""
    severity = rulebook.settings.severity | choice.severity
    return choice.limits | ({"severity": severity} if choice.severity else {})


def show(out: Console, row: Row) -> None:
    where = f" in profile {row['profile']}" if "profile" in row else ""
    out.print(f"Rules{where}, on {row['good']:,} good and {row['bad']:,} bad answers", style="bold")
    table = Table("Rule", "Severity", box=None, pad_edge=False, header_style="dim")
    for heading in ("Caught", "Alone", "Refused"):
        table.add_column(heading, justify="right")
    for rule in row["rules"]:
        counts = (f"{rule[key]:,}" for key in ("caught", "alone", "refused"))
        table.add_row(plain(rule["rule"]), rule["severity"], *counts)
    out.print(table if row["rules"] else "No rule fired.")
    out.print("Caught: bad answers. Alone: those that no other rule stops. Refused: good ones.")
    for line in (f"Now: {_outcome(row, row)}.", *_advice_lines(row)):
        out.print(line, soft_wrap=True)


def _outcome(counts: Row, row: Row) -> str:
    def part(count: int, whole: int, what: str) -> str:
        low, high = wilson(count / whole, whole) if whole else (0, 1)
        return f"{count:,} of {whole:,} {what} ({low:.0%} to {high:.0%})"

    caught = part(counts["caught"], row["bad"], "bad caught")
    return f"{caught}, {part(counts['refused'], row['good'], 'good refused')}"


def _advice_lines(row: Row) -> Iterator[str]:
    if not (advice := row["advice"]):
        return
    aim = f"at most {100 * advice['false_alarms']:g}% false alarms"
    if needed := advice.get("labels_needed"):
        yield (
            f"Too few labels to tell: settings for {aim} need "
            f"{needed['good']:,} good and {needed['bad']:,} bad answers."
        )
        return
    if not advice["reached"]:
        yield f"No settings were found for {aim}. The nearest:"
    elif advice["settings"]:
        yield f"For {aim}:"
    else:
        yield f"For {aim}, keep your settings: no change is borne out by these labels."
        return
    yield from _assignments(advice["settings"], row.get("profile"))
    yield f"Then: {_outcome(advice, row)}."
    yield f"On answers left out of the choice: {_outcome(advice['unseen'], row)}."


def _assignments(settings: Row, profile: str | None) -> Iterator[str]:
    """For a shell or `.env`, or for a profile's table in sumgate.toml."""
    if profile:
        yield f"[profiles.{profile}]"
    for name, value in settings.items():
        if not profile:
            yield f"{variable(name)}={shlex.quote(json.dumps(value))}"
        elif isinstance(value, dict):
            yield f"{name} = {{ " + ", ".join(f'"{k}" = "{v}"' for k, v in value.items()) + " }"
        else:
            yield f"{name} = {value}"
