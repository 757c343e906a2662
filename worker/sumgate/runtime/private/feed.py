"""The input of a private run, read ahead by a thread so that a slow pipe holds up no result."""

import threading
import time
from collections.abc import Iterator
from queue import Empty, Queue

from sumgate.intake.reading import Message

_READ_AHEAD = 500
_READ_AHEAD_BYTES = 16 * 2**20


class Feed:
    def __init__(self, messages: Iterator[Message]) -> None:
        self.ended = False
        self.failure: Exception | None = None
        """Why the input ended early. What came before it is still good."""
        self._queue: Queue[Message | Exception | None] = Queue(_READ_AHEAD)
        self._bytes_put = self._bytes_taken = 0
        threading.Thread(target=self._read, args=(messages,), daemon=True).start()

    def take(self, most: int) -> list[Message]:
        """What has been read, without waiting."""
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
