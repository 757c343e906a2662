import pytest

from sumgate.policy.parsing import named_in


@pytest.mark.parametrize(
    ("entry", "documents", "runs"),
    [
        ({b"data": b'{"document_id": 42.0, "run_id": 7}'}, {"42"}, {"7"}),
        ({b"data": b'{"document_id": "\\u00e9", "run_id": null}'}, {"é"}, set()),
        ({b"data": b'{"document_id": "a", "metadata": {"document_id": "b"}}'}, {"a"}, set()),
        ({b"data": b'{"run_id": "r", "document_id": "a\\"b", "source": "cut'}, {'a"b'}, {"r"}),
        ({b"data": b'{"source": "\xff", "document_id": 5}'}, {"5"}, set()),
        ({b"data": b'{"document_id": "a\tb", "source": "s"}'}, {"a\tb"}, set()),
        ({b"data": b'{"document_id": "caf\xe9", "run_id": "r"}'}, set(), {"r"}),
        ({b"data": '{"document_id": "배"}'.encode("utf-16")}, {"배"}, set()),
        ({b"data": b'[{"document_id": "a"}, {"document_id": "b"}]'}, {"a", "b"}, set()),
        ({b"data": b'{"document_id": "a", "output": ' + b"[" * 100_000}, {"a"}, set()),
        ({b"data": b'{"run_id": "r"}'}, set(), {"r"}),
        ({b"data": b'{"document_id": ["a"]}'}, set(), set()),
        ({b"payload": b'{"document_id": "a"}'}, {"a"}, set()),
        ({b"data": b"a", b"sent.document_id": b"a", b"sent.run_id": b"r"}, {"a"}, {"r"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value)[:50],
)
def test_ids_are_read_as_the_worker_reads_them_and_from_broken_messages(entry, documents, runs):
    named = named_in(entry)
    assert (named.documents, named.runs) == (documents, runs)
