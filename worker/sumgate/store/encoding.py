"""How states and events rest in Redis: as JSON, deflated with a fixed dictionary.

What older formats wrote is read here too, and nowhere else.
"""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter

from sumgate.errors import SumgateError
from sumgate.jsontext import loads_own
from sumgate.models.records import Cause, Decision, DocumentRecord, Record
from sumgate.models.state import ChunkState, DocumentState

# What a state, a record and events usually say, so that even one alone packs well. The commonest
# comes last. Each is part of a stored format: no byte of them may change.
_USUAL_IN_2 = (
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
_USUAL = _USUAL_IN_2 + (
    b'{"event":"attempt_recorded","event_id":"-0-0","timestamp":"20Z","level":"info","run_id":null,'
    b'"document_id":"","profile":null,"chunk_index":0,"language":"en","metadata":{},"number":1,'
    b'"generation":1,"kind":"submitted","reason":"notJSON","action":"regenerate","findings":[{'
    b'"rule":"","field":null,"measured":null,"limit":null,"reason":""}],"warnings":[],"time":"20Z",'
    b'"duration_ms":null,"model":null,"usage":null,"count":1,"remedy":null,"fallback":false,'
    b'"purpose":"summary","review":null},{"number":2,"generation":2,"kind":"generated",'
    b'"reason":null,"action":"accept","findings":[],"warnings":[],"time":"20Z","duration_ms":1,'
    b'"model":"","usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":1,'
    b'"cached_tokens":0,"reasoning_tokens":0},"count":1,"remedy":"","fallback":false,'
    b'"purpose":"summary","review":null}\n{"event":"chunk_finished","event_id":"","profile":null,'
    b'"chunk_index":0,"language":"en","metadata":{},"revision":1,"status":"accepted","reason":null,'
    b'"cause":null,"duration_ms":1,"attempts":[{"number":1,"generation":1,"kind":"submitted",'
    b'"reason":null,"action":"accept","findings":[],"warnings":[],"time":"20Z","review":null}]}\n'
    b'{"event":"document_finished","event_id":"","profile":null,"language":"en","revision":1,'
    b'"status":"complete","chunk_count":1,"missing":[],"held":null,"attempts":[]}'
    b'{"number":2,"generation":2,"kind":"generated","action":"accept","time":"20Z","duration_ms":'
    b'{"language":"en","attempts":[{"number":1,"generation":1,"kind":"submitted","action":"accept",'
    b'"time":"20Z","answer":"{\\"headline\\": \\"'
)
M = TypeVar("M", bound=BaseModel)
_RECORD: TypeAdapter[Record] = TypeAdapter(Record)
# Sinks and `forget` count on these.
_IN_EVERY_EVENT = {"event", "event_id", "timestamp", "level", "run_id", "document_id"}


class Damaged(SumgateError):
    """Its message quotes nothing of `stored`, which may hold users' text."""

    def __init__(self, what: str, stored: bytes, fault: Exception) -> None:
        super().__init__(f"{what} does not decode ({type(fault).__name__})")
        self.stored = stored


def pack(text: bytes) -> bytes:
    packer = zlib.compressobj(zdict=_USUAL)
    return packer.compress(text) + packer.flush()


def pack_events(lines: Iterable[bytes]) -> bytes:
    return pack(b"\n".join(lines))


def unpack(stored: bytes) -> bytes:
    """Raises `ValueError`."""
    # Formats 1 and 2 left JSON plain, and none begins as zlib's header does.
    if not stored.startswith(b"x"):
        return stored
    unpacker = zlib.decompressobj(zdict=_dictionary_of(stored))
    try:
        text = unpacker.decompress(stored)
    except zlib.error as error:
        raise ValueError(error) from None
    if not unpacker.eof:
        raise ValueError("the packed bytes break off")
    return text


def salvage(stored: bytes) -> bytes:
    """As much as can be unpacked of damaged bytes, or else themselves."""
    unpacker, text = zlib.decompressobj(zdict=_dictionary_of(stored)), bytearray()
    with suppress(zlib.error):
        # A call that fails gives nothing of what it had read before.
        for at in range(len(stored)):
            text += unpacker.decompress(stored[at : at + 1])
    return bytes(text) or stored


def chunk_state(stored: bytes) -> ChunkState:
    """Raises `Damaged`."""
    with _decoding("the chunk's stored state", stored) as text:
        state = ChunkState.model_validate(loads_own(text))
    # Format 2 stored a reviewer's reject as a cancellation.
    if state.cause is Cause.CANCELLED and state.attempts:
        review = state.attempts[-1].review
        if review and review.decision is Decision.REJECT:
            state.cause = Cause.REJECTED
    return state


def document_state(stored: bytes) -> DocumentState:
    """Raises `Damaged`."""
    with _decoding("the document's stored state", stored) as text:
        return DocumentState.model_validate(loads_own(text))


def document_record(stored: bytes) -> DocumentRecord:
    """Raises `Damaged`."""
    with _decoding("the record", stored) as text:
        return DocumentRecord.model_validate(loads_own(text))


def decoded(model: type[M], stored: bytes) -> M:
    """Raises `Damaged`."""
    with _decoding("a document's finished step", stored) as text:
        return model.model_validate(loads_own(text))


def output_record(data: bytes) -> Record:
    """From an entry of the output, which is plain JSON since any program may read it."""
    fields = loads_own(data)
    # Format 2 wrote a notice of forgetting as an empty document record.
    if isinstance(fields, dict) and fields.get("forgotten"):
        fields["type"] = "forgotten"
    return _RECORD.validate_python(fields)


def events_in(stored: bytes) -> list[dict[str, Any]]:
    """Raises `Damaged`."""
    with _decoding("an entry of the events", stored) as lines:
        events: list[Any] = loads_own(b"[" + lines.replace(b"\n", b",") + b"]")
        if not all(isinstance(event, dict) and event.keys() >= _IN_EVERY_EVENT for event in events):
            raise ValueError
        return events


def _dictionary_of(stored: bytes) -> bytes:
    """zlib's header names it by its checksum."""
    return _USUAL_IN_2 if stored[2:6] == zlib.adler32(_USUAL_IN_2).to_bytes(4) else _USUAL


@contextmanager
def _decoding(what: str, stored: bytes) -> Iterator[bytes]:
    """Gives the JSON. Raises `Damaged` if there is none, or if the block can't read it."""
    try:
        yield unpack(stored)
    except (ValueError, RecursionError) as fault:
        raise Damaged(what, stored, fault) from None
