"""Joins the summaries of a document's chunks into one value, in code."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sumgate.shapes.values import DEFAULT, Role, below, keys_of, parts, without_duplicates
from sumgate.text.cleaning import distinct

# A shorter text with no full stop is a value, such as a status or a name, and not prose.
_FEWEST_WORDS = 3
_LABEL_CHARS = 20


def joined(chunks: Sequence[tuple[Any, Mapping[str, str]]]) -> tuple[Any, list[str]]:
    """Summaries, each with its roles, as one; and the paths of single values on which they differ.

    Lists and prose are joined, and of the rest the last stands. A default stands only where no
    chunk says more.
    """
    roles = {path: role for _, own in chunks for path, role in own.items() if role != DEFAULT}
    conflicts: list[str] = []
    stated = _join([_stated(value, own) for value, own in chunks], roles, "", conflicts)
    if not any(DEFAULT in own.values() for _, own in chunks):
        return stated, conflicts
    return _laid_over(_join([value for value, _ in chunks], roles, "", []), stated), conflicts


def _stated(value: Any, roles: Mapping[str, str], path: str = "") -> Any:
    if not isinstance(value, dict):
        return value
    inside = ((key, inner, below(path, key)) for key, inner in value.items())
    return {key: _stated(inner, roles, at) for key, inner, at in inside if roles.get(at) != DEFAULT}


def _laid_over(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _laid_over(base.get(key), inner) for key, inner in top.items()}
    return top


def _join(values: Sequence[Any], roles: Mapping[str, str], path: str, conflicts: list[str]) -> Any:
    given = [value for value in values if value not in (None, "")]
    if not given:
        return values[0]
    last = given[-1]
    if all(type(value) is type(last) for value in given):
        if isinstance(last, list) and roles.get(path) != Role.SKIP:
            return without_duplicates([item for value in given for item in value])
        if isinstance(last, dict):
            keys = dict.fromkeys(key for value in given for key in value)
            inside = {key: [value[key] for value in given if key in value] for key in keys}
            return {key: _join(inside[key], roles, below(path, key), conflicts) for key in keys}
        # A summary that is one string is prose.
        is_prose = isinstance(last, str) and roles.get(path) == Role.PROSE
        if not path or (is_prose and not all(map(_is_label, given))):
            return "\n\n".join(distinct(given))
    if any(value != last for value in given):
        conflicts.append(path)
    return last


def _is_label(text: str) -> bool:
    return len(text.split()) < _FEWEST_WORDS and len(text) < _LABEL_CHARS and text[-1].isalnum()


def requoted(roles: Mapping[str, str], value: Any) -> dict[str, str]:
    """The roles of a stored chunk. Formats 1 and 2 put no key in quotation marks."""
    quoted = {
        ".".join(json.loads(key) if key[0] == '"' else key for key in keys_of(path)): path
        for path, _ in parts(value)
        if '"' in path and path not in roles
    }
    known = dict(parts(value)) if quoted else roles
    return {path if path in known else quoted.get(path, path): role for path, role in roles.items()}
