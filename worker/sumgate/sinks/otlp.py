"""Events as OpenTelemetry log records, over OTLP/HTTP. The OTEL_* variables say where to."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from typing import Any

import requests
from google.protobuf.message import DecodeError
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.logs.export import LogRecordExportResult
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from sumgate.decoding import encodable
from sumgate.jsontext import dumps
from sumgate.sinks.base import EventsRefused, SinkError

# Collectors and proxies refuse large requests.
REQUEST_BODY_BYTES = 256 * 1024

_SEVERITIES = {"info": SeverityNumber.INFO, "warning": SeverityNumber.WARN}
_OWN_FIELDS = (
    *("event", "run_id", "document_id", "chunk_index", "language", "revision", "status"),
    *("reason", "cause", "kind", "purpose", "number", "generation", "remedy", "duration_ms"),
)


class OtlpSink:
    """Calls the exporter itself: the SDK's processors drop what they cannot deliver."""

    def __init__(self) -> None:
        logging.getLogger("opentelemetry.util.re").addFilter(_without_the_header)
        # The exporter says only that it failed, so the reply is taken from its session.
        self._reply: requests.Response | None = None
        session = requests.Session()
        session.hooks["response"].append(lambda reply, **_: setattr(self, "_reply", reply))
        self._exporter = OTLPLogExporter(session=session)
        ours = Resource.create({SERVICE_NAME: "sumgate"})
        self._resource = ours.merge(OTELResourceDetector().detect())
        self._scope = InstrumentationScope("sumgate", version("sumgate"))

    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        batch: list[ReadableLogRecord] = []
        size = refused = 0
        for event in events:
            body = dumps(event)
            if batch and size + len(body) > REQUEST_BODY_BYTES:
                refused += self._export(batch)
                batch, size = [], 0
            batch.append(self._record(event, body.decode()))
            size += len(body)
        if batch:
            refused += self._export(batch)
        if refused:
            raise EventsRefused(f"the collector refused {refused} events for good", refused)

    def _export(self, batch: list[ReadableLogRecord]) -> int:
        """Returns how many the collector refuses for good: OTLP forbids sending those again."""
        self._reply = None
        if self._exporter.export(batch) is LogRecordExportResult.SUCCESS:
            with suppress(DecodeError):
                said = ExportLogsServiceResponse.FromString(getattr(self._reply, "content", b""))
                return min(max(said.partial_success.rejected_log_records, 0), len(batch))
            return 0
        status = getattr(self._reply, "status_code", None)
        if status == 413 and (half := len(batch) // 2):
            return self._export(batch[:half]) + self._export(batch[half:])
        if status in (400, 413):
            return len(batch)
        # Also for a wrong key or path: once that is mended, the events arrive.
        problem = "the collector at OTEL_EXPORTER_OTLP_ENDPOINT did not take the events"
        raise SinkError(f"{problem} (HTTP {status})" if status else problem)

    def _record(self, event: dict[str, Any], body: str) -> ReadableLogRecord:
        name, attributes = _describe(event)
        milliseconds = round(datetime.fromisoformat(event["timestamp"]).timestamp() * 1000)
        record = LogRecord(
            event_name=name,
            timestamp=milliseconds * 1_000_000,
            severity_text=event["level"],
            severity_number=_SEVERITIES.get(event["level"], SeverityNumber.ERROR),
            attributes=attributes,
            body=body,
        )
        return ReadableLogRecord(record, self._resource, self._scope)


def _without_the_header(record: logging.LogRecord) -> bool:
    """The SDK's warning about a malformed header quotes it, key and all."""
    record.msg, record.args = "OTEL_EXPORTER_OTLP_HEADERS: one that is not name=value is unused", ()
    return True


def _describe(event: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """An event's name and attributes, by OpenTelemetry's GenAI conventions."""
    name, found = f"sumgate.{event['event']}", {"log.record.uid": event["event_id"]}
    found |= {f"sumgate.{field}": event.get(field) for field in _OWN_FIELDS}
    for key, value in event.get("metadata", {}).items():
        # Protobuf takes neither a lone surrogate nor a huge number, and one would block the sink.
        text = encodable(value) if isinstance(value, str) else dumps(value).decode()
        found[f"sumgate.metadata.{key}"] = text
    if event["event"] == "attempt_recorded":
        usage, reason, is_outage = (
            event.get("usage") or {},
            event["reason"],
            event["kind"] == "outage",
        )
        rules = [finding["rule"] for finding in event["findings"]]
        found |= {
            "gen_ai.request.model": event.get("model"),
            "gen_ai.usage.input_tokens": usage.get("prompt_tokens"),
            "gen_ai.usage.output_tokens": usage.get("completion_tokens"),
            "error.type": rules[-1] if rules and (is_outage or reason == "modelFailed") else None,
        }
        if not is_outage:
            name = "gen_ai.evaluation.result"
            found |= {
                "gen_ai.evaluation.name": f"sumgate.{event['purpose']}",
                "gen_ai.evaluation.score.label": "fail" if reason else "pass",
                "gen_ai.evaluation.score.value": 0.0 if reason else 1.0,
                "gen_ai.evaluation.explanation": reason
                and f"{reason}: {', '.join(dict.fromkeys(rules))}",
            }
    return name, {key: value for key, value in found.items() if value is not None}
