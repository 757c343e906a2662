"""`sumgate explain`: one chunk's verdict, for a person."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sumgate.cli.marks import COPIED, FOUND, REPEATED, findings_table, marked
from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import coloured, complain, console, labelled, plain, table
from sumgate.errors import SumgateError
from sumgate.files.reading import name_of
from sumgate.models.verdict import Observation, Reason, Verdict, as_json
from sumgate.operations.evidence import locate, loop_spans, merged, shared_spans
from sumgate.operations.submissions import Submission, Unreadable, read_lines
from sumgate.operations.tuning.measures import SCALES, Measure, measure
from sumgate.operations.wording import joined
from sumgate.rules.case import Case
from sumgate.rules.copying import is_short_note
from sumgate.rules.remedies import LOOK_AT
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings
from sumgate.shapes.values import for_a_person
from sumgate.text.measuring import nfc
from sumgate.text.passages import supporting_spans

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
    for each in read_lines(file, sources, load_settings(), complain):
        if line is not None and each.number != line:
            continue
        if isinstance(each, Unreadable):
            if line is not None:
                raise SumgateError(f"line {line}: {each.error}")
            complain(f"line {each.number} skipped: {each.error}")
            continue
        sent = each.chunk
        if document in (None, sent.document_id) and chunk in (None, sent.chunk_index):
            if each.verdict().reason is not None:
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


def _show(submission: Submission, *, full: bool) -> None:
    chunk, verdict, case = submission.chunk, submission.verdict(), submission.read()
    settings = submission.profile.settings
    out = console()

    def section(title: str, body: RenderableType) -> None:
        out.print(f"\n{title}", style="bold")
        out.print(Padding.indent(body, 2))

    profile = submission.profile.name and f"profile {submission.profile.name}"
    language = f"language {case.task.language or 'unknown'}"
    place = joined(f"chunk {chunk.chunk_index}", f"line {submission.number}", language, profile)
    out.print(plain(f"{chunk.document_id} ({place})"))
    out.print(
        coloured(verdict.action) + (f": {verdict.reason}" if verdict.reason else ""), style="bold"
    )
    for reason in dict.fromkeys(finding.reason for finding in verdict.findings):
        out.print(f"For {reason}, look at {LOOK_AT[reason]}.")

    if is_short_note(case):
        out.print("The source is a short note (note_max_chars), so its return is no copy.")

    for title, seen in (("Findings", verdict.findings), ("Warnings", verdict.warnings)):
        if seen:
            section(title, findings_table(seen[:_MOST_FIELDS]))
    if measures := measure(case):
        section("Measures", _measures(measures))

    source, fields = nfc(case.task.source), _fields(case, chunk.output, verdict)
    shared = shared_spans(source, " ".join(fields.values()), settings)
    section("Source, with what the ⟦answer has too⟧", marked(source, shared, COPIED, full))
    if fields:
        section(
            "Answer, with what is ⟦copied⟧ or ⟪repeated⟫", _answer(fields, source, settings, full)
        )
    if evidence := _evidence([*verdict.findings, *verdict.warnings], fields, full):
        section("Answer, with what ⟬a rule saw⟭", _some(evidence, full))
    if verdict.summary:
        section("Cleaned summary", _some(for_a_person(as_json(verdict.summary)), full))
    section("Support in the source", _support(case, verdict, full))


def _support(case: Case, verdict: Verdict, full: bool) -> RenderableType:
    """For the cleaned summary's fields or, if the answer was rejected, for its own."""
    source = case.task.source
    fields = (case.shape.fields(as_json(verdict.summary)) if verdict.summary else case.fields).prose
    if not fields:
        return "The answer has no field that could be read."
    found, rows = supporting_spans(source, fields), []
    for path in fields:
        text = Text("none", "yellow")
        if span := found.get(path):
            text = Text.assemble((f"{span.start}-{span.end}, score {span.score:g}\n", "dim"))
            text.append(marked(source[span.start : span.end], [], FOUND, full))
        rows.append((path, text))
    return _some(rows, full)


def _evidence(
    observations: Sequence[Observation], fields: dict[str, str], full: bool
) -> list[tuple[str, Text]]:
    found, rows = locate(observations[: None if full else _MOST_FIELDS], fields), []
    for path in filter(found.__contains__, fields):
        text = marked(fields[path], merged(found[path]), FOUND, full)
        rules = joined(*dict.fromkeys(found[path].values()))
        rows.append((path, text.append(f"\n{plain(rules)}", "dim")))
    return rows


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
            rows[name] = marked(text, loops, REPEATED, full)
        else:
            own = [(max(a, at) - at, min(b, end) - at) for a, b in shared if a < end and b > at]
            rows[name] = marked(text, own, COPIED, full)
        at = end + 1
    return _some(list(rows.items()), full)


def _some(rows: Sequence[tuple[str, Text | str]], full: bool) -> Table:
    if full or len(rows) <= _MOST_FIELDS:
        return labelled(rows)
    return labelled([*rows[:_MOST_FIELDS], ("…", "--full shows the rest")])


def _measures(measures: Sequence[Measure]) -> Table:
    rows = []
    for it in measures:
        mark, meaning = Text("✗" if it.rejects else "", "red"), SCALES[it.setting].meaning
        rows.append((it.setting, f"{round(it.value, 3):g}", f"{it.limit:g}", mark, meaning))
    return table(["Setting", "Value", "Limit", "", "Measures"], rows)
