"""The default shape, a headline and points, and the title that stands over several of them."""

import json
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.json_answers import MOST_VIOLATIONS, JsonShape, pairs_of, text_in
from sumgate.shapes.shape import Answer, Ending, Fields, Wording
from sumgate.text.cleaning import CleaningSettings, clean_points, tidy_spaces
from sumgate.text.measuring import excerpt
from sumgate.text.ordinals import Origin

Keys = Mapping[str, Callable[[object], bool]]

_HEADLINE = ("headline",)


def is_strings(value: object) -> bool:
    return type(value) is list and set(map(type, value)) <= {str}


def take_keys(value: dict[str, Any], keys: Keys, *, required: bool = True) -> Answer:
    """Hold an object against a few keys, each with a test of its value."""
    taken, others, faults, seen = {}, [], [], set()
    for key, inner in pairs_of(value):
        fits = key in keys and keys[key](inner)
        if key in seen or not fits:
            wrong = "doubled_key" if key in seen else "wrong_type"
            faults.append((wrong if key in keys else "extra_key", key))
        seen.add(key)
        if fits and key not in taken:
            taken[key] = inner
        else:
            others.append(inner)
    faults[:0] = [("missing_key", key) for key in keys if required and key not in seen]
    if not faults:
        return Answer([], True, taken)
    findings = []
    for rule, key in faults[:MOST_VIOLATIONS]:
        at = key if key in _HEADLINE and key in keys else None
        findings.append(
            Finding(reason=Reason.WRONG_KEYS, rule=rule, field=at, evidence=excerpt(key))
        )
    return Answer(findings, False, taken, text_in(others))


def strict_object(**properties: dict[str, Any]) -> dict[str, Any]:
    """A schema for providers' strict mode, which wants every key required and no others allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def string_list(fewest: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "minItems": fewest, "maxItems": most}


def packed(value: object) -> str:
    """JSON with no spaces. Some tokenizers split spaces off, and a model that imitates that under
    a grammar starts its strings with junk."""
    return json.dumps(value, separators=(",", ":"))


class SummaryShape(JsonShape):
    wording = Wording(
        'one JSON object with two keys: "headline", a string, and "points", a list of strings',
        "a short headline and at most $max_points short points",
    )
    paths: Mapping[str, str] = {"headline": "string", "points": "array", "points.*": "string"}
    _keys: ClassVar[Keys] = {"headline": lambda value: type(value) is str, "points": is_strings}

    def take(self, value: dict[str, Any]) -> Answer:
        return take_keys(value, self._keys)

    def fields(self, value: Any) -> Fields:
        prose = {"headline": value["headline"]} if "headline" in value else {}
        required = _HEADLINE if prose else ()
        for number, point in enumerate(value.get("points", ())):
            prose[f"points.{number}"] = point
        return Fields(prose, value.get("points"), _HEADLINE, required)

    def cleaned(self, value: Any, rules: CleaningSettings, origin: Origin) -> Any:
        headline = tidy_spaces(value.get("headline", ""))
        points = clean_points(value.get("points", ()), headline, rules, origin)
        return {"headline": headline, "points": points}

    def ending(self, value: Any, *, cut: bool) -> Ending | None:
        points = value["points"]
        return Ending(f"points.{len(points) - 1}", points[-1], points[:-1]) if points else None

    def without_ending(self, value: Any, ending: Ending) -> Any:
        return value | {"points": value["points"][:-1]} if value["points"][:-1] else None

    def schema(self, fewest: int, most: int) -> dict[str, Any]:
        return strict_object(headline={"type": "string"}, points=string_list(fewest, most))

    def example(self, headline: str, points: list[str]) -> str | None:
        return packed({"headline": headline, "points": points})


class TitleShape(SummaryShape):
    """Asked for as `{"title": …}`, and from then on a summary that has only a headline."""

    wording = Wording('one JSON object with one key: "title", a string', "one short title")
    _keys: ClassVar[Keys] = {"title": lambda value: value is None or type(value) is str}

    def take(self, value: dict[str, Any]) -> Answer:
        answer = take_keys(value, self._keys, required=False)
        title = answer.value.get("title")
        answer.value = {} if title is None else {"headline": title}
        return answer

    def fields(self, value: Any) -> Fields:
        return super().fields(value)._replace(body=None)

    def cleaned(self, value: Any, rules: CleaningSettings, origin: Origin) -> Any:
        """A model may find no title, and a document can do without one."""
        return super().cleaned(value, rules, origin) if value else None

    def schema(self, fewest: int, most: int) -> dict[str, Any]:
        return strict_object(title={"type": ["string", "null"]})


SUMMARY = SummaryShape()
TITLE = TitleShape()
