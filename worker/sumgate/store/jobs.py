"""Jobs, which make a call or close a document: finding, leasing and committing them."""

import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import msgpack

from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.state import ChunkState, DocumentState, Health
from sumgate.models.work import Change, ClaimedJob, Queue, Route, Server
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.store.changes import commit, new_fence
from sumgate.store.closing import StoredClosing
from sumgate.store.database import Database, milliseconds, pages
from sumgate.store.documents import Documents, read_or
from sumgate.store.keys import lane, lanes, run_name
from sumgate.store.streams import wait_for_any

Routes = Mapping[Route, Server | None]
"""The jobs that a worker has a back end for. A producer that regenerates is no server."""

# After a wake-up, nobody sends another for that queue for this long. A lost one heals then.
WAKE_TOKEN_SECONDS = 0.05


class Jobs:
    def __init__(self, database: Database, documents: Documents) -> None:
        self._database = database
        self._documents = documents
        self._settings = database.settings

    def dispatch(
        self,
        queues: Collection[Queue],
        routes: Routes,
        free: int,
        wake: Callable[[Queue, int], None],
    ) -> None:
        """Wakes up to `free` tasks for work that can start, and waits until that may change."""
        token = milliseconds(WAKE_TOKEN_SECONDS)
        wakes, wait, watch = self._limited(
            "survey", routes, queues=list(queues), free=free, token=token
        )
        for queue, count in wakes:
            wake(Queue(queue.decode()), count)
        # Redis times blocked clients only about ten times a second.
        if watch and wait > token:
            wait_for_any(self._database, watch, wait / 1000)
        else:
            time.sleep(wait / 1000)

    def claim(self, queue: Queue, routes: Routes) -> ClaimedJob | None:
        fence = new_fence()
        row = self._limited("claim", routes, queue=queue, fence=fence)
        return self._claimed(row, fence, routes) if row else None

    def seize_documents(self, run_id: str) -> Iterator[ClaimedJob]:
        """Claims the run's documents that wait for nothing but a missing chunk or a title."""
        for page in pages(self._listed(None, Queue.FINALIZE)):
            fence = new_fence()
            for row in self._database.script("seize", jobs=page, run=run_name(run_id), fence=fence):
                yield self._claimed(row, fence, {})

    def waiting(self) -> Iterator[str]:
        """The chunks that wait for a call or for a producer."""
        # In the order in which a chunk goes through them, so that none slips by.
        return self._listed(Queue.REGENERATE, None, Queue.TRANSLATE, Queue.VERIFY)

    def closing(self, job: str) -> StoredClosing:
        """For one step of a document, which its own name or its job's may stand for."""
        return StoredClosing(self._database, self._documents, job.partition(":")[0])

    def renew(self, claims: Iterable[ClaimedJob], *, hand_back: bool = False) -> None:
        lease = 0 if hand_back else milliseconds(self._settings.lease_seconds)
        listed = [
            _hold(claim) | {"lane": lane(str(claim.route), claim.priority)} for claim in claims
        ]
        if listed:
            self._database.script("renew", claims=listed, lease=lease)

    def move(self, claim: ClaimedJob, route: Route) -> None:
        """Gives the job back, to wait in another route's lane."""
        self._database.script("move", queue=route.queue, role=route.role, **_hold(claim))

    def commit(self, claim: ClaimedJob, change: Change) -> tuple[bool, bool]:
        """Whether the fence held, and whether the call opened or closed the breaker."""
        settings, report = self._settings, change.report
        told = report and asdict(report) | {
            "needs_a_person": report.failure in NEEDS_A_PERSON,
            "retry_after": milliseconds(min(report.retry_after, settings.outage_seconds)),
            "backoff": milliseconds(settings.backoff_seconds * random.uniform(0.5, 1)),
        }
        overtaken, moved = commit(self._database, [change], report=told, **_hold(claim))
        return not overtaken, moved

    def end_waits(self, *, due_only: bool = False) -> None:
        """Ends waits for producers: those that have lasted too long, or all of them now."""
        while self._database.script("expire", all=not due_only, limit=500):
            pass

    def _limited(self, script: str, routes: Routes, **arguments: object) -> Any:
        """Runs a script that goes by lua/include/limits.lua."""
        servers = {
            str(route): {"server": server.id, "metered": server.metered} if server else {}
            for route, server in routes.items()
        }
        return self._database.script(
            script,
            routes=servers,
            lease=milliseconds(self._settings.lease_seconds),
            outage=milliseconds(self._settings.outage_seconds),
            max_calls=self._settings.max_concurrent_calls,
            max_per_minute=self._settings.max_calls_per_minute,
            max_tokens=self._settings.max_tokens_per_day,
            max_tokens_per_minute=self._settings.max_tokens_per_minute,
            **arguments,
        )

    def _claimed(self, row: list[Any], fence: str, routes: Routes) -> ClaimedJob:
        facts, stored = msgpack.unpackb(row[0]), row[1]
        route, document = Route.parse(facts["route"]), facts["document"]
        state: ChunkState | DocumentState | None
        if route.queue is Queue.FINALIZE:
            state = read_or(self._documents.bury, DocumentState, facts["job"], stored)
        else:
            state = read_or(self._documents.bury, ChunkState, facts["job"], stored or b"")
        breaker = facts.get("breaker") or {}
        return ClaimedJob(
            route=route,
            server=routes.get(route),
            job=facts["job"],
            fence=fence,
            state=state,
            language=document.get("language"),
            revision=document.get("revision", document.get("base", 0)),
            lost_leases=facts.get("claims", 1) - 1,
            cancelled="cancelled" in facts,
            down=Failure(facts["down"]) if "down" in facts else None,
            health=Health.model_validate(
                breaker | {"stumbles_in_a_row": breaker.get("in_a_row", 0)}
            ),
            priority=Priority(facts.get("priority", Priority.NORMAL)),
            profile=document.get("profile"),
        )

    def _listed(self, *queues: Queue | None) -> Iterator[str]:
        """The jobs of these queues. None stands for those that wait for a producer."""
        keys = self._database.keys
        for queue in queues:
            if queue is None:
                yield from self._database.members(keys.timeouts)
                continue
            for name in (
                *lanes(queue),
                *map(bytes.decode, self._database.call("SMEMBERS", keys.lanes)),
            ):
                if name.startswith(queue):
                    yield from self._database.members(keys.due + name)


def _hold(claim: ClaimedJob) -> dict[str, Any]:
    return {"job": claim.job, "fence": claim.fence, "server": claim.server and claim.server.id}
