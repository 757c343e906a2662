"""Duplicates, conflicts and poison: each is isolated, and its neighbours go on."""

import json

import pytest

from support.texts import COPY, GOOD, SOURCE, chunk


def bury(pipeline, *fields):
    """Send these stream entries between two good chunks, and give the one dead letter."""
    before, after = chunk(), chunk()
    known = pipeline.redis.xlen(pipeline.key("dead"))
    with pipeline.redis.pipeline() as together:
        for entry in [{"data": json.dumps(before)}, *fields, {"data": json.dumps(after)}]:
            together.xadd(pipeline.key("in"), entry)
        together.execute()
    for neighbour in (before, after):
        assert pipeline.wait("chunk", 1, neighbour["document_id"])[0]["status"] == "accepted"
    [letter] = pipeline.dead(known + 1)[known:]
    return letter


def encoded(**fields):
    return json.dumps(chunk(**fields)).encode()


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"", "JSON"),
        (b"not JSON", "JSON"),
        (b'{"document_id": "caf\xe9", "source": "x"}', "UTF-8"),
        (b"[1]", "object"),
        (b'{"document_id": "d"}', "source"),
        (encoded(chunk_index=2, chunk_count=2), "chunk_index"),
        (encoded(language="Klingon"), "language"),
        (encoded(generation=2), "generation"),
        (
            encoded()[:-1] + b', "metadata": {"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}}",
            "nest",
        ),
        (encoded(instructions="x" * 9 * 2**20), "SUMGATE_MAX_MESSAGE_BYTES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_message_is_kept_with_its_bytes_and_the_cause(running, data, named):
    letter = bury(running, {"data": data})
    assert letter[b"data"] == data
    assert named in letter[b"error"].decode()


def test_a_wrong_stream_field_is_kept_too(running):
    letter = bury(running, {"payload": b"\xff1", "trace": "7"})
    assert letter[b"error"].startswith(b"data:")
    assert (letter[b"data"], letter[b"sent.payload"], letter[b"sent.trace"]) == (b"\xff1",) * 2 + (
        b"7",
    )


def test_an_entry_with_thousands_of_fields_is_kept(running):
    letter = bury(running, {f"field{n}": n for n in range(9000)})
    assert json.loads(letter[b"sent"])[-2:] == ["field8999", "8999"]


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"source": f"{SOURCE} More."}, "source"),
        ({"language": "ko"}, "language"),
        ({"chunk_count": 3}, "chunk_count"),
        ({"chunk_count": 3, "chunk_index": 1}, "chunk_count"),
    ],
)
@pytest.mark.parametrize("same_batch", [True, False])
def test_a_conflict_is_a_dead_letter_that_suggests_a_new_run(running, other, named, same_batch):
    first = chunk(chunk_count=2)
    entries = [{"data": json.dumps(message)} for message in (first, first | other)]
    if not same_batch:
        running.finish(first)
    error = bury(running, *entries[not same_batch :])[b"error"].decode()
    assert error.startswith(named)
    assert "run_id" in error
    assert len(running.records("chunk", first["document_id"])) == 1
    assert running.events("message_dead", 1, first["document_id"])[0]["error"] == error


def test_the_first_of_two_answers_stands(running):
    first = chunk()
    running.send(first, first | {"output": json.dumps(COPY)})
    running.wait("chunk", 1, first["document_id"])
    running.send(first | {"language": "en-GB"}, first | {"language": None})
    running.events("message_duplicate", 3, first["document_id"])
    assert [r["summary"] for r in running.records("chunk", first["document_id"])] == [GOOD]
    assert len(running.records("document", first["document_id"])) == 1


def test_ids_are_only_text(running):
    names = ["a:b", "{a}", "a\nb", "문서 1", "\x1b[31m\x9b\u2028", "*", "a:0", "-", "1:ab"]
    pairs = [(run, name) for run in (None, "a", "-", "a:b", "{x}\n") for name in names]
    pairs += [("a", "b"), (None, "ab"), ("ab", "c"), ("a", "bc")]
    running.send(*(chunk(run_id=run, document_id=name, model="ids") for run, name in pairs))
    running.wait("chunk", 1, "bc")
    running.idle()
    ours = [r for r in running.records("chunk") if r["attempts"][0]["model"] == "ids"]
    assert sorted(map(str, pairs)) == sorted(str((r["run_id"], r["document_id"])) for r in ours)
    running.events("chunk_finished", 5, names[4])
    log = running.workers[0].log.read_text(encoding="utf-8")
    assert not set(log) & set("\x1b\x9b\u2028")


def test_a_number_is_the_same_id_as_its_text(running):
    running.send(chunk(document_id=42), chunk(document_id="42"))
    assert running.events("message_duplicate", 1, "42")


@pytest.mark.parametrize("answer", [GOOD, COPY])
def test_metadata_comes_back_as_sent(running, answer):
    metadata = {
        "big": 2**200 + 1,
        "list": [],
        "object": {},
        "nested": [{"null": None, "float": 1.0, "tiny": 5e-324, "false": False}],
        "text": "\x00/\ud800 한",
        "\udc00": "",
    }
    record = running.finish(chunk(answer, metadata=metadata))
    assert json.dumps(record["metadata"]) == json.dumps(metadata)


# A check is the way in. What it breaks is the judging itself, where nothing expects a fault.
SABOTAGE = """
import os, time
from sumgate.policy import admission
judge = admission.judge

def sabotaged(task, written, rulebook):
    output = written.output
    if output == "crash":
        os.kill(os.getpid(), 9)
    if output == "hang":
        time.sleep(1000)
    if output == "raise":
        raise ValueError(task.source)
    return judge(task, written, rulebook)

admission.judge = sabotaged

def harmless(candidate):
    return []
"""


@pytest.mark.parametrize(
    ("poison", "named"), [("crash", b"crashed"), ("hang", b"hung"), ("raise", b"ValueError")]
)
def test_a_message_that_breaks_its_process_is_dead_lettered_alone(pipeline, poison, named):
    (pipeline.folder / "sabotage.py").write_text(SABOTAGE)
    worker = pipeline.start(
        "--queues=judge",
        checks="sabotage:harmless",
        lease_seconds=1,
        judge_timeout_seconds=3 if poison == "hang" else 600,
    )
    data = encoded(answer=poison)
    letter = bury(pipeline, {"data": data})
    assert (letter[b"data"], named in letter[b"error"]) == (data, True)
    assert pipeline.finish(chunk())["status"] == "accepted"
    pipeline.events("message_dead")
    assert "ferry" not in worker.log.read_text()
