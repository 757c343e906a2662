"""`sumgate review`: a person goes through the held chunks."""

import getpass
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Group
from rich.table import Table
from rich.text import Text

from sumgate.cli.explain import observation_table, with_marks
from sumgate.cli.options import Chunk, InRun, choose
from sumgate.cli.retry import OfDocument, Reasons
from sumgate.cli.terminal import complain, console, plain, print_json
from sumgate.errors import EditRejected, NotHeld, StoreError, SumgateError
from sumgate.models.records import ChunkStatus, Decision
from sumgate.models.verdict import Observation, Reason, as_answer, as_json
from sumgate.operations import reviewing
from sumgate.operations.fleet import open_store
from sumgate.operations.measures import Span
from sumgate.operations.reviewing import HeldChunk, Place, Reviews
from sumgate.operations.wording import tally
from sumgate.shapes.values import for_a_person

# Brackets as well as colour, so that the marks survive a pipe.
_MARK = ("⟦", "⟧", "bold yellow")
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
            session.take_up(Place(each.run_id, each.document_id, each.chunk_index))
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

    def take_up(self, place: Place) -> None:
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
        place = Place(chunk.run_id, chunk.document_id, chunk.chunk_index, chunk.revision)
        while (choice := _choice()) != "skip":
            try:
                return _OUTCOMES[self._carry_out(Decision(choice), place)]
            except EditRejected as rejected:
                self._screen.print(Text(f"{rejected}; nothing has changed", "red"))
                self._screen.print(observation_table(rejected.verdict.findings))
            except NotHeld as overtaken:
                complain(str(overtaken))
                break
            except StoreError:
                raise
            except SumgateError as error:
                complain(str(error))
        return "skipped"

    def _carry_out(self, decision: Decision, place: Place) -> ChunkStatus | None:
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
        return _in_editor(editor, answer)
    print(*map(plain, answer.split("\n")), sep="\n")
    print("Type the whole new answer in that form, and then a line with only a full stop.")
    return "\n".join(iter(input, "."))


def _in_editor(editor: str, answer: str) -> str:
    with tempfile.TemporaryDirectory(prefix="sumgate-") as folder:
        file = Path(folder, "answer.json" if answer.startswith(("{", "[")) else "answer.md")
        file.write_text(answer + "\n", encoding="utf-8")
        sys.stdout.flush()
        try:
            subprocess.run([*shlex.split(editor), file], check=True)
            return file.read_text(encoding="utf-8")
        except subprocess.CalledProcessError as error:
            problem = f"it exited with {error.returncode}"
        except (OSError, ValueError) as error:
            problem = str(error)
    raise SumgateError(f"no edit was made with {editor!r}: {problem}")


def _render(chunk: HeldChunk) -> Group:
    notes = (chunk.reason, f"since {chunk.since[:19]}Z", chunk.run_id and f"run {chunk.run_id}")
    heading = Text.assemble(
        (plain(f"{chunk.document_id} #{chunk.chunk_index}  "), "bold"),
        plain(", ".join(filter(None, notes))),
    )
    seen = [*chunk.findings, *chunk.warnings]
    summary = Table.grid(padding=(0, 1))
    summary.add_column(style="dim", overflow="fold")
    summary.add_column(overflow="fold")
    is_text = isinstance(chunk.summary, str)
    for path, text in for_a_person(as_json(chunk.summary)):
        own = [each for each in seen if is_text or each.field in (path, None)]
        # A finding that quotes nothing of its field is about all of it.
        whole = [(0, len(text))] * any(each.field == path for each in own)
        summary.add_row(plain(path), with_marks(text, _quoted(text, own) or whole, _MARK, True))
    beside = Table(box=None, pad_edge=False, expand=True)
    for title in ("Source", "Summary"):
        beside.add_column(title, ratio=1, overflow="fold")
    beside.add_row(with_marks(chunk.source, _in_source(chunk), _MARK, True), summary)
    return Group("", heading, beside, "", observation_table(seen), "")


def _in_source(chunk: HeldChunk) -> list[Span]:
    """What the findings quote, and the passages that their fields rest on."""
    faulted = {finding.field for finding in chunk.findings}
    spans = [(s.start, s.end) for path, s in (chunk.support or {}).items() if path in faulted]
    return _joined(spans + _quoted(chunk.source, chunk.findings))


def _quoted(text: str, seen: Iterable[Observation]) -> list[Span]:
    quotes = filter(None, (each.evidence and each.evidence.strip(" …") for each in seen))
    return _joined((at, at + len(quote)) for quote in quotes if (at := text.find(quote)) >= 0)


def _joined(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
