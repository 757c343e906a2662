"""The connection: commands, scripts, and errors that a person can read."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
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
from sumgate.store.keys import DOCUMENT_SLOT, JUDGES, NAME_LENGTH, SINK_GROUP_PREFIX, Keys, lanes

T = TypeVar("T")

REPLICA_WAIT_SECONDS = 5
# Whatever can be long is gone through in pages, so that no command holds Redis up.
PAGE_ENTRIES = 200
PAGE_BYTES = 2**20
# The settings that scripts find in `setting`, with the times in milliseconds.
_TIMES = ("retention", "lease", "outage", "document_timeout", "producer_timeout")
_LIMITS = (
    "max_backlog",
    "max_unread",
    "max_message_bytes",
    "max_concurrent_calls",
    "max_calls_per_minute",
    "max_tokens_per_minute",
    "max_tokens_per_day",
)


class Database:
    """Replies come back raw, which is the one shape that Redis 6.2 to 8 and Valkey share.

    What a full Redis refuses is run again in a way that it allows, since finishing work is what
    frees it. Only `offer` and `call_if_room` take no for an answer.
    """

    def __init__(self, settings: Settings, *, broker: bool = False) -> None:
        self.settings = settings
        self.keys = Keys.under(settings.namespace)
        self.address = Address(settings, broker=broker)
        self._redis: Any = redis.Redis.from_pool(self.address.pool())
        self._redis.response_callbacks.clear()
        self._script = cache(lambda name: self._redis.register_script(self._source(name)))

    def call(self, *command: object) -> Any:
        try:
            return self.call_if_room(*command)
        except StoreFull:
            return self._in_a_script([command])[0]

    def call_if_room(self, *command: object) -> Any:
        with self._explained():
            return self._redis.execute_command(*command)

    def call_all(self, commands: Iterable[Sequence[object]]) -> Any:
        """In one round trip. They must be safe to repeat."""
        commands = list(commands)
        try:
            with self._explained(), self._redis.pipeline(transaction=False) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                return pipeline.execute()
        except StoreFull:
            return self._in_a_script(commands)

    def script(self, name: str, **arguments: object) -> Any:
        """Runs lua/<name>.lua, which finds the arguments in `args`."""
        try:
            return self._run(name, arguments, even_if_full=False)
        except StoreFull:
            # Redis refuses a script's first write or none, so nothing has happened yet.
            return self._run(name, arguments, even_if_full=True)

    def offer(self, name: str, *, even_if_full: bool, **arguments: object) -> Any:
        """As `script`, for a producer's messages. It returns once the replicas have them too."""
        # Asked first too, or each try would leave a duplicate while a replica is missing.
        self.replicate("nothing more was sent")
        at_risk = "what was sent last is not safe yet, so send it again"
        return self._run(name, arguments, even_if_full=even_if_full, at_risk=at_risk)

    def replicate(self, at_risk: str) -> None:
        """Returns once the replicas have all that was written so far, so no failover undoes it."""
        if self.settings.min_replicas:
            # A replica that has this write has all earlier ones too.
            write = {"commands": [["HINCRBY", self.keys.meta, "replicated", 1]]}
            self._run("commands", write, even_if_full=True, at_risk=at_risk)

    def now(self) -> int:
        """Redis's clock, in milliseconds."""
        seconds, microseconds = map(int, self.call("TIME"))
        return seconds * 1000 + microseconds // 1000

    def members(self, *sorted_sets: str) -> Iterator[str]:
        """Gives every one that stays in its set at least once, even if its score changes."""
        for name in sorted_sets:
            yield from islice(self._scan(("ZSCAN", name), ("COUNT", PAGE_ENTRIES)), 0, None, 2)

    def names_under(self, prefix: str) -> Iterator[str]:
        """Of documents or runs. Nothing lists them, so it goes through Redis's keys."""
        # A namespace such as "a:run" has keys that begin like the runs of namespace "a".
        options = ("MATCH", prefix + "[0-9a-f]" * NAME_LENGTH, "COUNT", 10 * PAGE_ENTRIES)
        return (key.removeprefix(prefix) for key in self._scan(("SCAN",), options))

    def close(self) -> None:
        self._redis.close()
        self.address.close()

    def _scan(self, command: Sequence[str], options: Sequence[object]) -> Iterator[str]:
        cursor = None
        while cursor != b"0":
            cursor, found = self.call(*command, cursor or 0, *options)
            yield from map(bytes.decode, found)

    def _in_a_script(self, commands: Sequence[Sequence[Any]]) -> Any:
        encode = self._redis.get_encoder().encode
        return self.script("commands", commands=[list(map(encode, each)) for each in commands])

    def _run(self, name: str, arguments: object, *, even_if_full: bool, at_risk: str = "") -> Any:
        """With `at_risk` it waits for the replicas, and says that if too few have its writes."""
        # Lua's reader knows only msgpack's older format, in which bytes are strings.
        args = [msgpack.packb(arguments, use_bin_type=False), int(even_if_full)]
        # Proxies and managed services route a script by its first key, and refuse one without.
        script, keys, replicas = self._script(name), [self.keys.meta], self.settings.min_replicas
        with self._explained():
            if not (at_risk and replicas):
                return script(keys, args)
            # WAIT covers only the writes of its own connection.
            with self._redis.pipeline(transaction=False) as pipeline:
                script(keys, args, pipeline)
                pipeline.wait(replicas, milliseconds(REPLICA_WAIT_SECONDS))
                reply, copies = pipeline.execute()
        if copies >= replicas:
            return reply
        # A master that has been replaced may not know it yet, but its replicas have left.
        self._reconnect()
        raise StoreUnavailable(
            f"Redis at {self.address.shown} has {copies} of the {replicas} replicas that"
            f" SUMGATE_MIN_REPLICAS asks for; {at_risk}",
            RedisOutage.NO_REPLICAS,
        )

    def _reconnect(self) -> None:
        """The sentinels, a name or a proxy may lead to another server by now."""
        self._redis.connection_pool.disconnect(inuse_connections=False)

    def _source(self, name: str) -> str:
        seen: set[str] = set()

        def text(file: str) -> str:
            """With what it includes, each file once."""
            if file in seen:
                return ""
            seen.add(file)
            code = files("sumgate.store").joinpath(f"lua/{file}.lua").read_text(encoding="utf-8")
            return re.sub(r"(?m)^-- include (\S+)$", lambda it: text(f"include/{it[1]}"), code)

        times = {name: milliseconds(getattr(self.settings, f"{name}_seconds")) for name in _TIMES}
        constants = {
            "key": asdict(self.keys),
            "setting": times | {name: getattr(self.settings, name) for name in _LIMITS},
            "FORMAT": FORMAT,
            "JUDGES": JUDGES,
            "DOCUMENT": DOCUMENT_SLOT,
            "SINK": SINK_GROUP_PREFIX,
            "PAGE_ENTRIES": PAGE_ENTRIES,
            "PAGE_BYTES": PAGE_BYTES,
            "PRIORITIES": list(Priority),
            "RANKS": {priority: rank for rank, priority in enumerate(Priority, 1)},
            "PLAIN_LANES": lanes(*JOB_QUEUES),
        }
        head = "".join(f"local {each} = {_as_lua(value)}\n" for each, value in constants.items())
        return head + text("include/base") + text(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            ours = explain(error, self.address)
            if getattr(ours, "cause", None) in (RedisOutage.READ_ONLY, RedisOutage.MASTER_DOWN):
                self._reconnect()
            raise ours from None


class StorePart:
    def __init__(self, database: Database) -> None:
        self._database, self._keys, self._settings = database, database.keys, database.settings
        self._call, self._script = database.call, database.script

    def _lanes(self, *queues: str) -> list[str]:
        """The sorted sets that have these queues' jobs."""
        names = [*lanes(*queues), *map(bytes.decode, self._call("SMEMBERS", self._keys.lanes))]
        return [self._keys.due + name for name in names if name.startswith(queues)]


def _as_lua(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_as_lua(it)}" for name, it in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(_as_lua, value)) + "}"
    return json.dumps(value, ensure_ascii=False)


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    left = iter(items)
    while page := list(islice(left, PAGE_ENTRIES)):
        yield page


def pairs(flat: Sequence[Any]) -> dict[bytes, Any]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
