"""What `judge`, `explain` and `calibrate` share: a file's chunks, each with its target."""

from collections.abc import Iterator
from typing import NamedTuple

from sumgate.cli.terminal import complain
from sumgate.errors import InvalidChunk
from sumgate.intake.files import read_chunks
from sumgate.intake.parsing import default_language
from sumgate.judging.answer import Answer, read_answer, was_cut
from sumgate.judging.language.detect import language_of
from sumgate.judging.measures import Measure, measure
from sumgate.judging.shape import SUMMARY
from sumgate.judgment import judge_answer
from sumgate.models.chunk import ChunkResult
from sumgate.models.verdict import Verdict
from sumgate.settings.all import Settings
from sumgate.settings.load import misspelt_variables

COLOURS = {"accept": "green", "regenerate": "red", "invalid": "magenta"}


class Case(NamedTuple):
    line: int
    chunk: "ChunkResult"
    target: str | None

    def judge(self, settings: "Settings") -> "Verdict":
        return judge_answer(
            self.chunk.source,
            self.chunk.output,
            target=self.target,
            finish_reason=self.chunk.finish_reason,
            error=self.chunk.error,
            rules=settings,
        )

    def answer(self, settings: "Settings") -> "Answer":
        chunk = self.chunk
        return read_answer(
            chunk.output, SUMMARY, settings, finish_reason=chunk.finish_reason, error=chunk.error
        )

    def measures(self, settings: "Settings") -> list["Measure"]:
        cut = was_cut(self.chunk.finish_reason)
        return measure(self.chunk.source, self.answer(settings), settings, cut=cut)


class Unreadable(NamedTuple):
    line: int
    error: str


def read_cases(path: str, sources: str | None, settings: "Settings") -> Iterator[Case | Unreadable]:
    """A chunk's target is its own, else its document's, else the setting, else its source's."""
    for wrong, meant in misspelt_variables().items():
        complain(f"{wrong} sets nothing; is it {meant}?")
    default = default_language(settings)
    # A document is forgotten with its last chunk, so that memory stays flat.
    unfinished: dict[tuple[str | None, str], tuple[str | None, set[int]]] = {}
    for message, chunk in read_chunks(path, settings, sources=sources, warn=complain):
        if isinstance(chunk, InvalidChunk):
            yield Unreadable(message.line, str(chunk))
            continue
        document = (chunk.run_id, chunk.document_id)
        known, seen = unfinished.pop(document, (None, set()))
        target = chunk.language or known or default or language_of(chunk.source)
        seen.add(chunk.chunk_index)
        if len(seen) < chunk.chunk_count:
            unfinished[document] = (known or target, seen)
        yield Case(message.line, chunk, target)
