"""A finding's path as events show it: a key that the model chose is its text, and becomes `*`."""

import re
from collections.abc import Iterable, Mapping

from sumgate.models.verdict import Observation
from sumgate.shapes.shape import Shape
from sumgate.shapes.values import keys_of

ANY_KEY = "*"
# A longer number is more likely a key, such as a telephone number, than a place in a list.
_INDEX = re.compile(r"[0-9]{1,3}")
_BUILT_IN = re.compile(rf"headline|title|points|((points|paragraphs)\.)?{_INDEX.pattern}")


def masks(shape: Shape, found: Iterable[Observation]) -> dict[str, str]:
    """For a user's schema. They are stored, since whoever ends the chunk may lack the schema."""
    if shape.kind != "object":
        return {}
    return {seen.field: _mask(seen.field, shape.paths) for seen in found if seen.field}


def shown(path: str, stored: Mapping[str, str]) -> str:
    return stored.get(path) or (path if _BUILT_IN.fullmatch(path) else ANY_KEY)


def _mask(path: str, places: Mapping[str, str]) -> str:
    names = {key for place in places for key in keys_of(place)}
    keys, place = [], ""
    for key in keys_of(path):
        is_index = places.get(place) == "array" and _INDEX.fullmatch(key)
        keys.append(key if is_index or key in names else ANY_KEY)
        stem = f"{place}." if place else ""
        place = stem + (key if stem + key in places else ANY_KEY)
    return ".".join(keys)
