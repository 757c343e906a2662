"""`judge`, `explain` and `calibrate`, as a user runs them."""

import json
import os
import pty
import subprocess

import pytest

from support.answers import POINTS, SENTENCES, SOURCE, answer
from support.servers import environment, run_sumgate

KOREAN = answer(
    "고장 때문에 배는 겨울 내내 부두에 머문다.", headline="섬으로 가는 여객선 운항 중단"
)


def chunk(name, output, **fields):
    return {"document_id": name, "source": SOURCE, "output": output, **fields}


@pytest.fixture
def sumgate(tmp_path):
    def run(command, chunks, *arguments, stdout=subprocess.PIPE, **settings):
        lines = "\n".join(c if isinstance(c, str) else json.dumps(c) for c in chunks)
        env = environment(**settings) | {"COLUMNS": "200"}
        return run_sumgate([command, "-", *arguments], tmp_path, env, lines, stdout)

    return run


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_judge_gives_one_line_for_each_and_goes_on_past_an_unreadable_one(sumgate):
    done = sumgate("judge", [chunk("a", answer()), {"document_id": "b"}, chunk("c", "Sorry")])
    good, invalid, bad = records(done)
    assert done.returncode == 1
    assert (good["document_id"], good["chunk_index"], good["action"]) == ("a", 0, "accept")
    assert good["summary"]["points"] == POINTS
    assert (invalid["action"], invalid["line"]) == ("invalid", 2)
    assert "source" in invalid["error"]
    assert (bad["action"], bad["reason"], bad["summary"]) == ("regenerate", "notJSON", None)


def test_document_keeps_the_first_language_that_can_be_told(sumgate):
    sources = ["12:30 14:45", SOURCE, "여객선은 십일월부터 운항을 멈추고 봄에 다시 다닌다."]
    chunks = [
        chunk("a", KOREAN, source=source, chunk_index=index, chunk_count=3)
        for index, source in enumerate(sources)
    ]
    done = sumgate("judge", chunks)
    assert done.returncode == 0
    assert [record["action"] for record in records(done)] == ["accept", "translate", "translate"]


def test_chunks_language_wins_over_the_setting_and_that_over_the_source(sumgate):
    done = sumgate("judge", [chunk("a", KOREAN), chunk("b", KOREAN, language="en")], language="ko")
    assert [record["action"] for record in records(done)] == ["accept", "translate"]


def test_terminal_gets_a_table_in_which_users_text_stays_text(sumgate):
    ours, theirs = pty.openpty()
    sumgate("judge", [chunk("[red]\x1b[2J", answer(SOURCE))], stdout=theirs)
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "[red]\\x1b[2J" in shown
    assert "copiedSource" in shown
    assert "1 regenerate" in shown


def test_a_pipe_gets_the_table_when_it_asks(sumgate):
    shown = sumgate("judge", [chunk("a", answer(SOURCE))], "--table").stdout
    assert shown.split()[:8] == [
        "Chunk",
        "Action",
        "Reason",
        "Detail",
        "a",
        "#0",
        "regenerate",
        "copiedSource",
    ]


@pytest.mark.parametrize(("least", "status", "says"), [("0.95", 0, "meets"), ("0.951", 3, "below")])
def test_min_pass_fails_only_below_the_share(sumgate, least, status, says):
    chunks = [chunk(str(n), answer()) for n in range(19)] + [chunk("other language", KOREAN)]
    done = sumgate("judge", chunks, "--min-pass", least)
    assert (done.returncode, len(records(done))) == (status, 20)
    assert "19 of 20 accepted" in done.stderr
    assert says in done.stderr


def test_baseline_lists_each_change_and_fails_if_a_chunk_is_no_longer_accepted(sumgate, tmp_path):
    def compared(**outputs):
        chunks = [chunk(*each) for each in outputs.items()]
        return sumgate("judge", chunks, "--baseline", "old")

    old = [chunk("a", answer()), chunk("b", "{"), "unreadable", chunk("c", "{"), chunk("d", "{")]
    (tmp_path / "old").write_text(sumgate("judge", old).stdout)
    better = compared(a=answer(), b=answer(), c=answer(SOURCE), e="{")
    assert better.returncode == 0
    assert better.stderr.replace("sumgate: ", "").splitlines() == [
        "b #0  regenerate (notJSON) → accept",
        "c #0  regenerate (notJSON) → regenerate (copiedSource)",
        "d #0  regenerate (notJSON) → missing",
        "3 verdicts changed; 1 unchanged, 1 new",
    ]
    was = {"action": "regenerate", "reason": "notJSON"}
    assert [record.get("was") for record in records(better)] == [None, was, was, None]
    worse, cut_short = compared(a=KOREAN, b=answer()), compared(b=answer())
    assert (worse.returncode, cut_short.returncode) == (3, 3)
    assert "a #0  accept → translate (wrongLanguage)" in worse.stderr


def test_baseline_pairs_repeats_of_an_id_in_order(sumgate, tmp_path):
    chunks = [chunk("a", answer(), run_id="1"), chunk("a", "{", run_id="2")]
    (tmp_path / "old").write_text(sumgate("judge", chunks).stdout)
    done = sumgate("judge", chunks, "--baseline", "old")
    assert (done.returncode, done.stderr.split("; ")[-1]) == (0, "2 unchanged\n")


@pytest.mark.parametrize(
    ("chunks", "arguments", "status", "says"),
    [
        ([chunk("a", "{"), "unreadable"], "--min-pass 1", 1, "0 of 1"),
        (["unreadable"], "--min-pass 0", 1, ""),
        ([], "--min-pass 0", 2, "nothing to judge"),
        ([], "--min-pass 95", 2, "from 0 to 1"),
        ([], "--min-pass nan", 2, "from 0 to 1"),
        ([], "--json --table", 2, "one of"),
        ([], "--baseline -", 2, "standard input"),
        ([], "--baseline absent", 2, "cannot read absent"),
        ([chunk("b", answer())], "--baseline empty", 2, "none of these chunks"),
        ([], "--baseline answers", 2, "line 1: this is no verdict"),
        ([chunk("b", answer())], "--baseline old", 2, "none of these chunks"),
    ],
)
def test_bad_input_neither_passes_a_gate_nor_fails_it(
    sumgate, tmp_path, chunks, arguments, status, says
):
    (tmp_path / "empty").touch()
    (tmp_path / "answers").write_text(json.dumps(chunk("a", answer())))
    (tmp_path / "old").write_text('{"document_id": "a", "chunk_index": 0, "action": "accept"}')
    done = sumgate("judge", chunks, *arguments.split())
    assert done.returncode == status
    assert says in done.stderr


def test_explain_marks_the_copy_and_the_loop_of_the_first_rejected_chunk(sumgate):
    output = answer(*SENTENCES[:4], "It is late, is late, is late.")
    shown = sumgate("explain", [chunk("fine", answer()), chunk("bad", output)]).stdout
    words = " ".join(shown.split())
    assert words.startswith("bad #0 (line 2, language en) regenerate, copiedSource")
    assert "look at the instruction to compress" in words
    assert "copy_ratio 0.667 0.6 yes" in words
    assert f"⟦{' '.join(SENTENCES[:4])[:-1]}⟧. Season" in words
    assert "It ⟪is late, is late, is late⟫." in words


def test_explain_marks_evidence_and_shows_each_fields_support(sumgate):
    output = answer("Engineers from Brandvold found 15 cracks in the shafts.", "Prices went up.")
    words = " ".join(sumgate("explain", [chunk("facts", output)]).stdout.split())
    assert "Engineers from ⟬Brandvold⟭ found ⟬15⟭ cracks in the shafts." in words
    assert "points.0 score" in words
    assert words.endswith(f"{SENTENCES[1]} points.1 none")


def test_explain_shows_the_chunk_asked_for_or_says_that_there_is_none(sumgate):
    chunks = [chunk("bad", None), chunk("fine", answer("Fares \x1b[2J rise."))]
    shown = sumgate("explain", chunks, "fine").stdout
    assert "accept" in shown
    assert "\x1b" not in shown
    missing = sumgate("explain", chunks, "other")
    assert missing.returncode == 2
    assert "no such chunk" in missing.stderr


def test_explain_shortens_a_source_that_is_marked_all_over(sumgate):
    source = " ".join(f"On day {n} the northern ferry was late." for n in range(300))
    chunks = [chunk("long", answer("The northern ferry is often slow."), source=source)]
    shown = " ".join(sumgate("explain", chunks).stdout.split())
    assert "--full shows them" in shown and "day 299" not in shown


LABELLED = [
    chunk("good", answer(SENTENCES[0]), metadata={"label": "good"}),
    chunk("missed", answer(*SENTENCES[::2]), metadata={"label": "bad"}),
    chunk("stopped-anyway", answer("no no no"), metadata={"label": "bad"}),
]


def test_calibrate_suggests_a_limit_between_the_good_and_the_bad(sumgate):
    measures = {row["setting"]: row for row in records(sumgate("calibrate", LABELLED, "--json"))}
    ratio = measures["copy_ratio"]
    assert ratio["current"] == {"limit": 0.6, "false_rejections": 0, "misses": 1}
    assert ratio["suggested"] == {"limit": 0.34, "false_rejections": 0, "misses": 0}
    at = {row["limit"]: row for row in ratio["bins"]}
    assert (at[0.1]["good"], at[0.1]["false_rejections"], at[0.5]["bad"]) == (1, 1, 1)
    # Without the loop rule, nothing stops the third answer.
    assert measures["loop_repeats"]["bins"][-1]["misses"] == 2
    assert "Suggestion: SUMGATE_COPY_RATIO=0.34" in sumgate("calibrate", LABELLED).stdout


def test_calibrate_without_labels_draws_the_limit_and_suggests_nothing(sumgate):
    shown = sumgate("calibrate", [chunk("a", answer())]).stdout
    assert "█" in shown
    assert "≥ 0.6 (the limit)" in " ".join(shown.split())
    assert "Suggestion" not in shown


def test_calibrate_skips_an_unreadable_line_but_refuses_a_file_with_no_other(sumgate):
    assert sumgate("calibrate", [chunk("a", answer()), {"document_id": "b"}]).returncode == 1
    done = sumgate("calibrate", [{"document_id": "b"}])
    assert (done.returncode, done.stdout) == (2, "")
    assert "line 1 skipped" in done.stderr and "has no chunk result" in done.stderr


def test_calibrate_lists_the_verdicts_that_a_setting_would_flip(sumgate):
    lines = sumgate("calibrate", LABELLED, "--set", "copy_ratio=0.5").stdout.splitlines()
    assert lines[:2] == [
        "line 2: missed #0  accept → regenerate (copiedSource), labelled bad",
        "1 verdict would flip.",
    ]


@pytest.mark.parametrize(
    ("change", "says"),
    [("copy_rate=0.5", "copy_ratio"), ("copy_ratio", "NAME=VALUE"), ("namespace=x", "the rules")],
)
def test_calibrate_names_what_is_wrong_with_a_change(sumgate, change, says):
    done = sumgate("calibrate", LABELLED, "--set", change)
    assert done.returncode == 2
    assert says in done.stderr
