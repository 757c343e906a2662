"""Is B better than A? The ledger's finished chunks side by side, with confidence intervals.

A document's chunks are alike, so the documents are the sample. One whose id occurs on both sides
is compared with itself.
"""

import math
import re
from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import NamedTuple

from sumgate.operations.ledger import NO_VALUE, Ledger
from sumgate.operations.wording import Row

MAX_SIDES = 6
# With fewer, the scatter between documents is itself too uncertain.
MIN_DOCUMENTS = 20
_Z = NormalDist().inv_cdf(0.975)


def student(freedom: int) -> float:
    """Student's 97.5% quantile, by its series in 1/freedom. Within 0.02% from 19 degrees on."""
    z = _Z
    first, second = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    return z + first / freedom + second / freedom**2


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


class Measure(NamedTuple):
    """The total of `y` over that of `x` in the chunks that have a `y`, times `scale` + `plus`."""

    title: str
    form: str
    estimate: Callable[[Ratio], Estimate]
    y: str
    x: str = "1"
    if_less_or_more: tuple[str, str] = ("better", "worse")
    scale: int = 1
    plus: int = 0


_GOOD = ("worse", "better")
MEASURES = {
    "first_pass": Measure("First-try pass rate", ".1%", of_share, "first_passed", "1", _GOOD),
    "accepted": Measure("Accepted in the end", ".1%", of_share, "accepted", "1", _GOOD),
    "warnings": Measure("Warnings per 100 chunks", ".1f", of_count, "warnings", scale=100),
    "unsupported": Measure("Unsupported per 100 chunks", ".1f", of_count, "unsupported", scale=100),
    "length": Measure("Length in tokens", ".1f", of_mean, "length", "1", ("lower", "higher")),
    # Each accepted chunk takes one call. Only the others are left to chance.
    "calls": Measure(
        "Calls per accepted chunk", ".2f", of_count, "max(calls - accepted, 0)", "accepted", plus=1
    ),
    "tokens": Measure("Tokens per accepted chunk", ",.0f", of_mean, "tokens", "accepted"),
    "money": Measure("Cost per accepted chunk", ".3g", of_mean, "money", "accepted"),
}


def compare(ledger: Ledger, key: str) -> Row:
    """Each of the key's commonest values against the first of them by name."""
    ask = ledger.ask
    ledger.database.executescript(
        f"""DROP TABLE IF EXISTS chunks; CREATE TABLE chunks AS
        SELECT {ledger.columns[key]} AS side, * FROM endings WHERE name = 'chunk_finished'"""
    )
    counts = "SELECT side, count(*), count(DISTINCT document) FROM chunks GROUP BY 1"
    commonest = sorted(ask(f"{counts} ORDER BY 2 DESC, 1 LIMIT {MAX_SIDES}"), key=_by_name)
    own, sides = "SELECT document FROM chunks WHERE side = ?", list[Row]()
    for label, chunks, documents in commonest:
        [[both]] = ask(f"SELECT count(*) FROM ({own} INTERSECT {own})", commonest[0][0], label)
        side = {"label": label, "chunks": chunks, "documents": documents, "figures": {}}
        sides.append(side | {"shared_documents": both if sides else None})
    totals = "SELECT count(DISTINCT side), total(tokens IS NULL), total(unsupported) FROM chunks"
    values, unknown, unsupported = ask(totals).fetchone()
    # No event says that a verifier looked and found nothing, so zeros would claim too much.
    left_out = {"unsupported": not unsupported, "money": not ledger.scope.prices}
    for name, measure in MEASURES.items():
        if sides and not left_out.get(name):
            figures = _figures(ledger, measure, [side["label"] for side in sides])
            for side, figure in zip(sides, figures, strict=True):
                side["figures"][name] = figure
    notes = {
        f"There is nothing to compare: finished chunks do not differ in {key}.": values < 2,
        f"These are the {MAX_SIDES} commonest of {values:,} values.": values > MAX_SIDES,
        f"Chunks left out of tokens and cost, for lack of usage: {unknown:,.0f}.": unknown,
        "No verifier doubted a claim, so this does not say which are truer.": not unsupported,
        f"In brackets: 95% intervals, for sides of {MIN_DOCUMENTS} documents or more. One figure in"
        " twenty differs by chance, and other kinds of source can be the cause too.": True,
    }
    return {"by": key, "sides": sides, "notes": [note for note, holds in notes.items() if holds]}


def _by_name(row: tuple[str, int, int]) -> tuple[bool, list[str | int]]:
    """v2 comes before v10."""
    parts = re.split("([0-9]+)", row[0])
    return row[0] == NO_VALUE, [int(part) if n % 2 else part for n, part in enumerate(parts)]


def _figures(ledger: Ledger, measure: Measure, labels: list[str]) -> Iterator[Row]:
    ledger.database.executescript(
        f"""DROP TABLE IF EXISTS sums;
        CREATE TABLE sums (side, document, y, x, PRIMARY KEY (side, document)) WITHOUT ROWID;
        INSERT INTO sums SELECT side, document, total({measure.y}), total({measure.x})
        FROM chunks WHERE {measure.y} NOT NULL GROUP BY 1, 2"""
    )
    sums = "SELECT count(*), total(y), total(x), total(y*y), total(x*y), total(x*x) FROM sums"
    products = """SELECT total(a.y*b.y), total(a.y*b.x), total(a.x*b.y), total(a.x*b.x)
        FROM sums a JOIN sums b USING (document) WHERE a.side = ? AND b.side = ?"""

    def scaled(estimate: Estimate, plus: int) -> Row:
        return {end: round(it * measure.scale + plus, 12) for end, it in estimate._asdict().items()}

    ratios = [Ratio(*ledger.ask(f"{sums} WHERE side = ?", label).fetchone()) for label in labels]
    enough = [ratio.x and ratio.clusters >= MIN_DOCUMENTS for ratio in ratios]
    for n, ratio in enumerate(ratios):
        figure: Row = dict.fromkeys(["value", "low", "high", "difference", "standing"])
        if enough[n]:
            figure |= scaled(measure.estimate(ratio), measure.plus)
        elif ratio.x:
            figure["value"] = round(ratio.value * measure.scale + measure.plus, 12)
        if n and enough[0] and enough[n]:
            [terms] = ledger.ask(products, labels[0], labels[n])
            both = measure.estimate(ratios[0]), measure.estimate(ratio)
            gap = scaled(difference(*both, ratios[0].correlation(ratio, *terms)), 0)
            clearly = measure.if_less_or_more[gap["value"] > 0]
            standing = "unclear" if gap["low"] <= 0 <= gap["high"] else clearly
            figure |= {"difference": gap, "standing": standing}
        elif n:
            figure["standing"] = "too little data"
        yield figure
