"""All that can happen to a chunk or a document. `transitions.advance` says what follows."""

from dataclasses import dataclass, field
from typing import TypedDict

from sumgate.models.calls import CallFailed, Failure
from sumgate.models.chunk import Priority, Usage
from sumgate.models.records import AttemptKind, Cause, Review
from sumgate.models.state import Health
from sumgate.models.verdict import Verdict
from sumgate.profiles import Profile
from sumgate.shapes.shape import Shape


class Facts(TypedDict, total=False):
    """What an attempt records of its call."""

    model: str | None
    usage: Usage | None
    finish_reason: str | None
    duration_ms: float
    remedy: str | None
    fallback: bool


@dataclass(slots=True)
class Judged:
    """An answer, a translation or a verifier's scores have been through `judge`."""

    kind: AttemptKind
    verdict: Verdict
    shape: Shape
    answer: str | None = None
    facts: Facts = field(default_factory=Facts)
    # For the ceilings. None if the worker made no call.
    tokens: int | None = None
    # Translations that have passed so far, and stay out of the summary until translated back.
    unconfirmed: dict[str, str] = field(default_factory=dict)


@dataclass
class Failed:
    """A call gave no answer."""

    error: CallFailed
    # The server's totals, from before the call.
    health: Health
    facts: Facts = field(default_factory=Facts)
    tokens: int = 0
    # The call was itself only a trivial request.
    probe: bool = False
    # A trivial request passed just after it.
    alone: bool = False
    # Uniform in 0 to 1. It spreads the back-off.
    chance: float = 0


@dataclass
class Probed:
    """The server answered a trivial request, which was sent in place of the draft's own."""

    tokens: int = 0


@dataclass
class Stopped:
    """No call can be made. `down` is why, if the server has been down for too long."""

    cause: Cause
    down: Failure | None = None


@dataclass
class ProducersTurn:
    """The chunk needs another answer, and its producer owns the model."""

    profile: Profile
    priority: Priority = Priority.NORMAL


class Retry:
    """An operator opens a failed or held chunk again, with its caps anew."""


class Release:
    """An operator accepts a held chunk."""


@dataclass
class Decided:
    """A person decided about a held chunk. `edit` is their answer, if they wrote one."""

    review: Review
    edit: Judged | None = None


News = Judged | Failed | Probed | Stopped | ProducersTurn | Retry | Release | Decided
