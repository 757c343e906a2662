"""The connection: commands, scripts, and errors that a person can read."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from itertools import islice
from typing import Any, TypeVar

import msgpack
import redis

from sumgate.errors import RedisOutage, StoreFull, StoreUnavailable
from sumgate.models.chunk import Priority
from sumgate.models.state import FORMAT
from sumgate.models.work import JOB_QUEUES
from sumgate.settings.all import Settings
from sumgate.store.connection import Address, explain
from sumgate.store.keys import DOCUMENT_SLOT, JUDGES, NAME_LENGTH, Keys

T = TypeVar("T")

REPLICA_WAIT_SECONDS = 5
# Whatever can be long is gone through in pages, so that no command holds Redis up.
PAGE_ENTRIES = 200
PAGE_BYTES = 2**20
_SCANNED_KEYS = 2000
_INCLUDE = re.compile(r"^-- include (\S+)$", re.MULTILINE)
# A script's second argument, which include/base.lua acts on.
_EVEN_IF_FULL = b"even if full"


class Database:
    """Replies come back raw, which is the one shape that Redis 6.2 to 8 and Valkey share.

    What a full Redis refuses is run again in a way that it allows, since finishing work is what
    frees it. Only `offer` and `call_if_room` take no for an answer.
    """

    def __init__(self, settings: Settings, *, broker: bool = False) -> None:
        self.settings = settings
        self.keys = Keys.under(settings.namespace)
        self.address = Address(settings, broker=broker)
        self._redis = redis.Redis.from_pool(self.address.pool())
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

    def offer(self, name: str, *, even_if_full: bool, **arguments: object) -> Any:
        """As `script`, for a producer's messages. It returns once the replicas have them too."""
        replicas = self.settings.min_replicas
        args = [_packed(arguments)] + [_EVEN_IF_FULL] * even_if_full
        if not replicas:
            with self._explained():
                return self._script(name)(args=args)
        # Asked first too, or each try would leave a duplicate while a replica is missing.
        self._require(replicas, self.call(*_wait_for(replicas)), "nothing more was sent")
        reply, copies = self._and_wait(name, args, replicas)
        self._require(replicas, copies, "what was sent last is not safe yet, so send it again")
        return reply

    def replicate(self) -> None:
        """Returns once the replicas have all that was written so far, so no failover undoes it."""
        if not (replicas := self.settings.min_replicas):
            return
        # A replica that has this write has all earlier ones too.
        write = [["HINCRBY", self.keys.meta, "replicated", "1"]]
        _, copies = self._and_wait(
            "commands", [_packed({"commands": write}), _EVEN_IF_FULL], replicas
        )
        self._require(replicas, copies, "it is done, but a failover could still undo it")

    def now(self) -> int:
        """Redis's clock, in milliseconds."""
        seconds, microseconds = map(int, self.call("TIME"))
        return seconds * 1000 + microseconds // 1000

    def members(self, sorted_set: str) -> Iterator[str]:
        """Gives every one that stays in the set at least once, even if its score changes."""
        for found in self._scan(("ZSCAN", sorted_set), ("COUNT", PAGE_ENTRIES)):
            yield from map(bytes.decode, found[::2])

    def names_under(self, prefix: str) -> Iterator[str]:
        """Of documents or runs. Nothing lists them, so it goes through Redis's keys."""
        # A namespace such as "a:run" has keys that begin like the runs of namespace "a".
        pattern = prefix + "[0-9a-f]" * NAME_LENGTH
        for found in self._scan(("SCAN",), ("MATCH", pattern, "COUNT", _SCANNED_KEYS)):
            yield from (key.decode().removeprefix(prefix) for key in found)

    def close(self) -> None:
        self._redis.close()
        self.address.close()

    def _scan(self, command: Sequence[str], options: Sequence[object]) -> Iterator[list[bytes]]:
        cursor = None
        while cursor != b"0":
            cursor, found = self.call(*command, cursor or 0, *options)
            yield found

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
            f"local OWN_RETENTION = {milliseconds(self.settings.retention_seconds)}\n"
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


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    left = iter(items)
    while page := list(islice(left, PAGE_ENTRIES)):
        yield page


def pairs(flat: Sequence[Any]) -> dict[bytes, Any]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
