"""Takes a good and a bad answer through new workers. It plays their model, on loopback.

usage: docker compose exec -T model python - < deploy/smoke/smoke.py
"""

import json
import os
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from sumgate import Client

SOURCE = "The ferry will run four times a day. Residents had asked for more crossings."
GOOD = json.dumps({"headline": "More ferries", "points": ["There will be four boats every day."]})
TITLE = "More ferry crossings"


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["Content-Length"]))
        answer = GOOD if b'"headline"' in request else json.dumps({"title": TITLE})
        choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


def main() -> None:
    port = urlsplit(os.environ["SUMGATE_MODEL_URL"]).port or 80
    model = ThreadingHTTPServer(("127.0.0.1", port), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    name = f"smoke-{uuid.uuid4().hex}"
    with Client(os.environ["SUMGATE_REDIS_URL"]) as client:
        for index, output in enumerate([GOOD, "Sure!"]):
            place = {"document_id": name, "chunk_index": index, "chunk_count": 2}
            client.submit(place | {"source": SOURCE, "output": output, "language": "en"})
        document = client.wait(name, timeout=120)
        histories = {
            record.chunk_index: [attempt.reason for attempt in record.attempts]
            for record in (result.record for result in client.read())
            if record.type == "chunk" and record.document_id == name
        }
    found = document.status, document.title, histories
    if found != ("complete", TITLE, {0: [None], 1: ["notJSON", None]}):
        sys.exit(f"smoke test failed: {found}")
    print("smoke test passed")


if __name__ == "__main__":
    main()
