"""Records a fixture of the current stored format, with every kind of unfinished work in it.

Run it once for each release, and never again to make a change pass:

    TEST_REDIS=redis-server=6.2 PYTHONPATH=tests python tests/stored/record_state.py FILE.rdb

The oldest Redis writes a file that all later ones, and Valkey, can load.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from sumgate import Client
from support.meeting import IN_KOREAN, PROFILES, message, said, set_up
from support.pipeline import Pipeline
from support.scripted import chat, error
from support.servers import RedisServer, until
from support.texts import COPY, GOOD, KOREAN, NO_LANGUAGE, SOURCE, chunk
from support.verifiers import ONE_FALSE

CENTURY = 100 * 365 * 86400
NEWER = f'{PROFILES}[profiles.checked]\nverifier = "support.verifiers:Doubter"\n'
NEWER += "[profiles.titled]\nmax_attempts = 2\n"
FINDS_THE_VERIFIER = {"PYTHONPATH": str(Path(__file__).parents[1])}


def named(name, answer=GOOD, **fields):
    return chunk(answer, document_id=name, run_id="old", metadata={"n": 2**70}, **fields)


def model(request):
    if "Down." in request.text:
        return error(503)
    return chat(COPY, delay=0 if "Stubborn." in request.text else 600)


def record(pipeline):
    asking = pipeline.start(generator="producer")
    pipeline.send(named("asked", COPY), named("accepted"), named("held", NO_LANGUAGE), b"\xffdead")
    pipeline.events("document_finished", 2)
    until(lambda: pipeline.entries("regenerate"))
    asking.stop()

    calling = pipeline.start(backoff_seconds=60)
    pipeline.finish(named("failed", COPY, source=f"{SOURCE} Stubborn."))
    pipeline.send(
        named("outage", COPY, source=f"{SOURCE} Down."),
        named("in a call", COPY),
        *(named("closing", chunk_index=index, chunk_count=2) for index in range(2)),
    )
    until(lambda: len(pipeline.model.requests) == 2 + 3)
    pipeline.events("attempt_recorded", 2, "outage")
    calling.kill()

    judging = pipeline.start("--queues=judge", sinks=",")
    pipeline.send(
        named("regenerate", COPY), named("translate", KOREAN), named("half", chunk_count=2)
    )
    pipeline.idle()
    judging.kill()

    pipeline.send(named("being judged"))
    pipeline.redis.xreadgroup("judges", "judges", {pipeline.key("in"): ">"})
    pipeline.send(named("unread"))
    pipeline.redis.rpush(pipeline.key("inbox"), json.dumps(named("in the list")))


def record_documents(pipeline):
    """What the first namespace lacks: a document half combined, and operators' orders."""

    def model(request):
        # The first range is combined, and the call for the second never ends.
        return chat(GOOD, delay=0 if len(pipeline.model.requests) == 1 else 600)

    pipeline.model.handler = model
    combining = pipeline.start(max_document_points=5)
    for index in range(2):
        points = [
            f"Pier {50 * index + n} closes for repairs, so its boats leave from the fishing quay."
            for n in range(40)
        ]
        source = f"{SOURCE} {' '.join(map(str, range(100)))}"
        answer = GOOD | {"points": points}
        pipeline.send(named("combining", answer, source=source, chunk_index=index, chunk_count=2))
    until(lambda: len(pipeline.model.requests) == 2)
    combining.kill()

    judging = pipeline.start("--queues=judge")
    pipeline.send(named("paused", KOREAN), named("held", NO_LANGUAGE))
    pipeline.send(named("cancelled", COPY) | {"run_id": "cancelled"})
    pipeline.idle()
    judging.kill()
    for order in (("pause", "translate"), ("cancel", "--run", "cancelled")):
        assert pipeline.command(*order).returncode == 0
    pipeline.redis.xgroup_create(pipeline.key("out"), "app", "0")
    pipeline.redis.xreadgroup("app", "gone", {pipeline.key("out"): ">"}, count=1)


def record_features(pipeline):
    """What came with format 2: a profile and its shape, priorities, a review and the verifier."""
    set_up(pipeline.folder, NEWER)
    judging = pipeline.start("--queues=judge", env=FINDS_THE_VERIFIER)
    pipeline.send(
        message("model", said("model"), document_id="shaped", chunk_count=2),
        chunk(COPY, document_id="urgent", priority="high"),
        chunk(ONE_FALSE, document_id="unverified", profile="checked"),
        chunk(NO_LANGUAGE, document_id="reviewed"),
    )
    pipeline.idle()
    judging.kill()
    with Client(pipeline.server.url, namespace="third") as client:
        client.regenerate("reviewed", 0, by="ann", note="Use words.")
    pipeline.send(chunk(document_id="can wait"), to="in:low")


def record_profiles(pipeline):
    """Work of profiles at each stage: finished, held, in a call, and waiting in each queue."""
    set_up(pipeline.folder, NEWER)
    pipeline.model.handler = lambda request: chat(GOOD, delay=600)
    calling = pipeline.start(env=FINDS_THE_VERIFIER)
    pipeline.send(
        message("bullets", said("bullets"), document_id="finished"),
        message("bullets", NO_LANGUAGE["points"], document_id="held"),
        message("model", "{", document_id="in a call"),
    )
    pipeline.events("document_finished", 2)
    until(lambda: pipeline.model.requests)
    calling.kill()

    judging = pipeline.start("--queues=judge", env=FINDS_THE_VERIFIER)
    pipeline.send(
        message("schema", "{", document_id="regenerate"),
        message("text", ..., document_id="generate", priority="low"),
        message("bullets", [IN_KOREAN], document_id="translate", priority="high"),
        chunk(document_id="verify", profile="checked"),
        *(
            chunk(document_id="finalize", profile="titled", chunk_index=n, chunk_count=2)
            for n in range(2)
        ),
    )
    pipeline.idle()
    judging.kill()


if __name__ == "__main__":
    settings = {"retention_seconds": CENTURY}
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(folder) as server,
        Pipeline(server, Path(folder), namespace="sumgate", **settings) as pipeline,
        Pipeline(server, Path(folder), namespace="second", **settings) as second,
        Pipeline(server, Path(folder), namespace="third", **settings) as third,
        Pipeline(server, Path(folder), namespace="fourth", **settings) as fourth,
    ):
        pipeline.model.handler = model
        record(pipeline)
        record_documents(second)
        record_features(third)
        record_profiles(fourth)
        server.redis.save()
        shutil.copy(Path(folder, "dump.rdb"), sys.argv[1])
