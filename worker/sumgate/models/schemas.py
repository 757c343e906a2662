"""JSON Schemas of the public contract."""

from typing import Any

from pydantic import TypeAdapter

from sumgate.models.chunk import ChunkResult
from sumgate.models.events import AnyEvent
from sumgate.models.records import Record, RegenerationRequest

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def json_schemas() -> dict[str, dict[str, Any]]:
    """They allow further fields, so that a reader keeps working when a version adds one."""
    return {
        "input": _schema("A chunk result, as a producer sends it", ChunkResult),
        "result": _schema("A record of the output stream", Record),
        "regeneration-request": _schema("A request for another answer", RegenerationRequest),
        "event": _schema("An event, as sinks receive it", AnyEvent),
    }


def _schema(title: str, model: Any) -> dict[str, Any]:
    mode: Any = "validation" if model is ChunkResult else "serialization"
    schema = TypeAdapter(model).json_schema(mode=mode)
    # OpenAPI's keyword, which strict validators refuse. Requiring the tag does its work.
    if tag := schema.pop("discriminator", None):
        schema |= {"type": "object", "required": [tag["propertyName"]]}
    return {"$schema": DIALECT} | schema | {"title": title}
