"""Whether the source can bear an answer out: its length, its quotations, a verifier's scores."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import islice
from unicodedata import normalize

from pydantic import Field

from sumgate.models.settings_group import SettingsGroup, Share
from sumgate.models.verdict import AnySummary, Observation, Reason, Severity, as_json
from sumgate.rules.case import Case
from sumgate.rules.claims import KEEP_TO_SOURCE
from sumgate.rules.remedies import COMPRESS, FOLLOW_RULES
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.shapes.shape import Claim, Shape
from sumgate.text.measuring import excerpt, length_up_to, nfc
from sumgate.text.passages import Passages, count_terms

_CLAIM = 'The text does not support this claim: "{}". Correct it, or leave it out.'
_MOST_CLAIMS = 50
_SHOWN_CHARS = 300
_PLAIN_MARKS = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")
_AROUND_A_QUOTATION = " \"'«»「」『』.…,。"
# In an object, a field with fewer words is a name or a label, and states nothing.
_FEWEST_WORDS = 2.5


class Thresholds(SettingsGroup):
    verify_threshold: Share = Field(
        0.5, description="A claim that the verifier scores lower is unsupported."
    )


@check(
    Stage.PASSED,
    On.SUMMARY,
    Rule(
        "longer_than_source",
        Reason.UNSUPPORTED,
        "It is longer than its source",
        COMPRESS,
        severity=Severity.WARN,
    ),
)
def find_longer_than_source(case: Case) -> Iterator[Observation]:
    headline, points = case.fields.headline_and_points()
    source, body = case.task.source, nfc(" ".join(points))
    length = len(nfc(headline)) + len(body)
    limit = length_up_to(source, length)
    # A note that comes back whole, under a headline, is as it should be.
    if length > limit and body != nfc(source.strip()):
        yield Observation(rule="longer_than_source", measured=length, limit=limit)


@check(
    Stage.CLEANED,
    On.SUMMARY,
    Rule(
        "not_verbatim",
        Reason.UNSUPPORTED,
        "A field marked `verbatim` is not in the source",
        FOLLOW_RULES,
    ),
)
def find_misquotations(case: Case) -> Iterator[Observation]:
    if not case.fields.quotations:
        return
    stands = quoted_in(case.task.source)
    wrong = ((path, text) for path, text in case.fields.quotations.items() if not stands(text))
    for path, text in islice(wrong, MOST_FOUND):
        advice = f"In {path}, quote the text word for word."
        yield Observation(rule="not_verbatim", field=path, evidence=excerpt(text), advice=advice)


def quoted_in(source: str) -> Callable[[str], bool]:
    """Tells whether a quotation stands in the source."""
    plain = _as_quoted(source)
    return lambda text: _as_quoted(text).strip(_AROUND_A_QUOTATION) in plain


def _as_quoted(text: str) -> str:
    """Case, line breaks and the style of quotation marks and dashes may change in quoting."""
    return re.sub(r"\s+", " ", normalize("NFKC", text).translate(_PLAIN_MARKS).casefold())


@check(
    Stage.VERIFIED,
    On.SUMMARIES,
    Rule(
        "unsupported",
        Reason.UNSUPPORTED,
        "A verifier, if one is set, scores a claim lower",
        KEEP_TO_SOURCE,
        ("verify_threshold",),
        severity=Severity.HOLD,
    ),
)
def find_unsupported(case: Case) -> Iterator[Observation]:
    source, limit = case.task.source, case.rules.verify_threshold
    low = [(claim, score) for claim, score in case.scores if score < limit]
    for claim, score in low[:_MOST_CLAIMS]:
        passage = next(iter(case.source.nearest(claim.text)), None)
        # With no quotation mark of its own, so that it stays a quotation.
        quoted = claim.text.replace('"', "'")[:_SHOWN_CHARS]
        yield Observation(
            rule="unsupported",
            field=claim.path,
            measured=math.floor(score * 1000) / 1000,
            limit=limit,
            evidence=source[passage.start : passage.end][:_SHOWN_CHARS] if passage else None,
            claim=claim.place,
            passage=passage,
            advice=_CLAIM.format(quoted),
        )


def claims_in(summary: AnySummary, shape: Shape) -> list[Claim]:
    """Each sentence of its prose. A headline that only begins another sentence is left to that."""
    fields = shape.fields(as_json(summary))
    fewest = _FEWEST_WORDS if shape.kind == "object" else 1
    claims = [
        Claim(path, {path: text[start:end]}, (start, end))
        for path, text in fields.prose.items()
        for start, end in Passages(text).spans()
        if count_terms(text[start:end]) >= fewest
    ]
    body = [claim.text for claim in claims if claim.path not in fields.headlines]
    return [
        claim
        for claim in claims
        if claim.path not in fields.headlines or not any(t.startswith(claim.text) for t in body)
    ]
