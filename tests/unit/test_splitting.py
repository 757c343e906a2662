import gzip
import tracemalloc
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.policy.splitting import MAX_DOCUMENT_CHARS, chunks_of
from sumgate.text.chunking import split_document
from support.files import sources_in

KOREAN = [
    "도서관은 예전보다 늦게까지 주말마다 문을 연다",
    "바다 쪽 열람실은 수리가 필요 없다는 판정을 받았습니다",
    "새 책은 다음 달부터 누구나 빌릴 수 있어요",
    "주차장이 좁으니까 버스를 타라고 안내했다",
]


def paragraph(name, sentences=6):
    return " ".join(f"Part {name} makes its point number {n}." for n in range(sentences))


def test_a_short_document_is_one_chunk():
    assert split_document("\n One line.\n", 400, markdown=False) == ["One line."]


@pytest.mark.parametrize("markdown", [False, True])
def test_a_blank_document_has_no_chunk(markdown):
    assert split_document(" \n\n\t", 400, markdown=markdown) == []


def test_paragraphs_stay_whole():
    paragraphs = [paragraph(name) for name in "ABC"]
    assert split_document("\n\n".join(paragraphs), 300, markdown=False) == paragraphs


def test_markdown_is_split_before_its_headings():
    sections = [f"## {name}\n\n{paragraph(name, 3)}\n\n{paragraph(name, 3)}" for name in "ABC"]
    assert split_document("\n\n".join(sections), 340, markdown=True) == sections


def test_a_long_paragraph_is_split_between_sentences():
    chunks = split_document(paragraph("A", 40), 300, markdown=False)
    assert len(chunks) > 3
    assert all(chunk.startswith("Part A") and chunk.endswith(".") for chunk in chunks)


@pytest.mark.parametrize("markdown", [False, True])
@pytest.mark.parametrize("size", range(200, 400, 23))
def test_korean_without_full_stops_is_split_between_sentences(markdown, size):
    text = " ".join(KOREAN * 10)
    chunks = split_document(text, size, markdown=markdown)
    assert len(chunks) > 5
    assert all(chunk.endswith(tuple(KOREAN)) for chunk in chunks)
    assert " ".join(chunks) == text


def test_a_heading_or_a_last_line_is_never_a_chunk_by_itself():
    text = f"# Report\n\n{paragraph('A', 9)}\n\n{paragraph('B', 9)}\n\nThe end."
    first, last = split_document(text, 300, markdown=True)
    assert first.startswith("# Report\n\nPart A")
    assert last.startswith("Part B") and last.endswith("The end.")


def test_a_run_without_spaces_is_cut_to_size():
    text = "0123456789" * 500
    chunks = split_document(text, 400, markdown=True)
    assert "".join(chunks) == text
    assert max(map(len, chunks)) <= 400


SAVED = {
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "spaces at line ends": lambda text: text.replace("\n", " \n").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "terminal colours": lambda text: f"\x1b[32m{text}\x1b[0m".encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_is_cut_in_the_same_places_however_it_was_saved(saved, tmp_path):
    text = "\n\n".join([paragraph("A"), paragraph("B"), " ".join(KOREAN * 3)])
    (tmp_path / "f.txt").write_bytes(SAVED[saved](text))
    chunks = sources_in(str(tmp_path / "f.txt"), 300)
    assert chunks == split_document(text, 300, markdown=False)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Notice\nText\0", "line 2 has a NUL byte"),
        ("안내문\n".encode() + b"caf\xe9", "line 2: not UTF-8"),
        pytest.param(b"Ann: yes\n" * 20_000 + b"caf\xe9", "line 20001: not UTF-8", id="far down"),
    ],
)
def test_a_file_that_is_not_text_names_the_line_and_the_cause(data, cause, tmp_path):
    (tmp_path / "f.txt").write_bytes(data)
    with pytest.raises(SumgateError, match=cause):
        sources_in(str(tmp_path / "f.txt"), 300)


@pytest.mark.parametrize("markdown", [False, True])
def test_a_long_document_is_cut_between_paragraphs_to_its_end(markdown):
    paragraphs = [paragraph(name) for name in range(200)]
    text = "\n\n".join(paragraphs[:100]) + "\n" * 20_000 + "\n\n".join(paragraphs[100:])
    assert [it["source"] for it in chunks_of(text, {}, 300, markdown=markdown)] == paragraphs


def test_a_document_past_the_limit_is_refused_before_the_rest_is_read(tmp_path):
    # Two gigabytes of text, in two megabytes.
    (tmp_path / "f.txt.gz").write_bytes(gzip.compress(b"a\n" * 500_000) * 2000)
    tracemalloc.start()
    try:
        with pytest.raises(SumgateError, match=r"f\.txt\.gz is over the limit of 20,000,000 char"):
            sources_in(str(tmp_path / "f.txt.gz"), 4000)
        assert tracemalloc.get_traced_memory()[1] < 3 * MAX_DOCUMENT_CHARS
    finally:
        tracemalloc.stop()
    with pytest.raises(InvalidChunk, match=r"^text: is over the limit"):
        chunks_of("a" * (MAX_DOCUMENT_CHARS + 1), {})


PIECES = [
    "word",
    " ",
    ". ",
    "\n",
    "\n\n",
    "\r\n",
    "# ",
    "- ",
    "```",
    "|",
    "했다 ",
    "漢字",
    "👩‍👩‍👧",
    "\0",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=50, max_size=300).map("".join), st.booleans())
def test_nothing_but_white_space_is_lost(text, markdown):
    chunks = split_document(text, 64, markdown=markdown)
    assert "".join("".join(chunks).split()) == "".join(text.split())
    assert all(chunk.strip() for chunk in chunks)
