"""How commands print: as JSON lines, or for a person as tables in which users' text stays text."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from sumgate.jsontext import dumps, printable
from sumgate.operations.wording import Row, label, plain, size, span, tally

_PAGE_ROWS = 500
_PIPE_COLUMNS = 140
_PIECE_CHARS, _MOST_MARKS = 700, 60
_COLOURS = {
    **dict.fromkeys(["accept", "accepted", "complete", "passed", "ok", "better"], "green"),
    **dict.fromkeys(["translate", "hold", "held", "partial", "warn", "paused"], "yellow"),
    **dict.fromkeys(["invalid", "failed", "fail", "worse"], "red"),
}


def console(*, stderr: bool = False) -> Console:
    """A Rich console that prints [brackets] and :colons: as they are, not as markup."""
    width = shutil.get_terminal_size((_PIPE_COLUMNS, 24)).columns
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def complain(message: str) -> None:
    # One write, because a worker's log may be coming down the same stream.
    sys.stderr.write(f"sumgate: {plain(message)}\n")


def print_json(value: object) -> None:
    print_records([dumps(value)])


def print_records(records: Iterable[bytes]) -> None:
    """JSON, one on each line, in UTF-8 whatever the locale. Its reader may be waiting for it."""
    sys.stdout.buffer.write(b"".join(printable(record) + b"\n" for record in records))
    sys.stdout.buffer.flush()


def say(as_json: bool, value: object, sentence: str | None = None) -> None:
    """The value as JSON, or else the sentence, or else the value as a table."""
    if as_json:
        print_json(value)
    elif sentence:
        print(plain(sentence))
    else:
        display(value)


def print_rows(as_json: bool, rows: Iterable[Row], title: str = "", *, if_none: str = "") -> None:
    """A table comes in pages, so that a long one shows early and is never held whole."""
    rest = iter(rows)
    if as_json:
        for row in rest:
            print_json(row)
        return
    display(list(islice(rest, _PAGE_ROWS)) or if_none, title)
    while page := list(islice(rest, _PAGE_ROWS)):
        display(page, title)


def display(value: object, title: str = "", *, stderr: bool = False) -> None:
    """Prints any value for a person, unless it is empty."""
    if not (body := rendered(value)):
        return
    out, heading = console(stderr=stderr), Text(f"\n{plain(title)}", "bold")
    with out.capture() as capture:
        out.print(Group(heading, Padding.indent(body, 2)) if title else body)
    out.file.writelines(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
    out.file.flush()


def rendered(value: Any, key: str = "") -> RenderableType:
    """A list of dicts is a table. A dict or a list of pairs is values, each after its label.

    What is empty is left out. The `key` that a value stands under may give its unit.
    """
    match value:
        case Text():
            return value
        case Mapping() if value and all(isinstance(it, Mapping) for it in value.values()):
            return _table([{"name": name, **row} for name, row in value.items()])
        case Mapping() if value and not key:
            return _labelled((_heading(name), rendered(it, name)) for name, it in value.items())
        case [Mapping(), *_]:
            return _table(value)
        case [tuple(), *_]:
            return _labelled((name, rendered(it, "value")) for name, it in value)
    words = plain(in_a_line(value, key))
    return Text(words, _COLOURS.get(words, ""))


def in_a_line(value: Any, key: str = "") -> str:
    if type(value) is int and not key.endswith(("_seconds", "_bytes")):
        return f"{value:,}"
    match value:
        case _ if not value:
            return ""
        case True:
            return "yes"
        case int() | float():
            unit = {"seconds": span, "bytes": size}.get(key.rpartition("_")[2], "{:g}".format)
            return unit(value)
        case Mapping() if all(type(it) is int for it in value.values()):
            return tally(value)
        case Mapping():
            parts = {_heading(name).lower(): in_a_line(it, name) for name, it in value.items()}
            return ", ".join(f"{name} {part}" for name, part in parts.items() if part)
        case list():
            return ", ".join(map(str, value))
    return str(value)


def _heading(key: str) -> str:
    return label(key.removesuffix("_seconds").removesuffix("_bytes"))


def _labelled(rows: Iterable[tuple[str, RenderableType]]) -> Table:
    table = Table.grid(
        Column(style="dim", overflow="fold"), Column(overflow="fold"), padding=(0, 2)
    )
    for name, value in rows:
        if value:
            table.add_row(plain(name), value)
    return table


def _table(rows: Sequence[Row]) -> Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    cells = {key: [rendered(row.get(key), key) for row in rows] for key in keys}
    table, shown = Table(box=None, pad_edge=False), [key for key in keys if any(cells[key])]
    for key in shown:
        is_figure = any(type(row.get(key)) in (int, float) for row in rows)
        table.add_column(_heading(key), justify="right" if is_figure else "left", overflow="fold")
    for line in zip(*(cells[key] for key in shown), strict=True):
        table.add_row(*line)
    return table


def marked(
    text: str, spans: Iterable[tuple[int, int]], marks: str = "⟦⟧", full: bool = True
) -> Text:
    """The spans get brackets as well as colour, so that the marks survive a pipe."""

    def piece(part: str) -> str:
        if not full and len(part) > _PIECE_CHARS:
            half, left_out = _PIECE_CHARS // 2, len(part) - _PIECE_CHARS
            part = f"{part[:half]} [… {left_out:,} characters …] {part[-half:]}"
        return "\n".join(map(plain, part.replace("\r\n", "\n").split("\n")))

    result, at = Text(), 0
    for count, (start, end) in enumerate(spans):
        if count == _MOST_MARKS and not full:
            return result.append(f" [… {len(text) - at:,} more characters; --full shows them]")
        result.append(piece(text[at:start]))
        result.append(marks[0] + piece(text[start:end]) + marks[1], "yellow")
        at = end
    return result.append(piece(text[at:]))
