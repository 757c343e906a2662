"""A document's target that comes after a chunk was accepted, in other shapes and without a call."""

import json

import pytest
from pydantic import BaseModel

from sumgate.backends.factory import Backends
from sumgate.models.calls import Translation
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import Cause
from sumgate.models.state import DocumentState, Health
from sumgate.models.work import Entry, Known
from sumgate.policy import documents
from sumgate.policy.admission import admit
from sumgate.policy.news import Stopped
from sumgate.policy.transitions import advance
from sumgate.profiles import Profiles
from sumgate.runtime.calls import plan_call
from sumgate.settings.all import Settings
from support.texts import KOREAN, SOURCE

ENGLISH = "Rust on the steel piles closes the north pier for repairs."
TRANSLATED, LATER = KOREAN["points"]


class Notes(BaseModel):
    facts: list[str]


class Translator:
    def translate(self, texts, target, attempt):
        return Translation([{ENGLISH: TRANSLATED}[each.text] for each in texts])


def closing(write, **settings):
    profiles, known, chunks = Profiles(Settings(**settings)), Known(), []
    for index, (text, language) in enumerate([(ENGLISH, None), (LATER, "ko")]):
        place = {"document_id": "d", "chunk_index": index, "chunk_count": 2}
        chunk = ChunkResult(**place, source=SOURCE, output=write([text]), language=language)
        change = admit(chunk, Entry("1-0", None, None, 1), known, profiles, 1)
        known = change.document
        chunks.append(change.state)
    profile = profiles[None]
    state = documents.gather(chunks, known.language, profile.settings, profile.rulebook)
    # As a worker finds it after an outage.
    return DocumentState.model_validate_json(state.model_dump_json(exclude_defaults=True)), profile


@pytest.mark.parametrize(
    ("shape", "value"),
    [("text", "\n\n".join), ("bullets", list), (f"{__name__}:Notes", lambda it: {"facts": it})],
)
def test_every_shape_comes_out_in_the_target_with_its_spans(shape, value):
    state, profile = closing(value, shape=shape, support=True)
    backends = Backends(generator=None, translator=Translator())
    news = plan_call(state, profile, backends).make(Health())
    [record] = advance(state, news, profile.settings, 2).records
    assert (record.status, record.summary) == ("complete", value([TRANSLATED, LATER]))
    assert [span.chunk_index for span in next(iter(record.support.values()))] == [0]


@pytest.mark.parametrize("cause", [Cause.NO_TRANSLATOR, Cause.OUTAGE, Cause.CANCELLED])
def test_without_a_translation_the_chunk_is_missing(cause):
    state, profile = closing(json.dumps, shape="bullets")
    [record] = advance(state, Stopped(cause), profile.settings, 2).records
    assert (record.status, record.missing, record.summary) == ("partial", [0], [LATER])


def test_a_language_that_is_only_warned_of_is_left():
    state, _ = closing(json.dumps, shape="bullets", severity={"other_language": "warn"})
    assert state.summary == [ENGLISH, LATER]
