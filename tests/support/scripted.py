"""A chat server and a LibreTranslate server in one, whose replies a test writes."""

import json
import re
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATHS = ("/v1/chat/completions", "/openai/deployments/small/chat/completions", "/translate")
USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


@dataclass
class Request:
    path: str
    headers: Message
    body: dict
    time: float  # time.monotonic() at its arrival

    @property
    def text(self):
        return "\n".join(message["content"] for message in self.body.get("messages", []))

    @property
    def kind(self):
        if "q" in self.body:
            return "libre"
        schema = self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        keys = json.dumps(schema) if schema else self.text
        if '"translations"' in keys:
            return "translation"
        if "Merge them into one" in self.text:
            return "merge"
        return "title" if '"title"' in keys and '"headline"' not in keys else "summary"

    @property
    def numbered(self):
        """For a merge that chooses by number: each list's entries."""
        lists = re.findall(r"(?m)^(.+) \(room for \d+\):\n((?:\d+\. .*\n)+)", self.text)
        return {key: entries.splitlines() for key, entries in lists}

    @property
    def texts(self):
        """What either kind of translation request wants translated."""
        if self.kind == "libre":
            return self.body["q"] if isinstance(self.body["q"], list) else [self.body["q"]]
        last = self.body["messages"][-1]["content"]
        return json.JSONDecoder().raw_decode(last, last.index('{"texts"'))[0]["texts"]


@dataclass
class Reply:
    status: int = 200
    body: dict | bytes = b""
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    drip: float = 0.0  # seconds between the body's bytes
    hang_up: bool = False


def chat(content, finish_reason="stop", delay=0, *, usage=USAGE, **message):
    if isinstance(content, dict):
        content = json.dumps(content, ensure_ascii=False)
    message = {"role": "assistant", "content": content, **message}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Reply(body={"model": "scripted", "choices": [choice], "usage": usage}, delay=delay)


def error(status, code=None, message="", headers=None):
    return Reply(status, {"error": {"code": code, "message": message}}, headers or {})


def translated(request, fn):
    texts = [fn(text) for text in request.texts]
    if request.kind != "libre":
        return chat({"translations": texts})
    return Reply(
        body={"translatedText": texts if isinstance(request.body["q"], list) else texts[0]}
    )


class ScriptedServer(ThreadingHTTPServer):
    """`port` brings a server back where an earlier one stood."""

    request_queue_size = 512

    def __init__(self, handler=None, *, port=0, host="127.0.0.1"):
        super().__init__((host, port), _Connection)
        self.url = f"http://{host}:{self.server_port}"
        self.requests = []
        self.handler = handler or (lambda request: error(500, message="nothing is scripted"))
        self.languages = None  # the codes that LibreTranslate lists; None for a 404
        self.loaded = None  # what Ollama lists as its loaded models; None for a 404
        self.closed = threading.Event()
        self.connections = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(ConnectionError):  # clients time out and get killed
            super().handle()
        self.server.connections.discard(self.connection)

    def do_GET(self):
        if self.path == "/api/ps" and self.server.loaded is not None:
            self._send(Reply(body={"models": self.server.loaded}))
            return
        codes = self.server.languages if self.path == "/languages" else None
        listed = json.dumps([{"code": code} for code in codes or ()]).encode()
        self._send(Reply(body=listed) if codes else error(404, message="no such path"))

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        request = Request(self.path, self.headers, json.loads(data), time.monotonic())
        self.server.requests.append(request)
        known = self.path.partition("?")[0] in PATHS
        reply = self.server.handler(request) if known else error(404, message="no such path")
        if self.server.closed.wait(reply.delay) or reply.hang_up:
            raise ConnectionResetError
        self._send(reply)

    def _send(self, reply):
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in [bytes([byte]) for byte in body] if reply.drip else [body]:
            self.wfile.write(piece)
            time.sleep(reply.drip)

    def log_message(self, *_):
        pass
