"""State stored in format 2 is finished, whole. Every later version must pass this."""

import pytest

from released.record_state import FINDS_THE_VERIFIER, NEWER
from released.test_format_1 import (  # noqa: F401
    stored,
    test_combining_goes_on_and_operators_orders_stand,
    test_its_unfinished_work_is_finished,
)
from support.meeting import NOTES, message, said, set_up
from support.operating import rows

RECORDING = "format-2.rdb"


@pytest.mark.parametrize("stored", ["third"], indirect=True)
def test_profiles_priorities_reviews_and_verifying_go_on(stored):  # noqa: F811
    set_up(stored.folder, NEWER)
    stored.send(message("model", said("model"), document_id="shaped", chunk_index=1, chunk_count=2))
    stored.start(env=FINDS_THE_VERIFIER)

    [shaped] = stored.wait("document", 1, "shaped")
    assert (shaped["status"], shaped["summary"]["topic"]) == ("complete", NOTES["topic"])
    for name in ("urgent", "can wait"):
        assert stored.wait("chunk", 1, name)[0]["status"] == "accepted"
    assert stored.wait("chunk", 1, "unverified")[0]["reason"] == "unsupported"
    assert stored.wait("chunk", 2, "reviewed")[1]["status"] == "accepted"
    assert rows(stored, "show", "reviewed", 0)[0]["attempts"][0]["review"]["by"] == "ann"
