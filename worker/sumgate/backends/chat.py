"""The generator for OpenAI-compatible servers."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import SecretStr, ValidationError

from sumgate.backends.completions import Completion, reply_of
from sumgate.backends.dialect import Dialect
from sumgate.backends.failures import complaint, failure_of
from sumgate.backends.http import Endpoint, Response
from sumgate.models.calls import ChatReply, ChatRequest, Failure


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
        response = self._negotiate(request)
        try:
            completion = Completion.model_validate(response.json())
        except ValidationError:
            completion = None
        if completion is None:
            raise failure_of(response, self._endpoint)
        reply = reply_of(completion, request, self._endpoint.redact)
        return reply if reply.model else replace(reply, model=self._model)

    def _negotiate(self, request: ChatRequest) -> Response:
        """Ask again, more plainly, for as long as the server names a field that it won't take."""
        deadline = time.monotonic() + self._timeout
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
            about_the_request = failed.failure is Failure.BAD_REQUEST or failed.status == 501
            plainer = dialect.after(complaint(response), request) if about_the_request else None
            if plainer is None:
                raise failed
            dialect = plainer
