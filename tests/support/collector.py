"""An OTLP/HTTP receiver that decodes requests with OpenTelemetry's own protobuf definitions."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status = 200
        self.most_records = None  # in a request; more get a 413
        self.reply = b""
        self.requests = []
        self.refused = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def records(self):
        resources = (resource for _, body in self.requests for resource in body.resource_logs)
        return [r for one in resources for scope in one.scope_logs for r in scope.log_records]


def attributes(owner):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in owner.attributes}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status if self.path == "/v1/logs" else 404
        request, most = ExportLogsServiceRequest.FromString(body), self.server.most_records
        if most and len(request.resource_logs[0].scope_logs[0].log_records) > most:
            status = 413
        if status == 200:
            self.server.requests.append((self.headers, request))
        else:
            self.server.refused += 1
        self.send_response(status)
        self.send_header("Content-Length", str(len(self.server.reply)))
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *_):
        pass
