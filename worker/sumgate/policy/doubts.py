"""The claims that findings doubt, each with its passage: for a model to mend, or a person.

A claim is a sentence of prose, or one object of a list with all its values.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from sumgate.models.verdict import CLAIM_RULES, Finding
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import above, parts
from sumgate.text.passages import Passages
from sumgate.text.sentences import Span, sentence_spans

# A longer object is a section with claims of its own.
_LONGEST_OBJECT = 500
# A passage begins with its line, which may name the speaker, if that is so near.
_LONGEST_LEAD = 300


class Place(NamedTuple):
    """Where a claim stands: all that is at `path`, or a span of the text there."""

    path: str
    span: Span | None = None


class Doubt(NamedTuple):
    place: Place
    claim: Any
    findings: list[Finding]

    @property
    def text(self) -> str:
        """As it is shown."""
        claim = self.claim
        return claim if isinstance(claim, str) else json.dumps(claim, ensure_ascii=False)


def parts_of(value: Any) -> dict[str, Any]:
    """A summary of any shape, by the paths that findings name."""
    return dict(TEXT.fields(value).prose if isinstance(value, str) else parts(value))


def doubts_in(value: Any, findings: Iterable[Finding]) -> list[Doubt]:
    """One for each claim, however many rules doubt it."""
    known = parts_of(value)
    found: dict[Place, Doubt] = {}
    for finding in findings:
        if finding.rule not in CLAIM_RULES or finding.field not in known:
            continue
        places = places_in(known, finding.field)
        place = next((it for it in places if _holds(known, it, finding)), Place(finding.field))
        found.setdefault(place, Doubt(place, claim_at(known, place), [])).findings.append(finding)
    return list(found.values())


def places_in(known: dict[str, Any], path: str) -> list[Place]:
    """Those of the claims in a field, or that of the claim which the field is part of."""
    outer = path
    while outer in known and outer:
        part = known[outer]
        is_item = isinstance(part, dict) and isinstance(known[above(outer)], list)
        if is_item and len(json.dumps(part, ensure_ascii=False)) <= _LONGEST_OBJECT:
            return [Place(outer)]
        outer = above(outer)
    if isinstance(known[path], str):
        return [Place(path, span) for span in sentence_spans(known[path])]
    return [Place(path)]


def claim_at(known: dict[str, Any], place: Place) -> Any:
    part = known[place.path]
    return part[slice(*place.span)] if place.span else part


def words_in(claim: Any) -> str:
    """Its values without its keys, which the source does not have."""
    leaves = (part for _, part in parts(claim) if not isinstance(part, dict | list | bool | None))
    return " ".join(map(str, leaves))


def passages_for(doubts: Iterable[Doubt], source: str, count: int = 1) -> list[list[Span]]:
    """For each, the parts of the source that it is nearest to, the nearest first."""
    passages = Passages(source)

    def from_its_line(start: int) -> int:
        line = source.rfind("\n", 0, start) + 1
        return line if ":" in source[line:start][:60] and start - line <= _LONGEST_LEAD else start

    nearest = (passages.nearest(words_in(doubt.claim), count) for doubt in doubts)
    return [[(from_its_line(it.start), it.end) for it in spans] for spans in nearest]


def _holds(known: dict[str, Any], place: Place, finding: Finding) -> bool:
    return not place.span or (finding.evidence or "").strip(" …") in claim_at(known, place)
