"""Each command, on a team's own shapes and rules."""

import json
from pathlib import Path

import pytest

from support.commands import complaints, json_lines, model_settings, sumgate
from support.meeting import (
    FIRST,
    IN_KOREAN,
    LINES,
    NOTES,
    PROFILES,
    SECOND,
    SECOND_PATH,
    SHAPES,
    TRANSCRIPT,
    answer_in_shape,
    guided_schema,
    message,
    said,
    set_up,
)
from support.scripted import ScriptedServer, chat, error

ROOT = Path(__file__).parents[2]
HOUSE = """
[profiles.house]
checks = ["own_rules:no_prices"]
max_items = 2
severity = { retouched = "off", no_prices = "hold" }
"""
ANSWERS = {"good": [FIRST], "bad": LINES, "mixed": [FIRST, IN_KOREAN]}
any_shape = pytest.mark.parametrize("shape", SHAPES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    set_up(folder, PROFILES + HOUSE)
    messages = (
        message(shape, said(shape, *texts), document_id=f"{shape}-{name}", metadata={"label": name})
        for shape in SHAPES
        for name, texts in ANSWERS.items()
    )
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, messages)))
    return folder


@pytest.fixture
def model():
    with ScriptedServer(answer_in_shape) as server:
        yield server


def printed(folder, *arguments, **settings):
    done = sumgate(folder, *arguments, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def one_line(text):
    return " ".join(text.split())


def test_the_example_meetings_get_their_verdicts(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    out = printed(tmp_path, "judge", "examples/meetings.jsonl", config="examples/sumgate.toml")
    assert [
        (v["action"], v["reason"], [f["field"] for f in v["findings"]]) for v in json_lines(out)
    ] == [
        ("accept", None, []),
        ("regenerate", "customRule", ["action_items.0.owner"]),
        ("regenerate", "wrongKeys", ["action_items", "decisions"]),
    ]


def test_rules_lists_them_as_a_profile_sets_them(folder):
    rows = {
        r["rule"]: r for r in json_lines(printed(folder, "rules", "--json", "--profile", "house"))
    }
    assert rows["no_prices"] == {
        "rule": "no_prices",
        "severity": "hold",
        "reason": "customRule",
        "thresholds": {},
        "meaning": "Prices are confidential",
    }
    assert rows["max_items"]["thresholds"] == {"max_items": {"*": 2}}
    assert [rows[rule]["severity"] for rule in ("retouched", "fence")] == ["off", "always"]

    table = one_line(printed(folder, "rules"))
    assert "retouched regenerate It is the source with a few words changed" in table
    assert "no_prices" not in table

    done = sumgate(folder, "rules", "--profile", "home")
    assert (done.returncode, "the profiles are bullets, house," in done.stderr) == (2, True)


@any_shape
def test_explain_marks_the_copy_in_the_shapes_own_fields(folder, shape):
    out = one_line(printed(folder, "explain", "in.jsonl", f"{shape}-bad"))
    assert f"profile {shape}) regenerate, copiedSource" in out
    assert f"{SECOND_PATH[shape]} ⟦Ravi proposed moving the launch" in out


def test_explain_gives_the_path_and_the_advice_of_a_violation(folder):
    line = json.dumps(message("schema", NOTES | {"mood": "merry"}))
    out = one_line(printed(folder, "explain", "-", stdin=line))
    assert 'wrongKeys invalid_value in mood Mend mood: it is not one of "calm" or "tense".' in out


def test_calibrate_keeps_the_profiles_apart(folder):
    rows = json_lines(printed(folder, "calibrate", "in.jsonl", "--json"))
    assert {
        r["profile"]: (r["answers"], r["current"]) for r in rows if r["setting"] == "copy_ratio"
    } == {shape: (3, {"limit": 0.6, "false_rejections": 0, "misses": 0}) for shape in SHAPES}
    assert {r["profile"] for r in rows if r["setting"] == "headline_width"} == {"schema", "model"}


def test_calibrate_tries_a_house_rule_in_every_profile(folder):
    flips = json_lines(
        printed(folder, "calibrate", "in.jsonl", "--json", "--set", "forbidden=features")
    )
    assert [(flip["document_id"], flip["after"]["reason"]) for flip in flips] == [
        (f"{shape}-good", "customRule") for shape in SHAPES
    ]


def test_calibrate_takes_a_path_that_only_the_files_profile_has(folder):
    arguments = ("calibrate", "-", "--set", 'max_chars={"tldr": 20}')
    out = printed(folder, *arguments, stdin=json.dumps(message("model", NOTES)))
    assert "accept → regenerate (customRule)" in out


def test_run_prints_each_summary_and_report_compares_the_profiles(folder, model):
    out = printed(folder, "run", "in.jsonl", "--table", "--log", "log", **model_settings(model))
    out = one_line(out)
    assert "12 documents: 12 complete" in out
    assert f"text (text-bad) text {FIRST} {SECOND}" in out
    assert f"bullets (bullets-bad) 0 {FIRST} 1 {SECOND}" in out
    for shape in ("schema", "model"):
        assert f"({shape}-bad) topic {NOTES['topic']} tldr {FIRST} mood calm" in out

    [report] = json_lines(printed(folder, "report", "log", "--json", "--html", "report.html"))
    [slices] = [each["slices"] for each in report["groupings"] if each["by"] == "profile"]
    assert {s["label"]: (s["first_answers"], s["reasons"]) for s in slices} == dict.fromkeys(
        SHAPES, (3, {"copiedSource": 1, "wrongLanguage": 1})
    )
    assert "bullets" in (folder / "report.html").read_text()


@any_shape
def test_summarize_prints_the_merged_chunks_in_their_shape(folder, model, shape):
    arguments = ("summarize", "-", "--profile", shape, "--chunk-bytes", "600", "--json")
    done = sumgate(
        folder, *arguments, stdin=f"{TRANSCRIPT}\n\n{TRANSCRIPT}", **model_settings(model)
    )

    assert (done.returncode, complaints(done.stderr)) == (0, [])
    assert [request.kind == "merge" for request in model.requests] == [False, False, True]
    [record] = json_lines(done.stdout)
    assert (record["merged"], record["summary"]) == ("model", said(shape))


def test_doctor_tries_each_schema_on_the_server(pipeline):
    def strict(request):
        # Of the two, only pydantic's has titles.
        refused = "title" in (guided_schema(request) or {})
        return error(400, message="Invalid schema") if refused else chat('{"probe": "enforced"}')

    set_up(pipeline.folder)
    pipeline.model.handler = strict
    checks = {
        c["check"]: c["status"] for c in json_lines(pipeline.command("doctor", "--json").stdout)
    }
    assert {name: status for name, status in checks.items() if "shape" in name} == {
        "schema.shape": "ok",
        "model.shape": "warn",
    }

    (pipeline.folder / "notes.json").write_text("[]")
    done = pipeline.command("doctor")
    assert (done.returncode, "profile 'schema': shape: notes.json" in done.stdout) == (1, True)
