"""Selecting failed and held ("parked") chunks, and retrying or releasing them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from sumgate import clock
from sumgate.errors import SumgateError
from sumgate.models.records import Cause, ChunkStatus
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Reason
from sumgate.operations.wording import Row, listed
from sumgate.policy.news import News, Release, Retry
from sumgate.policy.transitions import advance
from sumgate.store.counting import CANCELLED
from sumgate.store.documents import FIRST, Position, StoredChunk, StoredDocument, pass_over
from sumgate.store.encoding import Damaged
from sumgate.store.store import Store

_EXPIRY = "finished work is kept for SUMGATE_RETENTION_SECONDS"


class Selection(NamedTuple):
    """Which chunks a command is about. A field that is None or empty does not narrow it."""

    statuses: Collection[ChunkStatus]
    run_id: str | None = None
    document_id: str | None = None
    chunk_index: int | None = None
    reasons: Collection[Reason] = ()
    causes: Collection[Cause] = ()

    def admits(self, state: ChunkState) -> bool:
        return (
            state.status in self.statuses
            and (not self.reasons or state.reason in self.reasons)
            and (not self.causes or state.cause in self.causes)
        )


class Touched(NamedTuple):
    """A selected chunk as it was before the change. It is `skipped` if its run is cancelled."""

    run_id: str | None
    document_id: str
    chunk_index: int
    status: ChunkStatus | None
    reason: Reason | None
    cause: Cause | None
    skipped: bool


def unknown_run(run_id: str) -> SumgateError:
    return SumgateError(f'no run "{run_id}" is known: check the id; {_EXPIRY}')


def find_document(store: Store, document_id: str, run_id: str | None) -> StoredDocument:
    """With no `run_id`, it looks outside all runs first, and then for the one run that has it."""
    if document := store.documents.read(run_id, document_id):
        return document
    runs = sorted(store.runs.having(document_id)) if run_id is None else []
    if len(runs) == 1:
        return find_document(store, document_id, runs[0])
    raise SumgateError(
        f'document "{document_id}" is in {len(runs)} runs ({listed(runs, 5)}); choose with --run'
        if runs
        else f'no document "{document_id}" is stored: it may be unread or a dead letter; {_EXPIRY}'
    )


def jobs_of(document: StoredDocument, chunk_index: int | None) -> Iterator[str]:
    if chunk_index is not None and chunk_index >= document.chunk_count:
        last = document.chunk_count - 1
        raise SumgateError(f"CHUNK: this document's indexes go from 0 to {last}")
    return document.jobs(chunk_index)


def selected(store: Store, selection: Selection) -> Iterator[ChunkState]:
    for page in store.documents.fetch(_jobs(store, selection), selection.run_id):
        yield from (chunk.state for chunk in page if selection.admits(chunk.state))


class ChunkPage(NamedTuple):
    """Each chunk with its cursor: the page after a cursor starts with the chunk that follows."""

    chunks: list[tuple[str, ChunkState]]
    next: str | None


def held_page(
    store: Store,
    limit: int,
    after: str | None = None,
    *,
    reason: Reason | None = None,
    document_id: str | None = None,
    profile: str | None = None,
    run_id: str | None = None,
) -> ChunkPage:
    """Oldest first. A `document_id` is looked for in every run, unless one is named."""

    asked = {"reason": reason, "document_id": document_id, "profile": profile, "run_id": run_id}
    positions = store.documents.held(_position(after), reason, document_id, profile)
    return _page(store, positions, limit, asked | {"status": ChunkStatus.HELD})


def failed_page(store: Store, limit: int, after: str | None = None) -> ChunkPage:
    positions = store.documents.failed(_position(after))
    return _page(store, positions, limit, {"status": ChunkStatus.FAILED})


def _page(store: Store, positions: Iterator[Position], limit: int, asked: Row) -> ChunkPage:
    found: list[tuple[str, ChunkState]] = []
    # One more than is asked for shows whether there is a next page. Another run's cost little.
    step = limit + (200 if asked.get("run_id") else 1)
    while len(found) <= limit and (scores := {it.job: it.score for it in islice(positions, step)}):
        for chunk in chain.from_iterable(store.documents.fetch(scores, asked.get("run_id"))):
            if all(value in (None, getattr(chunk.state, key)) for key, value in asked.items()):
                found.append((f"{scores[chunk.job]}-{chunk.job}", chunk.state))
    return ChunkPage(found[:limit], found[limit - 1][0] if len(found) > limit else None)


def _position(cursor: str | None) -> Position:
    if not cursor:
        return FIRST
    if not (parts := re.fullmatch(r"([0-9]{1,15})-([0-9a-f:]+)", cursor)):
        raise SumgateError("after: give the `next` of an earlier page")
    return Position(int(parts[1]), parts[2])


def retry(store: Store, selection: Selection, *, dry_run: bool) -> tuple[bool, Iterator[Touched]]:
    """Returns whether it lifts a cancellation, and an iterator that retries each chunk it gives.

    Only a retry that names a cancelled run may spend on it again, and only one that names the
    cause `rejected` or `no_content` may overrule a reviewer or that rule.
    """
    jobs, run_id = _jobs(store, selection), selection.run_id
    lifted = run_id is not None and CANCELLED in store.runs.counts(run_id)
    if run_id is not None and lifted and not dry_run:
        store.runs.lift_cancellation(run_id)
    started = clock.now()

    def wanted(state: ChunkState) -> bool:
        if (
            state.cause in (Cause.REJECTED, Cause.NO_CONTENT)
            and state.cause not in selection.causes
        ):
            return False
        # One that failed again while this went on has had its retry.
        return selection.admits(state) and not (state.revision > 1 and state.arrived >= started)

    news = None if dry_run else Retry()
    return lifted, change_all(store, jobs, run_id, wanted, news, skip_cancelled=not lifted)


def release(store: Store, selection: Selection, *, dry_run: bool) -> Iterator[Touched]:
    news = None if dry_run else Release()
    return change_all(store, _jobs(store, selection), selection.run_id, selection.admits, news)


def change_all(
    store: Store,
    jobs: Iterable[str],
    run_id: str | None,
    wanted: Callable[[ChunkState], bool],
    news: News | None,
    skip_cancelled: bool = False,
) -> Iterator[Touched]:
    """Tells `news` to each `wanted` chunk; with none it only lists them.

    A chunk that someone else changed first is read and decided again. A damaged one becomes a
    dead letter.
    """

    def damaged(job: str, damage: Damaged) -> None:
        pass_over(job, damage)
        if news:
            store.documents.bury(job, damage)

    def touched(chunk: StoredChunk) -> Touched:
        facts = (getattr(chunk.state, field) for field in Touched._fields[:-1])
        return Touched._make([*facts, skip_cancelled and chunk.cancelled])

    fetch = partial(store.documents.fetch, run_id=run_id, damaged=damaged)
    for page in fetch(jobs):
        while before := {it.job: touched(it) for it in page if wanted(it.state)}:
            going = [it for it in page if it.job in before and not before[it.job].skipped]
            now, settings = clock.now(), store.settings
            changes = [advance(it.state, news, settings, now, it.version) for it in going if news]
            overtaken = [going[at].job for at in store.commit(changes)] if changes else []
            yield from (it for job, it in before.items() if job not in overtaken)
            page = list(chain.from_iterable(fetch(overtaken)))


def _jobs(store: Store, selection: Selection) -> Iterator[str]:
    if selection.document_id is not None:
        document = find_document(store, selection.document_id, selection.run_id)
        return jobs_of(document, selection.chunk_index)
    if selection.run_id is not None and not store.runs.counts(selection.run_id):
        raise unknown_run(selection.run_id)
    if set(selection.statuses) == {ChunkStatus.HELD}:
        return (position.job for position in store.documents.held())
    return store.documents.parked()
