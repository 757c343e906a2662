"""The generator for OpenAI-compatible servers."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import SecretStr, ValidationError

from sumgate.backends.completions import Completion, reply_of
from sumgate.backends.dialect import Dialect
from sumgate.backends.failures import complaint, failure_of
from sumgate.backends.http import Endpoint, Response
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure


class ChatGenerator:
    def __init__(
        self,
        url: SecretStr,
        model: str,
        *,
        timeout: float,
        key: SecretStr | None = None,
        headers: Mapping[str, SecretStr] | None = None,
        body: Mapping[str, Any] | None = None,
    ) -> None:
        sent = {"authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        sent |= {name: value.get_secret_value() for name, value in (headers or {}).items()}
        self._extra = dict(body or {})
        # Gateways take keys in the body too. Short values, such as "low", are no keys.
        in_body = [v for v in self._extra.values() if isinstance(v, str) and len(v) >= 12]
        self._endpoint = Endpoint(url, "/chat/completions", sent, in_body)
        self._model = model
        self._timeout = timeout
        self.dialect = Dialect()

    def generate(self, request: ChatRequest) -> ChatReply:
        deadline = time.monotonic() + self._timeout
        completion = self._complete(request, deadline)
        reply = reply_of(completion, request, self._endpoint.redact)
        read = reply.usage.prompt_tokens if reply.usage else 0
        if completion.system_fingerprint == "fp_ollama" and self._was_cut(request, read, deadline):
            detail = f"Ollama read only {read} tokens; raise OLLAMA_CONTEXT_LENGTH"
            raise CallFailed(Failure.CONTEXT_OVERFLOW, detail, usage=reply.usage)
        return reply if reply.model else replace(reply, model=self._model)

    def _was_cut(self, request: ChatRequest, read: int, deadline: float) -> bool:
        """Ollama cuts a prompt to its context without a word, and reports what it `read`."""
        *earlier, last = request.messages
        if 0 < read < len(last["content"].split()):
            return True
        # Contexts come in round sizes. If this is one, a longer prompt will count the same.
        if not read or (read % 256 and read % 1000):
            return False
        longer = last | {"content": last["content"] + " Thank you."}
        probe = replace(request, messages=[*earlier, longer], max_tokens=1)
        return (self._complete(probe, deadline).usage or {}).get("prompt_tokens") == read

    def _complete(self, request: ChatRequest, deadline: float) -> Completion:
        response = self._negotiate(request, deadline)
        with suppress(ValidationError):
            return Completion.model_validate(response.json())
        raise failure_of(response, self._endpoint)

    def _negotiate(self, request: ChatRequest, deadline: float) -> Response:
        """Ask again, more plainly, for as long as the server names a field that it won't take."""
        known = dialect = self.dialect
        while True:
            body = {"model": self._model} | dialect.body(request) | self._extra
            response = self._endpoint.post(
                {k: v for k, v in body.items() if v is not None}, deadline
            )
            if response.status == 200:
                # Only what worked is kept, so one odd request cannot weaken all later ones.
                if dialect is not known:
                    self.dialect = dialect
                return response
            failed = failure_of(response, self._endpoint)
            plainer = dialect.after(failed.failure, complaint(response), request)
            if plainer is None:
                raise failed
            dialect = plainer
