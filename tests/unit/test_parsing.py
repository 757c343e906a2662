import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from sumgate.errors import InvalidChunk, SettingsError
from sumgate.judgment import judge
from sumgate.models.chunk import ChunkResult
from sumgate.policy.parsing import parse_chunk
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.settings.worker import IntakeSettings

LIMITS = IntakeSettings()
SOURCE = "CANARY: the ferry runs twice a day."


def parse(limits=LIMITS, **fields):
    return parse_chunk(json.dumps({"document_id": "d", "source": SOURCE} | fields).encode(), limits)


def with_raw(name, value):
    return f'{{"document_id": "d", "source": "s", "{name}": {value}}}'.encode()


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize(
    ("name", "sent", "taken"),
    [
        ("document_id", 42, "42"),
        ("document_id", 42.0, "42"),
        ("document_id", 10**30, "1" + "0" * 30),
        ("document_id", " a:{b}\n문서 ", " a:{b}\n문서 "),
        ("run_id", 7, "7"),
        ("run_id", "", None),
        ("chunk_count", "3", 3),
        ("chunk_count", 3.0, 3),
        ("generation", " 2 ", 2),
        ("output", {"headline": "배", "points": []}, '{"headline": "배", "points": []}'),
        ("output", "", ""),
        ("output", "cut \ud83d", "cut \ufffd"),
        ("source", "a\x00b \udc00", "a\x00b \ufffd"),
        ("language", "ko_KR", "ko-KR"),
        ("error", {"code": "timeout", "message": "Too slow"}, "timeout: Too slow"),
        ("error", {"error": {"message": "Too slow"}}, "Too slow"),
        ("error", {"status": 500}, '{"status": 500}'),
        ("error", "", None),
    ],
)
def test_a_field_is_taken_as_producers_send_it(name, sent, taken):
    assert getattr(parse(**{name: sent}), name) == taken


def test_null_in_an_optional_field_is_its_default():
    optional = set(ChunkResult.model_fields) - {"document_id", "source", "output"}
    assert parse(**dict.fromkeys(optional)) == parse()


def test_usage_ignores_other_keys_and_adds_up_a_missing_total():
    usage = {"prompt_tokens": "7", "completion_tokens": 5, "total_tokens": None, "details": {}}
    assert parse(usage=usage).usage.total_tokens == 12


@pytest.mark.parametrize(
    ("fields", "answered"),
    [({}, False), ({"output": None}, True), ({"output": ""}, True), ({"error": "down"}, True)],
)
def test_answered_survives_a_round_trip(fields, answered):
    chunk = parse(**fields)
    again = parse_chunk(chunk.to_message(), LIMITS)
    assert (chunk.answered, again.answered, again) == (answered, answered, chunk)


def test_metadata_is_untouched():
    metadata = {"big": 2**200, "none": None, "": [[], {}, ""], "\ud800": "\udfff", "f": 0.1}
    assert parse_chunk(parse(metadata=metadata).to_message(), LIMITS).metadata == metadata


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("document_id", bad) for bad in (None, "", " ", True, 1.5, 1e30, "\ud800", "x" * 1025)),
        *(("source", bad) for bad in (None, "", " \n", 5, [SOURCE])),
        *(("chunk_index", bad) for bad in (1, -1, False, 0.5, SOURCE)),
        *(("chunk_count", bad) for bad in (0, True, 100_001)),
        *(("usage", {"prompt_tokens": bad}) for bad in (-1, True, 10**11, SOURCE)),
        ("usage", SOURCE),
        ("generation", 0),
        ("output", 5),
        ("model", SOURCE * 10),
        ("metadata", [SOURCE]),
        ("language", "tlh"),
        ("error", True),
        ("error", []),
    ],
)
def test_a_bad_field_is_named_and_not_quoted(name, value):
    with pytest.raises(InvalidChunk) as refusal:
        parse(**{name: value})
    assert str(refusal.value).startswith(name)
    assert "CANARY" not in str(refusal.value)


def test_the_model_itself_does_not_quote_its_input():
    with pytest.raises(ValidationError) as refusal:
        ChunkResult.model_validate({"source": SOURCE})
    assert "CANARY" not in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not JSON"),
        (b'{"source": "caf\xe9"}', "not UTF-8: see byte 16"),
        (b"[1]", "one JSON object"),
        (b"{'source': 1}", "not JSON: .* double quotes at column 2"),
        (b'{"documentId": 1, "source": "s"}', "document_id: is required"),
        (with_raw("metadata", '{"x": NaN}'), "NaN"),
        (with_raw("chunk_count", "-Infinity"), "-Infinity"),
        (with_raw("metadata", '{"x": [1e999]}'), "metadata: .* out of range"),
        (with_raw("metadata", '{"x": ' + "9" * 10_000 + "}"), "too many digits"),
        (with_raw("metadata", nested(64)), "metadata: .* deeper than the limit of 64"),
        (with_raw("metadata", nested(500)), "metadata: .* deeper than the limit of 64"),
        (b"[" * 1_000_000, "SUMGATE_MAX_NESTING"),
        (b" " * (8 * 2**20 + 1), "SUMGATE_MAX_MESSAGE_BYTES"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unreadable_message_says_why(data, cause):
    with pytest.raises(InvalidChunk, match=cause):
        parse_chunk(data, LIMITS)


def test_nesting_up_to_the_limit_and_a_byte_order_mark_are_taken():
    chunk = parse_chunk(b"\xef\xbb\xbf" + with_raw("metadata", nested(63)), LIMITS)
    assert chunk.metadata == json.loads(nested(63))


def test_the_source_limit_counts_characters_and_is_settable():
    limits = IntakeSettings(max_source_chars=5)
    assert parse(limits, source="가" * 5).source == "가" * 5
    with pytest.raises(InvalidChunk, match=r"source: 6 .*SUMGATE_MAX_SOURCE_CHARS"):
        parse(limits, source="가" * 6)


@pytest.mark.parametrize(
    "output", [nested(65), nested(500), json.dumps({"headline": "x" * 200_001})], ids=len
)
def test_an_answer_past_the_limits_is_a_rejection_and_not_a_dead_letter(output):
    chunk = parse_chunk(with_raw("output", output), LIMITS)
    assert judge(chunk.source, chunk.output).action == "regenerate"


def test_the_default_language_is_resolved_or_named():
    assert Profiles(Settings())[None].language is None
    assert Profiles(Settings(language="Korean"))[None].language == "ko"
    with pytest.raises(SettingsError, match=r"^SUMGATE_LANGUAGE: 'sw'"):
        Profiles(Settings(language="sw"))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.dictionaries(st.sampled_from(list(ChunkResult.model_fields)), VALUES, max_size=2))
def test_any_fields_are_refused_or_survive_a_round_trip(fields):
    chunk = None
    with suppress(InvalidChunk):
        chunk = parse(**fields)
    assert chunk is None or parse_chunk(chunk.to_message(), LIMITS) == chunk
