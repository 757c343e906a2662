"""`sumgate explain`: one chunk's verdict, for a person."""

import re
from collections.abc import Sequence
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sumgate.cli.cases import COLOURS, Line, Unreadable, read_lines
from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import complain, console, plain
from sumgate.errors import SumgateError
from sumgate.files.reading import name_of
from sumgate.models.verdict import Finding, Observation, Reason, Verdict, as_json
from sumgate.operations.measures import (
    MEANINGS,
    Measure,
    Span,
    loop_spans,
    measure,
    rejects,
    shared_spans,
)
from sumgate.rules.case import Case
from sumgate.rules.copying import is_short_note
from sumgate.rules.support import spans
from sumgate.rules.table import LOOK_AT
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings
from sumgate.shapes.values import for_a_person
from sumgate.text.measuring import nfc

# Brackets as well as colour, so that the marks survive a pipe.
_COPIED = ("⟦", "⟧", "yellow")
_REPEATED = ("⟪", "⟫", "red")
_FOUND = ("⟬", "⟭", "magenta")
_PIECE_CHARS = 700
_MOST_PIECES = 60
_MOST_FIELDS = 40


def explain(
    file: File,
    document: Annotated[
        str | None, typer.Argument(metavar="[DOCUMENT_ID]", help="Only this document's chunks.")
    ] = None,
    chunk: Annotated[int | None, typer.Option(help="Only this chunk_index.")] = None,
    line: Annotated[int | None, typer.Option(help="Only this line of the file.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long texts.")] = False,
    sources: Sources = None,
) -> None:
    """Show why a chunk gets its verdict, with what the rules saw marked in the text.

    It also shows the support of each field. Of several chunks, it takes the first not accepted.
    """
    first = None
    for each in read_lines(file, sources, load_settings()):
        if line is not None and each.number != line:
            continue
        if isinstance(each, Unreadable):
            if line is not None:
                raise SumgateError(f"line {line}: {each.error}")
            complain(f"line {each.number} skipped: {each.error}")
            continue
        sent = each.submission.chunk
        if document in (None, sent.document_id) and chunk in (None, sent.chunk_index):
            if each.submission.verdict().reason is not None:
                first = each
                break
            first = first or each
    if first is None:
        asked = {"document_id": document, "chunk_index": chunk, "line": line}
        wanted = " and ".join(
            f"{key} {value!r}" for key, value in asked.items() if value is not None
        )
        lacking = f"{name_of(file)} has no chunk result"
        raise SumgateError(f"{lacking} with {wanted}" if wanted else lacking)
    _show(first, full=full)


def _show(line: Line, *, full: bool) -> None:
    submission = line.submission
    chunk, verdict, case = submission.chunk, submission.verdict(), submission.read()
    settings = submission.profile.settings
    out = console()

    def section(title: str, body: RenderableType) -> None:
        out.print(f"\n{title}", style="bold")
        out.print(Padding(body, (0, 0, 0, 2), expand=False))

    place = (
        f"chunk {chunk.chunk_index}, line {line.number}, language {case.task.language or 'unknown'}"
    )
    place += f", profile {submission.profile.name}" if submission.profile.name else ""
    out.print(plain(f"{chunk.document_id} ({place})"))
    outcome = ": ".join(filter(None, [verdict.action, verdict.reason]))
    out.print(outcome, style=f"bold {COLOURS.get(verdict.action, 'yellow')}")
    for reason in dict.fromkeys(finding.reason for finding in verdict.findings):
        out.print(f"For {reason}, look at {LOOK_AT[reason]}.")

    if is_short_note(case):
        out.print("The source is a short note (note_max_chars), so its return is no copy.")

    for title, seen in (("Findings", verdict.findings), ("Warnings", verdict.warnings)):
        if seen:
            section(title, observation_table(seen))
    if measures := measure(case):
        section("Measures", _measures(measures))

    source, fields = nfc(chunk.source), _fields(case, chunk.output, verdict)
    shared = shared_spans(source, " ".join(fields.values()), settings)
    section("Source, with what the ⟦answer has too⟧", with_marks(source, shared, _COPIED, full))
    if fields:
        section(
            "Answer, with what is ⟦copied⟧ or ⟪repeated⟫", _answer(fields, source, settings, full)
        )
    if evidence := _evidence([*verdict.findings, *verdict.warnings], fields, full):
        section("Answer, with what ⟬a rule saw⟭", _labelled(evidence, full))
    if verdict.summary:
        cleaned = [
            (name, Text(plain(text))) for name, text in for_a_person(as_json(verdict.summary))
        ]
        section("Cleaned summary", _labelled(cleaned, full))
    section("Support in the source", _support(case, verdict, full))


def _support(case: Case, verdict: Verdict, full: bool) -> RenderableType:
    """For the cleaned summary's fields or, if the answer was rejected, for its own."""
    source = case.task.source
    fields = (case.shape.fields(as_json(verdict.summary)) if verdict.summary else case.fields).prose
    if not fields:
        return "The answer has no field that could be read."
    found, rows = spans(source, fields), []
    for path in fields:
        text = Text("none", "yellow")
        if span := found.get(path):
            text = Text.assemble((f"{span.start}-{span.end}, score {span.score:g}\n", "dim"))
            text.append(with_marks(source[span.start : span.end], [], _FOUND, full))
        rows.append((path, text))
    return _labelled(rows, full)


def _evidence(
    observations: Sequence[Observation], fields: dict[str, str], full: bool
) -> list[tuple[str, Text]]:
    """Each field in which some evidence stands, with that marked, and the rules that saw it."""
    found: dict[str, dict[Span, str]] = {}
    for seen in observations[: None if full else _MOST_FIELDS]:
        words = nfc(seen.evidence or "").removesuffix("…").split()
        if not words:
            continue
        # Not the 5 of 15, nor the Ann of Annual. Spaces and case may have been tidied.
        pattern = r"\s+".join(map(re.escape, words))
        alone = re.compile(rf"(?i)(?<![0-9a-z])(?<!\d[.,]){pattern}(?![0-9a-z]|[.,]\d)")
        # Cleaning may have moved the field, so its path is only the first place to look.
        paths = sorted(fields, key=lambda path: path != seen.field)
        searches = ((p, it) for it in (alone, re.compile(pattern)) for p in paths)
        for path, search in searches:
            if places := [it.span() for it in search.finditer(fields[path])]:
                found.setdefault(path, {}).update(dict.fromkeys(places, seen.rule))
                break
    rows = []
    for path in filter(found.__contains__, fields):
        text = with_marks(fields[path], _joined(sorted(found[path])), _FOUND, full)
        rules = ", ".join(dict.fromkeys(found[path].values()))
        rows.append((path, text.append(f"\n{plain(rules)}", "dim")))
    return rows


def _joined(places: Sequence[Span]) -> list[Span]:
    """Of spans in order, those that overlap as one."""
    joined: list[Span] = []
    for start, end in places:
        if joined and start < joined[-1][1]:
            start, before = joined.pop()
            end = max(end, before)
        joined.append((start, end))
    return joined


def _fields(case: Case, output: str | None, verdict: Verdict) -> dict[str, str]:
    """The answer's raw fields, or the answer as it came when its shape is the fault."""
    misshapen = any(f.reason in (Reason.NOT_JSON, Reason.WRONG_KEYS) for f in verdict.findings)
    if misshapen or not case.fields.prose:
        return {"output": nfc(output[: case.rules.max_answer_chars])} if output else {}
    return {path: nfc(text) for path, text in case.fields.prose.items()}


def _answer(fields: dict[str, str], source: str, settings: Settings, full: bool) -> Table:
    # As one text, since a copy may run from one point into the next.
    shared = shared_spans("\n".join(fields.values()), source, settings)
    rows, at = {}, 0
    for name, text in list(fields.items())[: None if full else _MOST_FIELDS + 1]:
        end = at + len(text)
        if loops := loop_spans(text, settings):
            rows[name] = with_marks(text, loops, _REPEATED, full)
        else:
            own = [(max(a, at) - at, min(b, end) - at) for a, b in shared if a < end and b > at]
            rows[name] = with_marks(text, own, _COPIED, full)
        at = end + 1
    return _labelled(list(rows.items()), full)


def with_marks(text: str, spans: Sequence[Span], mark: tuple[str, str, str], full: bool) -> Text:
    def piece(part: str) -> str:
        if not full and len(part) > _PIECE_CHARS:
            half, left_out = _PIECE_CHARS // 2, len(part) - _PIECE_CHARS
            part = f"{part[:half]} [… {left_out:,} characters …] {part[-half:]}"
        return "\n".join(map(plain, part.replace("\r\n", "\n").split("\n")))

    opening, closing, colour = mark
    marked, at = Text(), 0
    for start, end in spans[: None if full else _MOST_PIECES]:
        marked.append(piece(text[at:start]))
        marked.append(opening + piece(text[start:end]) + closing, colour)
        at = end
    if not full and len(spans) > _MOST_PIECES:
        return marked.append(f" [… {len(text) - at:,} more characters; --full shows them]")
    return marked.append(piece(text[at:]))


def _labelled(rows: list[tuple[str, Text]], full: bool) -> Table:
    table = _grid()
    for name, text in rows[: None if full else _MOST_FIELDS]:
        table.add_row(Text(plain(name), "dim"), text)
    if table.row_count < len(rows):
        table.add_row("…", "--full shows the rest")
    return table


def observation_table(observations: Sequence[Observation]) -> Table:
    table = _grid()
    for seen in observations[:_MOST_FIELDS]:
        text = Text(plain(seen.rule + (f" in {seen.field}" if seen.field else "")))
        if seen.measured is not None and seen.limit is not None:
            word = "wanted" if isinstance(seen.limit, str) else "limit"
            text.append(plain(f": {seen.measured}, {word} {seen.limit}"))
        elif seen.measured is not None:
            text.append(plain(f": {seen.measured}"))
        if seen.advice:
            text.append(f"\n{plain(seen.advice)}")
        if seen.evidence:
            text.append(f"\n{plain(seen.evidence)}", "dim")
        table.add_row(seen.reason if isinstance(seen, Finding) else "warning", text)
    return table


def _measures(measures: Sequence[Measure]) -> Table:
    table = Table("Setting", "Value", "Limit", "", "Measures", box=None, pad_edge=False)
    table.header_style = "dim"
    for setting, value, limit in measures:
        failed = rejects(setting, value, limit)
        cells = (setting, f"{round(value, 3):g}", f"{limit:g}", "✗" * failed, MEANINGS[setting])
        table.add_row(*cells, style="red" if failed else None)
    return table


def _grid() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    return table
