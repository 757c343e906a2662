"""`sumgate explain`: one chunk's verdict, for a person."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sumgate.cli.cases import COLOURS, Case, Unreadable, read_cases
from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import complain, console, plain
from sumgate.errors import SumgateError
from sumgate.intake.reading import name_of
from sumgate.judging.advice import LOOK_AT
from sumgate.judging.checks.copying import is_short_note
from sumgate.judging.measures import MEANINGS, Measure, rejects
from sumgate.judging.spans import Span, loop_spans, shared_spans
from sumgate.judging.text.measuring import nfc
from sumgate.models.verdict import Finding, Observation, Reason, Verdict
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings

# Brackets as well as colour, so that the marks survive a pipe.
_COPIED = ("⟦", "⟧", "yellow")
_REPEATED = ("⟪", "⟫", "red")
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
    """Show why a chunk gets its verdict, with the copied or repeated text marked.

    Of several chunks, it explains the first that is not accepted.
    """
    settings = load_settings()
    first = None
    for case in read_cases(file, sources, settings):
        if line is not None and case.line != line:
            continue
        if isinstance(case, Unreadable):
            if line is not None:
                raise SumgateError(f"line {line}: {case.error}")
            complain(f"line {case.line} skipped: {case.error}")
        elif document in (None, case.chunk.document_id) and chunk in (None, case.chunk.chunk_index):
            if case.judge(settings).reason is not None:
                first = case
                break
            first = first or case
    if first is None:
        asked = {"document_id": document, "chunk_index": chunk, "line": line}
        wanted = " and ".join(
            f"{key} {value!r}" for key, value in asked.items() if value is not None
        )
        lacking = f"{name_of(file)} has no chunk result"
        raise SumgateError(f"{lacking} with {wanted}" if wanted else lacking)
    _show(first, settings, full=full)


def _show(case: Case, settings: Settings, *, full: bool) -> None:
    chunk, verdict = case.chunk, case.judge(settings)
    out = console()

    def section(title: str, body: RenderableType) -> None:
        out.print(f"\n{title}", style="bold")
        out.print(Padding(body, (0, 0, 0, 2), expand=False))

    place = f"chunk {chunk.chunk_index}, line {case.line}, language {case.target or 'unknown'}"
    out.print(plain(f"{chunk.document_id} ({place})"))
    outcome = ": ".join(filter(None, [verdict.action, verdict.reason]))
    out.print(outcome, style=f"bold {COLOURS.get(verdict.action, 'yellow')}")
    for reason in dict.fromkeys(finding.reason for finding in verdict.findings):
        out.print(f"For {reason}, look at {LOOK_AT[reason]}.")

    values = case.answer(settings).values
    if is_short_note(chunk.source, values.get("headline", ""), values.get("points", []), settings):
        out.print("The source is a short note (note_max_chars), so its return is no copy.")

    if verdict.findings:
        section("Findings", _observations(verdict.findings))
    if verdict.warnings:
        section("Warnings", _observations(verdict.warnings))
    if measures := case.measures(settings):
        section("Measures", _measures(measures))

    source, fields = nfc(chunk.source), _fields(case, settings, verdict)
    shared = shared_spans(source, " ".join(fields.values()), settings)
    section("Source, with what the ⟦answer has too⟧", _marked(source, shared, _COPIED, full))
    if fields:
        section(
            "Answer, with what is ⟦copied⟧ or ⟪repeated⟫", _answer(fields, source, settings, full)
        )
    if verdict.summary:
        cleaned = {name: Text(plain(text)) for name, text in verdict.summary.fields().items()}
        section("Cleaned summary", _labelled(cleaned, full))


def _fields(case: Case, settings: Settings, verdict: Verdict) -> dict[str, str]:
    """The answer's raw fields, or the answer as it came when its shape is the fault."""
    values = case.answer(settings).values
    if not values or any(
        f.reason in (Reason.NOT_JSON, Reason.WRONG_KEYS) for f in verdict.findings
    ):
        output = (case.chunk.output or "")[: settings.max_answer_chars]
        return {"output": nfc(output)} if output else {}
    points = {f"points.{n}": nfc(point) for n, point in enumerate(values["points"])}
    return {"headline": nfc(values["headline"])} | points


def _answer(fields: dict[str, str], source: str, settings: Settings, full: bool) -> Table:
    # As one text, since a copy may run from one point into the next.
    shared = shared_spans("\n".join(fields.values()), source, settings)
    rows, at = {}, 0
    for name, text in list(fields.items())[: None if full else _MOST_FIELDS + 1]:
        end = at + len(text)
        if loops := loop_spans(text, settings):
            rows[name] = _marked(text, loops, _REPEATED, full)
        else:
            own = [(max(a, at) - at, min(b, end) - at) for a, b in shared if a < end and b > at]
            rows[name] = _marked(text, own, _COPIED, full)
        at = end + 1
    return _labelled(rows, full)


def _marked(text: str, spans: Sequence[Span], mark: tuple[str, str, str], full: bool) -> Text:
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


def _labelled(rows: dict[str, Text], full: bool) -> Table:
    table = _grid()
    for name, text in list(rows.items())[: None if full else _MOST_FIELDS]:
        table.add_row(Text(name, "dim"), text)
    if table.row_count < len(rows):
        table.add_row("…", "--full shows the rest")
    return table


def _observations(observations: Sequence[Observation]) -> Table:
    table = _grid()
    for seen in observations[:_MOST_FIELDS]:
        text = Text(seen.rule + (f" in {seen.field}" if seen.field else ""))
        if seen.measured is not None and seen.limit is not None:
            word = "wanted" if isinstance(seen.limit, str) else "limit"
            text.append(f": {seen.measured}, {word} {seen.limit}")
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
