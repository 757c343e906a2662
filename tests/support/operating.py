"""An operator at a pipeline."""

import json
from itertools import count, takewhile

from sumgate.store.encoding import unpack
from support.commands import json_lines
from support.servers import PATIENCE, start_sumgate

HOSTILE = "\x1b]0;owned\x07\x1b[2J[bold red]x[/] [/oops] :smile: \u202e\x9b"


def rows(pipeline, *arguments, status=0, **settings):
    done = pipeline.command(*arguments, "--json", **settings)
    assert done.returncode == status, done.stderr
    return json_lines(done.stdout)


def text(pipeline, *arguments, status=0):
    done = pipeline.command(*arguments)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def refusal(pipeline, *arguments):
    """The one line of an error."""
    [line] = text(pipeline, *arguments, status=2).splitlines()
    return line


def is_inert(output):
    """Hostile text is there to be read, and none of it has acted."""
    return "[bold" in output and "[/oops]" in output and not set(output) & set("\x1b\x07\u202e\x9b")


def background(pipeline, *arguments):
    return start_sumgate(arguments, pipeline.folder, pipeline.environment())


def outcome(process):
    output, _ = process.communicate(timeout=PATIENCE)
    return process.returncode, json.loads(output)


def unpacked(fields):
    """A hash or a stream's entry, with its pieces joined and whatever was packed readable."""
    pieces = list(takewhile(bool, (fields.pop(b"%d" % n, None) for n in count(1))))
    if pieces:
        fields[b"s:0"] += b"".join(pieces)
    packed = (b"s:", b"record", b"lines")
    return {
        name: unpack(value) if name.startswith(packed) else value for name, value in fields.items()
    }


def keys_holding(pipeline, needle):
    """The names of the namespace's keys from which these bytes can be read."""
    redis = pipeline.redis
    readers = {
        b"hash": lambda key: unpacked(redis.hgetall(key)),
        b"stream": lambda key: [unpacked(fields) for _, fields in redis.xrange(key)],
        b"list": lambda key: redis.lrange(key, 0, -1),
        b"zset": lambda key: redis.zrange(key, 0, -1),
        b"set": redis.smembers,
        b"string": redis.get,
        b"none": lambda key: None,
    }
    keys = redis.scan_iter(pipeline.key("*"), count=1000)
    found = (key for key in keys if needle in repr(readers[redis.type(key)](key)))
    return {key.decode().split(":")[1] for key in found}
