"""Finish reasons and token counts, as providers spell them and producers pass them on."""

import pytest

from sumgate.models.chunk import Usage
from support.answers import answer, judged, rules_of

WHOLE = answer()
CUT = WHOLE[:-12]


@pytest.mark.parametrize(
    ("spelling", "usual"),
    [
        *((s, "content_filter") for s in ("CONTENT_FILTER", "SAFETY", "RECITATION", "refusal")),
        ("content_filter: PROHIBITED_CONTENT", "content_filter"),
        ("guardrail_intervened", "content_filter"),
        ("FinishReason.BLOCKED_BY_HOUSE", "content_filter"),
        *((s, "length") for s in ("max_output_tokens", "MAX_TOKENS", "maxTokens", "model_length")),
        ("model_context_window_exceeded", "length"),
        ("ERROR", "abort"),
        *((s, "stop") for s in ("STOP", "end_turn", "stop_sequence", "eos_token", "COMPLETE")),
    ],
)
@pytest.mark.parametrize(
    "output", [WHOLE, CUT, answer("The ferry stays in dock, which drivers have to put up with")]
)
def test_a_finish_reason_means_the_same_in_any_spelling(spelling, usual, output):
    assert judged(output, finish_reason=spelling) == judged(output, finish_reason=usual)


def test_the_usual_spellings_differ():
    reasons = ("content_filter", "length", "abort", "stop")
    assert len({tuple(rules_of(judged(CUT, finish_reason=r))) for r in reasons}) == 4


PLAIN = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}


@pytest.mark.parametrize(
    ("more", "written"),
    [
        ({"prompt_tokens_details": {"cached_tokens": 4}}, {"cached_tokens": 4}),
        ({"prompt_cache_hit_tokens": 4}, {"cached_tokens": 4}),
        ({"output_tokens_details": {"reasoning_tokens": 1}}, {"reasoning_tokens": 1}),
        ({"cached_tokens": 4, "reasoning_tokens": 0}, {"cached_tokens": 4}),
        ({"prompt_tokens_details": {"cached_tokens": 0}, "completion_tokens_details": None}, {}),
        ({"cached_tokens": "many", "reasoning_tokens": -1, "prompt_tokens_details": [4]}, {}),
    ],
)
def test_cached_and_reasoning_tokens_are_found_under_any_name(more, written):
    given = PLAIN | more
    assert Usage.model_validate(given).model_dump() == PLAIN | written
    assert given == PLAIN | more
