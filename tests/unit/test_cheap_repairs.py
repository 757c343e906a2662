"""What code can mend is not asked for again, and what must be asked for costs little."""

import json

import pytest

from sumgate import Problem
from sumgate.backends.factory import Backends
from sumgate.backends.translators import ChatTranslator
from sumgate.models.calls import ChatReply
from sumgate.models.state import ChunkState, Health
from sumgate.policy.admission import submitted
from sumgate.policy.history import record_verdict
from sumgate.profiles import Profiles
from sumgate.rules.case import Written
from sumgate.runtime.calls import plan_call
from sumgate.settings.all import Settings
from support.answers import POINTS, SOURCE, answer

WIDE = (
    "The ferry to the northern island is out of service for the whole of the winter, "
    "since engineers have found cracks in both of its shafts"
)


class Model:
    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def generate(self, request):
        self.requests.append(request)
        return ChatReply(self.replies.pop(0), "stop")


def drive(first, *replies, source=SOURCE, instructions=None, language="en", **settings):
    """The draft after a producer's answer and these replies, and what the model was asked."""
    profile, model = Profiles(Settings(**settings))[None], Model(*replies)
    draft = ChunkState(
        **{"run_id": None, "document_id": "d", "chunk_index": 0, "chunk_count": 1},
        **{"source": source, "language": language, "instructions": instructions},
        fingerprint="",
        arrived=0,
    )
    if first:
        record_verdict(draft, submitted(draft, Written(first), profile), 0)
    backends = Backends(generator=model, translator=ChatTranslator(model, profile.settings))
    while model.replies:
        record_verdict(draft, plan_call(draft, profile, backends).make(Health()), 0)
    return draft, model.requests


def asked(request):
    return request.messages[-1]["content"].rpartition("</source>")[2]


@pytest.mark.parametrize(
    "wrapper", ["```json\n%s\n```", "Here you are:\n%s", "<think>{a draft}</think>%s"]
)
def test_the_workers_own_call_is_repaired_and_a_producers_answer_is_not(wrapper):
    draft, _ = drive(wrapper % answer(), wrapper % answer())
    assert [attempt.reason for attempt in draft.attempts] == ["notJSON", None]
    assert draft.attempts[1].findings[0].reason == "notJSON"
    assert draft.summary.points == POINTS


def test_retries_are_the_same_up_to_the_end_of_the_source_until_the_example_is_copied():
    example = answer("Crossings resume in autumn.", headline="Quillmere ferry to be repaired")
    replies = [answer(SOURCE), example, answer(SOURCE), answer(headline=WIDE), answer()]
    _, requests = drive(None, *replies)
    starts = [json.dumps(each.messages).rpartition("</source>")[0] for each in requests]
    assert starts[0] == starts[1] != starts[2] == starts[3] == starts[4]
    assert len({asked(each) for each in requests}) == len(replies)


def test_a_source_long_enough_to_be_cached_keeps_its_schema_too():
    source = " ".join(f"{SOURCE} That was day {n}." for n in range(8))
    _, requests = drive(None, answer(source), answer(source), answer(), source=source)
    assert requests[0].schema == requests[1].schema == requests[2].schema
    assert "at most 2 short points" in asked(requests[2])


def test_only_an_english_source_gets_the_english_example():
    korean = "북쪽 섬으로 가는 여객선은 추진축에서 균열이 발견되어 11월부터 운항을 멈춘다."
    for source, shown in ((SOURCE, True), (korean, False)):
        _, (request,) = drive(None, answer(), source=source)
        assert ("Quillmere" in json.dumps(request.messages)) is shown


def no_boats(candidate):
    bad = [path for path, text in candidate.fields.items() if "보트" in text]
    return [Problem(path, "Call it 여객선.") for path in bad]


def test_a_model_that_translates_is_told_the_instructions_the_terms_and_the_advice():
    first = answer("The Northline ferry stops running in November.", headline="여객선 운항 중단")
    replies = [f"Northline {word}은 11월에 운항을 멈춘다." for word in ("보트 노선", "여객선")]
    draft, requests = drive(
        first,
        *(json.dumps({"translations": [text]}) for text in replies),
        source=f"{SOURCE} It belongs to Northline.",
        language="ko",
        instructions="Use the plain style.",
        keep_terms=["Northline"],
        severity={"meaning_changed": "off"},
        checks=[f"{__name__}:no_boats"],
    )
    prompts = [request.messages[-1]["content"] for request in requests]
    assert all("Use the plain style." in each and '["Northline"]' in each for each in prompts)
    assert ["Call it 여객선." in each for each in prompts] == [False, True]
    assert draft.summary.points == replies[1:]
