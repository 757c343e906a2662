"""`forget` leaves no text of a document, and all of its neighbours'."""

import json
import threading

from sumgate.operations.erasure import Forgetting
from sumgate.profiles import Profiles
from sumgate.runtime.judging import Judge
from sumgate.settings.load import load_settings
from sumgate.store.keys import run_name
from sumgate.store.store import Store
from sumgate.store.streams import Stream
from support.events import committed_events, ids
from support.operating import keys_holding, rows
from support.pipeline import answer_well
from support.servers import until
from support.texts import COPY, GOOD, SOURCE, chunk

SECRET = "Quillfeather"


def private(answer=GOOD, **fields):
    """The secret is in every field that holds text."""
    marked = answer | {"headline": f"{SECRET} closes the north pier"}
    texts = {"source": f"{SOURCE} {SECRET} signed.", "metadata": {"name": SECRET}}
    return chunk(marked, **{"document_id": "secret", "instructions": SECRET} | texts | fields)


def test_forget_erases_the_text_everywhere_and_nobody_elses(pipeline):
    worker = pipeline.start(generator="producer", log_text=True, log_metadata="name")
    neighbour = chunk(COPY, document_id="secret2", metadata={"document_id": "secret"})
    pipeline.send(
        private(chunk_count=2),
        private(COPY, chunk_count=2, chunk_index=1),
        private(run_id="nightly"),
        private(chunk_count=5),
        json.dumps(private()).encode()[:-9],
        neighbour,
        b"not JSON",
    )
    pipeline.redis.xadd(pipeline.key("in"), {"document_id": "secret", "source": SECRET})
    pipeline.dead(4)
    until(lambda: len(pipeline.entries("regenerate")) == 2)
    worker.stop()
    pipeline.redis.xgroup_create(pipeline.key("out"), "reader", "0")
    pipeline.redis.xreadgroup("reader", "one", {pipeline.key("out"): ">"})
    pipeline.send(private(run_id="unread"), neighbour)
    listed = [private(run_id="unread", generation=n) if n % 3 else neighbour for n in range(450)]
    pipeline.redis.rpush(pipeline.key("inbox"), *map(json.dumps, listed))

    def event_ids():
        return ids(committed_events(pipeline))

    events, everywhere = event_ids(), {"in", "doc", "out", "regenerate", "dead", "events"}
    [planned] = rows(pipeline, "forget", "secret", "--dry-run")
    assert keys_holding(pipeline, SECRET) == everywhere
    [done] = rows(pipeline, "forget", "secret")
    assert keys_holding(pipeline, SECRET) == set()

    assert done == planned | {"dry_run": False}
    assert (done["runs"], done["chunks"], done["unread"]) == ([None, "nightly"], 3, 301)
    assert (done["records"], done["dead_letters"], done["unattributed"]) == (3, 3, 1)
    assert keys_holding(pipeline, "ferry terminal") == everywhere - {"out", "dead"}
    assert pipeline.redis.xlen(pipeline.key("in")) == 1 + 150
    assert event_ids() == events
    assert pipeline.redis.xpending(pipeline.key("out"), "reader")["pending"] == 0
    assert pipeline.redis.zcard(pipeline.key("timeouts")) == 1
    assert rows(pipeline, "wait", "--run", "unread", "--expect", 301)[0]["state"] == "finished"
    assert pipeline.redis.ttl(pipeline.key(f"run:{run_name('unread')}")) > 0
    rows(pipeline, "forget", "secret", status=1)


def test_with_a_run_named_other_runs_keep_their_document(running):
    running.send(*(chunk(document_id="both", run_id=run) for run in ("old", "new")))
    running.wait("document", 2, "both")
    assert rows(running, "forget", "both", "--run", "old")[0]["records"] == 2
    assert [record["run_id"] for record in running.records("chunk", "both")] == ["new"]
    assert rows(running, "show", "both")[0]["run_id"] == "new"


def test_a_call_in_flight_stores_nothing_and_the_run_still_ends(running):
    answer = threading.Event()
    running.model.handler = lambda request: answer.wait(60) and answer_well(request)
    running.send(private(COPY, run_id="flying"), chunk(run_id="flying"))
    until(lambda: running.model.requests)
    rows(running, "forget", "secret")
    answer.set()
    running.events("job_overtaken", 1, "secret")
    assert keys_holding(running, SECRET) == set()
    [run] = rows(running, "wait", "--run", "flying", "--expect", 2)
    assert run["chunks"] == {"accepted": 1, "held": 0, "failed": 0, "forgotten": 1, "open": 0}
    assert running.redis.ttl(running.key(f"run:{run_name('flying')}")) > 0
    assert running.finish(private(source="Sent anew. " + SOURCE, run_id="flying"))["revision"] == 1


def test_a_long_document_leaves_no_job_behind(pipeline):
    pipeline.start("--queues", "judge")
    pipeline.send(*(private(COPY, chunk_index=n, chunk_count=451) for n in range(450)))
    pipeline.idle()
    assert rows(pipeline, "forget", "secret")[0]["chunks"] == 450
    left = ("doc:*", "due:*", "waiting:*", "timeouts")
    assert [key for pattern in left for key in pipeline.redis.keys(pipeline.key(pattern))] == []


def test_two_operators_can_forget_documents_whose_events_share_an_entry(pipeline):
    pipeline.send(private(document_id="first"), private(document_id="second"))
    pipeline.start("--queues", "judge", log_text=True)
    pipeline.idle()
    assert len(pipeline.entries("events")) == 1
    settings = load_settings(**pipeline.settings)
    slow, rivals = Store(settings), [Forgetting(Store(settings), "second", None, dry_run=False)]
    script = slow.events._script

    def overtaken(name, **arguments):
        if "replacement" in arguments and rivals:
            rivals.pop().run()
        return script(name, **arguments)

    slow.events._script = overtaken
    assert Forgetting(slow, "first", None, dry_run=False).run().events == 2
    assert (rivals, keys_holding(pipeline, SECRET)) == ([], set())


def test_forget_finds_the_chunks_of_a_document_that_is_split_meanwhile(pipeline, monkeypatch):
    pipeline.send({"document_id": "secret", "source": f"{SECRET} spoke. " * 600, "split": True})
    store = Store(load_settings(**pipeline.settings))
    erase, taken = Stream.erase, store.intake.take()

    def just_too_late(stream, ids):
        if taken:
            Judge(store, Profiles(store.settings)).judge_batch([taken.pop()])
        return erase(stream, ids)

    monkeypatch.setattr(Stream, "erase", just_too_late)
    Forgetting(store, "secret", None, dry_run=False).run()
    assert not taken
    assert keys_holding(pipeline, SECRET) == set()
