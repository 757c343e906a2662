from datetime import date
from decimal import Decimal
from json import loads
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sumgate.jsontext import dumps, dumps_own, loads_own, printable


def test_text_is_written_as_utf8_also_beside_half_a_surrogate_pair():
    assert dumps({"배": ["🚢", "\ud83d"]}) == '{"배":["🚢","\\ud83d"]}'.encode()


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.text(st.sampled_from('\\u"\n\x00\x9b\u2028배🚢\udc00\udfff')), st.integers(max_value=2**200)
)
def test_what_is_written_is_read_back(text, number):
    written = dumps({text: [text, number]})
    assert loads(written) == loads(printable(written)) == {text: [text, number]}


@pytest.mark.parametrize(
    ("value", "read"),
    [
        (date(2026, 1, 2), "2026-01-02"),
        (Decimal("1.10"), "1.10"),
        (UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        ({7}, [7]),
    ],
)
def test_a_python_producers_usual_values_are_written(value, read):
    assert loads(dumps({"value": value})) == {"value": read}


@pytest.mark.parametrize(
    "value",
    [{"a": "\ud83d"}, {"\ud83d": 1}, {"a": "\ufffd\x00\n\u2028é"}, {"n": [2**70, 1.0, 1e-7, None]}],
    ids=["half a pair", "half a pair in a key", "odd characters", "numbers"],
)
def test_the_quick_writer_and_reader_lose_nothing(value):
    written = dumps_own(value)
    assert repr(loads(written)) == repr(loads_own(written)) == repr(value)
