"""Chunk results from a file, for every command that reads one."""

from collections.abc import Callable, Iterator

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.batch import is_batch_line, join
from sumgate.files.reading import Message, name_of, read_records
from sumgate.models.chunk import FIELDS, ChunkResult
from sumgate.models.lenient import resembled
from sumgate.policy.parsing import build_chunk
from sumgate.settings.worker import IntakeSettings

# A file whose keys are data would otherwise fill the terminal, and memory.
_MAX_WARNINGS = 50


def read_chunks(
    path: str, limits: IntakeSettings, *, sources: str | None = None, warn: Callable[[str], None]
) -> Iterator[tuple[Message, ChunkResult | InvalidChunk]]:
    """Each record with its chunk, or with what is wrong. Warns once for each unknown field.

    `-` is standard input. With `sources`, the file is a batch's results. Raises `SumgateError` when
    it cannot be read any further.
    """
    warned: set[str] = set()
    count = 0
    messages = join(path, sources, limits) if sources else read_records(path, limits)
    for count, message in enumerate(messages, 1):
        chunk: ChunkResult | InvalidChunk
        try:
            fields = message.fields(limits)
            if count == 1 and is_batch_line(fields):
                raise SumgateError(f"{name_of(path)} is a Batch file: pass --sources FILE with it")
            for name in (name[:64] for name in fields if name not in FIELDS):
                if name not in warned and len(warned) < _MAX_WARNINGS:
                    warned.add(name)
                    warn(_unknown(name, "sources" if sources else f"line {message.line}"))
            chunk = build_chunk(fields, limits)
        except InvalidChunk as error:
            # A new one: the traceback would keep the whole record alive.
            chunk = InvalidChunk(str(error))
        yield message, chunk
    if not count:
        warn(f"{name_of(path)} holds no chunk results")


def _unknown(name: str, place: str) -> str:
    close = resembled(name, FIELDS)
    advice = f"did you mean {close!r}?" if close else "data of your own belongs in 'metadata'"
    return f"{place}: the unknown field {name!r} is ignored; {advice}"
