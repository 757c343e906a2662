"""A person's verdicts on answers, for `calibrate`: in metadata, in a file, or from reviews."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.reading import name_of, read_pieces, read_records
from sumgate.models import lenient
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import Decision
from sumgate.models.verdict import Observation
from sumgate.operations.submissions import UNSUPPORTED, Label, Submission, Warn
from sumgate.operations.wording import Row, counted
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings

_Id = Annotated[str, BeforeValidator(lenient.identifier)]


class _LabelRow(BaseModel):
    """A line of `judge` with a label added is one too."""

    document_id: _Id
    chunk_index: int = 0
    run_id: _Id | None = None
    label: Annotated[Literal["good", "bad"], BeforeValidator(lambda it: str(it).strip().lower())]
    findings: list[Observation] = []
    warnings: list[Observation] = []


def labelled(
    lines: Iterable[Submission], path: str | None, settings: Settings, warn: Warn
) -> Iterator[Submission]:
    """By a file of labels, or with none by their metadata."""
    if path is None:
        yield from (replace(line, label=_in_metadata(line.chunk.metadata)) for line in lines)
        return
    rows, used = _read(path, settings), set()
    for line in lines:
        places = [(run, *line.place.values()) for run in (line.chunk.run_id, None)]
        if place := next((place for place in places if place in rows), None):
            used.add(place)
            row = rows[place]
            line = replace(line, label=row.label, score=_lowest_score(row.findings + row.warnings))
        yield line
    if not used:
        raise SumgateError(f"--labels: no line of {name_of(path)} labels any of these chunks")
    if unused := [f"{place[1]} #{place[2]}" for place in rows if place not in used]:
        warn(f"{counted(len(unused), 'label')} fit no chunk, such as {unused[0]}")


def _in_metadata(metadata: Row) -> Label:
    """`label`; else the action under `expect`, as evaluation data has it; else any such value."""
    expect = metadata.get("expect")
    action = expect.get("action") if isinstance(expect, dict) else None
    # A summary in another language is translated, so no threshold is meant to stop it.
    expected = action and ("bad" if action == "regenerate" else "good")
    for value in (metadata.get("label"), expected, *metadata.values()):
        if isinstance(value, str) and (word := value.strip().lower()) in ("good", "bad"):
            return "good" if word == "good" else "bad"
    return None


def from_reviews(settings: Settings, warn: Warn) -> Iterator[Submission]:
    """Each answer that a reviewer was shown, while Redis has it. It is good if it was accepted."""
    # Only here does `calibrate` need Redis.
    from sumgate.operations.fleet import open_store
    from sumgate.operations.inspection import as_sent

    profiles, store, number = Profiles(settings), open_store(), 0
    for state in (
        it.state for page in store.documents.fetch(store.documents.reviewed()) for it in page
    ):
        for attempt in state.attempts:
            if attempt.review:
                number += 1
                chunk = ChunkResult(**as_sent(state), output=state.reviewed[str(attempt.number)])
                label: Label = "good" if attempt.review.decision is Decision.ACCEPT else "bad"
                score = _lowest_score(attempt.findings)
                yield Submission(
                    chunk, profiles[state.profile], state.language, number, label, score
                )
    if not number:
        raise SumgateError("--reviews: Redis has no reviewed chunk; see `sumgate review`")
    warn("only held answers are reviewed, so these shares are not those of all your answers")


def _lowest_score(seen: Iterable[Observation]) -> float | None:
    scores = (each.measured for each in seen if each.rule == UNSUPPORTED)
    return min((score for score in scores if isinstance(score, int | float)), default=None)


def _read(path: str, settings: Settings) -> dict[tuple[object, ...], _LabelRow]:
    rows: dict[tuple[object, ...], _LabelRow] = {}
    for line, fields in _records(path, settings):
        where = f"--labels: {name_of(path)}, line {line}"
        if fields.get("label", "absent") in (None, ""):
            continue
        try:
            row = _LabelRow.model_validate({k: v for k, v in fields.items() if v not in (None, "")})
        except ValidationError as error:
            raise SumgateError(where + ": {loc[0]}: {msg}".format_map(error.errors()[0])) from None
        if rows.setdefault((row.run_id, row.document_id, row.chunk_index), row).label != row.label:
            raise SumgateError(f"{where}: an earlier line gives this chunk the other label")
    return rows


def _records(path: str, settings: Settings) -> Iterator[tuple[int, Row]]:
    line = 1
    try:
        if path.lower().removesuffix(".gz").endswith(".csv"):
            text = "".join(piece for _, piece in read_pieces(path))
            # Spreadsheets write semicolons where the comma is the decimal mark.
            delimiter = max(",;\t", key=text.partition("\n")[0].count)
            table = csv.DictReader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            yield from ((table.line_num, fields) for fields in table)
        else:
            for message in read_records(path, settings):
                yield (line := message.line), message.fields(settings)
    except (InvalidChunk, csv.Error) as error:
        raise SumgateError(f"--labels: {name_of(path)}, line {line}: {error}") from None
