"""JSON that rests in Redis for a whole retention, deflated: finished states, and events."""

import zlib
from contextlib import suppress

# What a state, a record and events usually say, so that even one alone packs well. The commonest
# comes last. It is part of stored format 2: no byte of it may change.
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


def pack(text: bytes) -> bytes:
    packer = zlib.compressobj(zdict=_USUAL)
    return packer.compress(text) + packer.flush()


def is_packed(stored: bytes) -> bool:
    """The first byte of zlib's header begins no JSON."""
    return stored.startswith(b"x")


def unpack(stored: bytes) -> bytes:
    """What was never packed comes back as it is. Raises `ValueError`."""
    if not is_packed(stored):
        return stored
    unpacker = zlib.decompressobj(zdict=_USUAL)
    try:
        text = unpacker.decompress(stored)
    except zlib.error as error:
        raise ValueError(error) from None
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
