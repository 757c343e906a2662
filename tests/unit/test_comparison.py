"""`report --compare`: its figures, and whether its intervals hold what they promise."""

import random

import pytest

from sumgate.operations import comparison as intervals
from sumgate.operations.comparison import Estimate, Ratio
from sumgate.operations.ledger import Scope, parse_prices
from sumgate.operations.report import build_report
from support.events import attempt, finished

NEW_NAME = {"rule": "new_name"}


def compared(events, *prices, key="metadata.prompt"):
    return build_report(events, Scope(compare=[key], prices=parse_prices(prices)))["comparisons"][0]


def standings(side):
    return {name: figure["standing"] for name, figure in side["figures"].items()}


def first_tries(prompt, passes, name="d{}", chunks=1):
    histories = [[attempt()] if passed else [attempt("empty"), attempt()] for passed in passes]
    return [
        finished(prompt, name.format(n), *history, chunk_index=index)
        for n, history in enumerate(histories)
        for index in range(chunks)
    ]


def test_each_figure_comes_from_the_chunks_standing_history():
    doubted = {"rule": "unsupported", "reason": "unsupported"}
    regenerated = (
        attempt("empty", (100, 50), warnings=[NEW_NAME]),
        attempt("modelFailed", kind="outage"),
        attempt("wrongLanguage", (100, 30), kind="generated", model="large", warnings=[NEW_NAME]),
        attempt(kind="translated"),
    )
    events = [
        finished("v1", "a", regenerated[0], status="failed"),
        finished("v1", "a", *regenerated, revision=2, seconds=1),
        finished("v1", "b", attempt(None, (100, 10))),
        finished(
            "v1", "c", attempt("unsupported", (90, 20), findings=[doubted] * 2), status="held"
        ),
    ]
    [side] = compared(events, "1000/1000")["sides"]
    assert {name: figure["value"] for name, figure in side["figures"].items()} == pytest.approx(
        {"first_pass": 1 / 3, "accepted": 2 / 3, "warnings": 100 / 3, "unsupported": 200 / 3}
        | {"length": 20, "calls": 2.5, "tokens": 250, "money": 0.25}
    )
    assert [side["label"] for side in compared(events, key="model")["sides"]] == ["small"]


def test_what_is_not_known_is_not_zero():
    comparison = compared(first_tries("v1", [True]))
    figures = comparison["sides"][0]["figures"]
    assert (figures["tokens"]["value"], figures["length"]["value"]) == (None, None)
    assert not {"unsupported", "money"} & figures.keys()
    assert "nothing to compare" in comparison["notes"][0]


def test_many_chunks_of_few_documents_are_too_little_data():
    events = first_tries("v10", [True] * 3, chunks=100) + first_tries("v2", [False] * 3, chunks=100)
    sides = compared(events)["sides"]
    assert (sides[1]["label"], standings(sides[1])["first_pass"]) == ("v10", "too little data")
    assert sides[1]["figures"]["first_pass"]["low"] is None


def test_chunks_that_fare_alike_count_as_one():
    passes = [True] * 20 + [False] * 10
    one, ten = (compared(first_tries("a", passes, chunks=n))["sides"][0] for n in (1, 10))
    assert ten["figures"]["first_pass"]["low"] == pytest.approx(
        one["figures"]["first_pass"]["low"], abs=0.01
    )


def test_the_same_documents_show_a_difference_that_others_could_not():
    old, new = first_tries("a", [n < 50 for n in range(100)]), [n < 60 for n in range(100)]
    paired = compared(old + first_tries("b", new))["sides"]
    apart = compared(old + first_tries("b", new, "other{}"))["sides"]
    assert (paired[1]["shared_documents"], apart[1]["shared_documents"]) == (100, 0)
    assert [standings(paired[1])[name] for name in ("first_pass", "calls")] == ["better"] * 2
    assert not {"better", "worse"} & set(standings(apart[1]).values())


def test_intervals_agree_with_published_figures():
    assert [intervals.student(n) for n in (19, 60)] == pytest.approx([2.093, 2.000], abs=0.001)
    # The worked example of Newcombe's method: 56 of 70 against 48 of 80.
    a, b = (Estimate(k / n, *intervals.wilson(k / n, n)) for k, n in ((48, 80), (56, 70)))
    assert intervals.difference(a, b, 0) == pytest.approx((0.2, 0.0524, 0.3339), abs=0.0001)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("estimate", [intervals.of_share, intervals.of_count, intervals.of_mean])
def test_equal_sides_differ_about_once_in_twenty_though_documents_vary(estimate, paired):
    chance = random.Random(1)

    def documents():
        return [(chance.betavariate(1, 3), chance.randint(1, 10)) for _ in range(30)]

    def sample(documents):
        return [(sum(chance.random() < p for _ in range(n)), n) for p, n in documents]

    def ratio(rows):
        terms = [(1, y, x, y * y, x * y, x * x) for y, x in rows]
        return Ratio(*map(sum, zip(*terms, strict=True)))

    alarms = 0
    for _ in range(1000):
        first = documents()
        a, b = sample(first), sample(first if paired else documents())
        both = list(zip(a, b, strict=True)) if paired else []
        products = [sum(p[i] * q[j] for p, q in both) for i in (0, 1) for j in (0, 1)]
        alike = ratio(a).correlation(ratio(b), *products)
        gap = intervals.difference(estimate(ratio(a)), estimate(ratio(b)), alike)
        alarms += not gap.low <= 0 <= gap.high
    assert 20 <= alarms <= 70
