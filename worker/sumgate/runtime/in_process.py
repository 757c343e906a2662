"""`gate` and `agate`: the worker's policy and calls for one chunk, in the caller's process."""

import asyncio
import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from types import EllipsisType
from typing import Any

from pydantic import BaseModel

from sumgate import bridge
from sumgate.backends.completions import FunctionGenerator
from sumgate.backends.factory import Backends, SharedBackends
from sumgate.errors import SettingsError
from sumgate.judgment import rulebook_of
from sumgate.models.calls import ChatRequest
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import Cause, ChunkRecord
from sumgate.models.state import ChunkState, Health
from sumgate.models.work import Change, Entry, Known, ServerRole
from sumgate.policy import admission
from sumgate.policy.news import Stopped
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.policy.parsing import build_chunk
from sumgate.policy.publishing import record_of
from sumgate.policy.transitions import advance
from sumgate.profiles import Profiles, timed
from sumgate.rules.user_checks import UserCheck
from sumgate.runtime.calls import plan_call
from sumgate.settings.all import Settings
from sumgate.settings.load import load_profile, load_settings
from sumgate.shapes.shape import ShapeName

Generate = Callable[[ChatRequest], object]

# A worker can wait a day for its model. A caller is waiting for an answer.
OUTAGE_SECONDS = 30

_BACKENDS = SharedBackends()


@bridge.blocking
def gate(
    source: str,
    *,
    generate: Generate | None = None,
    output: str | dict[str, Any] | list[Any] | BaseModel | EllipsisType | None = ...,
    finish_reason: str | None = None,
    language: str | None = None,
    instructions: str | None = None,
    context: str | None = None,
    shape: ShapeName | None = None,
    checks: Iterable[UserCheck | str] = (),
    severity: Mapping[str, str] | None = None,
    profile: str | None = None,
    metadata: Mapping[Any, Any] | None = None,
    outage_seconds: float = OUTAGE_SECONDS,
    **settings: object,
) -> bridge.Steps[ChunkRecord]:
    """Summarise `source`, or mend `output`, until it is accepted, held or failed.

    `generate` takes a `ChatRequest` and returns text or a reply; without it the configured model
    is called. Further keywords are settings, such as `max_attempts=2`, and beat all others.

    Raises `InvalidChunk` and `SettingsError` before any call, and whatever `generate` raises.
    A `CallFailed` is not raised: it is treated as the worker treats it.
    """
    own, profiles = _profiles(
        profile, shape, checks, severity, settings | {"outage_seconds": outage_seconds}
    )
    fields: dict[str, Any] = {"document_id": "gate", "source": source, "language": language}
    fields |= {"instructions": instructions, "context": context, "finish_reason": finish_reason}
    if isinstance(output, BaseModel):
        fields["output"] = profiles[None].rulebook.shape.written(output)
    elif output is not ...:
        fields["output"] = output
    chunk = build_chunk(fields, own)
    chunk.metadata = dict(metadata or {})
    if not (generate or chunk.answered or own.has_generator):
        raise SettingsError(
            "there is no model to ask: pass generate=, or set SUMGATE_MODEL_URL and SUMGATE_MODEL"
        )

    backends = _BACKENDS.of(own, FunctionGenerator(partial(_reply, generate)) if generate else None)
    if generate:
        # To the policy it is a plug-in, whose model has no name.
        own = own.model_copy(update={"generator": "caller:generate", "model": None})
        profiles = Profiles(own, profiles[None].rulebook)
    state = yield from _until_ended(chunk, profiles, backends)
    state.profile = profile
    return record_of(state)


async def agate(source: str, **options: Any) -> ChunkRecord:
    """`gate` for asyncio, with the same arguments. Cancelling it cancels `generate`.

    An async `generate` runs on the caller's loop. All else runs in a thread, and never blocks it.
    """
    steps: bridge.Steps[ChunkRecord] = inspect.unwrap(gate)(source, **options)
    return await bridge.awaiting(steps)


def _until_ended(
    chunk: ChunkResult, profiles: Profiles, backends: Backends
) -> bridge.Steps[ChunkState]:
    """What judges and job runners do, with the state and the servers' totals in variables."""
    profile, successes = profiles[None], Counter[ServerRole]()
    settings = profile.settings
    entry = Entry(f"{time.time_ns() // 10**6}-0", None, None, 1)
    change = admission.admit(chunk, entry, Known(), profiles, time.time())
    state = change.state
    assert isinstance(state, ChunkState)
    while change.queue:
        yield bridge.Pause(max(change.delay, 0))
        call = plan_call(state, profile, backends)
        if isinstance(call, Stopped):
            change = advance(state, call, settings, time.time())
            continue
        news = call.make(Health(successes=successes[call.role]))
        change = advance(state, news, settings, time.time())
        if change.report and change.report.telling and not change.report.failure:
            successes[call.role] += 1
        if _is_hopeless(change, state, settings):
            change = advance(state, Stopped(Cause.OUTAGE), settings, time.time())
    return state


def _profiles(
    name: str | None,
    shape: ShapeName | None,
    checks: Iterable[UserCheck | str],
    severity: Mapping[str, str] | None,
    overrides: dict[str, object],
) -> tuple[Settings, Profiles]:
    """One profile's settings as if they were the only ones, and the caller's rules on top."""
    own = load_settings(**overrides) if name is None else load_profile(name, **overrides)
    if own is None:
        own = Profiles(load_settings())[name].settings  # raises, naming those that there are
    has_profiles = bool(name or own.profiles)
    own = own.model_copy(update={"profiles": {}})
    if own.generator == "producer":
        own = own.model_copy(update={"generator": "model"})
    # A severity that is set outside the profiles may be meant for another one's check.
    elsewhere = own.severity if has_profiles else ()
    own = own.with_severities(severity)
    rulebook = rulebook_of(own, shape, checks, None, elsewhere)
    rulebook = replace(rulebook, user_checks=timed(rulebook.user_checks, own))
    return own, Profiles(own, rulebook)


def _is_hopeless(change: Change, state: ChunkState, settings: Settings) -> bool:
    """A worker would pause for an operator, or for longer than this caller can wait."""
    report, outage = change.report, state.outage
    if not (report and report.failure and outage):
        return False
    left = outage.since + settings.outage_seconds - time.time()
    return report.failure in NEEDS_A_PERSON or report.retry_after > left


def _reply(generate: Generate, request: ChatRequest) -> object:
    reply = generate(request)
    if not inspect.isawaitable(reply):
        return reply
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # It may need this very loop, which `gate` blocks.
        getattr(reply, "close", lambda: None)()
        raise TypeError("generate is async and a loop is running: use `await sumgate.agate`")
    return bridge.result_of(reply)
