"""What `judge`, `explain` and `calibrate` share: a file's chunks, as the worker would take them."""

from collections.abc import Iterator
from typing import NamedTuple

from sumgate.cli.terminal import complain
from sumgate.errors import InvalidChunk
from sumgate.files.chunks import read_chunks
from sumgate.models.work import Known
from sumgate.policy.admission import Submission
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings

COLOURS = {"accept": "green", "regenerate": "red", "invalid": "magenta"}


class Line(NamedTuple):
    number: int
    submission: Submission


class Unreadable(NamedTuple):
    number: int
    error: str


def read_lines(path: str, sources: str | None, settings: Settings) -> Iterator[Line | Unreadable]:
    profiles = Profiles(settings)
    # A document is forgotten with its last chunk, so that memory stays flat.
    unfinished: dict[tuple[str | None, str], tuple[Known, set[int]]] = {}
    for message, chunk in read_chunks(path, settings, sources=sources, warn=complain):
        if isinstance(chunk, InvalidChunk):
            yield Unreadable(message.line, str(chunk))
            continue
        document = (chunk.run_id, chunk.document_id)
        known, seen = unfinished.get(document, (Known(), set()))
        try:
            submission = Submission.of(chunk, known, profiles)
        except InvalidChunk as error:
            yield Unreadable(message.line, str(error))
            continue
        seen.add(chunk.chunk_index)
        unfinished[document] = (submission.settles(known), seen)
        if len(seen) >= chunk.chunk_count:
            del unfinished[document]
        yield Line(message.line, submission)
