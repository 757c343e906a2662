"""A file's chunks as the worker would take them, and their verdicts beside earlier ones."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.chunks import read_chunks
from sumgate.files.reading import name_of, read_records
from sumgate.language import tags
from sumgate.models.chunk import ChunkResult
from sumgate.models.verdict import Action, Verdict
from sumgate.models.work import Known
from sumgate.policy.admission import as_written, document_with
from sumgate.policy.parsing import build_chunk, parse_fields, text_of
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Case, Task
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.verdicts import judge, open_case
from sumgate.settings.all import Settings

Row = dict[str, Any]
Label = Literal["good", "bad"] | None
Warn = Callable[[str], None]
INVALID = "invalid"
"""Stands for the action of a line that cannot be read."""


@dataclass(frozen=True, slots=True)
class Submission:
    """A line's answer, with the profile and the target that it is held to."""

    chunk: ChunkResult
    profile: Profile
    language: str | None
    number: int = 0
    """Of the line."""
    label: Label = None
    """A person's verdict, for `calibrate`."""
    score: float | None = None
    """The verifier's lowest, if it found a claim unsupported."""

    @classmethod
    def of(cls, chunk: ChunkResult, document: Known, profiles: Profiles, number: int) -> Self:
        """A line that states another language than its `document` has is held to its own."""
        target = document.language
        if chunk.language and not (target and tags.same(chunk.language, target)):
            target = chunk.language
        if document.context and not chunk.context:
            chunk = chunk.model_copy(update={"context": document.context})
        return cls(chunk, profiles[document.profile], target, number)

    @property
    def task(self) -> Task:
        chunk, asked, context = self.chunk, self.chunk.instructions or "", self.chunk.context or ""
        return Task(
            chunk.source, self.language, chunk.metadata, instructions=asked, context=context
        )

    def verdict(self, rulebook: Rulebook | None = None) -> Verdict:
        return judge(self.task, as_written(self.chunk), rulebook or self.profile.rulebook)

    def read(self) -> Case:
        """The answer as the rules first see it."""
        return open_case(self.task, as_written(self.chunk), self.profile.rulebook)[0]


class Unreadable(NamedTuple):
    number: int
    error: str


def read_lines(
    path: str, sources: str | None, settings: Settings, warn: Warn
) -> Iterator[Submission | Unreadable]:
    profiles = Profiles(settings)
    # A document is forgotten with its last chunk, so that memory stays flat.
    unfinished: dict[tuple[str | None, str], tuple[Known, set[int]]] = {}
    for message, chunk in read_chunks(path, settings, sources=sources, warn=warn):
        if isinstance(chunk, InvalidChunk):
            yield Unreadable(message.line, str(chunk))
            continue
        document = (chunk.run_id, chunk.document_id)
        known, seen = unfinished.get(document, (Known(), set()))
        try:
            known = document_with(chunk, known, profiles)
        except InvalidChunk as error:
            yield Unreadable(message.line, str(error))
            continue
        seen.add(chunk.chunk_index)
        unfinished[document] = (known, seen)
        if len(seen) >= chunk.chunk_count:
            del unfinished[document]
        yield Submission.of(chunk, known, profiles, message.line)


def judge_message(data: bytes, profiles: Profiles) -> Verdict:
    """One message by itself, which therefore needs no id. Raises `InvalidChunk`."""
    settings = profiles[None].settings
    chunk = build_chunk({"document_id": "-"} | parse_fields(text_of(data), settings), settings)
    return Submission.of(chunk, document_with(chunk, Known(), profiles), profiles, 0).verdict()


def verdict_row(
    line: Submission | Unreadable, verifying: Callable[[Task, Verdict, Profile], Verdict] | None
) -> Row:
    """A line of `sumgate judge`."""
    if isinstance(line, Unreadable):
        return {"action": INVALID, "line": line.number, "error": line.error}
    row = line.chunk.model_dump(include={"document_id", "chunk_index"})
    if profile := line.profile.name:
        row["profile"] = profile
    verdict = line.verdict()
    if verifying:
        verdict = verifying(line.task, verdict, line.profile)
    return row | verdict.model_dump(mode="json")


class Ruling(NamedTuple):
    """As much of a verdict as counts in a comparison."""

    action: str
    reason: str | None = None

    def __str__(self) -> str:
        return f"{self.action} ({self.reason})" if self.reason else str(self.action)


class Flip(NamedTuple):
    document_id: str
    chunk_index: int
    before: Ruling
    after: Ruling

    def __str__(self) -> str:
        return f"{self.document_id} #{self.chunk_index}  {self.before} → {self.after}"

    @property
    def kind(self) -> str:
        if self.before.action == Action.ACCEPT:
            return "no longer accepted"
        if self.after.action == Action.ACCEPT:
            return "newly accepted"
        return "missing" if self.after.action == "missing" else "rejected otherwise"


class Baseline:
    """An earlier output of `judge`. Lines with the same id and index are paired in order."""

    def __init__(self, path: str, settings: Settings) -> None:
        self.name = name_of(path)
        self.changed: list[Flip] = []
        self.others: Counter[str] = Counter(unchanged=0, new=0)
        self._unpaired: defaultdict[tuple[str, int], deque[Ruling]] = defaultdict(deque)
        for message in read_records(path, settings):
            try:
                self._add(message.fields(settings))
            except InvalidChunk as error:
                where = f"{self.name}, line {message.line}"
                raise SumgateError(f"--baseline: {where}: {error}") from None
        if not self._unpaired:
            raise SumgateError(f"--baseline: {self.name} holds no verdicts")

    def _add(self, row: Row) -> None:
        document, index, action = map(row.get, ("document_id", "chunk_index", "action"))
        if isinstance(document, str) and isinstance(index, int) and action in tuple(Action):
            self._unpaired[document, index].append(Ruling(row["action"], row.get("reason")))
        elif action != INVALID:
            raise InvalidChunk(
                "this is no verdict; make a baseline with `sumgate judge FILE > OLD`"
            )

    def compare(self, row: Row) -> Row:
        """The same row, with the old verdict under `was` if it has changed."""
        if row["action"] == INVALID:
            return row
        place = row["document_id"], row["chunk_index"]
        if not (earlier := self._unpaired.get(place)):
            self.others["new"] += 1
            return row
        before, after = earlier.popleft(), Ruling(row["action"], row["reason"])
        if before == after:
            self.others["unchanged"] += 1
            return row
        self.changed.append(Flip(*place, before, after))
        return row | {"was": before._asdict()}

    def flips(self) -> list[Flip]:
        """Once every row is compared: the verdicts that have changed, then those that are gone."""
        if not (self.changed or self.others["unchanged"]):
            raise SumgateError(
                f"--baseline: {self.name} has none of these chunks; "
                "they are matched by document_id and chunk_index"
            )
        return self.changed + [
            Flip(*place, before, Ruling("missing"))
            for place, left in self._unpaired.items()
            for before in left
        ]
