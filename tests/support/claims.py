"""Judges one point, or one task of a meeting's notes, for tests of the rules on claims."""

from sumgate import judge

TEXT = {"type": "string"}
ITEM = {"owner": TEXT, "task": TEXT, "due": {"type": ["string", "null"], "format": "date"}}


def schema(**item):
    items = {"type": "array", "items": {"type": "object", "properties": ITEM | item}}
    return {"type": "object", "properties": {"title": TEXT, "action_items": items}}


SCHEMA, FREE_DUE = schema(), schema(due=TEXT)
FORM = {"severity": {"unrelated": "off"}}


def language_of(text):
    return "en" if text.isascii() else "ko"


def on_point(source, point, context=None):
    headline = "Notes" if point.isascii() else "회의 내용"
    output = {"headline": headline, "points": [point]}
    return judge(source, output, language=language_of(point), context=context, **FORM)


def on_item(source, owner, task, due, context=None, shape=SCHEMA):
    output = {"action_items": [{"owner": owner, "task": task, "due": due}]}
    return judge(source, output, shape=shape, language=language_of(task), context=context, **FORM)


def faults(verdict):
    """Each as "rule: evidence"."""
    return [f"{it.rule}: {it.evidence}" for it in verdict.findings if it.reason == "unsupported"]
