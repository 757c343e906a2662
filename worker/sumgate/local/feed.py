"""The input of a private run: reading it ahead, and remembering the line of each message."""

import struct
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from queue import Empty, Queue
from typing import IO

from sumgate.files.reading import Message

_READ_AHEAD = 500
_READ_AHEAD_BYTES = 16 * 2**20


class Feed:
    """A thread reads ahead, so that waiting for a slow pipe holds up no result."""

    def __init__(self, messages: Iterator[Message]) -> None:
        self.ended = False
        self.failure: Exception | None = None
        """Why the input ended early. What came before it is still good."""
        self._queue: Queue[Message | Exception | None] = Queue(_READ_AHEAD)
        self._bytes_put = self._bytes_taken = 0
        threading.Thread(target=self._read, args=(messages,), daemon=True).start()

    def take(self, most: int) -> list[Message]:
        """Up to `most` of the messages that have been read. It never waits."""
        taken: list[Message] = []
        limit = self._bytes_taken + _READ_AHEAD_BYTES
        while len(taken) < most and self._bytes_taken < limit and not self.ended:
            try:
                item = self._queue.get_nowait()
            except Empty:
                break
            if isinstance(item, Message):
                taken.append(item)
                self._bytes_taken += len(item.data)
            else:
                self.ended, self.failure = True, item
        return taken

    def _read(self, messages: Iterator[Message]) -> None:
        try:
            for message in messages:
                while self._bytes_put - self._bytes_taken > _READ_AHEAD_BYTES:
                    time.sleep(0.01)
                self._bytes_put += len(message.data)
                self._queue.put(message)
        except Exception as error:
            self._queue.put(error)
        else:
            self._queue.put(None)


class LineIndex:
    """Finds the input lines of dead letters, which hold only their bytes.

    It is kept on disk, so that memory does not grow with the input.
    """

    _ENTRY = struct.Struct("8sQ")

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, message: Message) -> None:
        self._file.write(self._ENTRY.pack(digest(message.data), message.line))

    def finder(self, wanted: Iterable[bytes]) -> Callable[[bytes], int | None]:
        """A function from a `wanted` message to its line. Equal ones get their lines in order."""
        digests = set(map(digest, wanted))
        lines: defaultdict[bytes, deque[int]] = defaultdict(deque)
        self._file.seek(0)
        while digests and (block := self._file.read(self._ENTRY.size * 4096)):
            for key, line in self._ENTRY.iter_unpack(block):
                if key in digests:
                    lines[key].append(line)
        return lambda data: found.popleft() if (found := lines[digest(data)]) else None


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()
