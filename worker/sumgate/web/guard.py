"""What stands before every request: the token, the origin, the body's limit, safe headers."""

import hmac
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import HTTPException, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sumgate.files.office import MAX_FILE_BYTES

COOKIE = "sumgate_session"
SESSION_SECONDS = 14 * 86400
_OPEN = ("/healthz", "/signin", "/static/style.css", "/static/page.js")
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Token:
    """A browser keeps a session that is signed with it, and never the token itself."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def matches(self, given: bytes) -> bool:
        # Digests have one length, so the time tells nothing of the token's either.
        return hmac.compare_digest(self._signed(given), self._signed(self._secret))

    def new_session(self) -> str:
        until = str(int(time.time()) + SESSION_SECONDS)
        return f"{until}.{self._signed(until.encode()).decode()}"

    def has_session(self, cookie: str) -> bool:
        until, _, signature = cookie.encode().partition(b".")
        return hmac.compare_digest(signature, self._signed(until)) and int(until) > time.time()

    def _signed(self, data: bytes) -> bytes:
        return hmac.new(self._secret, data, "sha256").hexdigest().encode()


@dataclass
class Guard:
    """It decides on the headers alone, so a request that is refused is never read."""

    _app: ASGIApp
    _token: Token
    _max_bytes: int
    _refuse: Callable[[Request, Exception], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        try:
            self._check_sender(request)
            # This counts a body whose length is not stated.
            app: ASGIApp = RequestBodyLimitMiddleware(self._app, self._limit(request))
        except HTTPException as refusal:
            app = await self._refuse(request, refusal)
        return await app(scope, receive, send_safely)

    def _check_sender(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._token.matches(given.strip().encode("latin-1")):
            return
        signed_in = self._token.has_session(request.cookies.get(COOKIE, ""))
        if not signed_in and request.scope["path"] not in _OPEN:
            problem = "send the header Authorization: Bearer, with SUMGATE_HTTP_TOKEN"
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
        if request.method not in ("GET", "HEAD") and _is_from_another_origin(request):
            raise HTTPException(403, "this form came from another site, so nothing was done")

    def _limit(self, request: Request) -> int:
        path, kind = request.scope["path"], request.headers.get("content-type", "")
        is_upload = path == "/v1/documents" and kind.lower().startswith("multipart/")
        limit = 2**14 if path in _OPEN else MAX_FILE_BYTES if is_upload else self._max_bytes
        if int(request.headers.get("content-length", 0)) > limit:
            raise HTTPException(413, f"the request is over the limit of {limit:,} bytes")
        return limit


def _is_from_another_origin(request: Request) -> bool:
    """Browsers send Sec-Fetch-Site to HTTPS and loopback, and Origin with every form."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
