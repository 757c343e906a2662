"""Where a threshold belongs, given where the good answers lie and where the bad ones do."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import NamedTuple

from sumgate.operations.submissions import Flip, Label, Row, Ruling, Submission
from sumgate.operations.tuning.measures import SCALES, measure, without_limits
from sumgate.operations.tuning.scorecard import Scorecard
from sumgate.profiles import Profile, Profiles
from sumgate.rules.rule import Scale
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings


class Errors(NamedTuple):
    false_rejections: int
    """Good answers that this measure rejects."""
    misses: int
    """Bad answers that neither this measure nor any other rule stops."""


@dataclass
class Distribution:
    """One measure over many answers, in memory that does not grow with them."""

    setting: str
    limit: float
    _seen: Counter[tuple[float, Label, bool]] = field(default_factory=Counter)

    @property
    def scale(self) -> Scale:
        return SCALES[self.setting]

    def add(self, value: float, label: Label, *, stopped_anyway: bool) -> None:
        self._seen[math.floor(value * 1000 + 1e-9) / 1000, label, stopped_anyway] += 1

    def labels(self) -> Counter[Label]:
        counts: Counter[Label] = Counter()
        for (_, label, _), count in self._seen.items():
            counts[label] += count
        return counts

    def errors(self, limit: float) -> Errors:
        false_rejections = misses = 0
        for (value, label, stopped_anyway), count in self._seen.items():
            if self.scale.rejects(value, limit):
                false_rejections += count * (label == "good")
            elif not stopped_anyway:
                misses += count * (label == "bad")
        return Errors(false_rejections, misses)

    def bins(self) -> list[tuple[float | None, Counter[Label]]]:
        """For each limit, the answers that it rejects and the next does not. None: none does."""
        rows = {self.limit, *self.scale.rows}
        limits = sorted(rows, reverse=self.scale.rejecting == "<")
        counts: list[Counter[Label]] = [Counter() for _ in range(len(limits) + 1)]
        for (value, label, _), count in self._seen.items():
            counts[sum(self.scale.rejects(value, limit) for limit in limits)][label] += count
        return list(zip([None, *limits], counts, strict=True))

    def suggestion(self) -> float | None:
        """The limit as it is, unless another errs less: then the middle of the widest such range.

        None unless there are both good and bad answers.
        """
        labels = self.labels()
        if not labels["good"] or not labels["bad"]:
            return None
        wrong = {limit: sum(self.errors(limit)) for limit in self.scale.steps}
        fewest = min(wrong.values())
        if sum(self.errors(self.limit)) <= fewest:
            return self.limit
        ranges = (list(run) for errors, run in groupby(wrong, wrong.get) if errors == fewest)
        widest = max(ranges, key=len)
        return widest[len(widest) // 2]

    def row(self) -> Row:
        seen, suggestion = self.labels(), self.suggestion()
        labelled = seen["good"] or seen["bad"]

        def at(limit: float | None) -> Row:
            errors = self.errors(limit)._asdict() if labelled and limit is not None else {}
            return {"limit": limit, **errors}

        return {
            "setting": self.setting,
            "answers": seen.total(),
            "current": at(self.limit),
            "suggested": None if suggestion is None else at(suggestion),
            "bins": [
                at(limit) | {"answers": some.total(), "good": some["good"], "bad": some["bad"]}
                for limit, some in self.bins()
            ],
        }


def survey(answers: Iterable[Submission], rate: float | None) -> tuple[list[Row], list[Row]]:
    """A row for each measure, and one for the rules' record, in each profile apart.

    With a `rate`, the record has the settings that refuse at most that share of good answers.
    """
    spreads: dict[str | None, dict[str, Distribution]] = {}
    cards: dict[str | None, Scorecard] = {}
    for answer in answers:
        profile, stopped = answer.profile, False
        if profile.name not in spreads:
            limits = profile.settings
            spreads[profile.name] = {n: Distribution(n, getattr(limits, n)) for n in SCALES}
        if answer.label:
            verdict = answer.verdict()
            cards.setdefault(profile.name, Scorecard(profile, rate)).add(answer, verdict)
            stopped = answer.label == "bad" and verdict.reason is not None
        for each in measure(answer.read()):
            anyway = stopped
            if stopped and each.rejects:
                lenient = without_limits(profile.rulebook, [each.setting])
                anyway = answer.verdict(lenient).reason is not None
            spreads[profile.name][each.setting].add(each.value, answer.label, stopped_anyway=anyway)
    rows = [
        ({"profile": name} if name else {}) | distribution.row()
        for name, distributions in spreads.items()
        for distribution in distributions.values()
        if distribution.labels()
    ]
    return rows, [card.row() for card in cards.values()]


def flips(
    answers: Iterable[Submission], settings: Settings, values: dict[str, str]
) -> Iterator[tuple[Submission, Flip]]:
    """The verdicts that would change if the settings had these values."""
    outside = load_settings(**values).model_copy(update={"profiles": settings.profiles})

    # Only the profiles that the file uses: a path in one shape means nothing in another.
    @cache
    def changed(name: str | None) -> Profile:
        return Profiles(load_settings(profiles={name: values}) if name else outside)[name]

    for answer in answers:
        verdicts = answer.verdict(), answer.verdict(changed(answer.profile.name).rulebook)
        before, after = (Ruling(verdict.action, verdict.reason) for verdict in verdicts)
        if before != after:
            yield answer, Flip(answer.chunk.document_id, answer.chunk.chunk_index, before, after)
