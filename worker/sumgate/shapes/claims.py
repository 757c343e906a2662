"""Takes a summary of any shape apart into claims: sentences of prose, and objects of lists."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sumgate.models.verdict import Place
from sumgate.shapes.shape import Fields
from sumgate.shapes.values import below, children
from sumgate.text.sentences import sentence_spans

_MAY_END_SENTENCE = re.compile(r"[.!?।؟۔。！？\n\r\u2028\u2029](?!\Z)")


class Claim(NamedTuple):
    path: str
    values: dict[str, str]
    """What it says, by path: one sentence, or each value of an object."""
    span: tuple[int, int] | None = None
    """Of a sentence, in its field."""

    @property
    def text(self) -> str:
        return " · ".join(self.values.values())

    @property
    def place(self) -> Place:
        start, end = self.span or (None, None)
        return Place(path=self.path, start=start, end=end)


def claims_of(value: Any, fields: Fields) -> list[Claim]:
    """In the order in which they were written. `fields` are those of `value`."""
    if fields.data is None:
        return [it for path, text in fields.prose.items() for it in _sentences(path, text)]
    return list(_claims(value, "", fields, {**fields.prose, **fields.data}))


def _claims(value: Any, path: str, fields: Fields, stated: dict[str, str]) -> Iterator[Claim]:
    if path in fields.prose:
        yield from _sentences(path, fields.prose[path])
    elif path in stated:
        yield Claim(path, {path: stated[path]})
    for key, inner in children(value):
        at = below(path, key)
        if isinstance(value, list) and isinstance(inner, dict):
            yield from _record(inner, at, fields, stated)
        else:
            yield from _claims(inner, at, fields, stated)


def _record(
    record: dict[str, Any], path: str, fields: Fields, stated: dict[str, str]
) -> Iterator[Claim]:
    """A list inside an object has claims of its own."""
    inside = {below(path, key): inner for key, inner in record.items()}
    if values := {at: stated[at] for at in inside if stated.get(at)}:
        yield Claim(path, values)
    for at, inner in inside.items():
        if isinstance(inner, dict | list):
            yield from _claims(inner, at, fields, stated)


def _sentences(path: str, text: str) -> list[Claim]:
    # Most fields are one sentence, which is quicker to see than to work out.
    if not _MAY_END_SENTENCE.search(text):
        return [Claim(path, {path: text}, (0, len(text)))] if text else []
    return [Claim(path, {path: text[a:b]}, (a, b)) for a, b in sentence_spans(text)]
