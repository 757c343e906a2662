"""An invented meeting, its notes in every shape, and a folder that is set up for them."""

import json
import shutil
from pathlib import Path

from support import own_rules, texts
from support.scripted import chat, translated

LINES = [
    "Dana said that the billing migration has slipped because the old exporter keeps failing.",
    "Ravi proposed moving the launch to the following month so that testing can finish.",
    "After some discussion everybody agreed to postpone the launch and freeze new features.",
    "Dana will rewrite the exporter before the next planning meeting.",
    "Ravi is going to tell the customers about the delay by the end of the week.",
    "The team also talked briefly about replacing the coffee machine in the kitchen.",
]
TRANSCRIPT = " ".join(LINES)
FIRST = "A failing exporter has pushed the launch back."
SECOND = "No features are added for the time being."
TASK = "Build a more reliable exporter."
IN_KOREAN = "당분간 새로운 기능은 추가하지 않는다."

NOTES = {
    "topic": "Billing launch is postponed",
    "tldr": FIRST,
    "mood": "calm",
    "quote": "the old exporter keeps failing",
    "decisions": [SECOND],
    "action_items": [{"task": TASK, "owner": "Dana", "due": None}],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "topic": {"type": "string", "x-sumgate": "headline"},
        "tldr": {"type": "string", "description": "The outcome, for someone who was away."},
        "mood": {"enum": ["calm", "tense"]},
        "quote": {"type": ["string", "null"], "x-sumgate": "verbatim"},
        "decisions": {"type": "array", "items": {"type": "string"}},
        "action_items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
    },
    "required": list(NOTES),
    "$defs": {
        "item": {
            "type": "object",
            "properties": {
                "task": {"type": "string", "description": "What has to be done."},
                "owner": {"type": "string", "x-sumgate": "skip"},
                "due": {"type": ["string", "null"], "format": "date"},
            },
            "required": ["task", "owner", "due"],
        }
    },
}

SHAPES = {"text": "text", "bullets": "bullets", "schema": SCHEMA, "model": own_rules.Notes}
KINDS = {"text": "text", "bullets": "bullets", "schema": "object", "model": "object"}
# Where `said` puts its second sentence.
SECOND_PATH = {
    "text": "paragraphs.1",
    "bullets": "1",
    "schema": "decisions.0",
    "model": "decisions.0",
}

PROFILES = """
[profiles.text]
shape = "text"
[profiles.bullets]
shape = "bullets"
[profiles.schema]
shape = "notes.json"
[profiles.model]
shape = "own_rules:Notes"
"""


def said(shape, first=FIRST, *others):
    """These sentences as a summary in that shape. With none, a good one."""
    others = list(others or [SECOND])
    if shape == "text":
        return "\n\n".join([first, *others])
    return [first, *others] if shape == "bullets" else NOTES | {"tldr": first, "decisions": others}


def written(value):
    """As a model would write it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def message(profile, value, **fields):
    answer = value if value is ... else written(value)
    return texts.chunk(answer, **{"source": TRANSCRIPT, "profile": profile} | fields)


def set_up(folder, toml=PROFILES):
    shutil.copy(own_rules.__file__, folder)
    Path(folder, "notes.json").write_text(json.dumps(SCHEMA))
    Path(folder, "sumgate.toml").write_text(toml)


def guided_schema(request):
    return request.body.get("response_format", {}).get("json_schema", {}).get("schema")


def answer_in_shape(request):
    """A model that writes the good summary in whichever shape it is asked for."""
    if request.kind == "translation":
        return translated(request, {IN_KOREAN: SECOND}.get)
    if "action_items" in request.text:
        return chat(NOTES)
    return chat({"bullets": said("bullets")} if '"bullets"' in request.text else said("text"))
