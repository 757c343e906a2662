"""Notices that a resumed run's input was edited. Redis would take it for duplicates."""

import json
import struct
from collections.abc import Callable
from hashlib import blake2b
from typing import IO

from sumgate.errors import SumgateError
from sumgate.files.reading import Message
from sumgate.store.keys import document_name

# The digests of a chunk's job and of its message.
_ENTRY = struct.Struct("8s8s")


class KeptInput:
    def __init__(self, file: IO[bytes], is_stored: Callable[[str], bool]) -> None:
        """`file` is open for reading and appending, without a buffer."""
        file.seek(0)
        entries = file.read()
        whole = len(entries) - len(entries) % _ENTRY.size
        file.truncate(whole)
        self._file = file
        self._is_stored = is_stored
        self._earlier = dict(_ENTRY.iter_unpack(entries[:whole]))
        self._seen: set[bytes] = set()

    def check(self, message: Message) -> None:
        """Raises if its chunk was judged as another message. A dead letter may be mended."""
        job = _job_of(message)
        if job is None or (chunk := _digest(job.encode())) in self._seen:
            return
        self._seen.add(chunk)
        earlier, digest = self._earlier.pop(chunk, None), _digest(message.data)
        if earlier == digest:
            return
        if earlier and self._is_stored(job):
            changed = f"line {message.line}" if message.line else "the input or an option"
            raise SumgateError(
                f"--state: {changed} has changed since the run that the folder holds, so those"
                " results are out of date; name a new folder"
            )
        self._file.write(_ENTRY.pack(chunk, digest))


def _job_of(message: Message) -> str | None:
    """None for what will be a dead letter."""
    try:
        fields = json.loads(message.text)
        run_id = None if fields.get("run_id") is None else str(fields["run_id"])
        document = document_name(run_id, str(fields["document_id"]))
        return f"{document}:{int(fields.get('chunk_index') or 0)}"
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return None


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()
