"""Requests with a deadline on the whole exchange.

Blocking clients time each read, so a server that drips bytes could hold them for ever. Here
the calling threads wait while one event loop in each process does their requests.
"""

import asyncio
import atexit
import json
import os
import time
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote, unquote
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic import SecretStr
from yarl import URL

from sumgate.backends.completions import MAX_DETAIL
from sumgate.bridge import background_loop, result_of
from sumgate.decoding import reply_text
from sumgate.models.calls import CallFailed, Failure
from sumgate.models.lenient import well_formed

MAX_REPLY_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    text: str

    def json(self) -> dict[str, Any]:
        """The body's object; an empty one if it is anything else."""
        try:
            value = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        # Google's endpoint wraps its errors in a list.
        value = value[0] if isinstance(value, list) and value else value
        return value if isinstance(value, dict) else {}


class Endpoint:
    """One URL with its credentials. A base URL's query and password are kept."""

    def __init__(
        self,
        base: SecretStr,
        path: str,
        headers: Mapping[str, str] | None = None,
        secrets: Iterable[str] = (),
    ) -> None:
        url = URL(base.get_secret_value())
        whole_path = url.path.rstrip("/").removesuffix(path) + path
        self._url = url.with_user(None).with_path(whole_path).with_query(url.query)
        self._proxy = _proxy_for(url)
        self._headers = {"content-type": "application/json", "user-agent": "sumgate"}
        hidden = [*secrets, *url.query.values(), url.raw_password or url.raw_user or ""]
        if url.user or url.password:
            login = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            self._headers["authorization"] = f"Basic {login}"
            hidden.append(login)
        for name, value in (headers or {}).items():
            self._headers[name.lower()] = value
            hidden += [value, value.rpartition(" ")[2]]
        if self._proxy:
            hidden.append(URL(self._proxy).raw_password or "")
        self._secrets = sorted({s for text in hidden for s in _spellings(text)}, key=len)[::-1]

    def post(self, body: Mapping[str, object], deadline: float) -> Response:
        """`deadline` is on `time.monotonic()`. An error status is returned, not raised."""
        exchange = self._exchange(self._url, json.dumps(body).encode(), deadline)
        return result_of(exchange, background_loop("http"))

    def get_beside(self, path: str, deadline: float) -> Response:
        """Gets a path that is relative to this URL, as a link is."""
        url = self._url.join(URL(path)).with_query(self._url.query)
        return result_of(self._exchange(url, None, deadline), background_loop("http"))

    def redact(self, text: str) -> str:
        """Shortens the server's text and masks our secrets in it, since servers echo wrong keys."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return well_formed(text[:MAX_DETAIL])

    async def _exchange(self, url: URL, data: bytes | None, deadline: float) -> Response:
        send = _session(os.getpid()).post if data else _session(os.getpid()).get
        # A redirect would carry the key and the source to another address.
        sending = send(
            url, data=data, headers=self._headers, proxy=self._proxy, allow_redirects=False
        )
        try:
            async with asyncio.timeout(deadline - time.monotonic()), sending as response:
                body = bytearray()
                async for piece in response.content.iter_any():
                    body += piece
                    if len(body) > MAX_REPLY_BYTES:
                        raise CallFailed(Failure.SERVER_ERROR, f"over {MAX_REPLY_BYTES} bytes")
                return Response(response.status, response.headers, reply_text(body))
        except aiohttp.ClientConnectorCertificateError as error:
            failed = CallFailed(Failure.MISCONFIGURED, self.redact(str(error)))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            failed = CallFailed(Failure.UNREACHABLE, self.redact(str(error)))
        except TimeoutError:
            failed = CallFailed(Failure.TIMEOUT, "no whole reply before the deadline")
        except (aiohttp.ClientError, OSError) as error:
            # The server took the request and then broke off, which one chunk can cause.
            failed = CallFailed(Failure.SERVER_ERROR, f"broken reply: {type(error).__name__}")
        raise failed  # outside the handlers: the client's own errors hold the URL and headers


def _spellings(secret: str) -> set[str]:
    """The forms in which a server may echo it: plain, URL-encoded or escaped for JSON."""
    plain = {secret, unquote(secret), quote(secret, safe="")}
    in_json = {json.dumps(text)[1:-1] for text in plain}
    return (plain | in_json | {text.replace("/", "\\/") for text in in_json}) - {""}


def _proxy_for(url: URL) -> str | None:
    host = url.host or ""
    if host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host):
        return None
    proxy = getproxies().get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _session(pid: int) -> aiohttp.ClientSession:
    """Called on the loop. Keyed by process, because connections do not survive a fork."""
    session = aiohttp.ClientSession(
        # Many servers drop a connection that has idled for 5 s; leave before they do.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=10),
    )

    def close() -> None:
        if os.getpid() == pid:
            result_of(session.close(), background_loop("http"))

    atexit.register(close)
    return session
