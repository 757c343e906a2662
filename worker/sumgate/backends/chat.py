"""The generator for OpenAI-compatible servers.

A request that is rejected is put in other ways before its text is blamed: in the form that
dialect.py finds the server to take, with a lower budget, and as plainly as can be.
"""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from pydantic import SecretStr, ValidationError
from yarl import URL

from sumgate.backends.completions import Completion
from sumgate.backends.dialect import Complaint, Dialect, dialect_taken, needs_inquiry, trivial
from sumgate.backends.failures import bad_sample, failure_of, is_rejection, of_the_account
from sumgate.backends.http import Endpoint
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.chunk import Usage
from sumgate.policy.outages import FEW_CHUNKS
from sumgate.settings.backends import BackendSpec

_BUDGET_FIELDS = ("max_tokens", "max_completion_tokens")
# Servers are upgraded, and names move to other models, so what was learnt is found out anew.
_DIALECT_SECONDS = 86_400
# Half of the tokens at a prompt's start that Ollama keeps (`num_keep`): 4, or 24 for Llama 3.
_USUALLY_KEPT, _MOST_KEPT = 13, 128
_AZURE_HOST = re.compile(r"\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$")
# What Azure's portal shows as a resource's endpoint.
_AZURE_ROOTS = ("", "/openai", "/openai/responses", "/openai/v1/responses")


@dataclass
class _Exchange:
    """All the requests that one `generate` makes."""

    endpoint: Endpoint
    spec: BackendSpec
    deadline: float
    paid: list[Usage] = field(default_factory=list)

    def send(self, request: ChatRequest, dialect: Dialect) -> Completion:
        body = {"model": self.spec.model} | dialect.body(request) | self.spec.body
        response = self.endpoint.post(
            {k: v for k, v in body.items() if v is not None}, self.deadline
        )
        if response.status == 200:
            with suppress(ValidationError):
                completion = Completion.model_validate(response.json())
                budgets = [n for n in map(body.get, _BUDGET_FIELDS) if isinstance(n, int)]
                completion.budget = max(budgets, default=0)
                self.paid += [completion.usage] if completion.usage else []
                return completion
        if sample := bad_sample(response):
            return sample
        raise failure_of(response, self.endpoint)

    def complaint(
        self, request: ChatRequest, first: CallFailed, dialect: Dialect
    ) -> CallFailed | None:
        """How the server rejects it, if it does. Any other failure than the `first` is raised."""
        try:
            self.send(request, dialect)
        except CallFailed as failed:
            if is_rejection(failed) or (failed.failure, failed.status) == (
                first.failure,
                first.status,
            ):
                return failed
            raise
        return None

    def was_cut(self, request: ChatRequest, dialect: Dialect, completion: Completion) -> bool:
        """Whether the server dropped a part of the prompt without saying so, as Ollama does.

        By its version, Ollama cuts a prompt to its context, to one token less, or to half of it
        and a few tokens more, and reports what is left. So a count that may be one of these is put
        to the test: a longer prompt is sent, and if both were cut, both count the same.
        """
        if not (completion.usage and (read := completion.usage.prompt_tokens)):
            return False
        # A gateway may hide Ollama. Others charge for the test, so only the usual sizes get it.
        suspect = read >= 1023 and (read + 1) % 1024 <= _USUALLY_KEPT + 1
        if completion.system_fingerprint == "fp_ollama" or "ollama" in (completion.model or ""):
            context = self._ollamas_context()
            # When an answer outgrows the context, half of the prompt goes to make room for it.
            if context and read + completion.usage.completion_tokens > context + 1:
                return True
            suspect |= not context or read >= context - 1 or 0 <= read - context // 2 <= _MOST_KEPT
        if not suspect:
            return False
        *earlier, last = request.messages
        # A server that counts only what it had not cached must not reach the same count by chance.
        longer = last | {"content": last["content"] + " ok" * (100 if read < 100 else 3)}
        try:
            again = self.send(replace(request, messages=[*earlier, longer], max_tokens=1), dialect)
        except CallFailed as failed:
            if is_rejection(failed):
                return False
            raise
        return bool(again.usage and again.usage.prompt_tokens == read)

    def _ollamas_context(self) -> int | None:
        """None from an old Ollama, or through a proxy that hides it."""
        name = str(self.spec.model).lower()
        with suppress(CallFailed, TypeError, KeyError, AttributeError, ValueError):
            for loaded in self.endpoint.get_beside("../../api/ps", self.deadline).json()["models"]:
                if loaded["name"].lower() in (name, f"{name}:latest"):
                    return int(loaded["context_length"])
        return None


class ChatGenerator:
    """`budget` is that of a first request, which the model must take."""

    def __init__(
        self,
        spec: BackendSpec,
        timeout: float,
        budget: int,
        on_adapted: Callable[[str, list[str]], None] | None = None,
    ) -> None:
        assert spec.url
        url, headers = chat_address(spec.url, spec.key)
        headers |= {name: value.get_secret_value() for name, value in spec.headers.items()}
        # Gateways take keys in the body too. Short values, such as "low", are no keys.
        in_body = [v for v in spec.body.values() if isinstance(v, str) and len(v) >= 12]
        self._endpoint = Endpoint(url, "/chat/completions", headers, in_body)
        self._spec, self._timeout, self._budget = spec, timeout, budget
        self._on_adapted = on_adapted
        self._learnt, self._learnt_at = Dialect(), 0.0
        self._inquiring = threading.Lock()
        self._too_dear_in_a_row = 0

    @property
    def dialect(self) -> Dialect:
        return self._learnt if time.time() - self._learnt_at < _DIALECT_SECONDS else Dialect()

    def generate(self, request: ChatRequest) -> ChatReply:
        """The usage, of a reply or of a failure, is that of all the requests that it took."""
        exchange = _Exchange(self._endpoint, self._spec, time.monotonic() + self._timeout)
        try:
            dialect, completion = self._negotiate(exchange, request, self.dialect)
            reply = completion.reply(request, self._endpoint.redact)
            if exchange.was_cut(request, dialect, completion):
                detail = "the server cut the prompt; for Ollama, raise OLLAMA_CONTEXT_LENGTH"
                raise CallFailed(Failure.CONTEXT_OVERFLOW, detail)
        except CallFailed as failed:
            failed.usage = Usage.total(exchange.paid)
            raise
        self._too_dear_in_a_row = 0
        usage = reply.usage and Usage.total(exchange.paid)
        return replace(reply, model=reply.model or self._spec.model, usage=usage)

    def _negotiate(
        self, exchange: _Exchange, request: ChatRequest, dialect: Dialect
    ) -> tuple[Dialect, Completion]:
        try:
            return dialect, exchange.send(request, dialect)
        except CallFailed as failed:
            rejected = failed
        probe = trivial(request, self._budget)
        complaint = partial(exchange.complaint, probe, rejected)
        if needs_inquiry(rejected, request, dialect):
            taken = self._learn(probe, dialect, complaint, exchange.deadline)
            if taken != dialect:
                return self._negotiate(exchange, request, taken)

        is_alike = _is_unpaid if _is_unpaid(rejected) else is_rejection
        if not is_alike(rejected) or rejected.failure is Failure.REFUSAL:
            raise rejected
        for budget, its_dialect in self._last_resorts(request, dialect, rejected):
            try:
                return its_dialect, exchange.send(replace(request, max_tokens=budget), its_dialect)
            except CallFailed as failed:
                if not is_alike(failed):
                    raise
        raise self._blame(rejected, complaint(dialect) if _is_unpaid(rejected) else None)

    def _learn(
        self, probe: ChatRequest, tried: Dialect, complaint: Complaint, deadline: float
    ) -> Dialect:
        """One thread at a time, so that the others can use what it finds."""
        if not self._inquiring.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise CallFailed(Failure.TIMEOUT, "no whole reply before the deadline")
        try:
            if (known := tried.less(*self.dialect.without)).body(probe) != tried.body(probe):
                return known
            taken = dialect_taken(probe, tried, complaint)
            if found := sorted(taken.without - tried.without):
                self._learnt, self._learnt_at = self.dialect.less(*found), time.time()
                if self._on_adapted:
                    self._on_adapted(str(self._spec.model), found)
            return taken
        finally:
            self._inquiring.release()

    def _blame(self, rejected: CallFailed, of_the_probe: CallFailed | None) -> CallFailed:
        """Whose fault it is that the text was not taken in any form."""
        if of_the_probe and _is_unpaid(of_the_probe):
            return of_the_account(of_the_probe)
        # The server takes other texts, whatever its words look like, such as a wrong key.
        failure = Failure.BAD_REQUEST
        if rejected.failure is Failure.CONTEXT_OVERFLOW:
            return rejected
        if _is_unpaid(rejected):
            # OpenRouter gives a 402 when the balance does not cover one large request. But one
            # that covers only trivial texts must not fail a whole queue, chunk by chunk.
            self._too_dear_in_a_row += 1
            is_spent = self._too_dear_in_a_row > FEW_CHUNKS
            failure = Failure.QUOTA_SPENT if is_spent else Failure.CONTEXT_OVERFLOW
        return CallFailed(failure, rejected.detail, status=rejected.status)

    def _last_resorts(
        self, request: ChatRequest, dialect: Dialect, rejected: CallFailed
    ) -> list[tuple[int, Dialect]]:
        """Other budgets and forms for the same text. They teach nothing."""
        resorts, added = [], request.max_tokens - self._budget
        if added > 0 and self._spec.body.keys().isdisjoint(_BUDGET_FIELDS):
            # Takes back, by steps, what a remedy has added.
            resorts = [(self._budget + left, dialect) for left in (added // 2, added // 4, 0)]
        if not _is_unpaid(rejected) and rejected.failure is not Failure.CONTEXT_OVERFLOW:
            # An unknown complaint may be about a budget that reasoning has used up.
            budget = request.max_tokens if added > 0 else 4 * request.max_tokens
            resorts.append((budget, dialect.plainest(request)))
        return resorts


def _is_unpaid(failed: CallFailed) -> bool:
    return failed.status == 402 and failed.failure is Failure.QUOTA_SPENT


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
        # The first stable version with structured outputs.
        url = url.update_query({"api-version": "2024-10-21"})
    # A token from Entra ID, which is a JWT, goes only as a bearer.
    if secret and secret.count(".") != 2:
        headers["api-key"] = secret
    return SecretStr(str(url)), headers
