"""A document's target that comes after a chunk was accepted, in other shapes and without a call."""

import json
from dataclasses import replace

import pytest
from pydantic import BaseModel

from sumgate.backends.factory import Backends
from sumgate.models.calls import Translation
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import Cause
from sumgate.models.state import Health
from sumgate.models.work import Entry, Known, Queue
from sumgate.policy.admission import admit
from sumgate.policy.documents import Closing
from sumgate.policy.news import Stopped
from sumgate.policy.transitions import advance
from sumgate.profiles import Profiles
from sumgate.runtime.calls import plan_call
from sumgate.runtime.job_runner import routes_of
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.texts import KOREAN, SOURCE

ENGLISH = "Rust on the steel piles closes the north pier for repairs."
TRANSLATED, LATER = KOREAN["points"]


class Notes(BaseModel):
    facts: list[str]


class Translator:
    one_way = False

    def translate(self, texts, target, attempt):
        return Translation([{ENGLISH: TRANSLATED}[each.text] for each in texts])

    def translate_back(self, texts, target, attempt):
        return Translation([{TRANSLATED: ENGLISH}[each.text] for each in texts])


@pytest.fixture
def closing(pipeline):
    def open_document(write, **settings):
        profiles = Profiles(Settings(**pipeline.settings, **settings))
        profile, known = profiles[None], Known()
        store = Store(profile.settings)
        for index, (text, language) in enumerate([(ENGLISH, None), (LATER, "ko")]):
            place = {"document_id": "d", "chunk_index": index, "chunk_count": 2}
            chunk = ChunkResult(**place, source=SOURCE, output=write([text]), language=language)
            change = admit(chunk, Entry("1-0", None, None, 1), known, profiles, 1)
            known, change.entry = change.document, None
            store.commit([change])
        claim = store.jobs.claim(Queue.FINALIZE, routes_of(profile.settings))
        claim = replace(claim, language=known.language)
        stored = store.jobs.closing(claim.job)
        return Closing.of_claim(claim, stored, profile.settings, profile.rulebook), profile

    return open_document


@pytest.mark.parametrize(
    ("shape", "value"),
    [("text", "\n\n".join), ("bullets", list), (f"{__name__}:Notes", lambda it: {"facts": it})],
)
def test_every_shape_comes_out_in_the_target_with_its_spans(closing, shape, value):
    document, profile = closing(value, shape=shape, support=True)
    backends = Backends(generator=None, translator=Translator())
    for _ in ("there", "back"):
        news = plan_call(document.state, profile, backends).make(Health())
        advance(document, news, profile.settings, 2)
    [record] = advance(document, Stopped(Cause.NO_MODEL), profile.settings, 2).records
    assert (record.status, record.summary) == ("complete", value([TRANSLATED, LATER]))
    assert [span.chunk_index for span in next(iter(record.support.values()))] == [0]


@pytest.mark.parametrize("cause", [Cause.NO_TRANSLATOR, Cause.OUTAGE, Cause.CANCELLED])
def test_without_a_translation_the_chunk_is_missing(closing, cause):
    document, profile = closing(json.dumps, shape="bullets")
    [record] = advance(document, Stopped(cause), profile.settings, 2).records
    assert (record.status, record.missing, record.summary) == ("partial", [0], [LATER])


def test_a_language_that_is_only_warned_of_is_left(closing):
    document, _ = closing(json.dumps, shape="bullets", severity={"other_language": "warn"})
    assert document.whole().value == [ENGLISH, LATER]
