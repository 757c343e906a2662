"""Faults. A rejected summary is not one: it is a verdict."""

from enum import StrEnum
from typing import Any


class SumgateError(Exception):
    """The root of all of sumgate's errors. Its message is one line for a person."""


class SettingsError(SumgateError):
    """A setting is wrong. The message names it."""


class InvalidChunk(SumgateError):
    """A message is not a chunk result that can be taken. The message names the field.

    It reaches logs, so it never quotes a value that could be any text.
    """


class UnreadableFile(SumgateError):
    """No document can be read from a file. The message names the file and the cause."""


class StoreError(SumgateError):
    """Redis cannot be reached, or holds something that this version cannot work with."""


class BacklogFull(SumgateError):
    """The input is longer than the producer agreed to let it grow."""


class RedisOutage(StrEnum):
    """Why Redis takes no new work for now."""

    UNREACHABLE = "unreachable"
    FULL = "full"
    READ_ONLY = "read_only"
    LOADING = "loading"
    MASTER_DOWN = "master_down"
    BUSY = "busy"
    DISK = "disk"
    NO_REPLICAS = "no_replicas"


class StoreUnavailable(StoreError):
    """Redis is down, loading, read-only or full. Trying again later may work."""

    def __init__(self, message: str = "", cause: RedisOutage = RedisOutage.UNREACHABLE) -> None:
        super().__init__(message)
        self.cause = cause


class StoreFull(StoreUnavailable):
    """Redis has reached its `maxmemory`. Only new work is refused."""

    def __init__(self, message: str = "") -> None:
        super().__init__(message, RedisOutage.FULL)


class DeadLettered(SumgateError):
    """A message of the document that was asked for is a dead letter.

    `record` is the `DocumentRecord` that the document's other messages gave, if any.
    """

    def __init__(self, letter_id: str, error: str, record: Any = None) -> None:
        super().__init__(letter_id, error)
        self.letter_id = letter_id
        self.error = error
        self.record = record

    def __str__(self) -> str:
        return f"a message of this document is a dead letter: {self.error}"


class WaitTimeout(SumgateError, TimeoutError):
    """The document has no record yet. The work on it goes on."""


class DocumentForgotten(SumgateError):
    """The document was erased while it was awaited."""


class NotHeld(SumgateError):
    """The chunk does not wait for a review, or not as it was shown. Someone may have been first."""


class EditRejected(SumgateError):
    """A reviewer's edit did not pass the rules, as its `verdict` says. The chunk stays held."""

    def __init__(self, verdict: Any) -> None:
        super().__init__(verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        rules = ", ".join(dict.fromkeys(finding.rule for finding in self.verdict.findings))
        return f"the edit is rejected as {self.verdict.reason} ({rules})"


class MisspeltField(UserWarning):
    """A field is ignored, and its name is close to that of one which the message lacks."""


def needs_extra(purpose: str, extra: str) -> str:
    return (
        f"{purpose} needs sumgate's `{extra}` extra: install it again with [{extra}] after its"
        f" name or path, as in pip install '.[{extra}]'"
    )
