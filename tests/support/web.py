"""`sumgate serve` in a process of its own, and summaries that are held for its reviewers."""

import json
import re
import sys
from contextlib import contextmanager

import httpx2

from support import warm
from support.servers import PATIENCE, until

TOKEN = "a-token-for-the-tests"
HOSTILE = "<script>document.title='ran'</script>\"><img src=x onerror=alert(1)>{{7*7}}"

SOURCE = (
    "The ferry terminal will close its north pier for repairs in early spring. "
    "Divers found rust on 12 of the steel piles during a routine inspection. "
    "Boats to the outer islands will leave from the fishing quay in the meantime. "
    "Season tickets stay valid, and a free bus will link the two places."
)
WRONG = "Rust was found on 47 steel piles."
RIGHT = "Rust was found on 12 steel piles."
DOUBTED = {"headline": "North pier closes", "points": ["Island boats use another quay.", WRONG]}


class Server:
    def __init__(self, folder, env, *arguments):
        self.log = folder / f"serve-{len(list(folder.glob('serve-*.log')))}.log"
        command = [sys.executable, "-P", "-m", "sumgate", "serve", "--port", "0", *arguments]
        with self.log.open("ab") as file:
            self.process = warm.popen(
                command, env=env, cwd=folder, stdout=file, stderr=file, start_new_session=True
            )
        self.address = until(self._printed)[1]
        self.url, _, made = self.address.partition("/#token=")
        self.url = self.url.rstrip("/")
        self.http = self.caller(headers={"Authorization": f"Bearer {made or TOKEN}"})

    def caller(self, **options):
        return httpx2.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, **options)

    def held(self, **query):
        return self.http.get("/v1/held", params=query).json()["items"]

    def hold(self, *messages):
        """Sends them, and gives the last once it is held."""
        assert self.http.post("/v1/chunks", json=messages).status_code == 202
        for name in dict.fromkeys(message["document_id"] for message in messages):
            found = until(lambda name=name: self.held(document_id=name))
        return found[-1]

    def _printed(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"Open (\S+)\n", self.log.read_text())


@contextmanager
def serving(folder, env, *arguments):
    server = Server(folder, env, *arguments)
    try:
        yield server
    finally:
        server.http.close()
        server.process.terminate()
        server.process.wait(PATIENCE)


def doubted(document_id, **fields):
    message = {"document_id": document_id, "source": SOURCE, "language": "en"}
    return message | {"output": json.dumps(DOUBTED)} | fields
