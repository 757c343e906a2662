"""The claims that findings doubt, each with its passage: for a model to mend, or a person."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from sumgate.models.verdict import Finding
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import parts
from sumgate.text.sentences import Span

# A passage begins with its line if that is so near, and starts with a name: "I" is then that one.
_LONGEST_LEAD = 300
_LONGEST_NAME = 60


class Doubt(NamedTuple):
    path: str
    span: Span | None
    """Of a sentence, in its field. Any other claim is all that is at `path`."""
    claim: Any
    findings: list[Finding]

    @property
    def text(self) -> str:
        claim = self.claim
        return claim if isinstance(claim, str) else json.dumps(claim, ensure_ascii=False)

    @property
    def passages(self) -> list[Span]:
        """In the source; for a caption file, in its speech."""
        return [(it.passage.start, it.passage.end) for it in self.findings if it.passage]


def parts_of(value: Any) -> dict[str, Any]:
    """A summary of any shape, by the paths that findings name."""
    return dict(TEXT.fields(value).prose if isinstance(value, str) else parts(value))


def doubts_in(value: Any, findings: Iterable[Finding]) -> list[Doubt]:
    """One for each claim, however many rules doubt it."""
    known = parts_of(value)
    found: dict[tuple[str, Span | None], Doubt] = {}
    for finding in findings:
        if (place := finding.claim) and place.path in known:
            span = None if place.end is None else (place.start or 0, place.end)
            claim = known[place.path][slice(*span)] if span else known[place.path]
            doubt = found.setdefault((place.path, span), Doubt(place.path, span, claim, []))
            doubt.findings.append(finding)
    return list(found.values())


def with_speaker(source: str, passage: Span) -> Span:
    start, end = passage
    line = source.rfind("\n", 0, start) + 1
    is_near = start - line <= _LONGEST_LEAD
    return (line, end) if is_near and ":" in source[line:start][:_LONGEST_NAME] else passage
