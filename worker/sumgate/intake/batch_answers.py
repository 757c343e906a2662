"""What a line of an OpenAI Batch file says, as the fields of a chunk result."""

from typing import Any

from sumgate.errors import InvalidChunk

ANSWER_FIELDS = ("output", "finish_reason", "model", "usage", "error")


def is_batch_line(fields: dict[str, Any]) -> bool:
    return (
        "custom_id" in fields
        and "source" not in fields
        and ("response" in fields or "error" in fields)
    )


def answer_in(line: dict[str, Any]) -> dict[str, Any]:
    response = _object(line.get("response"))
    body = _object(response.get("body"))
    status = str(response.get("status_code") or 200)
    if error := line.get("error") or body.get("error") or (status != "200" and f"HTTP {status}"):
        return {"output": None, "error": error}
    if "choices" in body:
        answer = _chat_completion(body)
    elif "output" in body:
        answer = _response(body)
    else:
        raise InvalidChunk("response.body: is neither a chat completion nor a response")
    return answer | {"model": body.get("model")}


def _chat_completion(body: dict[str, Any]) -> dict[str, Any]:
    choice = next(iter(_objects(body["choices"])), {})
    message = _object(choice.get("message"))
    refusal = message.get("refusal")
    return {
        "output": message.get("content", choice.get("text")),
        "error": f"refusal: {refusal}" if refusal else None,
        "finish_reason": choice.get("finish_reason"),
        "usage": body.get("usage"),
    }


def _response(body: dict[str, Any]) -> dict[str, Any]:
    """A batch for /v1/responses."""
    parts = [part for item in _objects(body["output"]) for part in _objects(item.get("content"))]
    texts = [str(part.get("text") or "") for part in parts if part.get("type") == "output_text"]
    refusals = [part.get("refusal") for part in parts if part.get("type") == "refusal"]
    stopped = _object(body.get("incomplete_details")).get("reason") or "stop"
    usage = _object(body.get("usage"))
    return {
        "output": "".join(texts) if texts else None,
        "error": f"refusal: {refusals[0]}" if refusals else None,
        "finish_reason": "length" if stopped == "max_output_tokens" else stopped,
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
        },
    }


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
