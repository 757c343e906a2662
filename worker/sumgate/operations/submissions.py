"""A file's chunks as the worker would take them, and their verdicts beside earlier ones."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.chunks import read_chunks
from sumgate.files.reading import name_of, read_records
from sumgate.language import tags
from sumgate.models.chunk import ChunkResult
from sumgate.models.verdict import Verdict
from sumgate.models.work import Known
from sumgate.operations.wording import Row
from sumgate.policy.admission import as_written, document_with
from sumgate.policy.parsing import build_chunk, parse_fields, text_of
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Case, Task
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.verdicts import judge, open_case
from sumgate.settings.all import Settings

Label = Literal["good", "bad"] | None
Warn = Callable[[str], None]
# Stands for the action of a line that cannot be read.
INVALID = "invalid"
# The verifier's rule. It needs a model, so `calibrate` goes by recorded scores.
UNSUPPORTED = "unsupported"


@dataclass(frozen=True, slots=True)
class Submission:
    """A line's answer, with the profile and the target that it is held to."""

    chunk: ChunkResult
    profile: Profile
    language: str | None
    # Of the line.
    number: int = 0
    # For `calibrate`: a person's verdict, and the verifier's lowest score if it doubted a claim.
    label: Label = None
    score: float | None = None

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
    def place(self) -> Row:
        return {"document_id": self.chunk.document_id, "chunk_index": self.chunk.chunk_index}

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


def read_lines(
    path: str, sources: str | None, settings: Settings, warn: Warn
) -> Iterator[Submission | Row]:
    """A line that cannot be read comes as the row that `judge` prints for it."""
    profiles = Profiles(settings)
    # A document is forgotten with its last chunk, so that memory stays flat.
    unfinished: dict[tuple[str | None, str], tuple[Known, set[int]]] = {}
    for message, chunk in read_chunks(path, settings, sources=sources, warn=warn):
        try:
            if isinstance(chunk, InvalidChunk):
                raise chunk
            document = (chunk.run_id, chunk.document_id)
            known, seen = unfinished.get(document, (Known(), set()))
            known = document_with(chunk, known, profiles)
        except InvalidChunk as error:
            yield {"action": INVALID, "line": message.line, "error": str(error)}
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


def verdict_rows(
    lines: Iterable[Submission | Row], settings: Settings, verify: bool
) -> Iterator[Row]:
    """The lines of `sumgate judge`."""
    if verify:
        # Imported late, so that plain judging starts without the back ends.
        from sumgate.runtime.verifying import VerifyingJudge

        verifying = VerifyingJudge(settings).verdict
    for line in lines:
        if isinstance(line, dict):
            yield line
            continue
        verdict = verifying(line.task, line.verdict(), line.profile) if verify else line.verdict()
        profile = {"profile": line.profile.name} if line.profile.name else {}
        yield line.place | profile | verdict.model_dump(mode="json")


def ruling(verdict: Row) -> Row:
    """As much of it as counts in a comparison."""
    return {"action": verdict["action"], "reason": verdict.get("reason")}


class Baseline:
    """An earlier output of `judge`. Lines with the same id and index are paired in order."""

    def __init__(self, path: str, settings: Settings) -> None:
        self.others = Counter(unchanged=0, new=0)
        self._name, self._changed = name_of(path), list[Row]()
        self._unpaired: dict[tuple[str, int], deque[Row]] = defaultdict(deque)
        for message in read_records(path, settings):
            try:
                match row := message.fields(settings):
                    case {"document_id": str(document), "chunk_index": int(index), "action": str()}:
                        self._unpaired[document, index].append(ruling(row))
                    case _ if row.get("action") != INVALID:
                        raise InvalidChunk("this is no verdict of `sumgate judge`")
            except InvalidChunk as error:
                raise SumgateError(
                    f"--baseline: {self._name}, line {message.line}: {error}"
                ) from None

    def compare(self, row: Row) -> Row:
        """The same row, with the old verdict under `was` if it has changed."""
        if row["action"] == INVALID:
            return row
        place = {key: row[key] for key in ("document_id", "chunk_index")}
        earlier = self._unpaired.get((row["document_id"], row["chunk_index"]))
        if (before := earlier.popleft() if earlier else None) in (None, ruling(row)):
            self.others["unchanged" if before else "new"] += 1
            return row
        self._changed.append(place | {"before": before, "after": ruling(row)})
        return row | {"was": before}

    def flips(self) -> list[Row]:
        """Once every row is compared: the verdicts that have changed, then those that are gone."""
        if not (self._changed or self.others["unchanged"]):
            raise SumgateError(f"--baseline: {self._name} has none of these chunks")
        missing = ruling({"action": "missing"})
        return self._changed + [
            {"document_id": document, "chunk_index": index, "before": before, "after": missing}
            for (document, index), left in self._unpaired.items()
            for before in left
        ]
