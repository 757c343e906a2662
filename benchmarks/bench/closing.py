"""Closes a document as a worker does, but in memory and with a model that answers at once."""

import json
from collections.abc import Callable, Iterator

from sumgate.backends.factory import Backends
from sumgate.models.calls import ChatReply, ChatRequest
from sumgate.models.records import Attempt, DocumentRecord
from sumgate.models.state import ChunkState, DocumentState, Health, Outcome
from sumgate.models.work import ClaimedJob, Queue, Route
from sumgate.policy.documents import Closing
from sumgate.policy.news import Stopped
from sumgate.policy.transitions import advance
from sumgate.profiles import Profile
from sumgate.runtime.calls import plan_call

Merge = Callable[[list[object]], object]


class _Stored:
    def __init__(self, chunks: list[ChunkState]) -> None:
        self.added: dict[str, bytes] = {}
        self._chunks = chunks
        self._outcomes: dict[tuple[int, int], Outcome] = {}
        self._attempts: dict[int, Attempt] = {}

    def chunks(self) -> Iterator[ChunkState]:
        return iter(self._chunks)

    def chunk(self, index: int) -> ChunkState:
        return self._chunks[index]

    def outcome(self, start: int, end: int) -> Outcome | None:
        return self._outcomes.get((start, end))

    def attempts(self) -> list[Attempt]:
        return list(self._attempts.values())

    def add_outcome(self, start: int, end: int, outcome: Outcome) -> None:
        self._outcomes[start, end] = outcome

    def add_attempt(self, attempt: Attempt) -> None:
        self._attempts[attempt.number] = attempt


class _Model:
    def __init__(self, merge: Merge) -> None:
        self._merge = merge

    def generate(self, request: ChatRequest) -> ChatReply:
        listed = request.messages[-1]["content"].split("<source>\n")[1].split("\n</source>")[0]
        parts = [json.loads(line) for line in listed.splitlines()]
        return ChatReply(json.dumps(self._merge(parts)), "stop")


def close(chunks: list[ChunkState], profile: Profile, merge: Merge | None) -> DocumentRecord:
    """The state is stored and read again at each step. Without `merge` there is no model."""
    stored, state = _Stored(chunks), None
    backends = Backends(generator=merge and _Model(merge), translator=None)
    while True:
        claim = ClaimedJob(
            Route(Queue.FINALIZE), None, "", "", state, "en", 0, 0, False, None, Health()
        )
        closing = Closing.of_claim(claim, stored, profile.settings, profile.rulebook)
        assert closing
        call = plan_call(closing.state, profile, backends)
        news = call if isinstance(call, Stopped) else call.make(Health())
        for record in advance(closing, news, profile.settings, 0).records:
            assert isinstance(record, DocumentRecord)
            return record
        state = DocumentState.model_validate_json(closing.state.model_dump_json())
