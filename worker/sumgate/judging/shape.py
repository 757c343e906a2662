"""Shape: one JSON object, with exactly the keys that were asked for."""

import json
import re
from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any, NoReturn

from sumgate.judging.text.measuring import excerpt
from sumgate.models.verdict import Finding, Reason
from sumgate.settings.rules import RuleSettings

Schema = Mapping[str, Callable[[object], bool]]
SUMMARY: Schema = {
    "headline": lambda value: type(value) is str,
    "points": lambda value: type(value) is list and set(map(type, value)) <= {str},
}
TITLE: Schema = {"title": lambda value: value is None or type(value) is str}

# The closing quote is optional, so that no string is read twice.
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)
_BRACKET = re.compile(r"[][{}]")
_MOST_FINDINGS = 5

Pairs = tuple[tuple[str, Any], ...]
"""A JSON object as it was written, with any doubled keys."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_constant=_refuse, parse_int=float)


def trim(output: str) -> str:
    return output.strip().strip("\ufeff").strip()


def find_excess(output: str, rules: RuleSettings) -> Finding | None:
    """A finding for an answer that is too long or too deep to be read at all."""
    if len(output) > rules.max_answer_chars:
        limit = rules.max_answer_chars
        return Finding(
            reason=Reason.OVERLONG, rule="answer_length", measured=len(output), limit=limit
        )
    limit = rules.max_nesting
    if output.count("[") + output.count("{") > limit:
        brackets = _BRACKET.findall(_STRING.sub("", output))
        depth = max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0)
        if depth > limit:
            return Finding(reason=Reason.NOT_JSON, rule="answer_depth", measured=depth, limit=limit)
    return None


def parse_object(text: str) -> Pairs | None:
    """`text` has been trimmed."""
    try:
        value, end = DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return value if type(value) is tuple and end == len(text) else None


def not_json(text: str, *, cut: bool) -> Finding:
    """Says in what way a text is not one JSON object."""
    if text.startswith("{"):
        rule = "cut_off_json" if cut else "broken_json"
    elif "<think>" in text or "</think>" in text:
        rule = "reasoning"
    elif "```" in text:
        rule = "fence"
    else:
        rule = "preamble" if "{" in text and not text.startswith("[") else "no_object"
    return Finding(reason=Reason.NOT_JSON, rule=rule, evidence=excerpt(text))


def find_wrong_keys(pairs: Pairs, schema: Schema, *, optional: bool = False) -> list[Finding]:
    faults = []
    seen = set()
    for key, value in pairs:
        if key not in schema:
            faults.append(("extra_key", key))
        elif key in seen:
            faults.append(("doubled_key", key))
        elif not schema[key](value):
            faults.append(("wrong_type", key))
        seen.add(key)
    if not faults and len(seen) == len(schema):
        return []
    if not optional:
        faults = [("missing_key", key) for key in schema if key not in seen] + faults
    return [
        Finding(
            reason=Reason.WRONG_KEYS,
            rule=rule,
            field="headline" if key == "headline" and key in schema else None,
            evidence=excerpt(key),
        )
        for rule, key in faults[:_MOST_FINDINGS]
    ]
