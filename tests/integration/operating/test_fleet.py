"""The fleet as a whole: `status`, `pause`, `resume`, `dead` and `groups`."""

import base64
import json
import signal
import time

from support.commands import json_lines
from support.operating import HOSTILE, background, is_inert, keys_holding, refusal, rows, text
from support.pipeline import Pipeline, answer_well, in_turn
from support.scripted import chat, error
from support.servers import RedisServer, until
from support.texts import COPY, NO_LANGUAGE, chunk


def test_status_follows_the_work_from_backlog_to_outcomes(pipeline):
    pipeline.model.handler = in_turn(chat(COPY))
    pipeline.send(chunk(), chunk(), chunk(NO_LANGUAGE), chunk("Sure!"), b"{")
    time.sleep(1)  # so that the backlog has an age
    with background(pipeline, "status", "--watch", "--json") as watching:
        reports = map(json.loads, watching.stdout)
        before = next(reports)
        pipeline.start()
        after = next(r for r in reports if r["workers"] and not r["backlog"])
        watching.send_signal(signal.SIGINT)
        assert "Traceback" not in watching.communicate()[1]
    assert (before["backlog"], before["rate"]["chunks"]) == (5, 0)
    assert before["queues"]["judge"]["oldest_seconds"] >= 1
    assert "no worker" in before["problems"][0]
    assert after["chunks"] == {"accepted": 2, "held": 1, "failed": 1}
    assert next(iter(after["reasons"].items())) == ("copiedSource", 2)
    assert (after["dead_letters"], after["retriable"], after["tokens_today"]) == (1, 2, 240)
    assert (after["problems"], after["rate"]["chunks"] > 0) == ([], True)
    assert "2 accepted, 1 held, 1 failed" in text(pipeline, "status")


def test_a_paused_queue_keeps_its_work_until_it_is_resumed(running):
    assert "regenerate" in refusal(running, "pause", "regen")
    assert rows(running, "pause", "regenerate")[0]["changed"]
    sent = chunk(COPY)
    running.send(sent)
    assert running.finish(chunk())["status"] == "accepted"
    [status] = rows(running, "status")
    queue = status["queues"]["regenerate"]
    assert (queue["paused"], queue["backlog"], running.model.requests) == (True, 1, [])
    assert [row["queue"] for row in rows(running, "resume") if row["changed"]] == ["regenerate"]
    assert running.wait("chunk", 1, sent["document_id"])[0]["status"] == "accepted"


def test_resume_tries_a_server_that_refused_its_key_at_once(pipeline):
    pipeline.model.handler = in_turn(error(401))
    # Both the breaker and the chunk would wait for longer than this test.
    pipeline.start(backoff_seconds=1000)
    pipeline.send(chunk(COPY))
    pipeline.events("queue_paused")
    [status] = rows(pipeline, "status")
    assert status["breakers"]["model"]["state"] == "paused"
    assert status["reasons"] == {"copiedSource": 1}
    assert "(unauthorized); mend that; run `sumgate resume`" in text(pipeline, "status")
    pipeline.model.handler = answer_well
    assert rows(pipeline, "resume", "regenerate")[0]["probing"] == ["model"]
    assert pipeline.wait("chunk")[0]["status"] == "accepted"


def test_resume_still_honours_retry_after(pipeline):
    pipeline.model.handler = in_turn(error(429, headers={"Retry-After": "600"}))
    pipeline.start()
    pipeline.send(chunk(COPY))
    pipeline.events("breaker_opened")
    rows(pipeline, "resume")
    breaker = rows(pipeline, "status")[0]["breakers"]["model"]
    assert (breaker["state"], breaker["failure"]) == ("open", "rate_limited")
    assert (breaker["next_probe_seconds"] > 400, len(pipeline.model.requests)) == (True, 1)


def test_dead_letters_are_listed_exported_and_purged(running):
    mendable = json.dumps(chunk(document_id=HOSTILE, chunk_index=1), indent=1).encode()
    running.send(mendable, b"\xff\x1b[2J")
    running.dead(2)
    first, second = rows(running, "dead")
    assert (first["document_id"], second["document_id"]) == (HOSTILE, None)
    assert first["error"].startswith("chunk_index")
    assert is_inert(text(running, "dead"))

    whole = rows(running, "dead", "export")
    assert whole[0]["data"].encode() == mendable
    assert base64.b64decode(whole[1]["data_base64"]) == b"\xff\x1b[2J"
    [message] = json_lines(text(running, "dead", "export", first["id"]))
    assert message == json.loads(mendable)

    assert "--all" in refusal(running, "dead", "purge")
    assert "no dead letter 1-0" in refusal(running, "dead", "purge", first["id"], "1-0")
    assert rows(running, "dead", "purge", first["id"]) == [{"purged": 1}]
    assert rows(running, "dead", "list") == [second]
    assert rows(running, "dead", "purge", "--all") == [{"purged": 1}]
    assert running.entries("dead") == []
    assert text(running, "dead") == "No dead letters.\n"


def test_removing_an_abandoned_group_lets_intake_resume(pipeline):
    for stream in ("out", "dead"):
        pipeline.redis.xgroup_create(pipeline.key(stream), HOSTILE, "0", mkstream=True)
    pipeline.start(max_unread=10)
    pipeline.send(*(chunk() for _ in range(10)))
    pipeline.events("intake_paused")
    pipeline.redis.xreadgroup(HOSTILE, "gone", {pipeline.key("out"): ">"}, count=3)
    late = chunk()
    pipeline.send(late)

    [group] = rows(pipeline, "groups", "--stream", "out")
    assert (group["unread"], group["unacknowledged"], group["holds_up_intake"]) == (17, 3, True)
    assert is_inert(text(pipeline, "status"))
    assert "\x1b" not in text(pipeline, "groups")
    assert "choose with --stream" in refusal(pipeline, "groups", "--remove", HOSTILE)
    assert "no group" in refusal(pipeline, "groups", "--remove", "judges")
    assert pipeline.records("chunk", late["document_id"]) == []
    assert is_inert(text(pipeline, "groups", "--remove", HOSTILE, "--stream", "out"))
    assert pipeline.wait("chunk", 1, late["document_id"])


def test_a_full_redis_can_be_looked_at_and_freed(tmp_path):
    with RedisServer(tmp_path) as server, Pipeline(server, tmp_path) as pipeline:
        server.redis.xgroup_create(pipeline.key("out"), "gone", "0", mkstream=True)
        worker = pipeline.start(log_text=True)
        pipeline.send(b"{", chunk(NO_LANGUAGE, document_id="d", run_id="r"))
        until(lambda: pipeline.records("document"))
        worker.stop()
        pipeline.send(chunk(document_id="d", run_id="r"))
        server.redis.config_set("maxmemory", 1)

        assert rows(pipeline, "status")[0]["chunks"]["held"] == 1
        assert rows(pipeline, "show", "d", 0)[0]["status"] == "held"
        rows(pipeline, "release", "d")
        assert rows(pipeline, "dead", "purge", "--all") == [{"purged": 1}]
        assert rows(pipeline, "groups", "--remove", "gone")[0]["removed"]
        rows(pipeline, "forget", "d")
        assert keys_holding(pipeline, "ferry terminal") == set()
