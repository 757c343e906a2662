"""Jobs, which make a call or close a document: finding, leasing and committing them."""

import random
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.state import Health
from sumgate.models.work import CallReport, Change, ClaimedJob, Queue, Route, Server
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.store.changes import commit, new_fence
from sumgate.store.closing import StoredClosing
from sumgate.store.database import Database, milliseconds
from sumgate.store.documents import Documents
from sumgate.store.encoding import Damaged, chunk_state, document_state
from sumgate.store.keys import DOCUMENT_SLOT, lane

T = TypeVar("T")

# After a wake-up, nobody sends another for that queue for this long. A lost one heals then.
WAKE_TOKEN_SECONDS = 0.05


class Survey(NamedTuple):
    wake: dict[Queue, int]
    wait: float
    watch: list[bytes]


class Jobs:
    def __init__(self, database: Database, documents: Documents) -> None:
        self._database = database
        self._documents = documents
        self._settings = settings = database.settings
        self._terms: dict[str, Any] = {
            "lease": milliseconds(settings.lease_seconds),
            "outage": milliseconds(settings.outage_seconds),
            "max_calls": settings.max_concurrent_calls,
            "max_per_minute": settings.max_calls_per_minute,
            "max_tokens": settings.max_tokens_per_day,
            "max_tokens_per_minute": settings.max_tokens_per_minute,
        }

    def survey(
        self, queues: Collection[Queue], routes: Mapping[Route, Server | None], free: int
    ) -> Survey:
        """Which of these queues need how many wake-ups from a worker with `free` idle slots."""
        wake, wait, watch = self._database.script(
            "survey",
            queues=list(queues),
            routes=_for_lua(routes),
            free=free,
            token=milliseconds(WAKE_TOKEN_SECONDS),
            **self._terms,
        )
        counts = {Queue(name.decode()): n for name, n in zip(wake[::2], wake[1::2], strict=True)}
        return Survey(counts, wait / 1000, watch)

    def wait(self, survey: Survey) -> None:
        """Until something may have changed. It consumes nothing."""
        # Redis times blocked clients only about ten times a second.
        if not survey.watch or survey.wait <= WAKE_TOKEN_SECONDS:
            time.sleep(survey.wait)
            return
        block = ("COUNT", 1, "BLOCK", milliseconds(survey.wait))
        self._database.call("XREAD", *block, "STREAMS", *survey.watch[::2], *survey.watch[1::2])

    def claim(self, queue: Queue, routes: Mapping[Route, Server | None]) -> ClaimedJob | None:
        fence = new_fence()
        reply = self._database.script(
            "claim", queue=queue, routes=_for_lua(routes), fence=fence, **self._terms
        )
        if reply is None:
            return None
        job, name, priority, state, language, profile, revision, claims, *rest = reply
        route, (cancelled, down, *totals) = Route.parse(name.decode()), rest
        successes, stumbles, in_a_row = map(int, totals)
        if queue is Queue.FINALIZE:
            state = None if state is None else self._decoded(document_state, job.decode(), state)
        else:
            state = self._decoded(chunk_state, job.decode(), state or b"")
        return ClaimedJob(
            route=route,
            server=routes.get(route),
            job=job.decode(),
            fence=fence,
            state=state,
            language=language and language.decode(),
            revision=int(revision or 0),
            lost_leases=claims - 1,
            cancelled=bool(cancelled),
            down=down and Failure(down.decode()),
            health=Health(successes=successes, stumbles=stumbles, stumbles_in_a_row=in_a_row),
            priority=Priority(priority.decode()),
            profile=profile and profile.decode(),
        )

    def closing(self, job: str) -> StoredClosing:
        """For one step of a document, which its own name or its job's may stand for."""
        return StoredClosing(self._database, self._documents, job.removesuffix(f":{DOCUMENT_SLOT}"))

    def renew(self, claims: Iterable[ClaimedJob]) -> None:
        self._lease(claims, self._terms["lease"])

    def hand_back(self, claims: Iterable[ClaimedJob]) -> None:
        self._lease(claims, 0)

    def move(self, claim: ClaimedJob, route: Route) -> None:
        """Gives the job back, to wait in another route's lane."""
        self._database.script(
            "move",
            queue=route.queue,
            job=claim.job,
            fence=claim.fence,
            server=claim.server and claim.server.id,
            role=route.role,
        )

    def commit(self, claim: ClaimedJob, change: Change) -> tuple[bool, str | None]:
        """Whether the fence held, and "opened" or "closed" if the call moved the breaker."""
        server, report = claim.server and claim.server.id, change.report
        call = {"fence": claim.fence, "server": server, "report": report and self._report(report)}
        overtaken, breaker = commit(self._database, [change], **call)
        return not overtaken, breaker

    def end_waits(self, *, due_only: bool = False) -> None:
        """Ends waits for producers: those that have lasted too long, or all of them now."""
        while self._database.script("expire", all=not due_only, limit=500):
            pass

    def _decoded(self, decode: Callable[[bytes], T], job: str, stored: bytes) -> T | None:
        """None if it is damaged, and now a dead letter."""
        try:
            return decode(stored)
        except Damaged as damage:
            self._documents.bury(job, damage)
            return None

    def _lease(self, claims: Iterable[ClaimedJob], lease: int) -> None:
        listed = [
            {
                "lane": lane(str(claim.route), claim.priority),
                "server": claim.server and claim.server.id,
                "job": claim.job,
                "fence": claim.fence,
            }
            for claim in claims
        ]
        if listed:
            self._database.script("renew", claims=listed, lease=lease)

    def _report(self, report: CallReport) -> dict[str, Any]:
        return {
            "tokens": report.tokens,
            "telling": report.telling,
            "failure": report.failure,
            "said": report.said or "",
            "stumble": report.stumble,
            "outage": self._terms["outage"],
            "needs_a_person": report.failure in NEEDS_A_PERSON,
            "retry_after": milliseconds(min(report.retry_after, self._settings.outage_seconds)),
            "backoff": milliseconds(self._settings.backoff_seconds * random.uniform(0.5, 1)),
        }


def _for_lua(routes: Mapping[Route, Server | None]) -> dict[str, dict[str, object]]:
    return {
        str(route): {"server": server.id, "metered": server.metered} if server else {}
        for route, server in routes.items()
    }
