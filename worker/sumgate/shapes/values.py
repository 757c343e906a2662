"""Summaries as plain JSON values, whose parts are named by dotted paths such as `items.1.task`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any

from sumgate.text.cleaning import distinct


class Role(StrEnum):
    """What a string in an object is. A schema says so with `x-sumgate`."""

    PROSE = "prose"
    HEADLINE = "headline"
    VERBATIM = "verbatim"
    SKIP = "skip"


DEFAULT = "default"
"""Beside the roles: the part is a pydantic model's default, and says nothing of the source."""

# A longer number is more likely a key, such as a telephone number, than a place in a list.
INDEX = re.compile(r"[0-9]{1,3}")
# "12.50", "€ 4", "4 EUR"; not a date.
_AMOUNT = re.compile(r"\D{0,4}\d[\d., ]*\D{0,4}")
_KEY = re.compile(r'"(?:[^"\\]|\\.)*"|[^.]+')


def below(path: str, key: str | int) -> str:
    """A key that would read as several, or as none, stands in quotation marks: `notes."v1.2"`."""
    if isinstance(key, str) and (not key or "." in key or key[0] == '"'):
        key = json.dumps(key, ensure_ascii=False)
    return f"{path}.{key}" if path else str(key)


def keys_of(path: str) -> list[str]:
    """Each as the path writes it."""
    return _KEY.findall(path)


def above(path: str) -> str:
    return ".".join(keys_of(path)[:-1])


def children(value: Any) -> Iterable[tuple[str | int, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def parts(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The value and all that is in it, in the order in which it was written."""
    yield path, value
    for key, inner in children(value):
        yield from parts(inner, below(path, key))


def strings(value: Any) -> dict[str, str]:
    return {path: part for path, part in parts(value) if isinstance(part, str)}


def with_parts(value: Any, new: Mapping[str, Any], path: str = "") -> Any:
    """A copy with these parts in place of those at their paths. None takes one out."""
    if path in new or not isinstance(value, dict | list):
        return new.get(path, value)
    inside = ((key, inner, below(path, key)) for key, inner in children(value))
    kept = {k: with_parts(it, new, at) for k, it, at in inside if new.get(at, ...) is not None}
    return kept if isinstance(value, dict) else list(kept.values())


def without_duplicates(items: list[Any]) -> list[Any]:
    """A record with an amount may really occur twice, as two equal lines of a bill do."""
    if all(isinstance(item, str) for item in items):
        return distinct(items)
    keyed = (
        (at if _has_amount(item) else json.dumps(item, sort_keys=True), item)
        for at, item in enumerate(items)
    )
    return list(dict(keyed).values())


def _has_amount(item: Any) -> bool:
    return any(
        _AMOUNT.fullmatch(part) if isinstance(part, str) else type(part) in (int, float)
        for _, part in parts(item)
    )


def for_a_person(value: Any) -> list[tuple[str, str]]:
    """A summary of any shape as lines, each with the path that findings would name."""
    if isinstance(value, str):
        return [("" if n else "text", line) for n, line in enumerate(value.splitlines())]
    return [
        (path, part if isinstance(part, str) else json.dumps(part))
        for path, part in parts(value)
        if not (part and isinstance(part, dict | list))
    ]
