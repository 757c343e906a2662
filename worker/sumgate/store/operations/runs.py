"""A run's counts, and its cancellation."""

from collections.abc import Iterable, Iterator

from sumgate.models.state import Health
from sumgate.models.work import Claim, Queue
from sumgate.store.changes import new_fence
from sumgate.store.database import milliseconds, pairs
from sumgate.store.keys import run_name
from sumgate.store.operations.chunks import closing_state
from sumgate.store.operations.streams import pages
from sumgate.store.store import Store

CANCELLED = "cancelled"


def run_counts(store: Store, run_id: str) -> dict[str, int]:
    """Empty for a run that Redis does not know."""
    fields = pairs(store.database.call("HGETALL", store.keys.run + run_name(run_id)))
    return {field.decode(): int(count) for field, count in fields.items() if field != b"id"}


def mark_run(store: Store, run_id: str, field: str, step: int = 1) -> None:
    retention = milliseconds(store.settings.retention_seconds)
    store.database.script(
        "mark_run", run=run_name(run_id), field=field, step=step, retention=retention
    )


def lift_cancellation(store: Store, run_id: str) -> None:
    store.database.call("HDEL", store.keys.run + run_name(run_id), CANCELLED)


def seize_documents(store: Store, jobs: Iterable[str], run_id: str) -> Iterator[Claim]:
    """Claims on those of the run's documents that wait for nothing but a chunk or a title."""
    for page in pages(jobs):
        fence = new_fence()
        seized = store.database.script("seize", jobs=page, run=run_name(run_id), fence=fence)
        for job, language, revision in seized:
            yield Claim(
                queue=Queue.FINALIZE,
                gate=None,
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
