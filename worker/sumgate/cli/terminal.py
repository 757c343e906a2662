"""How commands print: users' text made safe for a terminal, JSON lines, counts and times."""

import re
import sys
from collections.abc import Iterable

from rich.console import Console

from sumgate.jsontext import dumps, printable

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """As one line, with control characters escaped, so that users' text can't steer a terminal."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def console(*, stderr: bool = False) -> "Console":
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    """A length of time, such as "90 s" or "3 h"."""
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def tally(counts: dict[str, int]) -> str:
    """Such as "3 accepted, 1 held"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
