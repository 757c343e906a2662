"""The connection: commands, scripts, and errors that a person can read."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from typing import Any

import msgpack
import redis

from sumgate.errors import RedisOutage, StoreError, StoreFull, StoreUnavailable
from sumgate.models.chunk import Priority
from sumgate.models.state import FORMAT, PLAIN_FORMAT
from sumgate.models.work import JOB_QUEUES
from sumgate.store.address import Address
from sumgate.store.keys import DOCUMENT_SLOT, JUDGES, Keys
from sumgate.store.refusals import explain

REPLICA_WAIT_SECONDS = 5
_INCLUDE = re.compile(r"^-- include (\S+)$", re.MULTILINE)
# A script's second argument, which include/base.lua acts on.
_EVEN_IF_FULL = b"even if full"

StreamEntry = tuple[str, dict[bytes, bytes]]


class Database:
    """Replies come back raw, which is the one shape that Redis 6.2 to 8 and Valkey share.

    What a full Redis refuses is run again in a way that it allows, since finishing work is what
    frees it. Only `offer` and `call_if_room` take no for an answer.
    """

    def __init__(
        self, address: Address, namespace: str, written_format: int = PLAIN_FORMAT
    ) -> None:
        self.written_format = written_format
        self.keys = Keys.under(namespace)
        self.address = address
        self._redis = redis.Redis.from_pool(address.pool())
        self._redis.response_callbacks.clear()
        self._scripts: dict[str, Callable[..., Any]] = {}

    def call(self, *command: object) -> Any:
        try:
            return self.call_if_room(*command)
        except StoreFull:
            return self._in_a_script([command])[0]

    def call_if_room(self, *command: object) -> Any:
        with self._explained():
            return self._redis.execute_command(*command)  # type: ignore[no-untyped-call]

    def call_all(self, commands: Iterable[Sequence[object]], *, atomic: bool = False) -> list[Any]:
        """In one round trip. Unless `atomic`, they must be safe to repeat."""
        commands = list(commands)
        try:
            with self._explained(), self._redis.pipeline(transaction=atomic) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
                return list(pipeline.execute())
        except StoreFull:
            return self._in_a_script(commands)

    def script(self, name: str, **arguments: object) -> Any:
        """Run lua/<name>.lua, which finds the arguments in `args`."""
        script, packed = self._script(name), _packed(arguments)
        try:
            with self._explained():
                return script(args=[packed])
        except StoreFull:
            # Redis refuses a script's first write or none, so nothing has happened yet.
            with self._explained():
                return script(args=[packed, _EVEN_IF_FULL])

    def offer(self, name: str, *, replicas: int, even_if_full: bool, **arguments: object) -> Any:
        """As `script`, for a producer's messages. It returns once `replicas` have them too."""
        args = [_packed(arguments)] + [_EVEN_IF_FULL] * even_if_full
        if not replicas:
            with self._explained():
                return self._script(name)(args=args)
        # Asked first too, or each try would leave a duplicate while a replica is missing.
        self._require(replicas, self.call(*_wait_for(replicas)), "nothing more was sent")
        reply, copies = self._and_wait(name, args, replicas)
        self._require(replicas, copies, "what was sent last is not safe yet, so send it again")
        return reply

    def replicate(self, replicas: int) -> None:
        """Returns once `replicas` have all that was written so far, so no failover undoes it."""
        if not replicas:
            return
        # A replica that has this write has all earlier ones too.
        write = [["HINCRBY", self.keys.meta, "replicated", "1"]]
        _, copies = self._and_wait(
            "commands", [_packed({"commands": write}), _EVEN_IF_FULL], replicas
        )
        self._require(replicas, copies, "it is done, but a failover could still undo it")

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
        self.address.close()

    def _in_a_script(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        encode = self._redis.get_encoder().encode
        return list(self.script("commands", commands=[list(map(encode, c)) for c in commands]))

    def _and_wait(self, name: str, args: list[bytes], replicas: int) -> list[Any]:
        """The script's reply, and how many replicas have its writes."""
        # WAIT covers only the writes of its own connection.
        with self._explained(), self._redis.pipeline(transaction=False) as pipeline:
            self._script(name)(args=args, client=pipeline)
            pipeline.execute_command(*_wait_for(replicas))  # type: ignore[no-untyped-call]
            return list(pipeline.execute())

    def _require(self, replicas: int, copies: int, outcome: str) -> None:
        if copies < replicas:
            # A master that has been replaced may not know it yet, but its replicas have left.
            self._reconnect()
            raise StoreUnavailable(
                f"Redis at {self.address.shown} has {copies} of the {replicas} replicas that"
                f" SUMGATE_MIN_REPLICAS asks for; {outcome}",
                RedisOutage.NO_REPLICAS,
            )

    def _reconnect(self) -> None:
        """The sentinels, a name or a proxy may lead to another server by now."""
        self._redis.connection_pool.disconnect(inuse_connections=False)

    def _script(self, name: str) -> Callable[..., Any]:
        if name not in self._scripts:
            # Proxies and managed services route a script by its first key, and refuse one without.
            script = self._redis.register_script(self._source(name))
            self._scripts[name] = partial(script, keys=[self.keys.meta])
        return self._scripts[name]

    def _source(self, name: str) -> str:
        seen: set[str] = set()

        def text(file: str) -> str:
            """With what it includes, each file once."""
            if file in seen:
                return ""
            seen.add(file)
            code = files("sumgate.store").joinpath(f"lua/{file}.lua").read_text(encoding="utf-8")
            return _INCLUDE.sub(lambda found: text(f"include/{found[1]}"), code)

        names = ", ".join(
            f"{field} = {json.dumps(key, ensure_ascii=False)}"
            for field, key in asdict(self.keys).items()
        )
        constants = (
            f"local key = {{{names}}}\n"
            f"local FORMAT, JUDGES, DOCUMENT = {FORMAT}, '{JUDGES}', '{DOCUMENT_SLOT}'\n"
            f"local IS_WORKER = {json.dumps(self.written_format == FORMAT)}\n"
            f"local QUEUES, PRIORITIES = {_lua_list(JOB_QUEUES)}, {_lua_list(Priority)}\n"
        )
        return constants + text("include/base") + text(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            ours = explain(error, self.address)
            if getattr(ours, "cause", None) in (RedisOutage.READ_ONLY, RedisOutage.MASTER_DOWN):
                self._reconnect()
            raise ours from None


def _wait_for(replicas: int) -> tuple[str, int, int]:
    return "WAIT", replicas, milliseconds(REPLICA_WAIT_SECONDS)


def _packed(arguments: dict[str, object]) -> bytes:
    # Lua's reader knows only the older format, in which bytes are strings.
    return bytes(msgpack.packb(arguments, use_bin_type=False))


def _lua_list(names: Iterable[str]) -> str:
    return "{" + ", ".join(f"'{name}'" for name in names) + "}"


def entries(reply: Iterable[Any]) -> list[StreamEntry]:
    """Redis 6.2 gives nil for an entry that was deleted while it was pending."""
    return [(entry[0].decode(), pairs(entry[1])) for entry in reply if entry and entry[1]]


def pairs(flat: Sequence[Any]) -> dict[bytes, Any]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
