"""A merge against its parts: what is rightly gone, and what is lost."""

import json

import pytest

from sumgate import judge_title
from sumgate.judgment import rulebook_of
from sumgate.rules.case import Task, Written
from sumgate.rules.items import as_lines, outdated_items
from sumgate.rules.settings import RuleSettings
from sumgate.rules.verdicts import judge
from sumgate.shapes.joining import joined

TEXT = {"type": "string"}
TASK = {"type": "object", "properties": {"owner": TEXT, "task": TEXT}}
BUS = "A free bus will link the two quays."
TOPICS = [
    "The harbour board approved the dredging budget.",
    "Divers will inspect the steel piles.",
    "Season tickets stay valid during the closure.",
    "The waiting room gets a heated floor.",
    "Cyclists may board before the cars.",
    "The night crossing ends in winter.",
    "A second ticket machine goes up by the gate.",
    "The café lease runs for another term.",
]


def schema(most=50):
    lists = {"decisions": TEXT, "tasks": TASK, "open_questions": TEXT}
    return {
        "type": "object",
        "properties": {
            k: {"type": "array", "items": v, "maxItems": most} for k, v in lists.items()
        },
    }


def notes(*items):
    return {
        "decisions": [it for it in items if isinstance(it, str) and it[-1] != "?"],
        "tasks": [{"owner": it[0], "task": it[1]} for it in items if isinstance(it, tuple)],
        "open_questions": [it for it in items if it[-1] == "?"],
    }


def verdict(parts, merged, shape=None, max_points=0, language="en", **rules):
    task = Task(as_lines(parts), language, purpose="combine", parts=parts, max_points=max_points)
    answer = merged if isinstance(merged, str) else json.dumps(merged)
    return judge(task, Written(answer, "stop"), rulebook_of(RuleSettings(**rules), shape, (), None))


def rules_for(earlier, later, *kept, language="en"):
    bus = BUS if language == "en" else "무료 버스가 두 선착장을 잇는다."
    parts = [notes(earlier, bus), notes(later)]
    return {it.rule for it in verdict(parts, notes(bus, *kept), schema(), 0, language).findings}


REVERSALS = [
    ("The app launches on 6 April.", "The app launch is moved to 20 April."),
    ("The app launches on 6 April.", "The launch of the app is moved from 6 April to 20 April."),
    ("The app launches on Friday.", "The app launches on Monday."),
    ("The team will buy a van.", "The team will not buy a van."),
    ("Billing will use Postgres.", "Billing will use MySQL instead of Postgres."),
    ("The summer party is on the roof.", "The summer party on the roof is cancelled."),
]
REPLACED = [
    *REVERSALS,
    ("The budget for signs is 5,000 euros.", "The budget for signs is 7,000 euros."),
    ("Who pays for the scanners?", "The city will fund the scanners."),
    ("Should dogs travel free?", "Dogs will pay half the fare."),
]
REWORDED = [
    ("Ana will send the budget to finance.", "Ana is to email finance the budget."),
    (("Ben", "Update the signs on the pier"), ("Ben", "Replace the pier signs")),
    ("Fares stay as they are until summer.", "Fares are frozen until the summer."),
]
UNRELATED = [
    ("Ana will order the chairs.", "Ana will send the budget to finance."),
    (("Ben", "Order chairs"), ("Ben", "Order paint")),
    ("Who pays for the scanners?", "The night crossing ends in winter."),
    (TOPICS[0], "The summer party is cancelled."),
]


@pytest.mark.parametrize(("earlier", "later"), REPLACED)
def test_what_a_later_part_replaces_may_go_but_not_what_replaces_it(earlier, later):
    assert rules_for(earlier, later, later) == set()
    assert "lost_content" in rules_for(earlier, later, earlier)


@pytest.mark.parametrize(("earlier", "later"), REVERSALS)
def test_a_decision_cannot_stand_beside_its_reversal(earlier, later):
    assert rules_for(earlier, later, earlier, later) == {"kept_reversed"}
    whole = notes(earlier, BUS, later)
    assert outdated_items([notes(earlier, BUS), notes(later)], whole) == [
        "decisions.0",
        "decisions.2",
    ]


def test_a_record_is_taken_back_by_its_words_but_not_by_another_date():
    task, off = ("Ben", "Order chairs on Friday"), ("Ben", "Do not order chairs on Friday")
    again = ("Ben", "Order chairs on Monday")
    assert rules_for(task, off, task, off) == {"kept_reversed"}
    assert rules_for(task, again, task, again) == set()


@pytest.mark.parametrize(("earlier", "later"), REWORDED)
def test_either_wording_of_a_duplicate_will_do(earlier, later):
    assert rules_for(earlier, later, later) == rules_for(earlier, later, earlier) == set()


@pytest.mark.parametrize(("earlier", "later"), UNRELATED)
def test_different_things_must_both_stay(earlier, later):
    assert rules_for(earlier, later, earlier, later) == set()
    assert (
        rules_for(earlier, later, later) == rules_for(earlier, later, earlier) == {"lost_content"}
    )


def test_what_someone_can_cancel_is_not_cancelled():
    both = "Users can book tickets.", "Users can cancel booked tickets."
    assert rules_for(*both, *both) == set()


def test_a_reversal_in_korean():
    earlier, later = "여름 행사는 옥상에서 연다.", "옥상 여름 행사는 취소한다."
    assert rules_for(earlier, later, later, language="ko") == set()
    assert "lost_content" in rules_for(earlier, later, earlier, language="ko")


def test_items_of_a_series_do_not_replace_each_other():
    piles = [f"The crew will check pile {n} for rust." for n in range(1, 5)]
    [first, *_] = verdict([notes(it) for it in piles], notes(*piles[2:]), schema()).findings
    assert (first.rule, first.measured) == ("lost_content", 2)


@pytest.mark.parametrize("limit", [{"shape": schema(5)}, {"shape": schema(), "max_items": 5}])
def test_a_full_list_counts_what_it_leaves_out(limit):
    parts = [notes(*TOPICS[:4]), notes(*TOPICS[4:])]
    full = verdict(parts, notes(*TOPICS[1:6]), **limit)
    assert full.action == "accept"
    assert [(it.rule, it.field, it.measured) for it in full.warnings] == [
        ("left_out", "decisions", 3)
    ]
    assert verdict(parts, notes(*TOPICS[1:5]), **limit).findings[0].rule == "lost_content"


def test_points_that_say_nothing_do_not_fill_the_default_shape():
    parts = [{"headline": "Harbour board", "points": TOPICS[at : at + 4]} for at in (0, 4)]
    vague = ["The harbour board met and talked things over.", "Several matters came up there."]
    assert verdict(parts, parts[0] | {"points": vague}, max_points=2).action == "regenerate"
    assert verdict(parts, parts[0] | {"points": TOPICS[3:5]}, max_points=2).action == "accept"


def test_prose_needs_a_trace_of_each_part():
    parts = [" ".join(TOPICS[:2]), " ".join(TOPICS[2:4])]
    assert verdict(parts, f"{TOPICS[0]} {TOPICS[3]}", "text").action == "accept"
    assert verdict(parts, parts[0], "text").findings[0].rule == "lost_content"


@pytest.mark.parametrize(
    ("title", "passes"),
    [
        ("Changes at the harbour", True),
        ("New gates", True),
        ("Quarterly sales review", False),
        ("Summary", False),
    ],
)
def test_a_title_is_about_its_document(title, passes):
    found = judge_title(json.dumps({"title": title}), source="\n".join(TOPICS), language="en")
    assert (found.action == "accept") is passes


def test_a_merge_cannot_take_over_a_title_that_fits_any_document():
    parts = [{"headline": "Summary of Meetings", "points": [topic]} for topic in TOPICS[:2]]
    found = verdict(parts, parts[0] | {"points": TOPICS[:2]}).findings
    assert [it.rule for it in found] == ["unrelated_title"]


def test_in_a_join_the_last_value_stands_and_equal_records_with_an_amount_stay():
    coffee, task = {"item": "Coffee", "price": 3.5}, {"owner": "Ana", "task": "Pay the bill"}
    first = {"state": "undecided", "room": 4, "lines": [coffee, task], "by": "Ana"}
    last = first | {"state": "decided", "by": None}
    assert joined([(first, {"state": "prose"}), (last, {"state": "prose"})]) == (
        {"state": "decided", "room": 4, "lines": [coffee, task, coffee], "by": "Ana"},
        ["state"],
    )


@pytest.mark.parametrize(
    ("title", "source"), [("More ferry crossings", "More ferries."), ("Two cities", "A city.")]
)
def test_a_title_may_have_the_other_number_of_a_word_in_y(title, source):
    source += " There will be two boats every day."
    assert not judge_title(json.dumps({"title": title}), source=source, language="en").findings
