"""The generator for OpenAI-compatible servers."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import SecretStr, ValidationError

from sumgate.backends.addresses import chat_address
from sumgate.backends.completions import Completion, bad_sample, reply_of, usage_of
from sumgate.backends.cuts import ollama_context, was_cut
from sumgate.backends.dialect import Dialect, Lessons, digest
from sumgate.backends.failures import failure_of, of_the_account
from sumgate.backends.http import Endpoint
from sumgate.backends.inquiry import Inquiry, is_rejection, needs_inquiry
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.chunk import Usage
from sumgate.policy.outages import FEW_CHUNKS

_BUDGET_FIELDS = ("max_tokens", "max_completion_tokens")
# An unknown complaint may be about a budget that reasoning has used up.
_ROOM_TO_REASON = 4


@dataclass
class _Call:
    """All the requests that one `generate` makes."""

    deadline: float
    paid: list[Usage] = field(default_factory=list)


class ChatGenerator:
    """`budget` is that of a first request, which the model must take."""

    def __init__(
        self,
        url: SecretStr,
        model: str,
        *,
        timeout: float,
        key: SecretStr | None = None,
        headers: Mapping[str, SecretStr] | None = None,
        body: Mapping[str, Any] | None = None,
        budget: int = 512,
        lessons: Lessons | None = None,
    ) -> None:
        url, sent = chat_address(url, key)
        sent |= {name: value.get_secret_value() for name, value in (headers or {}).items()}
        self._extra = dict(body or {})
        # Gateways take keys in the body too. Short values, such as "low", are no keys.
        in_body = [v for v in self._extra.values() if isinstance(v, str) and len(v) >= 12]
        self._endpoint = Endpoint(url, "/chat/completions", sent, in_body)
        self._model = model
        self._timeout = timeout
        self._budget = budget
        self._lessons = lessons or Lessons()
        # Extra fields count, since one that turns reasoning on can make a model refuse others.
        self._identity = digest([self._endpoint.address, model, self._extra])
        self._inquiring = threading.Lock()
        self._too_dear_in_a_row = 0

    @property
    def dialect(self) -> Dialect:
        return Dialect(self._lessons.recall(self._identity))

    def generate(self, request: ChatRequest) -> ChatReply:
        """The usage, of a reply or of a failure, is that of all the requests that it took."""
        call = _Call(time.monotonic() + self._timeout)
        try:
            reply = self._negotiate(request, self.dialect, call)
        except CallFailed as failed:
            failed.usage = Usage.total(call.paid)
            raise
        self._too_dear_in_a_row = 0
        usage = reply.usage and Usage.total(call.paid)
        return replace(reply, model=reply.model or self._model, usage=usage)

    def _negotiate(self, request: ChatRequest, dialect: Dialect, call: _Call) -> ChatReply:
        try:
            completion = self._send(request, dialect, call)
        except CallFailed as failed:
            rejected = failed
        else:
            return self._read(completion, request, dialect, call)

        if _is_unpaid(rejected):
            return self._economise(request, dialect, rejected, call)
        if needs_inquiry(rejected, request, dialect):
            taken = self._inquire(request, dialect, rejected, call)
            if taken != dialect:
                return self._negotiate(request, taken, call)
        if not is_rejection(rejected) or rejected.failure is Failure.REFUSAL:
            raise rejected
        return self._insist(request, dialect, rejected, call)

    def _insist(
        self, request: ChatRequest, dialect: Dialect, rejected: CallFailed, call: _Call
    ) -> ChatReply:
        """For a text that is rejected by a server which takes others."""
        if rejected.failure is not Failure.CONTEXT_OVERFLOW:
            # Whatever its words made this look like, such as a wrong key.
            rejected = CallFailed(Failure.BAD_REQUEST, rejected.detail, status=rejected.status)
        for other, its_dialect in self._last_resorts(request, dialect, rejected):
            try:
                completion = self._send(other, its_dialect, call)
            except CallFailed as failed:
                if not is_rejection(failed):
                    raise
            else:
                return self._read(completion, other, its_dialect, call)
        raise rejected

    def _economise(
        self, request: ChatRequest, dialect: Dialect, rejected: CallFailed, call: _Call
    ) -> ChatReply:
        """For a 402, which OpenRouter also gives when the balance does not cover one request."""
        for cheaper in self._with_lower_budgets(request):
            try:
                completion = self._send(cheaper, dialect, call)
            except CallFailed as failed:
                if not _is_unpaid(failed):
                    raise
            else:
                return self._read(completion, cheaper, dialect, call)
        inquiry = Inquiry(lambda r, d: self._send(r, d, call), request, rejected, self._budget)
        complaint = inquiry.complaint(dialect)
        if complaint and _is_unpaid(complaint):
            raise of_the_account(complaint)
        # A balance that covers only trivial texts must not fail a whole queue, chunk by chunk.
        self._too_dear_in_a_row += 1
        if self._too_dear_in_a_row > FEW_CHUNKS:
            raise rejected
        raise CallFailed(Failure.CONTEXT_OVERFLOW, rejected.detail, status=rejected.status)

    def _inquire(
        self, request: ChatRequest, dialect: Dialect, rejected: CallFailed, call: _Call
    ) -> Dialect:
        """One thread at a time, so that the others can use what it finds."""
        if not self._inquiring.acquire(timeout=max(call.deadline - time.monotonic(), 0)):
            raise CallFailed(Failure.TIMEOUT, "no whole reply before the deadline")
        try:
            known = dialect.less(*self._lessons.recall(self._identity, fresh=True))
            if known.body(request) != dialect.body(request):
                return known
            inquiry = Inquiry(lambda r, d: self._send(r, d, call), request, rejected, self._budget)
            taken = inquiry.dialect_taken(dialect)
            if taken != dialect:
                self._lessons.add(self._identity, self._model, taken.without - dialect.without)
            return taken
        finally:
            self._inquiring.release()

    def _last_resorts(
        self, request: ChatRequest, dialect: Dialect, rejected: CallFailed
    ) -> Iterator[tuple[ChatRequest, Dialect]]:
        """Other ways to put the same text, before it is blamed. They teach nothing."""
        for cheaper in self._with_lower_budgets(request):
            yield cheaper, dialect
        if rejected.failure is Failure.BAD_REQUEST:
            room = 1 if request.max_tokens > self._budget else _ROOM_TO_REASON
            yield replace(request, max_tokens=request.max_tokens * room), dialect.plainest(request)

    def _with_lower_budgets(self, request: ChatRequest) -> Iterator[ChatRequest]:
        """Takes back, by steps, what a remedy has added."""
        raised_by = request.max_tokens - self._budget
        if raised_by > 0 and self._extra.keys().isdisjoint(_BUDGET_FIELDS):
            for extra in (raised_by // 2, raised_by // 4, 0):
                yield replace(request, max_tokens=self._budget + extra)

    def _body(self, request: ChatRequest, dialect: Dialect) -> dict[str, Any]:
        body = {"model": self._model} | dialect.body(request) | self._extra
        return {name: value for name, value in body.items() if value is not None}

    def _send(self, request: ChatRequest, dialect: Dialect, call: _Call) -> Completion:
        response = self._endpoint.post(self._body(request, dialect), call.deadline)
        if response.status == 200:
            with suppress(ValidationError):
                completion = Completion.model_validate(response.json())
                if usage := usage_of(completion):
                    call.paid.append(usage)
                return completion
        if sample := bad_sample(response):
            return sample
        raise failure_of(response, self._endpoint)

    def _read(
        self, completion: Completion, request: ChatRequest, dialect: Dialect, call: _Call
    ) -> ChatReply:
        body = self._body(request, dialect)
        sent = [body[name] for name in _BUDGET_FIELDS if isinstance(body.get(name), int)]
        budget = max(sent, default=0)
        reply = reply_of(completion, budget, request, self._endpoint.redact)
        if was_cut(
            completion,
            request,
            lambda longer: self._send(longer, dialect, call),
            lambda: ollama_context(self._endpoint, self._model, call.deadline),
        ):
            read = reply.usage and reply.usage.prompt_tokens
            detail = (
                f"the context was full with {read} tokens; for Ollama, raise OLLAMA_CONTEXT_LENGTH"
            )
            raise CallFailed(Failure.CONTEXT_OVERFLOW, detail)
        return reply


def _is_unpaid(failed: CallFailed) -> bool:
    return failed.status == 402 and failed.failure is Failure.QUOTA_SPENT
