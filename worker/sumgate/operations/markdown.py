"""A document's record as Markdown, in any shape, with each item's quotations below it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sumgate.models.records import ChunkSupport, DocumentRecord
from sumgate.operations.outcomes import caveats
from sumgate.operations.wording import clock_time, label, plain
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import below, children

# What starts emphasis, code, a link, a picture, HTML, a table or a formula. An underscore within
# a word and an ampersand that starts no entity mean nothing.
_INLINE_MARK = re.compile(r"[\\`*\[\]<>|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|#(?=#*$)")
_BLOCK_MARK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#+=-]))")
_LIST_MARK = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s*")


def as_markdown(record: DocumentRecord, *, named: bool = False) -> list[str]:
    """Its lines; none if it has no summary. If `named`, they tell which document it is."""
    summary = record.summary if record.shape else record.points
    if not summary:
        return []
    page = _Page(record.support or {})
    if isinstance(summary, str):
        blocks = list(page.prose(summary))
    elif isinstance(summary, dict):
        blocks = list(page.sections(summary, record.title))
    else:
        blocks = [list(page.items(summary, "" if record.shape else "points"))]
    if lacks := caveats(record):
        # It is pasted without the terminal's complaints.
        blocks.insert(0, [f"**Note:** {escaped('; '.join(lacks))}."])
    if named:
        blocks.insert(0, [f"From {escaped(record.document_id)}"])
    if record.title or not record.shape:
        blocks.insert(0, [f"# {escaped(record.title or record.document_id)}"])
    return [line for block in blocks for line in (*block, "")][:-1]


def escaped(text: str) -> str:
    """As one line that a wiki and a terminal show as it is."""
    line = _INLINE_MARK.sub(r"\\\g<0>", " ".join(text.split()))
    return plain(_BLOCK_MARK.sub(r"\1\\", line))


class _Page:
    def __init__(self, support: dict[str, list[ChunkSupport]]) -> None:
        self._support = support
        self._is_quoted = any(span.quote for spans in support.values() for span in spans)

    def prose(self, text: str) -> Iterator[list[str]]:
        """Its own headings and lists stay."""
        end = 0
        for path, words in TEXT.fields(text).prose.items():
            start = text.index(words, end)
            mark, end = text[end:start].rpartition("\n")[2], start + len(words)
            if _LIST_MARK.fullmatch(mark):
                yield [f"- {escaped(words)}", *_indented(self._quotations(path))]
            elif "#" in mark:
                yield [f"## {escaped(words)}"]
            else:
                yield [escaped(words), *self._quotations(path)]

    def sections(self, value: dict[str, Any], title: str | None) -> Iterator[list[str]]:
        """Single values come first, so that none seems to belong to the list above it."""
        lists = {key: inner for key, inner in value.items() if isinstance(inner, dict | list)}
        for key, inner in value.items():
            if key not in lists and inner not in (None, "", title):
                yield [_labelled(key, inner), *self._quotations(below("", key))]
        for key, inner in lists.items():
            yield [f"## {escaped(label(key))}"]
            yield list(self.items(inner, below("", key))) or ["None."]

    def items(self, value: Any, path: str) -> Iterator[str]:
        for key, inner in children(value):
            at = below(path, key)
            if inner in (None, ""):
                continue
            if not isinstance(inner, dict | list):
                yield f"- {_labelled(key, inner)}"
                yield from _indented(self._quotations(at, listed=isinstance(key, int)))
            elif isinstance(key, int) and isinstance(inner, dict):
                yield from self._record(inner, at)
            else:
                yield f"- **{escaped(label(key))}:**{'' if inner else ' None.'}"
                yield from _indented(self.items(inner, at))

    def _record(self, value: dict[str, Any], path: str) -> Iterator[str]:
        """An object of a list is one line, as "who does what by when" is one statement."""
        nested = {key: inner for key, inner in value.items() if isinstance(inner, dict | list)}
        own = [key for key in value if key not in nested and value[key] not in (None, "")]
        yield "- " + " · ".join(_labelled(key, value[key]) for key in own)
        yield from _indented(self._quotations(*(below(path, key) for key in own), listed=True))
        yield from _indented(self.items(nested, path))

    def _quotations(self, *paths: str, listed: bool = False) -> Iterator[str]:
        spans = [span for path in paths for span in self._support.get(path, []) if span.quote]
        for n, line in enumerate(dict.fromkeys(map(_quotation, spans))):
            yield from [">", line] if n else [line]
        # What a model has made up usually has none.
        if listed and self._is_quoted and not spans:
            yield "> *No quotation found.*"


def _quotation(span: ChunkSupport) -> str:
    said = [escaped(span.speaker)] if span.speaker else []
    if span.time is not None:
        said.append(clock_time(span.time))
    return f"> “{escaped(span.quote or '')}”" + (f" ({', '.join(said)})" if said else "")


def _labelled(key: str | int, value: Any) -> str:
    words = {True: "yes", False: "no"}[value] if isinstance(value, bool) else value
    text = escaped(words if isinstance(words, str) else json.dumps(words))
    return text if isinstance(key, int) else f"**{escaped(label(key))}:** {text}"


def _indented(lines: Iterator[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)
