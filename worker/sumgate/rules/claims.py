"""The claims that a summary makes, for a verifier to score."""

from sumgate.models.verdict import AnySummary, as_json
from sumgate.rules.case import Claim
from sumgate.shapes.shape import Shape
from sumgate.text.passages import count_terms, sentences_of

# In an object, a field with fewer words is a name or a label, and states nothing.
_FEWEST_WORDS = 2.5


def claims_in(summary: AnySummary, shape: Shape) -> list[Claim]:
    """Each sentence of its prose. A headline that only begins another sentence is left to that."""
    fields = shape.fields(as_json(summary))
    claims = [
        Claim(path, sentence)
        for path, text in fields.prose.items()
        for sentence in sentences_of(text)
        if count_terms(sentence) >= (_FEWEST_WORDS if shape.kind == "object" else 1)
    ]
    body = [claim.text for claim in claims if claim.field not in fields.headlines]
    return [
        claim
        for claim in claims
        if claim.field not in fields.headlines or not any(t.startswith(claim.text) for t in body)
    ]
