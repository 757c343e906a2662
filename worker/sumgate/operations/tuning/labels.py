"""A person's verdicts on answers, for `calibrate`: in metadata, in a file, or from reviews."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.reading import name_of, read_pieces, read_records
from sumgate.models import lenient
from sumgate.models.verdict import Observation
from sumgate.models.work import Known
from sumgate.operations.submissions import Label, Submission, Warn
from sumgate.operations.tuning.search import UNSUPPORTED
from sumgate.operations.wording import counted
from sumgate.policy.admission import document_with
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings

_Id = Annotated[str, BeforeValidator(lenient.identifier)]


class _Row(BaseModel):
    """A line of `judge` with a label added is one too."""

    document_id: _Id
    chunk_index: int = 0
    run_id: _Id | None = None
    label: Annotated[Literal["good", "bad"], BeforeValidator(lambda v: str(v).strip().lower())]
    findings: list[Observation] = []
    warnings: list[Observation] = []


_Place = tuple[str | None, str, int]


def from_metadata(lines: Iterable[Submission]) -> Iterator[Submission]:
    return (replace(line, label=_label(line.chunk.metadata)) for line in lines)


def _label(metadata: dict[str, Any]) -> Label:
    """`label`; else the action under `expect`, as evaluation data has it; else any such value."""
    expect = metadata.get("expect")
    action = expect.get("action") if isinstance(expect, dict) else None
    # A summary in another language is translated, so no threshold is meant to stop it.
    expected = action and ("bad" if action == "regenerate" else "good")
    for value in (metadata.get("label"), expected, *metadata.values()):
        if isinstance(value, str) and (word := value.strip().lower()) in ("good", "bad"):
            return "good" if word == "good" else "bad"
    return None


def from_file(
    lines: Iterable[Submission], path: str, settings: Settings, warn: Warn
) -> Iterator[Submission]:
    rows, used = _read(path, settings), set()
    for line in lines:
        chunk = line.chunk
        places = [(run, chunk.document_id, chunk.chunk_index) for run in (chunk.run_id, None)]
        if place := next((place for place in places if place in rows), None):
            if place in used:
                warn(f"line {line.number}: an earlier line took its label too; add run_id to both")
            used.add(place)
            row = rows[place]
            score = _lowest_score(row.findings + row.warnings)
            yield replace(line, label=row.label, score=score)
        else:
            yield line
    if not used:
        raise SumgateError(f"--labels: no line of {name_of(path)} labels any of these chunks")
    if unused := [place for place in rows if place not in used]:
        _, document, index = unused[0]
        warn(f"{counted(len(unused), 'label')} fit no chunk, such as {document} #{index}")


def from_reviews(settings: Settings, warn: Warn) -> Iterator[Submission]:
    # Only here does `calibrate` need Redis.
    from sumgate.operations.fleet import open_store
    from sumgate.operations.reviewing import reviewed

    profiles, number = Profiles(settings), 0
    for number, each in enumerate(reviewed(open_store()), 1):
        try:
            known = document_with(each.chunk, Known(), profiles)
        except InvalidChunk as error:
            raise SumgateError(f"--reviews: {each.chunk.document_id}: {error}") from None
        label: Label = "good" if each.good else "bad"
        answer = Submission.of(each.chunk, known, profiles, number)
        yield replace(answer, label=label, score=_lowest_score(each.findings))
    if not number:
        raise SumgateError("--reviews: Redis has no reviewed chunk; see `sumgate review`")
    warn("only held answers are reviewed, so these shares are not those of all your answers")


def _lowest_score(seen: Iterable[Observation]) -> float | None:
    scores = (each.measured for each in seen if each.rule == UNSUPPORTED)
    return min((score for score in scores if isinstance(score, int | float)), default=None)


def _read(path: str, settings: Settings) -> dict[_Place, _Row]:
    rows: dict[_Place, _Row] = {}
    for line, fields in _records(path, settings):
        where = f"--labels: {name_of(path)}, line {line}"
        if "label" in fields and fields["label"] in (None, ""):
            continue
        try:
            row = _Row.model_validate({k: v for k, v in fields.items() if v not in (None, "")})
        except ValidationError as error:
            first = error.errors()[0]
            raise SumgateError(f"{where}: {first['loc'][0]}: {first['msg']}") from None
        if rows.setdefault((row.run_id, row.document_id, row.chunk_index), row).label != row.label:
            raise SumgateError(f"{where}: an earlier line gives this chunk the other label")
    return rows


def _records(path: str, settings: Settings) -> Iterator[tuple[int, dict[str, Any]]]:
    line = 1
    try:
        if path.lower().removesuffix(".gz").endswith(".csv"):
            text = "".join(piece for _, piece in read_pieces(path))
            # Spreadsheets write semicolons where the comma is the decimal mark.
            delimiter = max(",;\t", key=text.partition("\n")[0].count)
            table = csv.DictReader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for fields in table:
                yield (line := table.line_num), fields
        else:
            for message in read_records(path, settings):
                yield (line := message.line), message.fields(settings)
    except (InvalidChunk, csv.Error) as error:
        raise SumgateError(f"--labels: {name_of(path)}, line {line}: {error}") from None
