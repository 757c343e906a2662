"""The connection: commands, scripts, and errors that a person can read."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgpack
import redis
from redis.commands.core import Script

from sumgate.errors import SettingsError, StoreError, StoreUnavailable
from sumgate.models.chunk import Priority
from sumgate.models.state import FORMAT, PLAIN_FORMAT
from sumgate.models.work import JOB_QUEUES
from sumgate.store.keys import DOCUMENT_SLOT, JUDGES, Keys

# A blocking read must stay well under this.
SOCKET_TIMEOUT_SECONDS = 10
_INCLUDE = re.compile(r"^-- include (\S+)$", re.MULTILINE)
_REPLY_OPTIONS = ("decode_responses", "protocol", "socket_timeout")
_PASSING = ("OOM", "LOADING", "READONLY", "BUSY ", "MISCONF", "MASTERDOWN", "UNBLOCKED")

StreamEntry = tuple[str, dict[bytes, bytes]]


class Database:
    """Replies come back raw, which is the one shape that Redis 6.2 to 8 and Valkey share."""

    def __init__(self, url: str, namespace: str, written_format: int = PLAIN_FORMAT) -> None:
        self.written_format = written_format
        self.keys = Keys.under(namespace)
        parts = urlsplit(url)
        self.address = parts.netloc.rpartition("@")[2] or parts.path
        # A URL that is shared with an application may ask for other replies, or less patience.
        options = [pair for pair in parse_qsl(parts.query) if pair[0] not in _REPLY_OPTIONS]
        try:
            self._redis = redis.Redis.from_url(
                f"{url.partition('?')[0]}?{urlencode(options)}",
                protocol=2,
                socket_timeout=SOCKET_TIMEOUT_SECONDS,
                socket_connect_timeout=5,
                max_connections=10_000,
            )
            self._redis.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError) as error:
            raise SettingsError(f"SUMGATE_REDIS_URL: {error}") from None
        self._redis.response_callbacks.clear()
        self._scripts: dict[str, Script] = {}

    def call(self, *command: object) -> Any:
        with self._explained():
            return self._redis.execute_command(*command)  # type: ignore[no-untyped-call]

    def call_all(self, commands: Iterable[Sequence[object]], *, atomic: bool = False) -> list[Any]:
        """In one round trip."""
        with self._explained(), self._redis.pipeline(transaction=atomic) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
            return list(pipeline.execute())

    def script(self, name: str, **arguments: object) -> Any:
        """Run lua/<name>.lua, which finds the arguments in `args`."""
        if name not in self._scripts:
            self._scripts[name] = self._redis.register_script(self._source(name))
        script = self._scripts[name]
        # Lua's reader knows only the older format, in which bytes are strings.
        packed = msgpack.packb(arguments, use_bin_type=False)
        with self._explained():
            return script(args=[packed])

    def read(self, *command: object) -> list[StreamEntry]:
        """XREAD or XREADGROUP on one stream."""
        reply = self.call(*command)
        return entries(reply[0][1]) if reply else []

    def scan(self, stream: str, page: int = 100) -> Iterator[StreamEntry]:
        """All of a stream, oldest first."""
        start = "-"
        while found := entries(self.call("XRANGE", stream, start, "+", "COUNT", page)):
            yield from found
            start = "(" + found[-1][0]

    def ensure_group(self, stream: str, group: str) -> None:
        """A new group starts at the beginning of the stream."""
        try:
            self.call("XGROUP", "CREATE", stream, group, "0", "MKSTREAM")
        except StoreError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def close(self) -> None:
        self._redis.close()

    def _source(self, name: str) -> str:
        def text(file: str) -> str:
            return files("sumgate.store").joinpath(f"lua/{file}.lua").read_text(encoding="utf-8")

        names = ", ".join(
            f"{field} = {json.dumps(key, ensure_ascii=False)}"
            for field, key in asdict(self.keys).items()
        )
        constants = (
            f"local key = {{{names}}}\n"
            f"local FORMAT, JUDGES, DOCUMENT = {FORMAT}, '{JUDGES}', '{DOCUMENT_SLOT}'\n"
            f"local WRITTEN_FORMAT = {self.written_format}\n"
            f"local QUEUES, PRIORITIES = {_lua_list(JOB_QUEUES)}, {_lua_list(Priority)}\n"
        )
        body = _INCLUDE.sub(lambda found: text(f"include/{found[1]}"), text(name))
        return constants + text("include/base") + body

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (redis.AuthenticationError, redis.exceptions.AuthorizationError):
            raise StoreError(
                f"Redis at {self.address} refused the user or password in SUMGATE_REDIS_URL"
            ) from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            raise StoreUnavailable(
                f"cannot reach Redis at {self.address} (SUMGATE_REDIS_URL): {error}"
            ) from None
        except redis.RedisError as error:
            # A pipeline's error quotes the command, and with it users' text.
            message = str(error).rpartition("caused error: ")[2]
            if isinstance(error, redis.OutOfMemoryError) or "maxmemory" in message:
                raise StoreUnavailable(f"Redis at {self.address} is out of memory") from None
            passing = isinstance(error, redis.ReadOnlyError) or message.startswith(_PASSING)
            kind = StoreUnavailable if passing else StoreError
            raise kind(f"Redis at {self.address}: {message}") from None


def _lua_list(names: Iterable[str]) -> str:
    return "{" + ", ".join(f"'{name}'" for name in names) + "}"


def entries(reply: Iterable[Any]) -> list[StreamEntry]:
    """Redis 6.2 gives nil for an entry that was deleted while it was pending."""
    return [(entry[0].decode(), pairs(entry[1])) for entry in reply if entry and entry[1]]


def pairs(flat: Sequence[Any]) -> dict[bytes, Any]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
