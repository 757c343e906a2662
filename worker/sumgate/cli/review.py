"""`sumgate review`: a person goes through the held chunks."""

import getpass
import os
import sys
from collections import Counter
from typing import Annotated

import click
import typer
from rich.console import Group, RenderableType
from rich.table import Column
from rich.text import Text

from sumgate.cli.marks import COPIED, findings_table, marked
from sumgate.cli.options import Chunk, InRun, OfDocument, Reasons, choose
from sumgate.cli.terminal import complain, console, labelled, plain, print_json, table
from sumgate.errors import EditRejected, NotHeld, StoreError, SumgateError
from sumgate.models.records import ChunkStatus, Decision
from sumgate.models.verdict import Reason, as_answer
from sumgate.operations import reviewing
from sumgate.operations.fleet import open_store
from sumgate.operations.reviewing import HeldChunk, Reviews, ShownChunk
from sumgate.operations.wording import joined, tally

_QUESTION = "[a]ccept, [e]dit, re[g]enerate, [r]eject, [s]kip or [q]uit? "
_KEYS = {"a": "accept", "e": "edit", "g": "regenerate", "r": "reject", "s": "skip", "q": "quit"}
_OUTCOMES = {
    ChunkStatus.ACCEPTED: "accepted",
    ChunkStatus.FAILED: "rejected",
    ChunkStatus.HELD: "held again",
    None: "sent to the workers",
}


def review(
    document: OfDocument = None,
    chunk: Chunk = None,
    run: InRun = None,
    reasons: Reasons = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the history. Default: your login.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Only list them, as JSON.")] = False,
) -> None:
    """Go through held chunks: accept, edit, regenerate or reject each.

    An edit is made in $VISUAL or $EDITOR, or else typed in, and is judged like any answer.
    """
    store, wanted = open_store(), frozenset(choose("--reason", reasons, Reason))
    chunks = reviewing.held(store, document, chunk, run, wanted)
    if as_json:
        for each in chunks:
            print_json(each.model_dump())
        return
    session = _Session(Reviews(store), by or _login())
    try:
        for each in chunks:
            session.take_up(ShownChunk(each.run_id, each.document_id, each.chunk_index))
    except (EOFError, KeyboardInterrupt):
        print()
    if not session.shown:
        complain("no held chunk matches")
        raise typer.Exit(0 if document is None else 1)
    print(f"reviewed: {tally(session.done)}")


class _Session:
    """Quitting, or the end of the input, raises `EOFError`."""

    def __init__(self, reviews: Reviews, by: str) -> None:
        self._reviews = reviews
        self._by = by
        self._screen = console()
        self._draft = ""
        self.shown = False
        self.done: Counter[str] = Counter()

    def take_up(self, place: ShownChunk) -> None:
        """It is read anew, since others may have been reviewing while the last one was shown."""
        outcome = _OUTCOMES[ChunkStatus.HELD]
        while outcome == _OUTCOMES[ChunkStatus.HELD]:
            try:
                chunk = HeldChunk.of(self._reviews.find(place).state)
            except NotHeld:
                return
            self.shown, self._draft = True, as_answer(chunk.summary)
            self._screen.print(_render(chunk))
            outcome = self._settle(chunk)
            print(outcome)
        self.done[outcome] += 1

    def _settle(self, chunk: HeldChunk) -> str:
        place = ShownChunk(chunk.run_id, chunk.document_id, chunk.chunk_index, chunk.revision)
        while (choice := _choice()) != "skip":
            try:
                return _OUTCOMES[self._carry_out(Decision(choice), place)]
            except EditRejected as rejected:
                self._screen.print(Text(f"{rejected}; nothing has changed", "red"))
                self._screen.print(findings_table(rejected.verdict.findings))
            except NotHeld as overtaken:
                complain(str(overtaken))
                break
            except StoreError:
                raise
            except SumgateError as error:
                complain(str(error))
        return "skipped"

    def _carry_out(self, decision: Decision, place: ShownChunk) -> ChunkStatus | None:
        if decision is Decision.EDIT:
            # Kept, so that an edit that is rejected need not be made again.
            self._draft = _edited(self._draft)
            return self._reviews.edit(place, self._draft, self._by)
        note = None
        if decision is not Decision.ACCEPT:
            note = input("Note for the model: " if decision is Decision.REGENERATE else "Why? ")
        return self._reviews.decide(place, decision, self._by, note)


def _choice() -> str:
    while True:
        said = input(_QUESTION).strip().lower()
        if (choice := _KEYS.get(said, said)) == "quit":
            raise EOFError
        if choice in _KEYS.values():
            return choice


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise SumgateError("--by: give your name, since this account has none") from None


def _edited(answer: str) -> str:
    if editor := os.environ.get("VISUAL") or os.environ.get("EDITOR"):
        sys.stdout.flush()
        kind = ".json" if answer.startswith(("{", "[")) else ".md"
        try:
            return click.edit(answer, editor, require_save=False, extension=kind) or ""
        except (click.ClickException, ValueError) as error:
            raise SumgateError(f"no edit was made: {error}") from None
    print(*map(plain, answer.split("\n")), sep="\n")
    print("Type the whole new answer in that form, and then a line with only a full stop.")
    return "\n".join(iter(input, "."))


def _render(chunk: HeldChunk) -> Group:
    notes = joined(
        chunk.reason, f"since {chunk.since[:19]}Z", chunk.run_id and f"run {chunk.run_id}"
    )
    heading = Text.assemble(
        (plain(f"{chunk.document_id} #{chunk.chunk_index}  "), "bold"), plain(notes)
    )
    source = marked(chunk.source, chunk.marks_in_source(), COPIED)
    fields = [(path, marked(text, spans, COPIED)) for path, text, spans in chunk.marked_fields()]
    summary = table(["", ""], fields, show_header=False)
    columns = [Column(title, ratio=1, overflow="fold") for title in ("Source", "Summary")]
    beside = table(columns, [(source, summary)], expand=True)
    rows = [("context", plain(chunk.context))] if chunk.context else []
    for each in chunk.claims:
        passage = " ".join((each.passage or "none has its words").split())
        rows += [("claim", plain(each.claim)), ("passage", plain(passage))]
    claims: list[RenderableType] = [labelled(rows, ""), ""] if rows else []
    findings = findings_table([*chunk.findings, *chunk.warnings])
    return Group("", heading, beside, "", *claims, findings, "")
