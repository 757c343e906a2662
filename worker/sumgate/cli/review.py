"""`sumgate review`: a person goes through the held chunks."""

import getpass
import os
import sys
from collections import Counter
from contextlib import suppress
from typing import Annotated

import click

from sumgate.cli.documents import none_match
from sumgate.cli.options import Chunk, InRun, OfDocument, Reasons, Word, choose, option
from sumgate.cli.terminal import complain, display, marked, print_rows
from sumgate.errors import EditRejected, NotHeld, StoreError, SumgateError
from sumgate.models.records import ChunkStatus, Decision
from sumgate.models.verdict import Reason, as_answer, as_json
from sumgate.operations.evidence import locate, marks_in_summary, merged
from sumgate.operations.fleet import open_store
from sumgate.operations.parked import Selection, selected
from sumgate.operations.reviewing import HeldChunk, Reviews, ShownChunk
from sumgate.operations.wording import joined, observations, plain, tally
from sumgate.policy.mending import parts_of

_QUESTION = "[a]ccept, [e]dit, re[g]enerate, [r]eject, [s]kip or [q]uit? "
_KEYS = {"a": "accept", "e": "edit", "g": "regenerate", "r": "reject", "s": "skip", "q": "quit"}
_NOTES = {"regenerate": "Note for the model: ", "reject": "Why? "}
_OUTCOMES = {ChunkStatus.FAILED: "rejected", None: "sent to the workers"}


def review(
    document: OfDocument = None,
    chunk: Chunk = None,
    run: InRun = None,
    reasons: Reasons = None,
    by: Annotated[Word, option("--by NAME", "For the history. Default: your login.")] = None,
    as_json: Annotated[bool, option("--json", "Only list them, as JSON.")] = False,
) -> None:
    """Go through held chunks: accept, edit, regenerate or reject each.

    An edit is made in $VISUAL or $EDITOR, or else typed in, and is judged like any answer.
    """
    selection = Selection(
        [ChunkStatus.HELD], run, document, chunk, choose("--reason", reasons, Reason)
    )
    store, done, state = open_store(), Counter[str](), None
    if as_json:
        print_rows(as_json, (HeldChunk.of(it).model_dump() for it in selected(store, selection)))
        return
    reviews, name = Reviews(store), by or _login()
    with suppress(EOFError, KeyboardInterrupt):
        for state in selected(store, selection):
            place, outcome = ShownChunk(state.run_id, state.document_id, state.chunk_index), "held"
            try:
                while outcome == "held":
                    # Read anew, since others may have been reviewing while the last was shown.
                    outcome = _settle(reviews, HeldChunk.of(reviews.find(place).state), name)
                    print(outcome)
                done[outcome] += 1
            except NotHeld as overtaken:
                complain(f"{state.document_id} #{state.chunk_index}: {overtaken}")
    if state is None:
        raise none_match(selection)
    print(f"\nreviewed: {tally(done)}")


def _settle(reviews: Reviews, chunk: HeldChunk, by: str) -> str:
    """Quitting, or the end of the input, raises `EOFError`."""
    _display(chunk)
    place = ShownChunk(chunk.run_id, chunk.document_id, chunk.chunk_index, chunk.revision)
    draft = as_answer(chunk.summary)
    while (choice := _choice()) != "skip":
        try:
            if choice == "edit":
                # Kept, so that an edit that is rejected need not be made again.
                status = reviews.edit(place, draft := _edited(draft), by)
            else:
                note = input(_NOTES[choice]) if choice in _NOTES else None
                status = reviews.decide(place, Decision(choice), by, note)
            return _OUTCOMES.get(status, str(status))
        except (NotHeld, StoreError):
            raise
        except EditRejected as rejected:
            display(observations(rejected.verdict.model_dump()), f"{rejected}; nothing has changed")
        except SumgateError as error:
            complain(str(error))
    return "skipped"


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
        try:
            return click.edit(answer, editor, require_save=False) or ""
        except (click.ClickException, ValueError) as error:
            raise SumgateError(f"no edit was made: {error}") from None
    print(*map(plain, answer.split("\n")), sep="\n")
    print("Type the whole new answer in that form, and then a line with only a full stop.")
    return "\n".join(iter(input, "."))


def _display(chunk: HeldChunk) -> None:
    passages = [(it.start or 0, it.end) for it in chunk.claims if it.end]
    quoted = locate(chunk.findings, {"": chunk.source}).get("", ())
    summary = as_json(chunk.summary)
    marks = marks_in_summary(summary, chunk.findings)
    fields = [
        (path, marked(str(part), merged(it for it in marks.get(path, ()) if it[1])))
        for path, part in parts_of(summary).items()
        if not isinstance(part, dict | list)
    ]
    source = marked(chunk.source, merged([*passages, *quoted]))
    notes = joined(chunk.reason, f"since {chunk.since[:19]}Z", chunk.run_id)
    title = f"{chunk.document_id} #{chunk.chunk_index}  {notes}"
    display([{"source": source, "summary": fields}], title)
    doubts = [("context", chunk.context)]
    for each in chunk.claims:
        passage = " ".join((each.passage or "none has its words").split())
        doubts += [("claim", each.claim), ("passage", passage)]
    display([*doubts, *observations(chunk.model_dump())], "Why it is held")
