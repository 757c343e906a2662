"""Chunk results from a file, for every command that reads one."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.batch import is_batch_line, join
from sumgate.files.reading import Message, name_of, read_records
from sumgate.models.chunk import FIELDS, ChunkResult
from sumgate.models.misspelling import resembled
from sumgate.policy.parsing import build_chunk
from sumgate.settings.worker import IntakeSettings

# A file whose keys are data would otherwise fill the terminal, and memory.
_MAX_WARNINGS = 50


def read_messages(
    path: str, limits: IntakeSettings, *, sources: str | None = None
) -> Iterator[Message]:
    """The file's records, unchecked. `-` is standard input.

    With `sources`, it is a batch's results. Raises `SumgateError` when the file cannot
    be read any further.
    """
    if sources is not None:
        yield from join(path, sources, limits)
        return
    records = read_records(path, limits)
    if (first := next(records, None)) is None:
        return
    with suppress(InvalidChunk):
        if is_batch_line(first.fields(limits)):
            raise SumgateError(
                f"{name_of(path)} is a Batch file, which holds no sources: "
                "pass them with --sources FILE"
            )
    yield first
    yield from records


def read_chunks(
    path: str, limits: IntakeSettings, *, sources: str | None = None, warn: Callable[[str], None]
) -> Iterator[tuple[Message, ChunkResult | InvalidChunk]]:
    """Each record with its chunk, or with what is wrong. Warns once for each unknown field."""
    warned: set[str] = set()
    message = None
    for message in read_messages(path, limits, sources=sources):
        chunk: ChunkResult | InvalidChunk
        try:
            fields = message.fields(limits)
            for name in (name[:64] for name in fields if name not in FIELDS):
                if name not in warned and len(warned) < _MAX_WARNINGS:
                    warned.add(name)
                    warn(_unknown(name, None if sources else message.line))
            chunk = build_chunk(fields, limits)
        except InvalidChunk as error:
            # A new one: the traceback would keep the whole record alive.
            chunk = InvalidChunk(str(error))
        yield message, chunk
    if message is None:
        warn(f"{name_of(path)} holds no chunk results")


def _unknown(name: str, line: int | None) -> str:
    place = f"line {line}" if line else "sources"
    close = resembled(name, FIELDS)
    advice = f"did you mean {close!r}?" if close else "data of your own belongs in 'metadata'"
    return f"{place}: the unknown field {name!r} is ignored; {advice}"
