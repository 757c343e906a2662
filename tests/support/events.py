"""Events: made up for the report, or read back from Redis and files."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from sumgate.store.encoding import unpack

START = datetime(2026, 3, 14, 9, tzinfo=UTC)


def event(name, seconds=0, **fields):
    time = (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")
    return {"event": name, "event_id": uuid.uuid4().hex, "timestamp": time} | fields


def attempt(reason=None, tokens=None, **fields):
    """`tokens` are the prompt's and the completion's."""
    usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    usual = {"kind": "submitted", "generation": 1, "model": "small", "language": "en"}
    return event("attempt_recorded", reason=reason, usage=usage, **usual | fields)


def ending(status, document_id="d", revision=1, **fields):
    place = {"document_id": document_id, "chunk_index": 0}
    return event("chunk_finished", status=status, revision=revision, **place | fields)


def finished(prompt, document_id, *attempts, status="accepted", **fields):
    """A chunk with its history, in a run that is named after its prompt."""
    labels = {"run_id": prompt, "metadata": {"prompt": prompt}}
    return ending(status, document_id, attempts=attempts, **labels | fields)


def lines(events):
    return "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in events)


def committed_events(pipeline):
    commits = (unpack(entry[b"lines"]) for entry in pipeline.entries("events"))
    return [json.loads(line) for commit in commits for line in commit.split(b"\n")]


def ids(events):
    return sorted(event["event_id"] for event in events)


def whole_lines(path):
    return list(map(json.loads, path.read_bytes().split(b"\n")[:-1])) if path.exists() else []
