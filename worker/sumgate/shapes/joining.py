"""Joins the summaries of a document's chunks into one value, in code."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sumgate.shapes.values import DEFAULT, Role, below, keys_of, parts, without_duplicates
from sumgate.text.cleaning import distinct


def joined(chunks: Sequence[tuple[Any, Mapping[str, str]]]) -> Any:
    """Summaries, each with its roles, as one. A default stands only where no chunk says more."""
    roles = {path: role for _, own in chunks for path, role in own.items() if role != DEFAULT}
    whole = merged([value for value, _ in chunks], roles)
    if not any(DEFAULT in own.values() for _, own in chunks):
        return whole
    return _laid_over(whole, merged([_stated(value, own) for value, own in chunks], roles))


def _stated(value: Any, roles: Mapping[str, str], path: str = "") -> Any:
    if not isinstance(value, dict):
        return value
    inside = ((key, inner, below(path, key)) for key, inner in value.items())
    return {key: _stated(inner, roles, at) for key, inner, at in inside if roles.get(at) != DEFAULT}


def _laid_over(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _laid_over(base.get(key), inner) for key, inner in top.items()}
    return top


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


def requoted(roles: Mapping[str, str], value: Any) -> dict[str, str]:
    """The roles of a stored chunk. Formats 1 and 2 put no key in quotation marks."""
    quoted = {
        ".".join(json.loads(key) if key[0] == '"' else key for key in keys_of(path)): path
        for path, _ in parts(value)
        if '"' in path and path not in roles
    }
    known = dict(parts(value)) if quoted else roles
    return {path if path in known else quoted.get(path, path): role for path, role in roles.items()}
