"""`calibrate` with a person's labels."""

import json
import shlex

import pytest

from sumgate.operations.search import LabelledCase, choose
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from support.answers import SENTENCES, SOURCE, answer
from support.commands import json_lines, sumgate

INVENTED = answer("Engineers found 15 cracks in the shafts.", "Prices went up.")
HALF_COPIED = answer(*SENTENCES[::2])


def chunks(**groups):
    """Each group is a label, a count and an answer."""
    return "".join(
        json.dumps(
            {"document_id": f"{name}{n}", "source": SOURCE + " " * n, "output": output}
            | {"metadata": {"label": label}}
        )
        + "\n"
        for name, (label, count, output) in groups.items()
        for n in range(count)
    )


def card(folder, stdin, *options):
    done = sumgate(folder, "calibrate", "-", "--json", *options, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return json_lines(done.stdout)[-1], done.stderr


def test_labels_from_a_spreadsheet_give_each_rules_record(tmp_path):
    rows = "document_id;label\na0;Good\nb0;bad\nb1;good\nc0;bad\nc1;\nelse;bad\n"
    (tmp_path / "mine.csv").write_text(rows, encoding="utf-8-sig")
    stdin = chunks(a=("bad", 1, answer()), b=(None, 2, INVENTED), c=(None, 2, "{"))
    row, said = card(tmp_path, stdin, "--labels", "mine.csv")
    assert [row[key] for key in ("good", "bad", "caught", "refused")] == [2, 2, 2, 1]
    assert [tuple(rule.values()) for rule in row["rules"]] == [
        ("broken_json", "always", 1, 1, 0),
        ("new_number", "regenerate", 1, 1, 1),
    ]
    assert "fit no chunk, such as else #0" in said


def test_the_verifiers_findings_are_counted_from_labelled_verdicts(tmp_path):
    finding = {"rule": "unsupported", "reason": "unsupported", "measured": 0.001, "limit": 0.5}
    verdict = {"document_id": "a0", "chunk_index": 0, "findings": [finding], "label": "bad"}
    (tmp_path / "mine").write_text(json.dumps(verdict))
    row, _ = card(tmp_path, chunks(a=(None, 1, answer())), "--labels", "mine")
    assert (row["caught"], row["rules"][0]["rule"]) == (1, "unsupported")


def test_the_printed_settings_do_what_is_said_of_them(tmp_path):
    stdin = chunks(
        fine=("good", 14, answer(SENTENCES[0])),
        plain=("good", 14, INVENTED.replace("15 ", "")),
        fussed=("good", 2, INVENTED),
        invented=("bad", 8, INVENTED),
        copied=("bad", 6, HALF_COPIED),
    )
    (tmp_path / ".env").write_text("""SUMGATE_SEVERITY='{"new_number": "warn"}'""")
    shown = sumgate(tmp_path, "calibrate", "-", "--false-alarms", "0.1", stdin=stdin).stdout
    assert "Now: 0 of 14 bad caught" in shown
    assert "Then: 14 of 14 bad caught (78% to 100%), 2 of 30 good refused (2% to 21%)" in shown
    printed = [line for line in shown.splitlines() if line.startswith("SUMGATE_")]
    assert list(map(shlex.split, printed)) == [
        ["SUMGATE_COPY_RATIO=0.5"],
        ['SUMGATE_SEVERITY={"new_number": "hold"}'],
    ]
    (tmp_path / ".env").write_text("\n".join(printed))
    verdicts = json_lines(sumgate(tmp_path, "judge", "-", stdin=stdin).stdout)
    assert [v["action"] == "accept" for v in verdicts] == [True] * 28 + [False] * 16


def test_too_few_labels_give_no_settings(tmp_path):
    stdin = chunks(a=("good", 20, answer()), b=("bad", 10, INVENTED))
    shown = sumgate(tmp_path, "calibrate", "-", "--false-alarms", "0.05", stdin=stdin).stdout
    assert "Too few labels to tell: that needs 59 good" in shown
    assert "SUMGATE_" not in shown


def test_a_rate_that_no_setting_reaches_is_not_claimed(tmp_path):
    stdin = chunks(a=("good", 10, answer()), b=("good", 10, "{"), c=("bad", 10, "{"))
    row, _ = card(tmp_path, stdin, "--false-alarms", "0.2")
    assert (row["advice"]["reached"], row["advice"]["refused"]) == (False, 10)


def examples(count, good, *rules, **values):
    return [LabelledCase(good, n % 5, frozenset(rules), values) for n in range(count)]


def test_rules_that_refuse_the_same_good_answers_are_eased_together_and_no_further():
    labelled = [
        *examples(90, True),
        *examples(10, True, "refusal", copy_ratio=0.7),
        *examples(10, False, copy_ratio=0.9),
        *examples(5, False, "garbled"),
    ]
    choice = choose(labelled, Rulebook(RuleSettings()), 0.05)
    assert choice == ({"copy_ratio": 0.71}, {"refusal": "warn"}, {"caught": 15, "refused": 0})


def test_rules_share_the_allowance_and_none_is_tightened_for_a_single_answer():
    labelled = [
        *examples(92, True),
        *examples(4, True, "new_name"),
        *examples(4, True, "new_number"),
        *examples(6, False, "new_name"),
        *examples(9, False, "new_number"),
        *examples(1, False, copy_ratio=0.5),
    ]
    warning = RuleSettings(severity={"new_number": "warn", "new_name": "warn"})
    choice = choose(labelled, Rulebook(warning), 0.05)
    assert choice[:2] == ({}, {"new_number": "hold"})


@pytest.mark.parametrize(
    ("labels", "says"),
    [
        ('{"document_id": "a0", "label": "fine"}', "line 1: label: Input should be 'good' or"),
        ('{"document_id": "b", "label": "bad"}', "labels any of these chunks"),
        ('{"document_id": "a0", "label": "bad"}\n{"document_id": "a0", "label": "good"}', "line 2"),
        ('{"document_id": "a0", "label": "bad"}\nnonsense', "line 2"),
    ],
)
def test_a_fault_in_the_labels_is_named(tmp_path, labels, says):
    (tmp_path / "mine").write_text(labels)
    stdin = chunks(a=(None, 1, answer()))
    done = sumgate(tmp_path, "calibrate", "-", "--labels", "mine", stdin=stdin)
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr
