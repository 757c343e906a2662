"""The judge task's work: batches from the input, judged and committed."""

import gc
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import structlog

from sumgate import clock
from sumgate.errors import InvalidChunk, StoreError
from sumgate.models.chunk import ChunkResult
from sumgate.models.state import ChunkState
from sumgate.models.work import Change, Entry, Known
from sumgate.policy import admission, events
from sumgate.policy.parsing import place_in
from sumgate.profiles import Profiles
from sumgate.store import document_name, job_name
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

T = TypeVar("T")
Item = tuple[Entry, ChunkResult | InvalidChunk]


def spare_the_collector() -> None:
    """A batch is thousands of objects that live until its commit, and no use to look through."""
    gc.freeze()
    gc.set_threshold(50_000)


class Judge:
    def __init__(self, store: Store, profiles: Profiles) -> None:
        self._store = store
        self._settings = store.settings
        self._profiles = profiles
        # Users' checks can make a batch slow. It must end well within its task's and lease's time.
        self._patience = min(
            store.settings.judge_timeout_seconds / 10, store.settings.lease_seconds / 2
        )

    def work(self, go_on: Callable[[], bool]) -> None:
        while go_on() and (entries := self._store.intake.take()):
            self.judge_batch(entries)
        self._store.intake.step_aside()

    def judge_batch(self, entries: Sequence[Entry]) -> None:
        items = [(e, _isolated(e, partial(admission.read, e, self._settings))) for e in entries]
        deadline, read_from = time.monotonic() + self._patience, entries[0].priority
        try:
            while items:
                changes = self._decide(items, deadline)
                again = [items[place] for place in self._store.commit(changes, read_from)]
                if time.monotonic() > deadline and (left := again + items[len(changes) :]):
                    self._store.intake.excuse((entry for entry, _ in left), hand_back=True)
                    return
                items = again
        except StoreError:
            self._store.intake.excuse(entry for entry, _ in items)
            raise

    def _decide(self, items: Sequence[Item], deadline: float) -> list[Change]:
        """For the first item, and for as many more as there is time for."""
        places = {
            entry.id: (document_name(chunk.run_id, chunk.document_id), chunk.chunk_index)
            for entry, chunk in items
            if isinstance(chunk, ChunkResult)
        }
        distinct = list(dict.fromkeys(places.values()))
        jobs = [job_name(document, index) for document, index in distinct]
        chunks = dict(zip(distinct, self._store.documents.known(jobs), strict=True))
        # Later messages of the batch must see what earlier ones will have stored.
        documents: dict[str, Known] = {}
        changes: list[Change] = []
        for entry, chunk in items:
            if changes and time.monotonic() > deadline:
                break
            if isinstance(chunk, InvalidChunk):
                changes.append(admission.dead_letter(entry, str(chunk), clock.now()))
                changes[-1].about = _place_of_unreadable(entry)
                continue
            place = places[entry.id]
            known = chunks[place]
            if document := documents.get(place[0]):
                known = replace(
                    document,
                    state=known.state,
                    version=known.version,
                    last_revision=known.last_revision,
                )
            change = self._admit(entry, chunk, known)
            if chunk.misspelt and not change.dead:
                change.events.append(events.message_misspelt(chunk, entry.id, clock.now()))
            # A stray answer says nothing of how its chunk will end.
            change.about = None if known.state and chunk.generation > 1 else place
            if change.document and isinstance(change.state, ChunkState):
                chunks[place].state, documents[place[0]] = change.state, change.document
            changes.append(change)
        return changes

    def _admit(self, entry: Entry, chunk: ChunkResult, known: Known) -> Change:
        now = clock.now()
        admit = partial(admission.admit, chunk, entry, known, self._profiles, now)
        if chunk.split:
            admit = partial(admission.split, chunk, entry, known, self._profiles, self._settings)
        change = _isolated(entry, admit)
        if not isinstance(change, InvalidChunk):
            change.priority = chunk.priority or entry.priority
            return change
        if chunk.profile not in self._profiles:
            # Events name the profile, and this one may be any text.
            chunk = chunk.model_copy(update={"profile": None})
        name = document_name(chunk.run_id, chunk.document_id)
        if chunk.generation > 1 and self._store.documents.was_forgotten(name):
            # A dead letter would bring the erased text back.
            return admission.duplicate(chunk, entry, now)
        return admission.dead_letter(entry, str(change), now, chunk)


def _place_of_unreadable(entry: Entry) -> tuple[str, int] | None:
    # A message that has crashed its judges is not parsed again. Spoilt, it is only searched.
    spoiler = b"#" if entry.deliveries > admission.MAX_DELIVERIES else b""
    place = place_in({b"data": spoiler + (entry.data or b"")})
    return place and (document_name(place.run_id, place.document_id), place.chunk_index)


def _isolated(entry: Entry, step: Callable[[], T]) -> T | InvalidChunk:
    """Whatever one message does, its neighbours go on."""
    try:
        return step()
    except InvalidChunk as refusal:
        return refusal
    except Exception as fault:
        log.exception("internal_error", message_id=entry.id)
        return InvalidChunk(f"sumgate failed on this message: {type(fault).__name__}")
