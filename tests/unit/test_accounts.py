"""The long run's verdict rests on these accounts, so they must notice each kind of fault."""

import pytest

from support.accounts import Accounts
from support.workload import Workload

CHUNK = {
    "type": "chunk",
    "document_id": "d",
    "chunk_index": 0,
    "status": "accepted",
    "attempts": [{"number": 1, "kind": "submitted", "reason": None}],
}
DOCUMENT = {"type": "document", "document_id": "d", "missing": [], "attempts": []}
GAP = {"attempts": [{"number": 2}]}


@pytest.mark.parametrize(
    ("records", "dead", "wrong"),
    [
        ([CHUNK, DOCUMENT], [b"x"], []),
        ([], [], ["chunks lost", "documents lost", "dead letters lost"]),
        (2 * [CHUNK, DOCUMENT], [b"x"], ["chunks doubled", "documents doubled"]),
        ([CHUNK, DOCUMENT], [b"x", b"x"], ["wrong dead letters"]),
        ([CHUNK | {"status": "held"}, DOCUMENT | GAP], [b"x"], ["wrong histories", "gaps"]),
        ([CHUNK, DOCUMENT | {"missing": [0]}], [b"x"], ["wrong documents"]),
    ],
)
def test_each_fault_is_noticed(records, dead, wrong):
    accounts = Accounts()
    accounts.expect(Workload([], {("d", 0): ("accepted", [None])}, {"d": []}, 0, [b"x"]))
    for record in records:
        accounts.settle(record)
    for data in dead:
        accounts.bury(data)
    assert accounts.wrong() == dict.fromkeys(wrong, 1)
