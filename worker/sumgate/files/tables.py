"""A CSV file with a document in each row."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from statistics import multimode

from sumgate.errors import UnreadableFile
from sumgate.policy.splitting import MAX_DOCUMENT_CHARS

_SAMPLE_ROWS = 50
_MOST_CELLS = 5_000_000
# A column is the text without being named if it has this many times the words of any other.
_CLEAR_LEAD = 3
_LONGEST_HEADING = 60


def read_rows(
    name: str, text: str, text_column: str | None, id_column: str | None
) -> Iterator[tuple[int, str | None, str, dict[str, str]]]:
    """Each row's number as a spreadsheet shows it, its id, its text and its other cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_CHARS))
    # Excel's hint at the delimiter is no row.
    text = re.sub(r"\Asep=.\n", "", text)
    delimiter = max(",;\t|", key=lambda each: _evenness(text, each))
    header, rows = _table(name, list(_records(name, text, delimiter)))
    ids = _named(name, header, id_column) if id_column else None
    texts = _named(name, header, text_column) if text_column else _wordiest(name, header, rows)
    seen: dict[str, int] = {}
    for number, cells in rows.items():
        key = cells[ids] if ids else None
        if key == "":
            raise UnreadableFile(f"{name}, row {number}: the id is empty")
        if key and seen.setdefault(key, number) != number:
            raise UnreadableFile(f"{name}, row {number}: its id is that of row {seen[key]} too")
        yield number, key, cells[texts], {c: it for c, it in cells.items() if c not in (ids, texts)}


def _records(name: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, without the empty cells at their ends."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells
    except csv.Error:
        raise UnreadableFile(
            f"{name}, row {number + 1}: a quotation mark is out of place, or the file is cut off"
        ) from None


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows a header would fit, with this delimiter; and its width."""
    sample: list[list[str]] = []
    with suppress(UnreadableFile):
        sample.extend(cells for _, cells in islice(_records("", text, delimiter), _SAMPLE_ROWS))
    sample = sample[_header_at(sample) :] or [[]]
    return sum(1 < len(cells) <= len(sample[0]) for cells in sample), len(sample[0])


def _header_at(sample: list[list[str]]) -> int:
    """A title or a date above the header is narrower than the rows below it."""
    usual = max(multimode(map(len, sample)), default=0)
    wide = (at for at, cells in enumerate(sample) if len(cells) >= usual)
    return next((at for at in islice(wide, 1) if all(map(_is_heading, sample[at]))), 0)


def _is_heading(cell: str) -> bool:
    return len(cell) <= _LONGEST_HEADING or cell.endswith("?")


def _table(
    name: str, records: list[tuple[int, list[str]]]
) -> tuple[list[str], dict[int, dict[str, str]]]:
    """The header, and each row below it by its number."""
    if len(records) < 2:
        raise UnreadableFile(f"{name} needs a row of column names, and rows of text below it")
    (_, names), *records = records[_header_at([cells for _, cells in records[:_SAMPLE_ROWS]]) :]
    # Short rows are filled up, so a small file could take any amount of memory.
    if len(names) * len(records) > _MOST_CELLS:
        raise UnreadableFile(f"{name} is over the limit of {_MOST_CELLS:,} cells")
    counts = Counter(names)
    header = [it if it and counts[it] == 1 else f"{it}#{n}" for n, it in enumerate(names, 1)]
    rows = {}
    for number, cells in records:
        if len(cells) > len(header):
            raise UnreadableFile(
                f"{name}, row {number}: it has {len(cells)} cells, but the header has"
                f" {len(header)}; put quotation marks around a text that holds the delimiter"
            )
        if cells != names:  # Joined files repeat it.
            rows[number] = dict(zip(header, cells + [""] * len(header), strict=False))
    return header, rows


def _named(name: str, header: list[str], wanted: str) -> str:
    alike = [column for column in header if column.casefold() == wanted.strip().casefold()]
    if wanted not in header and len(alike) != 1:
        raise UnreadableFile(f"{name} has no column {wanted!r}; it has {_listed(header)}")
    return wanted if wanted in header else alike[0]


def _wordiest(name: str, header: list[str], rows: dict[int, dict[str, str]]) -> str:
    sizes = Counter(dict.fromkeys(header, 0))
    for cells in rows.values():
        # An id or an address may be long, but is one word.
        sizes.update({c: len(it) for c, it in cells.items() if " " in it or not it.isascii()})
    (column, most), *rest = sizes.most_common(2)
    if rest and most <= _CLEAR_LEAD * rest[0][1]:
        raise UnreadableFile(
            f"{name}: it is unclear which column holds the text; name one of {_listed(header)}"
            " with --text-column"
        )
    if not _is_heading(column) or column.endswith("."):
        raise UnreadableFile(f"{name}: its first row is text; add a row that names the columns")
    return column


def _listed(header: list[str]) -> str:
    return ", ".join(repr(column[:_LONGEST_HEADING]) for column in header[:30])
