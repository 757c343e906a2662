"""Workers with different settings or clocks on one Redis."""

import json
import time
from datetime import datetime

from support.commands import json_lines
from support.machine import ROOT
from support.operating import rows
from support.pipeline import OnHold, answer_well, in_turn, story
from support.scripted import chat, error
from support.servers import LEASE, until
from support.texts import COPY, GOOD, chunk

NO_MODEL = {"model": None, "model_url": None}
VERIFYING = {"verifier": "support.verifiers:Doubter", "env": {"PYTHONPATH": str(ROOT / "tests")}}
# A worker imports it for its check.
WRONG_CLOCK = """
import os, time
right = time.time_ns
time.time_ns = lambda: right() + int(os.environ.get("AHEAD", 0)) * 10**9
time.time = lambda: time.time_ns() / 10**9

def harmless(candidate):
    return []
"""


def differences(pipeline):
    checks = json_lines(pipeline.command("doctor", "--json", **NO_MODEL).stdout)
    return [(c["check"], c["found"]) for c in checks if c["check"].startswith("workers.")]


def name_of(worker):
    return until(lambda: worker.lines("worker_started"))[0]["name"]


def redis_time(pipeline):
    seconds, microseconds = pipeline.redis.time()
    return seconds + microseconds / 1e6


def test_doctor_names_the_settings_that_differ_and_no_value(pipeline):
    profiles = json.dumps({"brief": {"max_translations": 1}})
    pipeline.settings |= {"profiles": profiles}
    old = pipeline.start("-Q", "regenerate", model_api_key="CANARY-OLD")
    # Without the model's settings, and with a default spelt out.
    pipeline.start("-Q", "judge", "--processes", "1", lease_seconds=30, **NO_MODEL)
    pipeline.events("worker_started", 2)
    assert differences(pipeline) == []

    new = pipeline.start(
        *("-Q", "regenerate,translate"),
        model_api_key="CANARY-NEW",
        model_max_tokens=99,
        profiles=profiles.replace("1", "4"),
    )
    names = name_of(old), name_of(new)
    found = {text.partition(" differ in ")[2]: text for _, text in differences(pipeline)}
    assert found.keys() == {
        "SUMGATE_MODEL_API_KEY, SUMGATE_MODEL_MAX_TOKENS",
        "max_translations in the profile brief",
    }
    assert all(name in text for name in names for text in found.values())
    stored = pipeline.redis.mget(pipeline.redis.keys(pipeline.key("setup:*")))
    assert len(stored) == 3
    assert "CANARY" not in str([found, stored])

    assert new.stop() == 0
    until(lambda: differences(pipeline) == [])


def test_a_worker_without_the_new_verifier_leaves_its_chunks_to_the_one_that_follows(pipeline):
    pipeline.start("-Q", "verify")
    pipeline.start("-Q", "judge", "--processes", "1", **VERIFYING)
    pipeline.send(chunk())
    until(lambda: rows(pipeline, "status")[0]["queues"].get("verify", {}).get("backlog"))
    time.sleep(1)  # in which the worker without a verifier would take it
    assert pipeline.records("chunk") == []

    pipeline.start("-Q", "verify", **VERIFYING)
    pipeline.send(*(chunk() for _ in range(30)))
    for record in pipeline.wait("chunk", 31):
        assert story(record) == [("submitted", None), ("verified", None)]


def test_a_worker_without_a_profile_fails_its_chunks_only_when_no_other_has_it(pipeline):
    pipeline.settings |= {"max_concurrent_calls": 2, "lease_seconds": LEASE}
    profiles = json.dumps({"brief": {"max_attempts": 2}})
    pipeline.model.handler = held = OnHold(chat(GOOD))
    pipeline.start("-Q", "judge", "--processes", "1", profiles=profiles)
    new = pipeline.start("-Q", "regenerate", profiles=profiles)
    pipeline.start("-Q", "regenerate")
    pipeline.events("worker_started", 3)
    pipeline.send(*(chunk(COPY, profile="brief") for _ in range(30)))
    pipeline.wait("chunk", 29)
    held.release()
    assert {record["status"] for record in pipeline.wait("chunk", 30)} == {"accepted"}
    assert len(pipeline.model.requests) == 30

    assert new.stop() == 0
    assert pipeline.finish(chunk(COPY, profile="brief"))["cause"] == "unknown_profile"


def test_a_worker_without_a_model_leaves_a_document_and_its_wait_to_one_that_has(pipeline):
    # This one is alive but takes nothing, since the model's only slot is in a call.
    pipeline.model.handler = held = OnHold(chat(GOOD))
    pipeline.start(max_concurrent_calls=1)
    pipeline.send(chunk(COPY))
    until(lambda: pipeline.model.requests)
    pipeline.start("-Q", "finalize", **NO_MODEL)
    pipeline.events("worker_started", 3)
    pipeline.send(*(chunk(document_id="d", chunk_index=n, chunk_count=2) for n in (0, 1)))

    pipeline.wait("chunk", 2, "d")
    time.sleep(1)  # in which the worker without a model would close it
    assert pipeline.records("document", "d") == []
    pipeline.model.handler = answer_well
    held.release()
    assert pipeline.wait("document", 1, "d")[0]["title"]


def test_clocks_that_are_minutes_apart_change_no_outcome_and_doctor_names_them(pipeline, tmp_path):
    (tmp_path / "wrong_clock.py").write_text(WRONG_CLOCK)
    slow, fast = {"AHEAD": "-1200"}, {"AHEAD": "1200"}
    # The outage begins by the slow clock. By the fast one it would be over this limit at once.
    pipeline.settings |= {"outage_seconds": 1800, "checks": "wrong_clock:harmless"}
    pipeline.model.handler = in_turn(error(503))
    before = redis_time(pipeline)
    judge = pipeline.start("-Q", "judge", "--processes", "1", env=fast)
    first = pipeline.start("-Q", "regenerate", env=slow)
    pipeline.send(chunk(COPY))
    pipeline.events("attempt_recorded", 2)
    [(check, found)] = differences(pipeline)
    assert check == "workers.clocks"
    assert f"{name_of(judge)} is 1200 s ahead of Redis" in found
    assert f"{name_of(first)} is 1200 s behind Redis" in found

    assert first.stop() == 0
    pipeline.model.handler = in_turn(error(503), chat(GOOD))
    pipeline.start("-Q", "regenerate", env=fast)
    [record] = pipeline.wait("chunk")
    [event] = pipeline.events("chunk_finished")
    after = redis_time(pipeline)
    assert record["status"] == "accepted"
    times = [datetime.fromisoformat(a["time"]).timestamp() for a in record["attempts"]]
    assert before < min(times) and max(times) < after
    assert 0 < event["duration_ms"] < 1000 * (after - before)


def test_doctor_names_a_worker_that_has_nowhere_to_log(pipeline):
    pipeline.start("-Q", "finalize", prefix=("sh", "-c", '"$@" >&- 2>&-', "sh"))
    [(check, found)] = until(lambda: differences(pipeline))
    assert check == "workers.log"
    assert "Bad file descriptor" in found
