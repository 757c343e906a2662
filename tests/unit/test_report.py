"""The report's arithmetic, and the forms of log that it reads."""

import gzip
import json

import pytest

from sumgate.errors import SumgateError
from sumgate.operations.ledger import Scope, events_in, parse_prices
from sumgate.operations.report import MAX_LABELS, MAX_PERIODS, build_report
from sumgate.operations.wording import money, percent
from support.events import attempt, ending, event, lines


def report(events, *prices, **options):
    return build_report(events, Scope(prices=parse_prices(prices), **options))


def ranking(figures):
    return [(cost["reason"], cost["count"], cost["spend"]["tokens"]) for cost in figures["reasons"]]


def test_pass_rates_count_answers_and_not_translations_titles_or_outages():
    figures = report(
        [
            *(attempt(), attempt("empty"), attempt("wrongLanguage")),
            *(attempt(generation=2), attempt("empty", generation=3)),
            *(attempt(generation=4), attempt("empty", generation=9)),
            attempt(kind="translated"),
            attempt(kind="generated", purpose="title"),
            attempt("modelFailed", kind="outage"),
        ]
    )
    rates = [
        (rate["generation"], rate["passed"], rate["answers"]) for rate in figures["pass_rates"]
    ]
    assert rates == [(1, 1, 3), (2, 1, 1), (3, 0, 1), (4, 1, 2)]
    assert (figures["outages"], figures["ranked_by"]) == (1, "count")
    assert ranking(figures) == [("empty", 3, 0), ("wrongLanguage", 1, 0)]


def test_a_reason_costs_what_fixing_it_would_save():
    figures = report(
        [
            attempt(None, (900, 100)),
            attempt("copiedSource", (900, 600)),
            *(attempt("notJSON", (100, 10)) for _ in range(3)),
            attempt("wrongLanguage", (900, 100)),
            attempt("translationFailed", (20, 10), kind="translated"),
            attempt(None, (20, 20), kind="translated"),
            attempt("languageIndeterminate", (900, 100)),
        ]
    )
    assert ranking(figures) == [
        ("copiedSource", 1, 1500),
        ("notJSON", 3, 330),
        ("wrongLanguage", 1, 40),
        ("translationFailed", 1, 30),
        ("languageIndeterminate", 1, 0),
    ]
    assert figures["reasons"][0]["look_at"] == "the instruction to compress"
    assert figures["reasons"][0]["share"] == pytest.approx(1500 / 1900)
    spends = figures["spent"], figures["rejected"], figures["translations"]
    assert [(spend["tokens"], spend["money"]) for spend in spends] == [
        (4900, None),
        (1830, None),
        (70, None),
    ]


def test_prices_rank_by_money_and_a_model_without_one_is_named():
    events = [attempt("empty", (10**6, 10**6)), attempt("repeated", (10**5, 10**5), model="a=b")]
    figures = report(events, "0.1/.4", "a=b=5/15")
    assert [(c["reason"], c["spend"]["money"]) for c in figures["reasons"]] == [
        ("repeated", 2),
        ("empty", 0.5),
    ]
    assert (figures["rejected"]["money"], figures["notes"]) == (2.5, [])
    assert report(events, "small=1/1")["notes"] == [
        "Money leaves out models that have no price: a=b."
    ]


@pytest.mark.parametrize("text", ["1", "m=1", "0,15/0,60", "-1/2", "nan/1", "$1/$2", "=1/2"])
def test_a_price_that_is_not_clear_is_refused(text):
    with pytest.raises(SumgateError, match="--price"):
        parse_prices([text])


def test_answers_without_usage_are_ranked_at_the_mean_and_add_no_tokens():
    unknown = [attempt("notJSON"), attempt("notJSON"), attempt("modelFailed")]
    figures = report([*unknown, attempt("empty", (300, 0)), attempt(None, (100, 0))])
    assert ranking(figures) == [("notJSON", 2, 0), ("empty", 1, 300), ("modelFailed", 1, 0)]
    assert figures["reasons"][0]["estimated_share"] == pytest.approx(400 / 700, abs=1e-6)
    assert figures["notes"][0].startswith("Attempts without usage: 2.")


def test_a_retried_chunk_counts_once_and_the_same_id_in_a_later_run_again():
    retried = [ending("accepted", "a", 2, seconds=9), ending("failed", "a", 1)]
    twice = [ending("held", "b"), ending("held", "b", seconds=9)]
    assert report(retried + twice)["chunks"] == {"accepted": 1, "held": 2, "failed": 0}


def test_repeats_count_once_however_far_apart():
    events = [attempt("empty", (5, 5), seconds=n) for n in range(5000)]
    once, thrice = report(events), report([*events, *reversed(events), *events])
    assert thrice == once | {"repeated_events": 10_000}


def test_groups_are_bounded_and_still_add_up():
    rare = [attempt("empty", model=f"m{n}", metadata={"v": n}) for n in range(500)]
    common = [attempt(metadata={"v": {"a": 1}}), attempt("empty", metadata={"v": {"a": 1}})]
    models, languages, values = report(rare + common, by=["v"])["groupings"]
    assert (languages["by"], values["by"]) == ("language", "metadata.v")
    for grouping, commonest in (models, "small"), (values, '{"a": 1}'):
        first, *_, others = grouping["slices"]
        assert (first["label"], first["first_passed"], first["first_answers"]) == (commonest, 1, 2)
        assert (others["label"], len(grouping["slices"])) == ("(others)", MAX_LABELS + 1)
        assert sum(one["reasons"]["empty"] for one in grouping["slices"]) == 501


def test_every_document_has_its_cost_and_quality_dearest_first():
    events = [attempt(None, (n, 1), document_id=f"d{n}") for n in range(50)]
    events += [attempt("empty", (100, 0), document_id="d3", generation=2)]
    for revision, status in enumerate(["failed", "partial"], 1):
        ended = {"document_id": "d3", "revision": revision, "status": status}
        events.append(event("document_finished", revision, **ended))
    events.append(event("document_finished", document_id="blank", revision=1, status="failed"))
    first, *rest, blank = report(events, "1000/1000", by=["document_id"])["groupings"][-1]["slices"]
    assert (blank["label"], blank["status"], blank["attempts"]) == ("blank", "failed", 0)
    assert first == {
        **{"label": "d3", "status": "partial", "tokens": 104, "money": pytest.approx(0.104)},
        **{"attempts": 2, "first_answers": 1, "first_passed": 1, "warnings": 0},
        "reasons": {"empty": 1},
    }
    assert [one["label"] for one in rest] == [f"d{n}" for n in range(49, -1, -1) if n != 3]


@pytest.mark.parametrize("seconds", [0, 1, 46, 47, 3600, 86400 * 46, 86400 * 4000])
def test_periods_are_bounded_and_hold_each_attempt(seconds):
    periods = report([attempt("empty", seconds=0.7), attempt(seconds=seconds + 0.7)])["periods"]
    assert len(periods) <= MAX_PERIODS
    assert (periods[0]["reasons"], periods[-1]["first_passed"]) == ({"empty": 1}, 1)


def test_a_key_that_no_event_has_names_the_setting():
    figures = report([attempt(None, (1, 1), metadata={"prompt": 1})], by=["promt"])
    assert len(figures["groupings"]) == 2
    assert (
        "metadata.promt: they hold only the keys that SUMGATE_LOG_METADATA" in figures["notes"][0]
    )


def test_one_run_can_be_chosen():
    events = [attempt(run_id="monday"), attempt("empty", run_id="tuesday")]
    assert report(events, runs=["monday"])["reasons"] == []
    with pytest.raises(SumgateError, match="none of the 2 events is of that run"):
        report(events, runs=["friday"])


def test_events_that_make_no_sense_are_counted_and_left_out():
    odd = [
        attempt(generation="first"),
        attempt(generation=10**30),
        attempt("twelfthReason"),
        attempt(None, (-1, 0)),
        attempt(timestamp="yesterday"),
        attempt(timestamp="0001-01-01T00:00:00+05:00"),
        attempt(event_id="\ud800"),
        None,
    ]
    figures = report([attempt(), *odd, event("of_another_program")])
    assert (figures["events"], figures["damaged_events"]) == (1, len(odd))


def test_rounding_hides_nothing():
    assert [percent(n, 1000) for n in (0, 1, 500, 999, 1000)] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]
    assert [money(n) for n in (0, 1e-7, 0.0123, 1234.5)] == [
        "0.00",
        "<0.0001",
        "0.0123",
        "1,234.50",
    ]


EVENTS = [attempt("empty", model="모델 {x}"), attempt(source="long " * 50_000), ending("accepted")]
PLAIN = lines(EVENTS)
NOISE = 'Ready {to} accept\n{"event": "worker_started"}\n[1, 2]\n\n{"broken\n'


def each(form):
    return "".join(form(line) + "\n" for line in PLAIN.splitlines()).encode()


FORMS = {
    "mixed": b"\xff\xfe\xfd\n".join([NOISE.encode(), each(lambda line: NOISE + line)]),
    "compose": each(lambda line: f"\x1b[36mjudge-1  | \x1b[0m2026-03-14T09:00:00.1Z {line}\x1b[0m"),
    "braces in the prefix": each(lambda line: f'{{app="sumgate"}} {line}'),
    "docker's file": each(lambda line: json.dumps({"log": line + "\n", "stream": "stdout"})),
    "sorted keys": each(lambda line: json.dumps(json.loads(line), sort_keys=True)),
    "one array": json.dumps(EVENTS).encode(),
    "gzip members": gzip.compress(NOISE.encode()) + gzip.compress(PLAIN.encode()),
    "PowerShell": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "no last line feed": PLAIN.rstrip().encode(),
}


def found(tmp_path, data, warn=pytest.fail):
    (tmp_path / "log").write_bytes(data)
    return list(events_in(str(tmp_path / "log"), warn))


@pytest.mark.parametrize("form", FORMS)
def test_a_log_is_read_as_it_comes(tmp_path, form):
    assert found(tmp_path, FORMS[form]) == EVENTS


def test_a_cut_event_is_counted_and_spoils_no_other(tmp_path):
    stump = PLAIN[:90]
    assert found(tmp_path, f"{stump}\n{stump}{PLAIN}".encode()) == [None, None, *EVENTS]


def test_a_gzip_file_that_ends_early_gives_what_it_has(tmp_path):
    events = [attempt() for _ in range(5000)]
    warnings = []
    some = found(tmp_path, gzip.compress(lines(events).encode())[:-20_000], warnings.append)
    assert 0 < len(some) < 5000
    assert some == events[: len(some)]
    assert "cut off" in warnings[0]
