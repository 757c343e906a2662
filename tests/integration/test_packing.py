"""Finished work rests packed. `benchmarks/memory.py` measures what that saves."""

import random

import pytest

from sumgate.settings.all import Settings
from sumgate.store import document_name
from sumgate.store.encoding import unpack
from sumgate.store.store import Store
from support.texts import COPY, GOOD, NO_LANGUAGE, chunk


def noise(size):
    return random.Random(size).randbytes(size).hex()


def stored(pipeline, message):
    store = Store(Settings(**pipeline.settings))
    [[found]] = store.documents.fetch([f"{document_name(None, message['document_id'])}:0"])
    return found.state


@pytest.mark.parametrize("answer", [GOOD, COPY, NO_LANGUAGE])
def test_a_finished_chunk_is_one_small_block_that_expires_unless_held(running, answer):
    name = running.finish(chunk(answer))["document_id"]
    key = running.key(f"doc:{document_name(None, name)}")
    assert running.redis.object("encoding", key) in (b"listpack", b"ziplist")
    assert (running.redis.ttl(key) > 0) == (answer is not NO_LANGUAGE)
    assert all(unpack(entry[b"lines"]) != entry[b"lines"] for entry in running.entries("events"))


def test_a_state_of_any_length_comes_back_whole(running):
    """The lengths end at every place in a piece, and on both sides of the most pieces."""
    messages = [chunk(metadata={"n": noise(size)}) for size in (*range(200), 5000, 6000, 50_000)]
    running.send(*messages)
    running.idle()
    for message in messages:
        assert stored(running, message).metadata == message["metadata"]


def test_a_command_writes_what_a_worker_would(running):
    message = chunk(NO_LANGUAGE)
    name = running.finish(message)["document_id"]
    assert running.command("release", name).returncode == 0
    assert stored(running, message).status == "accepted"
    key = running.key(f"doc:{document_name(None, name)}")
    assert running.redis.object("encoding", key) in (b"listpack", b"ziplist")
