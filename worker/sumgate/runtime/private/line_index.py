"""Finds the input lines of dead letters, which hold only their bytes."""

import struct
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import IO

from sumgate.intake.reading import Message


class LineIndex:
    """It is kept on disk, so that memory does not grow with the input."""

    _ENTRY = struct.Struct("8sQ")

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, message: Message) -> None:
        self._file.write(self._ENTRY.pack(_digest(message.data), message.line))

    def finder(self, wanted: Iterable[bytes]) -> Callable[[bytes], int | None]:
        """Equal messages get their lines in order."""
        digests = set(map(_digest, wanted))
        lines: defaultdict[bytes, deque[int]] = defaultdict(deque)
        self._file.seek(0)
        while digests and (block := self._file.read(self._ENTRY.size * 4096)):
            for digest, line in self._ENTRY.iter_unpack(block):
                if digest in digests:
                    lines[digest].append(line)
        return lambda data: found.popleft() if (found := lines[_digest(data)]) else None


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()
