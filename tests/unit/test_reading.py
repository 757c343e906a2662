import gzip
import json
import os
import tracemalloc

import pytest

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files import reading
from sumgate.files.chunks import read_chunks
from sumgate.files.reading import read_records
from sumgate.settings.worker import IntakeSettings

LIMITS = IntakeSettings()
ROWS = [
    {"document_id": "a", "source": 'A "quoted" ] } , [ text \\', "metadata": {"x": [{}, []]}},
    {"document_id": "b", "source": "배가 뜬다 🚢 \u2028 \x85 \\\\"},
]
ONE, TWO = (json.dumps(row, ensure_ascii=False) for row in ROWS)
LINES = f"{ONE}\n{TWO}\n"
FORMS = {
    "lines": LINES.encode(),
    "byte order mark": LINES.encode("utf-8-sig"),
    "joined files": f"\ufeff{ONE}\n\ufeff{TWO}".encode(),
    "CRLF": LINES.replace("\n", "\r\n").encode(),
    "CR": LINES.replace("\n", "\r").encode(),
    "blank lines": f"\n \n{ONE}\n\n\t\n{TWO}\n\n".encode(),
    "no last newline": LINES.rstrip().encode(),
    "PowerShell": LINES.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": LINES.encode("utf-16-be"),
    "gzip": gzip.compress(LINES.encode()),
    "gzip of UTF-16": gzip.compress(LINES.encode("utf-16")),
    "array on one line": json.dumps(ROWS).encode(),
    "array, a record a line": f"[{ONE},\n{TWO},\n]".encode(),
    "pretty array": json.dumps(ROWS, indent=2).encode("utf-16"),
    "pretty objects": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "typed by hand": LINES.replace(', "source"', ',\n "source"').encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(data, limits=LIMITS):
        """Each record's line, with its id or its error."""
        path = tmp_path / "chunks"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return [
            (message.line, str(chunk) if isinstance(chunk, InvalidChunk) else chunk.document_id)
            for message, chunk in read_chunks(str(path), limits, warn=read.warnings.append)
        ]

    read.warnings = []
    return read


@pytest.fixture
def stdin():
    """The writing end of a pipe that is standard input."""
    kept, (out, into) = os.dup(0), os.pipe()
    os.dup2(out, 0)
    with os.fdopen(into, "wb", buffering=0) as pipe:
        yield pipe
    os.dup2(kept, 0)
    os.close(kept)
    os.close(out)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_records(form, tmp_path, stdin):
    path = tmp_path / "chunks"
    path.write_bytes(FORMS[form])
    stdin.write(FORMS[form])
    stdin.close()
    for name in (str(path), "-"):
        assert [json.loads(m.data.decode()) for m in read_records(name, LIMITS)] == ROWS


@pytest.mark.parametrize("start", ["", "["])
def test_a_record_from_a_pipe_is_given_before_the_next_has_come(start, stdin):
    stdin.write(f"{start}{ONE}\n".encode())
    assert next(read_records("-", LIMITS)).text == ONE


@pytest.mark.parametrize("size", range(2, 12))
@pytest.mark.parametrize("form", ["lines", "array on one line", "pretty array", "blank lines"])
def test_a_record_may_be_cut_into_pieces_anywhere(form, size, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_PIECE_CHARS", size)
    path = tmp_path / "chunks"
    path.write_bytes(FORMS[form])
    assert [json.loads(m.data) for m in read_records(str(path), LIMITS)] == ROWS


@pytest.mark.parametrize(
    "bad", [b"{", b'{"source": "cut', b"[1, 2]", b"[]", b"[INFO] go", b"null", b'{"a": "\xe9"}']
)
def test_a_bad_line_spoils_only_itself(bad, read):
    found = read(b"\n".join([bad, ONE.encode(), b"", bad, TWO.encode()]))
    assert [line for line, _ in found] == [1, 2, 4, 5]
    assert [what for _, what in found if not what.startswith("the message")] == ["a", "b"]


@pytest.mark.parametrize("form", ["{}\n{}\n{}", "[{},\n{},\n{}]"])
@pytest.mark.parametrize(
    ("encoding", "errors"), [("utf-8", "surrogateescape"), ("utf-16", "surrogatepass")]
)
def test_bytes_that_are_not_text_spoil_only_their_record(form, encoding, errors, read):
    data = form.format(ONE, '{"source": "배\udce9"}', TWO).encode(encoding, errors)
    assert read(data) == [(1, "a"), (2, "the message is not UTF-8: see byte 16"), (3, "b")]


def test_a_bad_item_of_an_array_spoils_only_itself(read):
    assert read(f'[\n{ONE},\n7,\n{{\n"a" 1}},\n{TWO}\n]') == [
        (2, "a"),
        (3, "the message must be one JSON object"),
        (4, "the message is not JSON: Expecting ':' delimiter at its line 2, column 5"),
        (6, "b"),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"[\n{ONE},\n", "line 1: the array is never closed"),
        (f'[\n{ONE},\n{{"a": 1,\n', "line 3: the record is never closed"),
        (f'[\n{ONE},\n{{"a": "cut\n}},\n{TWO}]', "line 3: a text has no closing quote"),
        (f"[\n{ONE}]\nDone.", "line 3: an object should start here"),
        (FORMS["gzip"][:-12], "gzip data is cut off"),
        (FORMS["PowerShell"][:-1], "UTF-16 text is cut off"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_further_names_the_cause(data, cause, read):
    with pytest.raises(SumgateError, match=cause):
        read(data)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "missing", tmp_path):
        with pytest.raises(SumgateError, match=f"cannot read {path}"):
            list(read_records(str(path), LIMITS))


@pytest.mark.parametrize("data", ["", "\ufeff\n\n", "[]", "[\n]\n"])
def test_a_file_without_records_is_warned_about(data, read):
    assert read(data) == []
    assert read.warnings[0].endswith("holds no chunk results")


def test_an_unknown_field_is_warned_about_once_with_the_name_it_resembles(read):
    row = json.dumps(ROWS[0] | {"ouput": "x", "Language": "en", "zzz": 1})
    assert read(f"{TWO}\n{row}\n{row}") == [(1, "b"), (2, "a"), (3, "a")]
    assert read.warnings == [
        "line 2: the unknown field 'ouput' is ignored; did you mean 'output'?",
        "line 2: the unknown field 'Language' is ignored; did you mean 'language'?",
        "line 2: the unknown field 'zzz' is ignored; data of your own belongs in 'metadata'",
    ]


def test_the_size_limit_is_exact_and_counts_bytes(read):
    size = len(TWO.encode())
    assert read(TWO + "\r\n", IntakeSettings(max_message_bytes=size)) == [(1, "b")]
    assert "over the limit" in read(TWO, IntakeSettings(max_message_bytes=size - 1))[0][1]


@pytest.mark.parametrize("form", ["{}\n{}\n{}", "[{},{},{}]"])
def test_an_oversized_record_is_passed_without_being_held(form, read):
    huge = json.dumps({"source": "x" * 20_000_000})
    data = gzip.compress(form.format(ONE, huge, TWO).encode(), 1)
    tracemalloc.start()
    try:
        found = [what for _, what in read(data, IntakeSettings(max_message_bytes=1000))]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found[::2] == ["a", "b"]
    assert "over the limit of 1,000 bytes" in found[1]
    assert peak < 4_000_000
