"""The judge task's work: batches from the input, judged and committed.

A batch goes through each stage whole. That takes far less time than a message at a time, since a
judgment pushes all other code out of the processor's caches.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import structlog

from sumgate import clock
from sumgate.errors import InvalidChunk, StoreError
from sumgate.models.chunk import ChunkResult
from sumgate.models.state import ChunkState
from sumgate.models.work import Change, Entry, Known
from sumgate.policy import admission, events
from sumgate.policy.news import News
from sumgate.policy.parsing import place_in
from sumgate.policy.transitions import advance_chunk
from sumgate.profiles import Profiles
from sumgate.store import document_name, job_name
from sumgate.store.store import Store

log = structlog.get_logger(__name__)


@dataclass(slots=True)
class _Incoming:
    entry: Entry
    # None if it cannot be read.
    chunk: ChunkResult | None = None
    # Its document's name and its index.
    place: tuple[str, int] | None = None
    change: Change = field(default_factory=Change)
    news: News | None = None


class Judge:
    def __init__(self, store: Store, profiles: Profiles) -> None:
        self._store, self._profiles = store, profiles
        self._settings = settings = store.settings
        # Users' checks can make a batch slow. It must end well within its task's and lease's time.
        self._patience = min(settings.judge_timeout_seconds / 10, settings.lease_seconds / 2)

    def work(self, go_on: Callable[[], bool]) -> None:
        while go_on() and (entries := self._store.intake.take()):
            self.judge_batch(entries)
        self._store.intake.step_aside()

    def judge_batch(self, entries: Sequence[Entry]) -> None:
        left = self._stage(self._read, list(map(_Incoming, entries)))
        deadline = time.monotonic() + self._patience
        try:
            while left and time.monotonic() < deadline:
                done = self._decide(left, deadline)
                overtaken = self._store.commit([it.change for it in done], entries[0].priority)
                left = [done[at] for at in overtaken] + left[len(done) :]
        except StoreError:
            self._store.intake.excuse(it.entry for it in left)
            raise
        self._store.intake.excuse((it.entry for it in left), hand_back=True)

    def _decide(self, messages: list[_Incoming], deadline: float) -> list[_Incoming]:
        """Returns the first few, or all, with the changes to commit."""
        self._receive(messages)
        received = [it.change for it in messages]
        done = self._stage(self._conclude, self._stage(self._examine, messages, deadline))
        for at, message in enumerate(done):
            if message.change is not received[at]:
                # It has met a fault, and the later ones were received as if it would be stored.
                return done[: at + 1]
        return done

    def _stage(
        self,
        step: Callable[[_Incoming], None],
        messages: list[_Incoming],
        deadline: float = math.inf,
    ) -> list[_Incoming]:
        """Returns those that there was time for. Whatever one does, its neighbours go on."""
        for count, message in enumerate(messages, 1):
            try:
                step(message)
            except Exception as fault:
                message.change = self._refusal(message, fault)
            if time.monotonic() > deadline:
                return messages[:count]
        return messages

    def _read(self, message: _Incoming) -> None:
        message.chunk = chunk = admission.read(message.entry, self._settings)
        message.place = document_name(chunk.run_id, chunk.document_id), chunk.chunk_index

    def _receive(self, messages: list[_Incoming]) -> None:
        places = list({it.place for it in messages if it.place})
        stored = self._store.documents.known([job_name(*place) for place in places])
        # Later messages of the batch must see what earlier ones will have stored.
        chunks, documents = dict(zip(places, stored, strict=True)), dict[str, Known]()

        def receive(message: _Incoming) -> None:
            entry, chunk, place = message.entry, message.chunk, message.place
            if not (chunk and place):
                return
            known = own = chunks[place]
            if document := documents.get(place[0]):
                known = replace(document, state=own.state, version=own.version)
                known.last_revision = own.last_revision
            if chunk.split:
                change = admission.split(chunk, entry, known, self._profiles, self._settings)
            else:
                change = admission.receive(chunk, entry, known, self._profiles, clock.now())
            # A stray answer says nothing of how its chunk will end.
            change.about = None if known.state and chunk.generation > 1 else place
            message.change, change.priority = change, chunk.priority or entry.priority
            if chunk.misspelt:
                change.events.append(events.message_misspelt(chunk, entry.id, clock.now()))
            if change.document and isinstance(change.state, ChunkState):
                own.state, documents[place[0]] = change.state, change.document

        self._stage(receive, messages)

    def _examine(self, message: _Incoming) -> None:
        if message.chunk and isinstance(state := message.change.state, ChunkState):
            message.news = admission.examine(message.chunk, state, self._profiles[state.profile])

    def _conclude(self, message: _Incoming) -> None:
        if isinstance(state := message.change.state, ChunkState):
            settings = self._profiles[state.profile].settings
            advance_chunk(state, message.news, message.change, settings, clock.now())

    def _refusal(self, message: _Incoming, fault: Exception) -> Change:
        entry, chunk, about, error = message.entry, message.chunk, message.place, str(fault)
        if not isinstance(fault, InvalidChunk):
            log.exception("internal_error", message_id=entry.id)
            error = f"sumgate failed on this message: {type(fault).__name__}"
        if not (chunk and about):
            # One that has crashed its judges must not be parsed again, so it is made no JSON.
            spoiler = b"#" if entry.deliveries > admission.MAX_DELIVERIES else b""
            if place := place_in({b"data": spoiler + (entry.data or b"")}):
                about = document_name(place.run_id, place.document_id), place.chunk_index
            return replace(admission.dead_letter(entry, error, clock.now()), about=about)
        if chunk.profile not in self._profiles:
            # Events name the profile, and this one may be any text.
            chunk = chunk.model_copy(update={"profile": None})
        if chunk.generation > 1 and self._store.documents.was_forgotten(about[0]):
            # A dead letter would bring the erased text back.
            return admission.duplicate(chunk, entry, clock.now())
        # A stray answer says nothing of how a stored chunk will end.
        is_stray = chunk.generation > 1 and self._store.documents.known([job_name(*about)])[0].state
        dead = admission.dead_letter(entry, error, clock.now(), chunk)
        return replace(dead, about=None if is_stray else about)
