"""What the worker asks of chat models, translators and verifiers, and what they give back.

Each is called from many threads, and returns or raises `CallFailed` within its deadline.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol

from sumgate.errors import SumgateError
from sumgate.models.chunk import Usage
from sumgate.models.verdict import Finding


class Failure(StrEnum):
    """Why a call gave no answer. It is the `rule` of the finding that records it."""

    # The server's trouble: the chunk waits, and uses none of its attempts.
    UNREACHABLE = "unreachable"  # no connection, 502, 503, 504
    # The server's, unless it happens to this chunk alone while others succeed. So are the
    # statuses 403, 502 and 504, whatever they are named here: see policy/outages.py.
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"
    TIMEOUT = "timeout"
    # Waiting will not help: the queue pauses until someone acts.
    UNAUTHORIZED = "unauthorized"
    QUOTA_SPENT = "quota_spent"
    MISCONFIGURED = "misconfigured"  # no such model or path, or even the plainest request fails
    # The chunk's own: it is not put to the same model again.
    CONTEXT_OVERFLOW = "context_overflow"
    REFUSAL = "refusal"
    BAD_REQUEST = "bad_request"


def is_failure(finding: Finding) -> bool:
    """Whether it records a call that gave no answer.

    The judgment has a rule `refusal` too, for a model that declines in its answer, and that may
    well do better when asked again. It measures a word, where a failure has an HTTP status or none.
    """
    return finding.rule in tuple(Failure) and not isinstance(finding.measured, str)


NO_VERIFIER = "no_verifier"
"""The `rule` for a chunk that came to be verified by a worker that has no verifier."""


class CallFailed(SumgateError):
    """Raised by a back end. `detail` may quote the server, so logs leave it out by default."""

    # `detail` answers a request that had no user's text in it, so anyone may be shown it.
    quotable = False
    # For a rate limit: the server's own figures say that the request will fit in time.
    within_limit = False

    def __init__(
        self,
        failure: Failure,
        detail: str = "",
        *,
        status: int | None = None,
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(f"{failure} (HTTP {status})" if status else str(failure))
        self.failure = failure
        self.detail = detail
        self.status = status
        self.retry_after = retry_after
        self.usage = usage


@dataclass(frozen=True)
class ChatRequest:
    messages: list[dict[str, str]]
    # None only for the shape `text`, whose answer is no JSON.
    schema: dict[str, Any] | None
    max_tokens: int
    sampling: dict[str, float | int] = field(default_factory=dict)
    remedy: str | None = None
    fallback: bool = False
    # The schema is a user's, so a server that refuses it may still take sumgate's own.
    custom: bool = False


@dataclass(frozen=True)
class ChatReply:
    """`text` is the answer without any reasoning; None when the model answered with nothing."""

    text: str | None
    finish_reason: str | None = None
    model: str | None = None
    usage: Usage | None = None
    # Where the model's reasoning came, if it did: in a field of its own, or in the answer.
    reasoning: Literal["apart", "leaked"] | None = None


@dataclass(frozen=True)
class Text:
    """A text to translate, with its language if that could be told."""

    text: str
    language: str | None = None
    # What the producer asked of the summary, and what a check said of the last translation.
    instructions: str | None = None
    advice: str | None = None


@dataclass(frozen=True)
class Translation:
    """One text for each that was asked for, in order; blank where there is none."""

    texts: list[str]
    model: str | None = None
    usage: Usage | None = None


@dataclass(frozen=True)
class Verification:
    """One score for each claim, in order: from 0, unsupported, to 1."""

    scores: list[float]
    model: str | None = None
    usage: Usage | None = None


class Generator(Protocol):
    def generate(self, request: ChatRequest) -> ChatReply: ...


class Translator(Protocol):
    """`attempt` counts from 1, so that a translator which can vary its request may do so."""

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation: ...


class WorkersTranslator(Translator, Protocol):
    """A built-in translator, or a user's in its wrapper."""

    @property
    def one_way(self) -> bool:
        """It is known not to translate back, and is not asked to."""

    def translate_back(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        """As `translate`, but with no texts at all if it turns out to lack this direction."""


class Verifier(Protocol):
    def verify(self, source: str, claims: Sequence[str]) -> Verification: ...
