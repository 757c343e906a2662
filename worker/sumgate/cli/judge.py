"""`sumgate judge`, `explain` and `rules`: verdicts for a file, with no Redis and no model."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Annotated

import typer

from sumgate.cli.options import File, InProfile, Json, OfDocument, Sources, Word, option
from sumgate.cli.terminal import complain, display, marked, print_rows
from sumgate.errors import SumgateError
from sumgate.files.reading import name_of
from sumgate.models.verdict import Action, as_json
from sumgate.operations.calibration import SCALES, measure
from sumgate.operations.evidence import locate, loop_spans, merged, shared_spans
from sumgate.operations.submissions import INVALID, Baseline, Submission, read_lines, verdict_rows
from sumgate.operations.wording import Row, counted, flipped, joined, observations, plain, tally
from sumgate.profiles import Profiles
from sumgate.rules.remedies import LOOK_AT
from sumgate.settings.load import load_settings
from sumgate.shapes.values import for_a_person
from sumgate.text.measuring import nfc
from sumgate.text.passages import supporting_spans

GATE_FAILED = 3
_MOST_FIELDS = 40


def judge(
    file: File,
    sources: Sources = None,
    as_json: Annotated[bool, option("--json", "JSON lines on a terminal too.")] = False,
    as_table: Annotated[bool, option("--table", "A table in a pipe too.")] = False,
    min_pass: Annotated[
        float | None, option("--min-pass SHARE", "To accept, such as 0.95.")
    ] = None,
    baseline: Annotated[Word, option("--baseline OLD", "An earlier output to compare to.")] = None,
    verify: Annotated[bool, option("--verify", "Have SUMGATE_VERIFIER score what passes.")] = False,
) -> None:
    """Judge a file of chunk results, with no Redis and no model.

    Prints one JSON line for each input line, or a table on a terminal. The exit status is 1 if a
    line could not be read. Else it is 3 if less than --min-pass is accepted, or if a chunk that
    the --baseline accepted no longer is.
    """
    if as_json and as_table:
        raise SumgateError("choose one of --json and --table")
    if min_pass is not None and not 0 <= min_pass <= 1:
        raise SumgateError(f"--min-pass takes a share from 0 to 1, such as 0.95, not {min_pass:g}")
    if baseline == "-" and "-" in (file, sources):
        raise SumgateError("--baseline: only one file can come from standard input")
    as_json = as_json or not (as_table or sys.stdout.isatty())
    settings, counts = load_settings(), Counter[str]()
    old = None if baseline is None else Baseline(baseline, settings)

    def rows() -> Iterator[Row]:
        for row in verdict_rows(read_lines(file, sources, settings, complain), settings, verify):
            counts[row["action"]] += 1
            compared = old.compare(row) if old else row
            yield compared if as_json else _in_brief(row)

    print_rows(as_json, rows())
    if not as_json:
        print(tally(counts), flush=True)
    met = _gates_are_met(counts, min_pass, old)
    # Bad input outranks the gates, whose figures then cover only a part of the file.
    raise typer.Exit(1 if counts[INVALID] else 0 if met else GATE_FAILED)


def _in_brief(row: Row) -> Row:
    if row["action"] == INVALID:
        return {"chunk": f"line {row['line']}", "action": INVALID, "detail": row["error"]}
    return {
        "chunk": f"{row['document_id']} #{row['chunk_index']}",
        "action": row["action"],
        "reason": row["reason"],
        "detail": joined(*dict.fromkeys(it["rule"] for it in row["findings"] + row["warnings"])),
    }


def _gates_are_met(counts: Counter[str], min_pass: float | None, old: Baseline | None) -> bool:
    if not counts and (old or min_pass is not None):
        raise SumgateError("there is nothing to judge, so nothing can pass")
    accepted, judged, met = counts[Action.ACCEPT], counts.total() - counts[INVALID], True
    if judged and min_pass is not None:
        met = accepted / judged >= min_pass
        outcome = "meets" if met else "is below"
        complain(f"{accepted:,} of {judged:,} accepted, which {outcome} --min-pass {min_pass:g}")
    if judged and old:
        for flip in (flips := old.flips()):
            complain(flipped(flip))
            met = met and flip["before"]["action"] != Action.ACCEPT
        complain(f"{counted(len(flips), 'verdict')} changed; {tally(old.others)}")
    return met


def explain(
    file: File,
    document: OfDocument = None,
    chunk: Annotated[int | None, option("--chunk INDEX", "Only this chunk_index.")] = None,
    line: Annotated[int | None, option("--line NUMBER", "Only this line of the file.")] = None,
    full: Annotated[bool, option("--full", "Do not shorten long texts.")] = False,
    sources: Sources = None,
) -> None:
    """Show why a chunk gets its verdict, with what the rules saw marked in the text.

    It also shows the support of each field. Of several chunks, it takes the first not accepted.
    """
    given = {"line": line, "document_id": document, "chunk_index": chunk}
    first, wanted = None, {key: value for key, value in given.items() if value is not None}
    for each in read_lines(file, sources, load_settings(), complain):
        if not isinstance(each, Submission):
            complain("line {line} skipped: {error}".format_map(each))
        elif wanted.items() <= (each.place | {"line": each.number}).items():
            if each.verdict().reason:
                return _explain(each, full)
            first = first or each
    if first is None:
        raise SumgateError(f"{name_of(file)} has no such chunk result")
    return _explain(first, full)


def _explain(line: Submission, full: bool) -> None:
    chunk, verdict, case = line.chunk, line.verdict(), line.read()
    source, rules, most = nfc(chunk.source), case.rules, None if full else _MOST_FIELDS
    profile = line.profile.name and f"profile {line.profile.name}"
    place = joined(f"line {line.number}", f"language {line.language or 'unknown'}", profile)
    print(plain(f"{chunk.document_id} #{chunk.chunk_index} ({place})"))
    print(joined(verdict.action, verdict.reason))
    for reason in dict.fromkeys(finding.reason for finding in verdict.findings):
        print(f"For {reason}, look at {LOOK_AT[reason]}.")
    display(observations(verdict.model_dump())[:most], "Findings")

    measures = []
    for setting, value in measure(case).items():
        limit, scale = getattr(rules, setting), SCALES[setting]
        row = {"setting": setting, "value": f"{round(value, 3):g}", "limit": f"{limit:g}"}
        measures.append(row | {"rejects": scale.rejects(value, limit), "measures": scale.meaning})
    display(measures, "Measures")

    prose = case.fields.prose or {"output": (chunk.output or "")[: rules.max_answer_chars]}
    fields = {path: nfc(text) for path, text in list(prose.items())[:most]}
    shared = shared_spans(source, " ".join(fields.values()), rules)
    display(marked(source, shared, full=full), "Source, with what the ⟦answer has too⟧")
    answer = []
    for path, text in fields.items():
        loops = loop_spans(text, rules)
        spans = loops or shared_spans(text, source, rules)
        answer.append((path, marked(text, spans, "⟪⟫" if loops else "⟦⟧", full)))
    display(answer, "Answer, with what is ⟦copied⟧ or ⟪repeated⟫")
    found = locate([*verdict.findings, *verdict.warnings][:most], fields)
    seen = [(path, marked(fields[path], merged(at), "⟬⟭", full)) for path, at in found.items()]
    display(seen, "Answer, with what ⟬a rule saw⟭")
    if verdict.summary:
        display(for_a_person(as_json(verdict.summary))[:most], "Cleaned summary")
    support = dict.fromkeys(fields, "none")
    for path, span in supporting_spans(source, fields).items():
        support[path] = f"score {span.score:g}: {source[span.start : span.end]}"
    display(list(support.items()), "Support in the source")


def rules(profile: InProfile = None, as_json: Json = False) -> None:
    """List each rule with its severity, thresholds and meaning, your own checks included.

    A rule that is `always` rejects an answer that cannot be read, and has no other severity.
    """
    rows = Profiles(load_settings())[profile].rulebook.listed()
    for row in () if as_json else rows:
        limits = row.pop("thresholds").items()
        settings = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in limits)
        row["meaning"] += f" ({joined(row.pop('reason'), *settings)})"
    print_rows(as_json, rows)
