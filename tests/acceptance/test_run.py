import json
import os
import re
import signal
import socket
import threading
from collections import Counter

import psutil
import pytest

from sumgate.language.detect import language_of
from sumgate.local.run import WINDOW
from support.commands import (
    alive,
    complaints,
    json_lines,
    model_settings,
    started,
    sumgate,
)
from support.machine import ROOT
from support.real_model import KOREAN_MODEL, MODEL
from support.scripted import ScriptedServer, chat, error, translated
from support.servers import descendants, until

SOURCE = (
    "The harbour ferry will run four times a day from next month. Residents had asked for more"
    " crossings to reach the hospital. The first boat leaves at seven and fares stay the same."
    " Crossings may be cancelled when the fog is thick. A new waiting room opens in the autumn."
)
GOOD = {"headline": "More ferries next month", "points": ["There will be four boats every day."]}
KOREAN = {"headline": "여객선 운항이 늘어난다", "points": ["배가 매일 네 번 다니게 된다."]}
ENGLISH_OF = {KOREAN["headline"]: GOOD["headline"], KOREAN["points"][0]: GOOD["points"][0]}


def line(document_id, output=GOOD, **fields):
    chunk = {"document_id": document_id, "source": SOURCE, "output": output, "language": "en"}
    return json.dumps(chunk | fields) + "\n"


def helpful(request):
    if request.kind == "translation":
        return translated(request, ENGLISH_OF.get)
    return chat({"title": "News of the harbour ferry"} if request.kind == "title" else GOOD)


@pytest.fixture
def server():
    with ScriptedServer(helpful) as server:
        yield server


def test_records_go_to_standard_output_and_the_log_elsewhere(tmp_path, server):
    lines = line("good") + line("prose", "Sure! Here it is.") + line("korean", KOREAN)
    done = sumgate(tmp_path, "run", "-", stdin=lines, **model_settings(server))

    assert done.returncode == 0, done.stderr
    records = [json.loads(text) for text in done.stdout.splitlines()]
    chunks = {r["document_id"]: r for r in records if r["type"] == "chunk"}
    assert {name: [a["kind"] for a in r["attempts"]] for name, r in chunks.items()} == {
        "good": ["submitted"],
        "prose": ["submitted", "generated"],
        "korean": ["submitted", "translated"],
    }
    assert all(chunk["summary"] == GOOD for chunk in chunks.values())
    assert len(records) == 6
    assert Counter(event["event"] for event in json_lines(done.stderr))["chunk_finished"] == 3
    assert not list((tmp_path / "tmp").iterdir())


def test_the_table_says_how_each_chunk_ended_and_why(tmp_path, server):
    lines = (
        line("good[red]\x1b[2J")
        + line("prose", "Sure! Here it is.")
        + line("korean", KOREAN)
        + line("hopeless", "No.", instructions="be hopeless")
    )
    server.handler = lambda r: chat("{}") if "be hopeless" in r.text else helpful(r)
    arguments = ("run", "-", "--table", "--log", "run.log")
    done = sumgate(tmp_path, *arguments, stdin=lines, **model_settings(server))

    rows = [" ".join(row.split()) for row in done.stdout.splitlines()]
    assert r"good[red]\x1b[2J #0 accepted at once" in rows
    assert "prose #0 accepted after regeneration notJSON (no_object)" in rows
    assert "korean #0 accepted after translation wrongLanguage (other_language)" in rows
    assert "failed 1 1 wrongKeys" in rows
    assert "4 documents: 3 complete, 1 failed" in rows
    assert not complaints(done.stderr)
    assert "chunk_finished" in (tmp_path / "run.log").read_text()


def test_every_recorded_answer_ends_in_exactly_one_chunk_result(tmp_path):
    answers = ROOT / "tests/data/model-answers.jsonl"
    done = sumgate(tmp_path, "run", answers)

    assert done.returncode == 0, done.stderr
    sent = [chunk["document_id"] for chunk in json_lines(answers.read_text(encoding="utf-8"))]
    assert len(sent) == 225
    for type in ("chunk", "document"):
        assert Counter(r["document_id"] for r in json_lines(done.stdout, type)) == Counter(sent)
    assert "No model is set up. Start sumgate with SUMGATE_MODEL_URL" in done.stderr


def test_bad_lines_and_duplicates_are_reported_and_the_rest_goes_on(tmp_path):
    lines = line("a") + "\n{oops\n" + line("a") + line("a", source="Another text.") + line("b")
    done = sumgate(tmp_path, "run", "-", "--log", os.devnull, stdin=lines)

    assert done.returncode == 1
    assert sorted(r["document_id"] for r in json_lines(done.stdout, "chunk")) == ["a", "b"]
    assert "line 3: the message is not JSON" in done.stderr
    assert any("line 5: " in text and "run_id" in text for text in done.stderr.splitlines())
    assert "1 duplicate ignored" in done.stderr


def test_a_batch_file_is_joined_with_its_sources(tmp_path):
    answer = {"custom_id": "a", "response": {"status_code": 200, "body": chat(GOOD).body}}
    (tmp_path / "batch.jsonl").write_text(json.dumps(answer))
    source = {"custom_id": "a", "document_id": "ferry", "source": SOURCE}
    (tmp_path / "sources.jsonl").write_text(json.dumps(source))
    done = sumgate(tmp_path, "run", "batch.jsonl", "--sources", "sources.jsonl")

    [chunk] = json_lines(done.stdout, "chunk")
    assert (chunk["document_id"], chunk["summary"]) == ("ferry", GOOD)


def test_a_document_whose_chunk_never_came_closes_when_the_input_ends(tmp_path):
    done = sumgate(tmp_path, "run", "-", stdin=line("long", chunk_index=1, chunk_count=3))

    [document] = json_lines(done.stdout, "document")
    assert (document["status"], document["missing"]) == ("partial", [0, 2])


def test_a_file_that_breaks_off_still_gives_the_results_before_the_break(tmp_path):
    done = sumgate(tmp_path, "run", "-", stdin=f'[{line("a")}, {{"document_id": "b"')

    assert done.returncode == 2
    assert [r["document_id"] for r in json_lines(done.stdout, "chunk")] == ["a"]
    assert "never closed" in done.stderr.splitlines()[-1]


def test_the_users_own_redis_and_broker_are_never_contacted(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        url = f"redis://127.0.0.1:{theirs.getsockname()[1]}/0"
        (tmp_path / "sumgate.toml").write_text(f'broker_url = "{url}"\nnamespace = "theirs"')
        (tmp_path / ".env").write_text(f"SUMGATE_BROKER_URL={url}")
        monkeypatch.setenv("CELERY_BROKER_URL", url)
        done = sumgate(tmp_path, "run", "-", stdin=line("a"), redis_url=url)

        assert len(json_lines(done.stdout)) == 2
        theirs.setblocking(False)
        with pytest.raises(BlockingIOError):
            theirs.accept()


@pytest.mark.parametrize(("status", "rule"), [(503, "unreachable"), (401, "unauthorized")])
def test_a_model_that_is_down_ends_the_run_and_is_named(tmp_path, server, status, rule):
    server.handler = lambda request: error(status)
    lines = "".join(line(n, "Sure!") for n in range(30))
    done = sumgate(tmp_path, "run", "-", stdin=lines, outage_seconds=1, **model_settings(server))

    assert [r["status"] for r in json_lines(done.stdout, "chunk")] == ["failed"] * 30
    assert f"chunks failed (outage, {rule})" in done.stderr
    assert re.search(r"^ +failed +30 +30 outage", done.stderr, re.M)
    # No other command can reach the private Redis, so the worker must advise none.
    assert ("queue_paused" in done.stderr) == (status == 401)
    assert "`sumgate " not in done.stderr


def test_a_chunk_that_no_model_was_asked_about_is_not_totalled_as_the_models_failure(tmp_path):
    unanswered = json.dumps({"document_id": "fresh", "source": SOURCE}) + "\n"
    done = sumgate(tmp_path, "run", "-", "--table", stdin=unanswered + line("null", None))

    assert re.search(r"failed +2 +2 no_model", done.stdout)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_without_paying_again(tmp_path, server, number):
    first = "".join(line(n, "Sure!") for n in range(5)) + "{oops\n"
    first += line("slow", "Sure!", instructions="take your time")
    arguments = ("run", "-", "--log", os.devnull, "--state", "my state")
    server.handler = lambda request: chat(GOOD, delay=120 * ("take your time" in request.text))
    with started(tmp_path, *arguments, **model_settings(server)) as run:
        run.stdin.write(first)
        run.stdin.flush()
        before = [run.stdout.readline() for _ in range(10)]
        until(lambda: len(server.requests) == 6)
        if number == signal.SIGINT:
            rival = sumgate(tmp_path, *arguments, stdin=first)
            assert (rival.returncode, "another run is using" in rival.stderr) == (2, True)
        os.killpg(run.pid, number)
        assert run.wait() == -number

    server.handler = helpful
    server.requests.clear()
    done = sumgate(tmp_path, *arguments, stdin=first + line("new", "No."), **model_settings(server))

    assert len(server.requests) == 2
    assert done.stdout.splitlines(keepends=True)[:10] == before
    assert [r["status"] for r in json_lines(done.stdout, "document")] == ["complete"] * 7
    assert (done.returncode, done.stderr.count("line 6: "), done.stderr.count("1 dead")) == (
        1,
        1,
        1,
    )
    assert "duplicate" not in done.stderr


def test_a_resumed_run_takes_a_mended_dead_letter_but_no_other_change(tmp_path):
    def run(lines):
        return sumgate(tmp_path, "run", "-", "--log", os.devnull, "--state", "kept", stdin=lines)

    (tmp_path / "kept").mkdir(mode=0o755)
    twice = line("a") + line("a", "Sure!")
    assert run(twice + line("b", language="elvish")).returncode == 1
    assert (tmp_path / "kept").stat().st_mode & 0o077 == 0
    assert run(twice + line("b")).returncode == 0
    done = run(twice + line("b", "Sure!"))
    assert (done.returncode, "line 3 has changed" in done.stderr) == (2, True)


def test_a_resumed_run_tries_again_what_an_outage_failed_and_prints_what_stands(tmp_path, server):
    def run(lines, **settings):
        arguments = ("run", "-", "--log", os.devnull, "--state", "kept")
        done = sumgate(tmp_path, *arguments, stdin=lines, **model_settings(server), **settings)
        records = json_lines(done.stdout)
        return sorted((r["document_id"], r["status"]) for r in records), done.stderr

    lines = line("down", "Sure!") + line("half", chunk_count=2)
    half = [("half", "accepted"), ("half", "partial")]
    server.handler = lambda request: error(401)
    assert run(lines, outage_seconds=1)[0] == [("down", "failed")] * 2 + half

    server.handler = helpful
    mended = [("down", "accepted"), ("down", "complete"), *half]
    assert run(lines)[0] == mended
    server.requests.clear()
    printed, said = run(line("down", "Sure!"))
    assert (printed, server.requests, "another input" in said) == (mended, [], True)


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (["-"], {"generator": "producer"}, "no producer can reach a private Redis"),
        (["-"], {"max_attempts": "many"}, "SUMGATE_MAX_ATTEMPTS"),
        (["-"], {"language": "elvish"}, "SUMGATE_LANGUAGE"),
        (["-"], {"translator": "no.such:factory"}, "no.such"),
        (["-", "--local-model", "./nowhere"], {}, "neither a folder nor"),
        (["-", "--log", "no/such/folder.log"], {}, "cannot write the log"),
        (["-", "--state", "."], {}, "holds other files"),
        (["-", "--state", os.devnull], {}, "cannot use"),
        (["missing.jsonl", "--local-model", MODEL], {}, "cannot read missing.jsonl"),
    ],
)
def test_a_mistake_gets_one_clear_line(tmp_path, arguments, settings, words):
    done = sumgate(tmp_path, "run", "--table", *arguments, stdin=line("a", "Sure!"), **settings)

    assert (done.returncode, done.stdout) == (2, "")
    [complaint] = complaints(done.stderr)
    assert words in complaint


@pytest.fixture
def busy(tmp_path, server):
    """A run with a model call under way and its input still open, and all of its processes."""
    server.handler = lambda request: chat(GOOD, delay=120)
    with started(tmp_path, "run", "-", "--log", "run.log", **model_settings(server)) as run:
        run.stdin.write(line("slow", "Sure!"))
        run.stdin.flush()
        until(lambda: server.requests)
        yield run, descendants(run)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(tmp_path, busy, number):
    run, family = busy
    assert any("redis-server" in process.name() for process in family)
    os.killpg(run.pid, number)

    assert run.wait() == -number
    until(lambda: not alive(family))
    assert not complaints(run.stderr.read())
    assert not list((tmp_path / "tmp").iterdir())


def test_a_closed_pipe_leaves_nothing_behind(busy):
    run, family = busy
    run.stdout.close()
    run.stdin.write(line("quick"))
    run.stdin.flush()

    assert run.wait() == -signal.SIGPIPE
    until(lambda: not alive(family))
    assert not complaints(run.stderr.read())


def programs(run):
    """Each is the child of a guard."""
    found = (guard.children()[0] for guard in psutil.Process(run.pid).children())
    return {"private Redis" if "redis" in each.name() else "worker": each for each in found}


@pytest.mark.parametrize("name", ["worker", "private Redis"])
def test_a_process_that_dies_ends_the_run(busy, name):
    run, family = busy
    programs(run)[name].kill()

    assert run.wait() == 2
    assert f"the {name} " in run.stderr.read().splitlines()[-1]
    until(lambda: not alive(family))


def test_input_is_read_no_faster_than_it_is_worked_off(busy):
    run, _ = busy
    # What is read ahead, and the pipe, hold several hundred lines more.
    written, total = [], WINDOW + 1000

    def write():
        for n in range(total):
            written.append(run.stdin.write(line(n)))
        run.stdin.flush()

    workers = programs(run)["worker"].children(recursive=True)
    for process in workers:
        process.suspend()
    writer = threading.Thread(target=write)
    writer.start()
    until(lambda: len(written) > WINDOW)
    writer.join(2)
    assert len(written) < total

    for process in workers:
        process.resume()
    records = [json.loads(run.stdout.readline()) for _ in range(total * 2)]
    assert Counter(r["document_id"] for r in records) == {str(n): 2 for n in range(total)}


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_the_whole_loop_with_the_real_model(tmp_path):
    unanswered = json.dumps({"document_id": "fresh", "source": SOURCE}) + "\n"
    lines = unanswered + line("copied", {"headline": "Ferry", "points": [SOURCE]})
    done = sumgate(tmp_path, "run", "-", "--local-model", MODEL, stdin=lines, max_attempts=4)

    assert done.returncode == 0, done.stderr
    chunks = {record["document_id"]: record for record in json_lines(done.stdout, "chunk")}
    assert [a["kind"] for a in chunks["copied"]["attempts"][:2]] == ["submitted", "generated"]
    assert chunks["copied"]["attempts"][0]["reason"] == "copiedSource"
    assert chunks["fresh"]["attempts"][0]["usage"]["completion_tokens"] > 0
    assert any(chunk["status"] == "accepted" for chunk in chunks.values())


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_korean_goes_through_the_loop_with_a_real_model(tmp_path):
    source = (
        "민서: 도서관 문 닫는 시간이 너무 이르다는 민원이 또 들어왔어요.\n"
        "준호: 그럼 다음 달부터 평일에는 밤 10시까지 열죠. 직장인들이 좋아할 거예요.\n"
        "민서: 좋아요. 그러려면 사서를 더 뽑아야겠네요. 채용 공고는 제가 올릴게요."
    )
    message = {"document_id": "ko", "source": source, "output": source}
    own = {"max_attempts": 4, "model_max_points": 2}
    done = sumgate(
        tmp_path, "run", "-", "--local-model", KOREAN_MODEL, stdin=json.dumps(message), **own
    )

    [chunk] = json_lines(done.stdout, "chunk")
    assert [a["kind"] for a in chunk["attempts"][:2]] == ["submitted", "generated"]
    # So small a model may copy too much each time, but it must write readable JSON, in Korean.
    reasons = {a["reason"] for a in chunk["attempts"] if a["kind"] == "generated"}
    assert chunk["language"] == "ko"
    assert reasons & {None, "copiedSource", "unsupported"}, chunk["attempts"]
    if chunk["status"] == "accepted":
        assert language_of(" ".join(chunk["summary"]["points"])) == "ko"


def test_processes_that_keep_dying_say_why(tmp_path):
    (tmp_path / "broken_sink.py").write_text(
        "import os, sys\n"
        "def build(settings):\n"
        "    if 'sumgate_tasks' in sys.modules:\n"
        "        os.write(2, b'ImportError: a library is missing\\n')\n"
        "        os._exit(1)\n"
        "    return type('Sink', (), {'emit': print})()\n"
    )
    done = sumgate(tmp_path, "run", "-", stdin=line("ferry"), sinks="broken_sink:build")
    assert done.returncode == 2
    assert re.search("keep dying .*: ImportError: a library is missing$", done.stderr)
