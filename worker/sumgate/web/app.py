"""The application put together, and what each error becomes: JSON for programs, else a page."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sumgate import errors
from sumgate.settings.all import Settings
from sumgate.web import api, pages, review
from sumgate.web.guard import Guard, Token
from sumgate.web.rendering import render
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
_RETRY_SECONDS = 5
# The client's errors begin with what they are about.
_NAMED = re.compile(r"(?:entry (?P<entry>\d+): )?(?:(?P<field>[a-z_][a-z_.0-9]*): )?")


def create_app(settings: Settings, token: str, *, private: bool = False) -> FastAPI:
    service = Service(settings, private)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        await service.close()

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
    for router in (pages.router, review.router):
        app.include_router(router, include_in_schema=False)
    _describe_bodies(app.openapi())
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
    headers = dict(getattr(error, "headers", None) or {})
    if status in (429, 503):
        headers["Retry-After"] = str(_RETRY_SECONDS)
    if request.scope["path"].startswith(("/v1/", "/openapi.json")):
        return api.as_json(problem, status, headers)
    words = problem.error.removeprefix("file: ")
    # That of a file begins with its name.
    words = words if isinstance(error, errors.UnreadableFile) else words[:1].upper() + words[1:]
    page = render(request, "signin" if status == 401 else "error", status, error=words)
    page.headers.update(headers)
    return page


def _problem(error: Exception) -> tuple[int, api.Problem]:
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        # FastAPI's own begin with "query" or "path".
        field = str(first["loc"][isinstance(error, RequestValidationError)])
        return 422, api.Problem(error=f"{field}: {first['msg']}", field=field)
    if isinstance(error, HTTPException):
        status, words = error.status_code, error.detail
    elif isinstance(error, errors.SumgateError):
        status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
        words = str(error)
    else:
        return 500, api.Problem(error="something went wrong in the server; its log has more")
    named: Any = _NAMED.match(getattr(error, "error", words))
    about = named.groupdict()
    if isinstance(error, errors.UnreadableFile | errors.EditRejected):
        about = {"field": "file" if isinstance(error, errors.UnreadableFile) else "answer"}
    about |= {name: getattr(error, name, None) for name in ("verdict", "record")}
    return status, api.Problem(error=words, **about)


def _describe_bodies(description: dict[str, Any]) -> None:
    """Adds what FastAPI cannot see, since the routes read their own bodies and tokens."""
    components = description["components"]
    for model in api.BODIES:
        schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= schema.pop("$defs", {}) | {model.__name__: schema}
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}]
