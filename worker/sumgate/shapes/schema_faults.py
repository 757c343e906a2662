"""Says where an answer breaks a user's schema, in words that let a model mend it."""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any

from jsonschema_rs import ValidationError as SchemaError
from jsonschema_rs import ValidationErrorKind

from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.json_answers import Doubled
from sumgate.shapes.schema_tree import (
    SchemaTree,
)
from sumgate.shapes.values import below
from sumgate.text.measuring import excerpt

_MOST_ADVICE_CHARS = 300


def refused_by(tree: SchemaTree, value: Any) -> Iterator[Finding]:
    for keys, error in tree.errors(value):
        path = reduce(below, keys, "")
        if error:
            yield from _found(error, path)
        else:
            yield fault("invalid_value", path, "it has none of the forms that are allowed")


def _found(error: SchemaError, around: str) -> Iterator[Finding]:
    path, kind = reduce(below, error.instance_path, around), error.kind
    if isinstance(kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
        # Of "an item or null", what is wrong with the item says more than "it is neither".
        near = [
            errors
            for errors in kind.context
            if not any(
                e.kind.name == "type" and e.instance_path == error.instance_path for e in errors
            )
        ]
        for inner in min(near or kind.context, key=len):
            yield from _found(inner, around)
    elif isinstance(kind, ValidationErrorKind.Required):
        yield fault("missing_key", below(path, kind.property), "it is missing")
    elif isinstance(
        kind, ValidationErrorKind.AdditionalProperties | ValidationErrorKind.UnevaluatedProperties
    ):
        yield from (extra_key(below(path, key)) for key in kind.unexpected)
    else:
        yield fault("wrong_type" if kind.name == "type" else "invalid_value", path, error.message)


def not_plain_json(value: Any, path: str) -> Iterator[Finding]:
    """What a parser lets through, but could not be published as the model wrote it."""
    if isinstance(value, Doubled):
        keys = [key for key, _ in value.pairs]
        doubled = next(
            key for key, first in zip(keys, [*value, None], strict=False) if key != first
        )
        yield fault("doubled_key", below(path, doubled), "it stands twice")
    elif isinstance(value, float) and not math.isfinite(value):
        yield fault("invalid_value", path, "the number is too large")


def extra_key(path: str) -> Finding:
    return fault("extra_key", path, "it is no key of the schema")


def fault(rule: str, path: str, problem: str) -> Finding:
    path = excerpt(path)
    advice = f"Mend {path or 'the object'}: {problem[:_MOST_ADVICE_CHARS].rstrip('.')}."
    return Finding(reason=Reason.WRONG_KEYS, rule=rule, field=path or None, advice=advice)
