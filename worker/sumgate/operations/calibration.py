"""Where a threshold belongs, given where the good answers lie and where the bad ones do."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from sumgate.operations.measures import LOWER_LIMITS, rejects

Label = Literal["good", "bad"] | None

# The limits that a histogram has rows for, and the finer ones that may be suggested.
_SHARES = ([n / 10 for n in range(1, 11)], [n / 100 for n in range(5, 101)])
_SCALES: dict[str, tuple[list[float], list[float]]] = {
    "copy_length_ratio": ([1.0, 1.5, 2.0, 3.0], [n / 10 for n in range(10, 31)]),
    "loop_repeats": ([*range(2, 9)], [*range(2, 13)]),
    "headline_width": ([*range(20, 201, 20)], [*range(20, 301)]),
}


def candidates(setting: str) -> list[float]:
    """The limits that may be suggested."""
    return _SCALES.get(setting, _SHARES)[1]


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
            if rejects(self.setting, value, limit):
                false_rejections += count * (label == "good")
            elif not stopped_anyway:
                misses += count * (label == "bad")
        return Errors(false_rejections, misses)

    def bins(self) -> list[tuple[float | None, Counter[Label]]]:
        """For each limit, the answers that it rejects and the next does not. None: none does."""
        rows = {self.limit, *_SCALES.get(self.setting, _SHARES)[0]}
        limits = sorted(rows, reverse=self.setting in LOWER_LIMITS)
        counts: list[Counter[Label]] = [Counter() for _ in range(len(limits) + 1)]
        for (value, label, _), count in self._seen.items():
            counts[sum(rejects(self.setting, value, limit) for limit in limits)][label] += count
        return list(zip([None, *limits], counts, strict=True))

    def suggestion(self) -> float | None:
        """The limit as it is, unless another errs less: then the middle of the widest such range.

        None unless there are both good and bad answers.
        """
        labels = self.labels()
        if not labels["good"] or not labels["bad"]:
            return None
        wrong = {limit: sum(self.errors(limit)) for limit in candidates(self.setting)}
        fewest = min(wrong.values())
        if sum(self.errors(self.limit)) <= fewest:
            return self.limit
        ranges = (list(run) for errors, run in groupby(wrong, wrong.get) if errors == fewest)
        widest = max(ranges, key=len)
        return widest[len(widest) // 2]
