"""The shape `bullets`: a list with any usual marker, or a JSON array of strings."""

import re
from collections.abc import Mapping
from typing import Any

from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.json_answers import JsonShape
from sumgate.shapes.shape import Answer, Ending, Fields, Wording
from sumgate.shapes.summary import is_strings, packed, strict_object, string_list, take_keys
from sumgate.shapes.text import unwrapped, wrong_type
from sumgate.text.cleaning import MARKERS, CleaningSettings, clean_points
from sumgate.text.measuring import excerpt
from sumgate.text.ordinals import LIST_NUMBER, Origin

_ARRAY = re.compile(r'\[\s*["{\[]|\[[^\]]*\]\Z')
# Beyond the markers that cleaning takes off a point, these are safe where a list is expected.
_MORE_MARKERS = re.compile(r"(?:[+→✓✔]|\d{1,3}\.|\(?[a-zA-Z]\)|[a-z]\.|\[\d{1,3}\]) +")
# "Key points:", or a heading.
_LEAD_IN = re.compile(r"#.*|.*[:：][*_]*|\*\*.*\*\*")


class BulletsShape(JsonShape):
    """Providers guide only objects, so the worker asks for the list as `{"bullets": […]}`."""

    kind = "bullets"
    wording = Wording(
        'one JSON object with one key: "bullets", a list of strings',
        "at most $max_points short points",
    )
    paths: Mapping[str, str] = {"": "array", "*": "string"}

    def read(self, text: str, *, cut: bool, repair: bool) -> Answer:
        text, wrappers = unwrapped(text)
        if _ARRAY.match(text):
            text = '{"bullets":' + text + "}" * text.endswith("]")
        if text.startswith("{"):
            answer = super().read(text, cut=cut, repair=repair)
        else:
            answer = _marked_list(text, cut=cut, repair=repair)
        answer.findings = answer.findings + wrappers if repair else wrappers + answer.findings
        answer.usable &= repair or not wrappers
        return answer

    def take(self, value: dict[str, Any]) -> Answer:
        answer = take_keys(value, {"bullets": is_strings})
        answer.value = answer.value.get("bullets", [])
        return answer

    def fields(self, value: Any) -> Fields:
        return Fields({str(number): item for number, item in enumerate(value)}, value)

    def cleaned(self, value: Any, rules: CleaningSettings, origin: Origin) -> Any:
        return clean_points(value, None, rules, origin)

    def ending(self, value: Any, *, cut: bool) -> Ending | None:
        return Ending(str(len(value) - 1), value[-1], value[:-1]) if value else None

    def without_ending(self, value: Any, ending: Ending) -> Any:
        return value[:-1] or None

    def schema(self, fewest: int, most: int) -> dict[str, Any]:
        return strict_object(bullets=string_list(fewest, most))

    def example(self, headline: str, points: list[str]) -> str | None:
        return packed({"bullets": points})


def _marked_list(text: str, *, cut: bool, repair: bool) -> Answer:
    items: list[list[str]] = []
    outside: list[str] = []
    in_item = False
    for line in text.splitlines():
        bare = " ".join(line.split())
        if marker := LIST_NUMBER.match(bare) or MARKERS.match(bare) or _MORE_MARKERS.match(bare):
            # Cleaning knows whether a number is the list's own, or an ordinal.
            items.append([bare if marker.re is LIST_NUMBER else bare[marker.end() :]])
            in_item = True
        elif bare and in_item and (line[0].isspace() or line[0].islower()):
            items[-1].append(bare)
        else:
            in_item = False
            outside += [bare] if bare else []
    if not items:
        return Answer([wrong_type(text, "Write a list.")], rest=text, cut=cut)
    answer = Answer([], True, [" ".join(lines) for lines in items], " ".join(outside), cut)
    if outside:
        answer.findings.append(
            Finding(reason=Reason.NOT_JSON, rule="preamble", evidence=excerpt(outside[0]))
        )
        # A line that only announces the list can go. Any other might say something.
        announces = len(outside) == 1 and _LEAD_IN.fullmatch(text.splitlines()[0].strip())
        answer.usable = repair or bool(announces and text.split()[0] == outside[0].split()[0])
    return answer


BULLETS = BulletsShape()
