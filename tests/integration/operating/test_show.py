"""`sumgate show` on a long document."""

import re

from support.operating import rows, text
from support.texts import COPY, GOOD, NO_LANGUAGE, chunk

COUNT = 1100
ANSWERS = {7: COPY, 1050: NO_LANGUAGE, 1099: COPY}
MISSING = (3, 4, 5, 1000)


def order(shown):
    return [int(index) for index in re.findall(r"^long #(\d+)", shown, re.M)]


def test_a_summary_and_the_chunks_that_need_attention_come_first(pipeline):
    def numbered(index, **fields):
        place = {"document_id": "long", "chunk_index": index, "chunk_count": COUNT}
        return chunk(ANSWERS.get(index, GOOD), **place, **fields)

    pipeline.start(model=None, model_url=None)
    pipeline.finish(numbered(1099))
    pipeline.redis.hset(pipeline.key("paused"), "regenerate", 1)
    came = [index for index in range(COUNT) if index not in MISSING]
    pipeline.send(*map(numbered, came))
    pipeline.idle()

    shown = text(pipeline, "show", "long")
    words = " ".join(shown.split())
    assert "1 failed, 1 held, 1 open, 1,093 accepted, 4 missing" in words
    assert "failed 1099 held 1050 open 7 missing 3, 4, 5, 1000" in words
    assert order(shown)[:7] == [1099, 1050, 7, 0, 1, 2, 6]
    assert len(order(shown)) == 20 and "1,076 more chunks" in shown

    document, *chunks = rows(pipeline, "show", "long")
    assert [row["chunk_index"] for row in chunks] == came
    assert document["chunks"] == {"failed": 1, "held": 1, "open": 1, "accepted": 1093, "missing": 4}


def test_all_leaves_nothing_out(pipeline):
    pipeline.start()
    pipeline.send(*(chunk(document_id="long", chunk_index=n, chunk_count=22) for n in range(22)))
    pipeline.wait("document")
    assert order(text(pipeline, "show", "long", "--all")) == list(range(22))
