"""How commands print: users' text made safe for a terminal, JSON lines and tables."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from sumgate.jsontext import dumps, printable
from sumgate.operations.wording import plain as plain

_COLOURS = {
    "green": ("accept", "accepted", "complete", "passed", "ok", "better"),
    "red": ("regenerate", "failed", "fail", "worse"),
    "magenta": ("invalid",),
}


def console(*, stderr: bool = False) -> Console:
    """A Rich console that prints [brackets] and :colons: as they are, not as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(message: str) -> None:
    print(f"sumgate: {plain(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    """One JSON line on standard output, in UTF-8 whatever the locale."""
    sys.stdout.buffer.write(printable(dumps(value)) + b"\n")


def print_records(records: Iterable[bytes]) -> None:
    """Prints records that are JSON already, one on each line, and flushes."""
    sys.stdout.buffer.write(b"".join(printable(record) + b"\n" for record in records))
    sys.stdout.buffer.flush()


def say(as_json: bool, value: object, *lines: str) -> None:
    """Prints what a command did, either as JSON or in words."""
    if as_json:
        print_json(value)
    else:
        print(*map(plain, lines), sep="\n")


def coloured(outcome: str) -> Text:
    """An action or a status. Whatever is neither good nor bad is yellow."""
    return Text(outcome, next((c for c, words in _COLOURS.items() if outcome in words), "yellow"))


def fixed(heading: str = "", **options: Any) -> Column:
    """A column that is never wrapped."""
    return Column(heading, no_wrap=True, **options)


def figures(*headings: str) -> list[Column]:
    return [fixed(heading, justify="right") for heading in headings]


def table(
    columns: Sequence[str | Column], rows: Iterable[Iterable[object]], **options: Any
) -> Table:
    """Strings are made `plain`, so a cell of several lines has to be a `Text`."""
    built = (Column(plain(c), overflow="fold") if isinstance(c, str) else c for c in columns)
    result = Table(*built, box=None, pad_edge=False, **options)
    for row in rows:
        result.add_row(*map(_cell, row))
    return result


def labelled(rows: Iterable[Iterable[object]], style: str = "dim") -> Table:
    """Values, each after its label."""
    return table([fixed(style=style), ""], rows, show_header=False)


def _cell(value: object) -> RenderableType:
    if isinstance(value, Text | Table):
        return value
    return f"{value:,}" if isinstance(value, int) else plain(value or "")
