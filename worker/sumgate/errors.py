"""Faults. A rejected summary is not one: it is a verdict."""


class SumgateError(Exception):
    """The root of all of sumgate's errors. Its message is one line for a person."""


class SettingsError(SumgateError):
    """A setting is wrong. The message names it."""


class InvalidChunk(SumgateError):
    """A message is not a chunk result that can be taken. The message names the field.

    It reaches logs, so it never quotes a source or an answer.
    """


class StoreError(SumgateError):
    """Redis cannot be reached, or holds something that this version cannot work with."""


class BacklogFull(SumgateError):
    """The input is longer than the producer agreed to let it grow."""


class StoreUnavailable(StoreError):
    """Redis is down, loading, read-only or full. Trying again later may work."""


def needs_extra(purpose: str, extra: str) -> str:
    return (
        f"{purpose} needs sumgate's `{extra}` extra: install it again with [{extra}] after its"
        f" name or path, as in pip install '.[{extra}]'"
    )
