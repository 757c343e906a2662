"""Regenerate, translate and finalize jobs: finding, leasing and committing them."""

import json
import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.state import ChunkState, Health
from sumgate.models.work import CallReport, Change, Claim, Queue, Route, Server
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.settings.worker import WorkerSettings
from sumgate.store.changes import chunk_state, commit_arguments, document_state, new_fence
from sumgate.store.damage import Damaged, bury_state
from sumgate.store.database import Database, milliseconds
from sumgate.store.keys import DOCUMENT_SLOT, lane, lanes

T = TypeVar("T")

# After a wake-up, nobody sends another for that queue for this long. A lost one heals then.
WAKE_TOKEN_SECONDS = 0.05
PAGE = 100
# For how long a worker's word holds that it consumes a route, and that it calls a server.
SERVED_SECONDS = 4
LISTED_SECONDS = 10
# Servers are upgraded, and names move to other models, so what was learnt is found out anew.
LESSON_SECONDS = 86_400


class Survey(NamedTuple):
    wake: dict[Queue, int]
    wait: float
    watch: list[bytes]


class Jobs:
    def __init__(self, database: Database, settings: WorkerSettings) -> None:
        self._database = database
        self._settings = settings
        self._terms: dict[str, Any] = {
            "lease": milliseconds(settings.lease_seconds),
            "outage": milliseconds(settings.outage_seconds),
            "max_calls": settings.max_concurrent_calls,
            "max_per_minute": settings.max_calls_per_minute,
            "max_tokens": settings.max_tokens_per_day,
            "max_tokens_per_minute": settings.max_tokens_per_minute,
        }

    def offer(self, routes: Mapping[Route, Server | None]) -> None:
        """Tells the other workers, and `status`, which jobs this one takes and whom it calls."""
        keys, commands = self._database.keys, list[tuple[object, ...]]()
        callers: dict[Server, set[Queue]] = {}
        for route, server in routes.items():
            commands.append(("SET", f"{keys.able}{route}", 1, "PX", self._terms["lease"]))
            if server:
                commands.append(("SET", f"{keys.served}{route}", server.id, "EX", SERVED_SECONDS))
                callers.setdefault(server, set()).add(route.queue)
        self._database.call_all(commands)
        for server, queues in callers.items():
            facts = {"queues": sorted(queues), "slots": self._settings.max_concurrent_calls}
            listed, ttl = json.dumps(server._asdict() | facts), milliseconds(LISTED_SECONDS)
            self._database.script("heartbeat", list=keys.servers, worker=listed, ttl=ttl)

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

    def claim(self, queue: Queue, routes: Mapping[Route, Server | None]) -> Claim | None:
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
        return Claim(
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

    def chunks(self, job: str) -> Iterator[ChunkState]:
        """The chunks of a job's document that have come, in order, a page at a time."""
        name = job.removesuffix(f":{DOCUMENT_SLOT}")
        document = self._database.keys.document + name
        indexes = iter(range(int(self._database.call("HGET", document, "count") or 0)))
        while page := list(islice(indexes, PAGE)):
            found = self._database.call("HMGET", document, *(f"s:{index}" for index in page))
            for index, stored in zip(page, found, strict=True):
                if stored is not None and (
                    state := self._decoded(chunk_state, f"{name}:{index}", stored)
                ):
                    yield state

    def bury(self, job: str, damage: Damaged) -> None:
        bury_state(self._database, self._settings, job, damage)

    def renew(self, claims: Iterable[Claim]) -> None:
        self._lease(claims, self._terms["lease"])

    def hand_back(self, claims: Iterable[Claim]) -> None:
        self._lease(claims, 0)

    def move(self, claim: Claim, route: Route) -> None:
        """Gives the job back, to wait in another route's lane."""
        self._database.script(
            "move",
            queue=route.queue,
            job=claim.job,
            fence=claim.fence,
            server=claim.server and claim.server.id,
            role=route.role,
        )

    def commit(
        self, claim: Claim, change: Change, report: CallReport | None
    ) -> tuple[bool, str | None]:
        """Whether the fence held, and "opened" or "closed" if the call moved the breaker."""
        arguments = commit_arguments([change], self._settings, claimed=True)
        held, moved = self._database.script(
            "commit_job",
            change=arguments.pop("changes")[0],
            fence=claim.fence,
            server=claim.server and claim.server.id,
            report=report and self._report(report),
            **arguments,
        )
        return bool(held), moved and moved.decode()

    def lessons(self, identity: str) -> frozenset[str]:
        parts = self._database.call("SMEMBERS", self._database.keys.lessons + identity)
        return frozenset(part.decode() for part in parts)

    def add_lessons(self, identity: str, parts: Iterable[str]) -> bool:
        """False if another worker had found them all."""
        key = self._database.keys.lessons + identity
        commands = [("SADD", key, *parts), ("EXPIRE", key, LESSON_SECONDS)]
        return bool(self._database.call_all(commands, atomic=True)[0])

    def _decoded(self, decode: Callable[[bytes], T], job: str, stored: bytes) -> T | None:
        """None if it is damaged, and now a dead letter."""
        try:
            return decode(stored)
        except Damaged as damage:
            self.bury(job, damage)
            return None

    def _lease(self, claims: Iterable[Claim], lease: int) -> None:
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


def job_lanes(database: Database, queue: Queue) -> list[str]:
    """The sorted sets that have the queue's jobs."""
    others = map(bytes.decode, database.call("SMEMBERS", database.keys.lanes))
    names = (*lanes(queue), *(name for name in others if name.startswith(queue)))
    return [database.keys.due + name for name in names]


def _for_lua(routes: Mapping[Route, Server | None]) -> dict[str, dict[str, object]]:
    return {
        str(route): {"server": server.id, "metered": server.metered} if server else {}
        for route, server in routes.items()
    }
