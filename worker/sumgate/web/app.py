"""The application put together and served, and what each error becomes: JSON, or a page."""

import re
import resource
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sumgate import errors
from sumgate.models.chunk import ChunkResult
from sumgate.operations.outcomes import field_in_words, in_plain_words
from sumgate.settings.all import Settings
from sumgate.web import api, pages
from sumgate.web.guard import Guard, Token
from sumgate.web.service import Service, Shared

# The first that fits counts.
_STATUSES: dict[type[Exception], int] = {
    errors.BacklogFull: 429,
    errors.StoreError: 503,
    errors.SettingsError: 500,
    errors.NotHeld: 409,
    errors.DocumentForgotten: 404,
    errors.SumgateError: 422,
}
# The client's errors begin with what they are about.
_NAMED = re.compile(r"(?:entry (?P<entry>\d+): )?(?:(?P<field>[a-z_][a-z_.0-9]*): )?")


def create_app(settings: Settings, token: str, *, private: bool = False) -> FastAPI:
    service = Service(settings, private)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        await service.client.close()
        service.store.close()

    expected = (errors.SumgateError, HTTPException, RequestValidationError, ValidationError)
    app = FastAPI(
        title="sumgate",
        version=version("sumgate"),
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((*expected, ClientDisconnect, Exception), refusal),
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # These two pages would load scripts from elsewhere.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service, app.state.token = service, Token(token)
    app.add_middleware(Guard, app.state.token, settings.max_message_bytes, refusal)
    app.include_router(api.router)
    app.add_api_route("/healthz", health, openapi_extra={"security": []})
    app.include_router(pages.router, include_in_schema=False)

    # What FastAPI cannot see, since the routes read their own bodies and the guard the token.
    components = app.openapi()["components"]
    for model in (ChunkResult, api.ReviewRequest):
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= schema.pop("$defs", {}) | {model.__name__: schema}
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    app.openapi()["security"] = [{"token": []}]
    return app


def health(service: Shared) -> Response:
    """200 while Redis answers, else 503. It needs no token, so it tells nothing more."""
    try:
        service.store.server.check_format()
    except errors.StoreError:
        return Response('{"status":"unavailable"}', 503, media_type="application/json")
    return Response('{"status":"ok"}', media_type="application/json")


async def refusal(request: Request, error: Exception) -> Response:
    status, problem = _problem(error)
    is_page = request.method == "GET" and not request.scope["path"].startswith(("/v1/", "/openapi"))
    response = api.json_response(problem, status)
    if is_page:
        response = pages.render("error", status, error=problem.error)
    response.headers.update(getattr(error, "headers", None) or {})
    if status in (429, 503):
        response.headers["Retry-After"] = "5"
    return response


def _problem(error: Exception) -> tuple[int, api.ErrorReply]:
    match error:
        case RequestValidationError() | ValidationError():
            first = error.errors()[0]
            # FastAPI's own begin with "query" or "path".
            field = str(first["loc"][-1 if isinstance(error, RequestValidationError) else 0])
            return 422, api.ErrorReply(error=f"{field}: {first['msg']}", field=field)
        case errors.EditRejected(verdict=verdict):
            why = (f"{field_in_words(f.field)}: {in_plain_words(f)}" for f in verdict.findings)
            words = " ".join(["The edit was not saved.", *(it.removeprefix(": ") for it in why)])
            return 422, api.ErrorReply(error=words, field="answer", verdict=verdict)
        case errors.UnreadableFile():
            return 422, api.ErrorReply(error=str(error), field="file")
        case errors.SumgateError():
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            words = str(error)
        case HTTPException(status_code=status, detail=words):
            pass
        case _:
            return 500, api.ErrorReply(error="something went wrong in the server; its log has more")
    named: Any = _NAMED.match(getattr(error, "error", words))
    about = named.groupdict() | {"record": getattr(error, "record", None)}
    return status, api.ErrorReply(error=words, **about)


def listen(host: str, port: int) -> socket.socket:
    # Each waiting request holds a socket, and 1,024 is a common limit.
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536),) * 2)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise errors.SumgateError(f"cannot listen on {host} port {port}: {error}") from None
    # Connections inherit it. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, checks: Sequence[Callable[[], None]]) -> None:
    """It ends with the error of the first of the `checks` that raises."""

    class Watchful(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            for check in checks:
                check()
            return await super().on_tick(counter)

    config = uvicorn.Config(
        app,
        log_config=None,
        # Addresses hold users' ids.
        access_log=False,
        server_header=False,
        ws="none",
        # A request may be waiting for an hour. Its caller can ask again.
        timeout_graceful_shutdown=3,
    )
    Watchful(config).run([listener])
