"""A user's plug-ins, written against sumgate 0.1.0. Never edit them to make a change pass."""

import json
from collections.abc import Sequence
from pathlib import Path

from sumgate.models.calls import (
    CallFailed,
    ChatReply,
    ChatRequest,
    Failure,
    Generator,
    Text,
    Translation,
    Translator,
)
from sumgate.sinks.base import Sink, SinkError, json_lines

ENGLISH = ["North pier closes for repairs", "Rusty piles force a closure of roughly two months."]
KOREAN = ["북쪽 부두 보수 공사로 폐쇄", "녹슨 기둥 때문에 약 두 달 동안 문을 닫는다."]


def first_time(name):
    """True once, whichever process asks."""
    try:
        Path(name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


class Model(Generator):
    """Busy at first. Refuses a source that says "Forbidden"."""

    def __init__(self, settings):
        self.name = f"model of {settings.namespace}"

    def generate(self, request: ChatRequest) -> ChatReply:
        prompt = "".join(message["content"] for message in request.messages)
        if "Forbidden" in prompt:
            raise CallFailed(Failure.REFUSAL, "not this one", status=400)
        if first_time("model-was-busy"):
            raise CallFailed(Failure.RATE_LIMITED, retry_after=0.01)
        assert request.max_tokens > 0 and isinstance(request.sampling, dict)
        assert request.fallback is False and isinstance(request.remedy, str | None)
        known = {"title": "Harbour works", "headline": ENGLISH[0], "points": ENGLISH[1:]}
        answer = {key: known[key] for key in request.schema["properties"]}
        return ChatReply(json.dumps(answer), "stop", model=self.name)


class Glossary(Translator):
    def __init__(self, settings):
        self.known = {("ko", text): korean for text, korean in zip(ENGLISH, KOREAN, strict=True)}

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        assert attempt == 1 and {text.language for text in texts} <= {"en", None}
        return Translation([self.known.get((target, t.text), "") for t in texts], model="glossary")


class Archive(Sink):
    """Fails at first, and then appends to `archive.jsonl`."""

    def emit(self, events):
        if first_time("archive-was-down"):
            raise SinkError("the archive is down")
        with Path("archive.jsonl").open("ab") as file:
            file.write(json_lines(events))


def archive(settings):
    return Archive()


def note_settings(settings):
    """A sink that leaves the settings which it was given in `settings.json`."""

    def plain(value):
        return value.get_secret_value() if hasattr(value, "get_secret_value") else str(value)

    if first_time("settings-were-noted"):
        values = {name: getattr(settings, name) for name in type(settings).model_fields}
        Path("settings.json").write_text(json.dumps(values, default=plain))
    return Archive()
