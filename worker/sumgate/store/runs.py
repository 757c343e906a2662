"""What Redis keeps of a run: its counts, its cancellation, and the work that it still waits for."""

from collections.abc import Iterable, Iterator
from itertools import chain

from sumgate.models.state import Health
from sumgate.models.work import JOB_QUEUES, ClaimedJob, Queue, Route
from sumgate.store.changes import count_in_run, new_fence
from sumgate.store.database import Database, pages, pairs
from sumgate.store.documents import Documents
from sumgate.store.keys import DOCUMENT_SLOT, document_name, lanes, run_name

# Two of a run's counts, which only operators' commands change.
CANCELLED = "cancelled"
FORGOTTEN_UNREAD = "forgotten_unread"


class Runs:
    def __init__(self, database: Database, documents: Documents) -> None:
        self._database = database
        self._documents = documents
        self._keys = database.keys

    def counts(self, run_id: str) -> dict[str, int]:
        """Empty for a run that Redis does not know."""
        fields = pairs(self._database.call("HGETALL", self._keys.run + run_name(run_id)))
        return {field.decode(): int(count) for field, count in fields.items() if field != b"id"}

    def mark(self, run_id: str, field: str) -> None:
        """Adds one to a count of the run, which need not be known yet."""
        count_in_run(self._database, run_id, field)

    def lift_cancellation(self, run_id: str) -> None:
        self._database.call("HDEL", self._keys.run + run_name(run_id), CANCELLED)

    def having(self, document_id: str) -> set[str]:
        """The ids of the runs that have this document."""
        keys, call_all, found = self._keys, self._database.call_all, set()
        for names in pages(self._database.names_under(keys.run)):
            stated = call_all(("HGET", keys.run + name, "id") for name in names)
            ids = [run_id.decode() for run_id in stated if run_id]
            stored = call_all(
                ("EXISTS", keys.document + document_name(i, document_id)) for i in ids
            )
            found |= {run_id for run_id, there in zip(ids, stored, strict=True) if there}
        return found

    def waiting_jobs(self) -> Iterator[str]:
        """The jobs, of any run, that wait for a call or for a producer."""
        # In the order in which a chunk goes through them, so that none slips by.
        queues = (queue for queue in reversed(JOB_QUEUES) if queue is not Queue.FINALIZE)
        first, *later = map(self._lanes, queues)
        return self._jobs_in(chain(first, [self._keys.timeouts], *later))

    def seize_documents(self, run_id: str) -> Iterator[ClaimedJob]:
        """Claims the run's documents that wait for nothing but a missing chunk or a title."""
        for page in pages(self._jobs_in([self._keys.timeouts, *self._lanes(Queue.FINALIZE)])):
            fence = new_fence()
            seized = self._database.script("seize", jobs=page, run=run_name(run_id), fence=fence)
            for name, language, revision in seized:
                yield ClaimedJob(
                    route=Route(Queue.FINALIZE),
                    server=None,
                    job=f"{name.decode()}:{DOCUMENT_SLOT}",
                    fence=fence,
                    state=self._documents.closing_state(name.decode()),
                    language=language and language.decode(),
                    revision=int(revision or 0),
                    lost_leases=0,
                    cancelled=True,
                    down=None,
                    health=Health(),
                )

    def _lanes(self, queue: Queue) -> list[str]:
        """The sorted sets that have the queue's jobs."""
        others = map(bytes.decode, self._database.call("SMEMBERS", self._keys.lanes))
        names = (*lanes(queue), *(name for name in others if name.startswith(queue)))
        return [self._keys.due + name for name in names]

    def _jobs_in(self, sorted_sets: Iterable[str]) -> Iterator[str]:
        return chain.from_iterable(map(self._database.members, sorted_sets))
