"""What Redis keeps of a run: its counts, its cancellation, and the work that it still waits for."""

from collections.abc import Iterator
from itertools import chain

from sumgate.models.state import Health
from sumgate.models.work import JOB_QUEUES, Claim, Queue, Route
from sumgate.store.changes import new_fence
from sumgate.store.database import milliseconds, pairs
from sumgate.store.jobs import job_lanes
from sumgate.store.keys import run_name
from sumgate.store.lookup import closing_state, members
from sumgate.store.store import Store
from sumgate.store.streams import pages

# Two of a run's counts, which only operators' commands change.
CANCELLED = "cancelled"
FORGOTTEN_UNREAD = "forgotten_unread"


def run_counts(store: Store, run_id: str) -> dict[str, int]:
    """Empty for a run that Redis does not know."""
    fields = pairs(store.database.call("HGETALL", store.keys.run + run_name(run_id)))
    return {field.decode(): int(count) for field, count in fields.items() if field != b"id"}


def mark_run(store: Store, run_id: str, field: str) -> None:
    """Adds one to a count of the run, which need not be known yet."""
    retention = milliseconds(store.settings.retention_seconds)
    store.database.script(
        "mark_run", run=run_name(run_id), field=field, step=1, retention=retention
    )


def lift_cancellation(store: Store, run_id: str) -> None:
    store.database.call("HDEL", store.keys.run + run_name(run_id), CANCELLED)


def waiting_jobs(store: Store) -> Iterator[str]:
    """The jobs, of any run, that wait for a call or for a producer."""
    # In the order in which a chunk goes through them, so that none slips by.
    queues = (queue for queue in reversed(JOB_QUEUES) if queue is not Queue.FINALIZE)
    first, *later = (job_lanes(store.database, queue) for queue in queues)
    waits = chain(first, [store.keys.timeouts], *later)
    return chain.from_iterable(members(store.database, name) for name in waits)


def seize_documents(store: Store, run_id: str) -> Iterator[Claim]:
    """Claims those of the run's documents that wait for nothing but a missing chunk or a title."""
    waits = (store.keys.timeouts, *job_lanes(store.database, Queue.FINALIZE))
    for page in pages(chain.from_iterable(members(store.database, name) for name in waits)):
        fence = new_fence()
        seized = store.database.script("seize", jobs=page, run=run_name(run_id), fence=fence)
        for job, language, revision in seized:
            yield Claim(
                route=Route(Queue.FINALIZE),
                server=None,
                job=job.decode(),
                fence=fence,
                state=closing_state(store.database, job.decode()),
                language=language and language.decode(),
                revision=int(revision or 0),
                lost_leases=0,
                cancelled=True,
                down=None,
                health=Health(),
            )
