"""Verification by a chat model, whose word counts only with a quotation that the source has."""

import json
from collections.abc import Sequence

from pydantic import BaseModel

from sumgate.models.calls import CallFailed, ChatRequest, Failure, Generator, Verification
from sumgate.policy.prompts import verification_messages
from sumgate.rules.support import quoted_in
from sumgate.shapes.summary import strict_object
from sumgate.text.passages import count_terms
from sumgate.text.reasoning import without_reasoning


class _Ruling(BaseModel):
    quotes: list[str] = []
    supported: bool


class _Rulings(BaseModel):
    claims: list[_Ruling]


class ChatVerifier:
    def __init__(self, generator: Generator, budget: int) -> None:
        self._generator = generator
        self._budget = budget

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        # The quotations come first, so that the model rules on what it has found.
        ruling = strict_object(
            quotes={"type": "array", "items": {"type": "string"}}, supported={"type": "boolean"}
        )
        count = len(claims)
        rulings = {"type": "array", "items": ruling, "minItems": count, "maxItems": count}
        # A passage is often longer than its claim, and some scripts take a token for each byte.
        budget = self._budget + sum(len(claim.encode()) for claim in claims)
        messages, sampling = verification_messages(source, claims), {"temperature": 0, "seed": 1}
        reply = self._generator.generate(
            ChatRequest(messages, strict_object(claims=rulings), budget, {**sampling})
        )
        found = _rulings_in(without_reasoning(reply.text or "", source))
        if len(found) != count:
            detail = f"the reply does not rule on each of {count} claims ({reply.finish_reason})"
            raise CallFailed(Failure.BAD_REQUEST, detail, usage=reply.usage)
        stands = quoted_in(source)
        scores = [
            ruling.supported
            and all(map(stands, ruling.quotes))
            and count_terms(" ".join(ruling.quotes)) >= _enough_words(claim)
            for ruling, claim in zip(found, claims, strict=True)
        ]
        return Verification(list(map(float, scores)), reply.model, reply.usage)


def _enough_words(claim: str) -> float:
    """A single word stands in almost any source, and shows nothing."""
    return min(2, count_terms(claim))


def _rulings_in(answer: str) -> list[_Ruling]:
    try:
        # An unguided model may put a fence or a remark around the object.
        value = json.JSONDecoder().raw_decode(answer, answer.index("{"))[0]
        return _Rulings.model_validate(value).claims
    except (ValueError, RecursionError):
        return []
