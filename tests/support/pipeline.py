"""One namespace on a real Redis, seen from outside as producers and consumers see it."""

import json
import threading
import uuid

from support.scripted import ScriptedServer, chat
from support.servers import PATIENCE, Worker, environment, run_sumgate, until
from support.texts import GOOD


class Pipeline:
    def __init__(self, server, folder, **settings):
        self.server = server
        self.redis = server.redis
        self.folder = folder
        self.model = ScriptedServer(answer_well)
        self.workers = []
        self.settings = {
            "redis_url": server.url,
            "namespace": f"test-{uuid.uuid4().hex[:8]}",
            "model_url": f"{self.model.url}/v1",
            "model": "scripted",
            "backoff_seconds": 0.05,
            "volatile_redis": True,
        } | settings

    def __enter__(self):
        self.model.__enter__()
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.model.__exit__()

    def key(self, name):
        return f"{self.settings['namespace']}:{name}"

    def environment(self, **settings):
        """A setting of None is left out."""
        merged = self.settings | settings
        return environment(**{name: value for name, value in merged.items() if value is not None})

    def start(self, *arguments, env=None, command=("sumgate", "worker"), prefix=(), **settings):
        log = self.folder / f"worker-{len(self.workers)}.log"
        env = self.environment(**settings) | (env or {})
        self.workers.append(Worker(log, env, *arguments, command=command, prefix=prefix))
        return self.workers[-1]

    def command(self, *arguments, stdin=None, **settings):
        return run_sumgate(
            arguments, self.folder, self.environment(**settings), stdin, timeout=PATIENCE
        )

    def send(self, *messages, to="in"):
        with self.redis.pipeline() as together:
            for message in messages:
                data = message if isinstance(message, bytes) else json.dumps(message)
                together.xadd(self.key(to), {"data": data})
            together.execute()

    def entries(self, stream):
        return [fields for _, fields in self.redis.xrange(self.key(stream))]

    def records(self, kind, document_id=None):
        found = [json.loads(fields[b"data"]) for fields in self.entries("out")]
        return [r for r in found if r["type"] == kind and document_id in (None, r["document_id"])]

    def wait(self, kind, count=1, document_id=None):
        until(lambda: len(self.records(kind, document_id)) >= count)
        return self.records(kind, document_id)

    def finish(self, message):
        """Send one chunk, and give its record."""
        self.send(message)
        return self.wait("chunk", 1, message["document_id"])[-1]

    def dead(self, count):
        until(lambda: self.redis.xlen(self.key("dead")) >= count)
        return self.entries("dead")

    def events(self, name, count=1, document_id=None):
        def found():
            lines = (line for worker in self.workers for line in worker.lines(name))
            return [line for line in lines if document_id in (None, line.get("document_id"))]

        until(lambda: len(found()) >= count)
        return found()

    def idle(self):
        until(lambda: not self.redis.xlen(self.key("in")))


def answer_well(request):
    return chat({"title": "Repairs at the north pier"} if request.kind == "title" else GOOD)


def in_turn(*replies):
    """A handler that gives these replies in order, and then the last one for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class OnHold:
    """A handler that keeps the first call open until `release`, and answers later ones at once."""

    def __init__(self, reply):
        self._released = threading.Event()
        self._first = threading.Lock()
        self._reply = reply

    def __call__(self, request):
        if self._first.acquire(blocking=False):
            self._released.wait()
        return self._reply

    def release(self):
        self._released.set()


def story(record):
    """A history as (kind, reason) pairs."""
    return [(attempt["kind"], attempt["reason"]) for attempt in record["attempts"]]
