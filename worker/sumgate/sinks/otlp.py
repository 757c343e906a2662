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

_SEVERITIES = {
    "info": SeverityNumber.INFO,
    "warning": SeverityNumber.WARN,
    "error": SeverityNumber.ERROR,
}

EVALUATION = "gen_ai.evaluation.result"

Attributes = dict[str, str | int | float | bool]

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
        taken = self._exporter.export(batch) is LogRecordExportResult.SUCCESS
        return self._rejected_in_part(len(batch)) if taken else self._refused(batch)

    def _rejected_in_part(self, sent: int) -> int:
        with suppress(DecodeError):
            said = ExportLogsServiceResponse.FromString(self._reply.content if self._reply else b"")
            return min(max(said.partial_success.rejected_log_records, 0), sent)
        return 0

    def _refused(self, batch: list[ReadableLogRecord]) -> int:
        status = None if self._reply is None else self._reply.status_code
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
            severity_number=_SEVERITIES[event["level"]],
            attributes=attributes,
            body=body,
        )
        return ReadableLogRecord(record, self._resource, self._scope)


def _without_the_header(record: logging.LogRecord) -> bool:
    """The SDK's warning about a malformed header quotes it, key and all."""
    record.msg, record.args = "OTEL_EXPORTER_OTLP_HEADERS: one that is not name=value is unused", ()
    return True


def _describe(event: dict[str, Any]) -> tuple[str, Attributes]:
    """An event's name and attributes, by OpenTelemetry's GenAI conventions."""
    name = f"sumgate.{event['event']}"
    found = {"log.record.uid": event["event_id"]}
    found |= {f"sumgate.{field}": event.get(field) for field in _OWN_FIELDS}
    for key, value in event.get("metadata", {}).items():
        found[f"sumgate.metadata.{key}"] = _as_text(value)
    if event["event"] == "attempt_recorded":
        found |= _call(event)
        if event["kind"] != "outage":
            name = EVALUATION
            found |= _evaluation(event)
    return name, {key: value for key, value in found.items() if value is not None}


def _call(attempt: dict[str, Any]) -> dict[str, Any]:
    usage, findings = attempt["usage"] or {}, attempt["findings"]
    failed = attempt["kind"] == "outage" or attempt["reason"] == "modelFailed"
    return {
        "gen_ai.request.model": attempt["model"],
        "gen_ai.usage.input_tokens": usage.get("prompt_tokens"),
        "gen_ai.usage.output_tokens": usage.get("completion_tokens"),
        "error.type": findings[-1]["rule"] if failed and findings else None,
    }


def _evaluation(attempt: dict[str, Any]) -> dict[str, Any]:
    reason = attempt["reason"]
    rules = ", ".join(dict.fromkeys(finding["rule"] for finding in attempt["findings"]))
    return {
        "gen_ai.evaluation.name": f"sumgate.{attempt['purpose']}",
        "gen_ai.evaluation.score.label": "fail" if reason else "pass",
        "gen_ai.evaluation.score.value": 0.0 if reason else 1.0,
        "gen_ai.evaluation.explanation": reason and f"{reason}: {rules}",
    }


def _as_text(value: object) -> str:
    """Protobuf takes neither a lone surrogate nor a huge number, and one would block the sink."""
    if isinstance(value, str):
        return encodable(value)
    return dumps(value).decode()
