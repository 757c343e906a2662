"""Events as OpenTelemetry log records, over OTLP/HTTP. The OTEL_* variables say where to."""

import logging
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.logs.export import LogRecordExportResult
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

from sumgate.jsontext import dumps
from sumgate.sinks.base import SinkError
from sumgate.sinks.otlp_attributes import describe

# Collectors and proxies refuse large requests, and a refused one would be offered for ever.
REQUEST_BODY_BYTES = 256 * 1024

_SEVERITIES = {
    "info": SeverityNumber.INFO,
    "warning": SeverityNumber.WARN,
    "error": SeverityNumber.ERROR,
}


class OtlpSink:
    """Calls the exporter itself: the SDK's processors drop what they cannot deliver."""

    def __init__(self) -> None:
        logging.getLogger("opentelemetry.util.re").addFilter(_without_the_header)
        self._exporter = OTLPLogExporter()
        ours = Resource.create({SERVICE_NAME: "sumgate"})
        self._resource = ours.merge(OTELResourceDetector().detect())
        self._scope = InstrumentationScope("sumgate", version("sumgate"))

    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        batch: list[ReadableLogRecord] = []
        size = 0
        for event in events:
            body = dumps(event)
            if batch and size + len(body) > REQUEST_BODY_BYTES:
                self._export(batch)
                batch, size = [], 0
            batch.append(self._record(event, body.decode()))
            size += len(body)
        if batch:
            self._export(batch)

    def _export(self, batch: list[ReadableLogRecord]) -> None:
        if self._exporter.export(batch) is not LogRecordExportResult.SUCCESS:
            raise SinkError("the collector at OTEL_EXPORTER_OTLP_ENDPOINT did not take the events")

    def _record(self, event: dict[str, Any], body: str) -> ReadableLogRecord:
        name, attributes = describe(event)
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
