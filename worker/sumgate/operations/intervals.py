"""95% confidence intervals, for data that comes in clusters such as a document's chunks."""

import math
from statistics import NormalDist
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)


def student(freedom: int) -> float:
    """Student's 97.5% quantile, by its series in 1/freedom. Within 0.1% from 5 degrees on."""
    z = _Z
    second, third = (
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + (z**3 + z) / 4 / freedom + second / freedom**2 + third / freedom**3


def wilson(share: float, trials: float, quantile: float = _Z) -> tuple[float, float]:
    """Wilson's score interval, which keeps a width at 0% and 100%."""
    pull = quantile**2 / trials
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Ratio(NamedTuple):
    """One total over another, as sums over independent clusters that each have a `y` and an `x`."""

    clusters: int
    y: float
    x: float
    yy: float
    xy: float
    xx: float

    @property
    def value(self) -> float:
        return self.y / self.x

    @property
    def scatter(self) -> float:
        """The sum of the squares of what each cluster has over its due."""
        scatter = self.yy - 2 * self.value * self.xy + self.value**2 * self.xx
        # What is left of equal clusters is rounding.
        return scatter if scatter > 1e-12 * self.yy else 0.0

    @property
    def variance(self) -> float:
        return self.scatter / self.x**2 * self.clusters / (self.clusters - 1)

    def correlation(self, other: "Ratio", yy: float, yx: float, xy: float, xx: float) -> float:
        """From the sums of our term times the other's, over the clusters that both have."""
        if not self.scatter or not other.scatter:
            return 0.0
        shared = yy - other.value * yx - self.value * xy + self.value * other.value * xx
        # A few clusters can agree entirely by chance, which would leave a difference no width.
        most = 1 - 2 / min(self.clusters, other.clusters)
        return max(min(shared / math.sqrt(self.scatter * other.scatter), most), -1.0)


def of_mean(ratio: Ratio) -> Estimate:
    half = student(ratio.clusters - 1) * math.sqrt(ratio.variance)
    return Estimate(ratio.value, max(ratio.value - half, 0), ratio.value + half)


def of_share(ratio: Ratio) -> Estimate:
    share = ratio.value
    trials = _worth(ratio, share * (1 - share))
    return Estimate(share, *wilson(share, trials, student(ratio.clusters - 1)))


def of_count(ratio: Ratio) -> Estimate:
    """The score interval of a Poisson rate, which keeps a width when nothing was seen."""
    rate = ratio.value
    pull = student(ratio.clusters - 1) ** 2 / _worth(ratio, rate)
    half = math.sqrt(pull * rate + pull**2 / 4)
    return Estimate(rate, max(rate + pull / 2 - half, 0), rate + pull / 2 + half)


def _worth(ratio: Ratio, variance_of_one: float) -> float:
    """How many independent items these are worth. With no scatter to go by, one a cluster."""
    return min(variance_of_one / ratio.variance, ratio.x) if ratio.variance else ratio.clusters


def difference(a: Estimate, b: Estimate, correlation: float) -> Estimate:
    """b less a, from their own intervals by Newcombe's method."""

    def reach(one: float, other: float) -> float:
        return math.sqrt(max(one**2 + other**2 - 2 * correlation * one * other, 0))

    value = b.value - a.value
    down, up = reach(b.value - b.low, a.high - a.value), reach(b.high - b.value, a.value - a.low)
    return Estimate(value, value - down, value + up)
