"""An event's name and attributes in OpenTelemetry's terms, by the GenAI conventions."""

from typing import Any

from sumgate.jsontext import dumps

EVALUATION = "gen_ai.evaluation.result"

Attributes = dict[str, str | int | float | bool]

_OWN_FIELDS = (
    *("event", "run_id", "document_id", "chunk_index", "language", "revision", "status"),
    *("reason", "cause", "kind", "purpose", "number", "generation", "remedy", "duration_ms"),
)


def describe(event: dict[str, Any]) -> tuple[str, Attributes]:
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
        return value.encode(errors="backslashreplace").decode()
    return dumps(value).decode()
