"""Summaries as plain JSON values, whose parts are named by dotted paths such as `items.1.task`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

from sumgate.judging.text.cleaning import distinct


class Role(StrEnum):
    """What a string in an object is. A schema says so with `x-sumgate`."""

    PROSE = "prose"
    HEADLINE = "headline"
    VERBATIM = "verbatim"
    SKIP = "skip"


def below(path: str, key: str | int) -> str:
    return f"{path}.{key}" if path else str(key)


def parts(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The value and all that is in it, in the order in which it was written."""
    yield path, value
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from parts(inner, below(path, key))


def strings(value: Any) -> dict[str, str]:
    return {path: part for path, part in parts(value) if isinstance(part, str)}


def with_strings(value: Any, texts: Mapping[str, str], path: str = "") -> Any:
    """A copy with these texts in place of those at their paths."""
    if isinstance(value, dict):
        return {key: with_strings(inner, texts, below(path, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_strings(inner, texts, below(path, at)) for at, inner in enumerate(value)]
    return texts.get(path, value)


def without_duplicates(items: list[Any]) -> list[Any]:
    if all(isinstance(item, str) for item in items):
        return distinct(items)
    return list({json.dumps(item, sort_keys=True): item for item in items}.values())


def merged(values: Sequence[Any], roles: Mapping[str, str], path: str = "") -> Any:
    """A document's chunks as one value: lists and prose are joined, and of the rest the first."""
    given = [value for value in values if value not in (None, "")]
    if not given:
        return values[0]
    alike = [value for value in given if type(value) is type(given[0])]
    if isinstance(given[0], list) and roles.get(path) != Role.SKIP:
        return without_duplicates([item for value in alike for item in value])
    if isinstance(given[0], dict):
        return {
            key: merged([value[key] for value in alike if key in value], roles, below(path, key))
            for key in dict.fromkeys(key for value in alike for key in value)
        }
    # A summary that is one string is prose.
    if isinstance(given[0], str) and (not path or roles.get(path) == Role.PROSE):
        return "\n\n".join(distinct(alike))
    return given[0]


def for_a_person(value: Any) -> list[tuple[str, str]]:
    """A summary of any shape as lines, each with the path that findings would name."""
    if isinstance(value, str):
        return [("" if n else "text", line) for n, line in enumerate(value.splitlines())]
    return [
        (path, part if isinstance(part, str) else json.dumps(part))
        for path, part in parts(value)
        if not (part and isinstance(part, dict | list))
    ]
