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
from sumgate.store.database import StorePart, milliseconds, pages
from sumgate.store.documents import Documents, StoredClosing, read_or
from sumgate.store.keys import lane, run_name
from sumgate.store.streams import wait_for_any

Routes = Mapping[Route, Server | None]
"""The jobs that a worker has a back end for. A producer that regenerates is no server."""
Wake = Callable[[Queue, int], None]


class Jobs(StorePart):
    def dispatch(self, queues: Collection[Queue], routes: Routes, free: int, wake: Wake) -> None:
        """Wakes up to `free` tasks for work that can start, and waits until that may change."""
        asked = {"queues": list(queues), "routes": _for_lua(routes), "free": free}
        wakes, wait, watch = self._script("survey", **asked)
        for queue, count in wakes:
            wake(Queue(queue.decode()), count)
        if watch:
            wait_for_any(self._database, watch, wait / 1000)
        else:
            time.sleep(wait / 1000)

    def claim(self, queue: Queue, routes: Routes) -> ClaimedJob | None:
        fence = new_fence()
        row = self._script("claim", queue=queue, routes=_for_lua(routes), fence=fence)
        return self._claimed(row, fence, routes) if row else None

    def seize_documents(self, run_id: str) -> Iterator[ClaimedJob]:
        """Claims the run's documents that wait for nothing but a missing chunk or a title."""
        jobs = self._database.members(self._keys.timeouts, *self._lanes(Queue.FINALIZE))
        for page in pages(jobs):
            fence = new_fence()
            for row in self._script("seize", jobs=page, run=run_name(run_id), fence=fence):
                yield self._claimed(row, fence, {})

    def waiting(self) -> Iterator[str]:
        """The chunks that wait for a call or for a producer."""
        # In the order in which a chunk goes through them, so that none slips by.
        later = self._lanes(Queue.TRANSLATE) + self._lanes(Queue.VERIFY)
        return self._database.members(*self._lanes(Queue.REGENERATE), self._keys.timeouts, *later)

    def closing(self, job: str) -> StoredClosing:
        """For one step of a document, which its own name or its job's may stand for."""
        return StoredClosing(self._database, job.partition(":")[0])

    def renew(self, claims: Iterable[ClaimedJob]) -> None:
        if listed := list(map(_hold, claims)):
            self._script("lease", claims=listed)

    def hand_back(self, claims: Iterable[ClaimedJob], to: Route | None = None) -> None:
        """With a route, the jobs made no call, and wait in that one's lane."""
        self._script("lease", claims=list(map(_hold, claims)), back=True, to=to and to._asdict())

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
        while self._script("expire", all=not due_only):
            pass

    def _claimed(self, row: list[Any], fence: str, routes: Routes) -> ClaimedJob:
        facts, stored = msgpack.unpackb(row[0]), row[1]
        route, document = Route.parse(facts["route"]), facts["document"]
        model: Any = DocumentState if route.queue is Queue.FINALIZE else ChunkState
        # Only a document can be due without a state.
        stored = stored if route.queue is Queue.FINALIZE else stored or b""
        breaker = facts.get("breaker") or {}
        breaker["stumbles_in_a_row"] = breaker.get("in_a_row", 0)
        return ClaimedJob(
            route=route,
            server=routes.get(route),
            job=facts["job"],
            fence=fence,
            state=read_or(Documents(self._database).bury, model, facts["job"], stored),
            language=document.get("language"),
            revision=document.get("revision", document.get("base", 0)),
            lost_leases=facts.get("claims", 1) - 1,
            cancelled="cancelled" in facts,
            down=Failure(facts["down"]) if "down" in facts else None,
            health=Health.model_validate(breaker),
            priority=Priority(facts.get("priority", Priority.NORMAL)),
            profile=document.get("profile"),
        )


def _for_lua(routes: Routes) -> dict[str, dict[str, object]]:
    return {
        str(route): {"server": server.id, "metered": server.metered} if server else {}
        for route, server in routes.items()
    }


def _hold(claim: ClaimedJob) -> dict[str, Any]:
    server, its_lane = claim.server and claim.server.id, lane(str(claim.route), claim.priority)
    return {"job": claim.job, "fence": claim.fence, "server": server, "lane": its_lane}
