"""How states and events rest in Redis: as JSON, deflated with a fixed dictionary."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter

from sumgate import jsontext
from sumgate.errors import SumgateError
from sumgate.models.records import Cause, Decision, Record
from sumgate.models.state import ChunkState

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

# What a state, a record and events usually say, so that even one alone packs well. The commonest
# comes last. It is part of the stored format: no byte of it may change.
_USUAL = (
    b'"missing":[],"held":[],"title":"","warned":{"new_number":1,"new_name":1},"mended":{'
    b'"notJSON","copiedSource","wrongLanguage","incomplete","repeated","modelFailed","translated",'
    b'"status":"failed","cause":"attempts_spent","finish_reason":"length","source":"",'
    b'"instructions":"","profile":"","kind":"generated","remedy":"","purpose":"title",'
    b'"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":1},"finish_reason":"stop",'
    b'"findings":[{"rule":"","field":"points.0","measured":null,"limit":null,"evidence":"",'
    b'"reason":""}],"warnings":[{"rule":"new_name","field":"headline","measured":"","limit":null}],'
    b'{"type":"document","run_id":null,"document_id":"","revision":1,"language":"en",'
    b'{"event":"attempt_recorded","event_id":"","timestamp":"","level":"info","run_id":null,'
    b'"document_id":"","chunk_index":0,"language":"en","metadata":{},"number":1,"generation":1,'
    b'"kind":"submitted","reason":null,"findings":[],"warnings":[],"time":"","duration_ms":null,'
    b'"model":null,"usage":null,"count":1,"remedy":null,"fallback":false,"purpose":"summary"}\n'
    b'{"event":"chunk_finished","event_id":"","metadata":{},"revision":1,"status":"accepted",'
    b'"reason":null,"cause":null,"duration_ms":1,"attempts":[{"number":1,"purpose":"summary"}]}\n'
    b'{"event":"document_finished","event_id":"","language":"en","revision":1,"status":"complete",'
    b'"chunk_count":1,"missing":[],"attempts":[]}'
    b'{"language":"en","attempts":[{"number":1,"generation":1,"kind":"submitted","time":"20'
    b'Z","answer":"{\\"headline\\": \\"\\", \\"points\\": [\\"The .\\", \\".\\"]}"}],'
    b'"summary":{"headline":"","points":["."]},"run_id":null,"document_id":"","chunk_index":0,'
    b'"chunk_count":1,"fingerprint":"","metadata":{"","arrived":1,"status":"accepted","revision":1}'
)
_RECORD: TypeAdapter[Record] = TypeAdapter(Record)
# Sinks and `forget` count on these.
_IN_EVERY_EVENT = {"event", "event_id", "timestamp", "level", "run_id", "document_id"}


class Damaged(SumgateError):
    """Its message quotes nothing of `stored`, which may hold users' text."""

    def __init__(self, what: str, stored: bytes, fault: Exception) -> None:
        super().__init__(f"{what} does not decode ({type(fault).__name__})")
        self.stored = stored


def pack(text: bytes) -> bytes:
    # Redis is sent little at a time, for which larger tables only cost the time to clear them.
    packer = zlib.compressobj(level=4, memLevel=5, zdict=_USUAL)
    return packer.compress(text) + packer.flush()


def unpack(stored: bytes) -> bytes:
    # Formats 1 and 2 left some JSON plain, and none begins as zlib's header does.
    if not stored.startswith(b"x"):
        return stored
    unpacker = zlib.decompressobj(zdict=_USUAL)
    text = unpacker.decompress(stored)
    if not unpacker.eof:
        raise ValueError("the packed bytes break off")
    return text


def salvage(stored: bytes) -> bytes:
    """As much as can be unpacked of damaged bytes, or else themselves."""
    unpacker, text = zlib.decompressobj(zdict=_USUAL), bytearray()
    with suppress(zlib.error):
        # A call that fails gives nothing of what it had read before.
        for at in range(len(stored)):
            text += unpacker.decompress(stored[at : at + 1])
    return bytes(text) or stored


def decoded(model: type[M], stored: bytes) -> M:
    """Raises `Damaged`."""
    value = _read("a stored state", stored, lambda it: model.model_validate(jsontext.loads_own(it)))
    # Format 2 stored a reviewer's reject as a cancellation.
    if isinstance(value, ChunkState) and value.cause is Cause.CANCELLED and value.attempts:
        review = value.attempts[-1].review
        if review and review.decision is Decision.REJECT:
            value.cause = Cause.REJECTED
    return value


def events_in(stored: bytes) -> list[dict[str, Any]]:
    """Raises `Damaged`."""

    def parse(lines: bytes) -> list[dict[str, Any]]:
        events: list[Any] = jsontext.loads_own(b"[" + lines.replace(b"\n", b",") + b"]")
        if not all(isinstance(event, dict) and event.keys() >= _IN_EVERY_EVENT for event in events):
            raise ValueError
        return events

    return _read("an entry of the events", stored, parse)


def output_record(data: bytes) -> Record:
    """From an entry of the output, which is plain JSON since any program may read it."""
    fields = jsontext.loads_own(data)
    # Format 2 wrote a notice of forgetting as an empty document record.
    if isinstance(fields, dict) and fields.get("forgotten"):
        fields["type"] = "forgotten"
    return _RECORD.validate_python(fields)


def _read(what: str, stored: bytes, parse: Callable[[bytes], T]) -> T:
    try:
        return parse(unpack(stored))
    except (ValueError, RecursionError, zlib.error) as fault:
        raise Damaged(what, stored, fault) from None
