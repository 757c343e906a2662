"""The generator for OpenAI-compatible servers.

A request that is rejected is put in other ways before its text is blamed: in the form that
inquiry.py finds the server to take, with a lower budget, and as plainly as can be.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pydantic import SecretStr, ValidationError
from yarl import URL

from sumgate.backends.completions import Completion, bad_sample, reply_of, usage_of
from sumgate.backends.cuts import ollama_context, was_cut
from sumgate.backends.dialect import Dialect
from sumgate.backends.failures import failure_of, is_rejection, is_unpaid, of_the_account
from sumgate.backends.http import Endpoint
from sumgate.backends.inquiry import Inquiry, needs_inquiry
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.chunk import Usage
from sumgate.policy.outages import FEW_CHUNKS
from sumgate.settings.backends import BackendSpec

_BUDGET_FIELDS = ("max_tokens", "max_completion_tokens")
# An unknown complaint may be about a budget that reasoning has used up.
_ROOM_TO_REASON = 4
# Servers are upgraded, and names move to other models, so what was learnt is found out anew.
_DIALECT_SECONDS = 86_400

_AZURE_HOST = re.compile(r"\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$")
# What Azure's portal shows as a resource's endpoint.
_AZURE_ROOTS = ("", "/openai", "/openai/responses", "/openai/v1/responses")
# The first stable version with structured outputs.
_AZURE_VERSION = "2024-10-21"


@dataclass
class _Call:
    """All the requests that one `generate` makes."""

    deadline: float
    paid: list[Usage] = field(default_factory=list)


class ChatGenerator:
    """`budget` is that of a first request, which the model must take.

    `on_adapted` is told the model's name and the parts of a request that it was found to refuse.
    """

    def __init__(
        self,
        spec: BackendSpec,
        timeout: float,
        budget: int,
        on_adapted: Callable[[str, list[str]], None] | None = None,
    ) -> None:
        assert spec.url and spec.model
        url, sent = chat_address(spec.url, spec.key)
        sent |= {name: value.get_secret_value() for name, value in spec.headers.items()}
        self._extra = spec.body
        # Gateways take keys in the body too. Short values, such as "low", are no keys.
        in_body = [v for v in self._extra.values() if isinstance(v, str) and len(v) >= 12]
        self._endpoint = Endpoint(url, "/chat/completions", sent, in_body)
        self._model = spec.model
        self._timeout = timeout
        self._budget = budget
        self._on_adapted = on_adapted
        self._learnt, self._learnt_at = Dialect(), 0.0
        self._inquiring = threading.Lock()
        self._too_dear_in_a_row = 0

    @property
    def dialect(self) -> Dialect:
        return self._learnt if time.time() - self._learnt_at < _DIALECT_SECONDS else Dialect()

    def generate(self, request: ChatRequest) -> ChatReply:
        """The usage, of a reply or of a failure, is that of all the requests that it took."""
        call = _Call(time.monotonic() + self._timeout)
        try:
            reply = self._read(call, *self._negotiate(call, request, self.dialect))
        except CallFailed as failed:
            failed.usage = Usage.total(call.paid)
            raise
        self._too_dear_in_a_row = 0
        usage = reply.usage and Usage.total(call.paid)
        return replace(reply, model=reply.model or self._model, usage=usage)

    def _negotiate(
        self, call: _Call, request: ChatRequest, dialect: Dialect
    ) -> tuple[Completion, ChatRequest, Dialect]:
        """The completion, and the request and dialect that got it."""
        try:
            return self._send(call, request, dialect), request, dialect
        except CallFailed as failed:
            rejected = failed
        inquiry = Inquiry(partial(self._send, call), request, rejected, self._budget)
        if needs_inquiry(rejected, request, dialect):
            taken = self._learn(call, inquiry, request, dialect)
            if taken != dialect:
                return self._negotiate(call, request, taken)

        is_alike = is_unpaid if is_unpaid(rejected) else is_rejection
        if not is_alike(rejected) or rejected.failure is Failure.REFUSAL:
            raise rejected
        for other, its_dialect in self._last_resorts(request, dialect, rejected):
            try:
                return self._send(call, other, its_dialect), other, its_dialect
            except CallFailed as failed:
                if not is_alike(failed):
                    raise
        raise self._blame(rejected, inquiry, dialect)

    def _learn(
        self, call: _Call, inquiry: Inquiry, request: ChatRequest, tried: Dialect
    ) -> Dialect:
        """One thread at a time, so that the others can use what it finds."""
        if not self._inquiring.acquire(timeout=max(call.deadline - time.monotonic(), 0)):
            raise CallFailed(Failure.TIMEOUT, "no whole reply before the deadline")
        try:
            known = tried.less(*self.dialect.without)
            if known.body(request) != tried.body(request):
                return known
            taken = inquiry.dialect_taken(tried)
            if found := sorted(taken.without - tried.without):
                self._learnt, self._learnt_at = self.dialect.less(*found), time.time()
                if self._on_adapted:
                    self._on_adapted(self._model, found)
            return taken
        finally:
            self._inquiring.release()

    def _last_resorts(
        self, request: ChatRequest, dialect: Dialect, rejected: CallFailed
    ) -> Iterator[tuple[ChatRequest, Dialect]]:
        """Other ways to put the same text. They teach nothing."""
        raised_by = request.max_tokens - self._budget
        if raised_by > 0 and self._extra.keys().isdisjoint(_BUDGET_FIELDS):
            # Takes back, by steps, what a remedy has added.
            for extra in (raised_by // 2, raised_by // 4, 0):
                yield replace(request, max_tokens=self._budget + extra), dialect
        if not is_unpaid(rejected) and rejected.failure is not Failure.CONTEXT_OVERFLOW:
            room = 1 if raised_by > 0 else _ROOM_TO_REASON
            yield replace(request, max_tokens=request.max_tokens * room), dialect.plainest(request)

    def _blame(self, rejected: CallFailed, inquiry: Inquiry, dialect: Dialect) -> CallFailed:
        """Whose fault it is that the text was not taken in any form."""
        if rejected.failure is Failure.CONTEXT_OVERFLOW:
            return rejected
        if not is_unpaid(rejected):
            # The server takes other texts, whatever its words look like, such as a wrong key.
            return CallFailed(Failure.BAD_REQUEST, rejected.detail, status=rejected.status)
        # OpenRouter gives a 402 also when the balance does not cover one large request.
        complaint = inquiry.complaint(dialect)
        if complaint and is_unpaid(complaint):
            return of_the_account(complaint)
        # A balance that covers only trivial texts must not fail a whole queue, chunk by chunk.
        self._too_dear_in_a_row += 1
        if self._too_dear_in_a_row > FEW_CHUNKS:
            return rejected
        return CallFailed(Failure.CONTEXT_OVERFLOW, rejected.detail, status=rejected.status)

    def _body(self, request: ChatRequest, dialect: Dialect) -> dict[str, Any]:
        body = {"model": self._model} | dialect.body(request) | self._extra
        return {name: value for name, value in body.items() if value is not None}

    def _send(self, call: _Call, request: ChatRequest, dialect: Dialect) -> Completion:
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
        self, call: _Call, completion: Completion, request: ChatRequest, dialect: Dialect
    ) -> ChatReply:
        body = self._body(request, dialect)
        sent = [body[name] for name in _BUDGET_FIELDS if isinstance(body.get(name), int)]
        reply = reply_of(completion, max(sent, default=0), request, self._endpoint.redact)
        send = partial(self._send, call, dialect=dialect)
        context_size = partial(ollama_context, self._endpoint, self._model, call.deadline)
        if was_cut(completion, request, send, context_size):
            read = reply.usage and reply.usage.prompt_tokens
            raise CallFailed(
                Failure.CONTEXT_OVERFLOW,
                f"the context was full with {read} tokens; for Ollama, raise OLLAMA_CONTEXT_LENGTH",
            )
        return reply


def chat_address(base: SecretStr, key: SecretStr | None) -> tuple[SecretStr, dict[str, str]]:
    """The base URL to use, and the headers that carry the key. Only Azure differs."""
    url, secret = URL(base.get_secret_value()), key.get_secret_value() if key else ""
    headers = {"authorization": f"Bearer {secret}"} if secret else {}
    deployment = "/openai/deployments/" in url.path
    if not (deployment or _AZURE_HOST.search(url.host or "")):
        return base, headers
    if url.path.rstrip("/") in _AZURE_ROOTS:
        url = url.with_path("/openai/v1")
    elif deployment and "api-version" not in url.query:
        url = url.update_query({"api-version": _AZURE_VERSION})
    # A token from Entra ID, which is a JWT, goes only as a bearer.
    if secret and secret.count(".") != 2:
        headers["api-key"] = secret
    return SecretStr(str(url)), headers
