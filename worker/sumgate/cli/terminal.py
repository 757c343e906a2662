"""Output that stays text, whatever users' text is in it."""

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """One line, with control characters spelled out. All users' text goes through this."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def console(*, stderr: bool = False) -> "Console":
    """A Rich console on which square brackets and colons mean nothing."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def complain(message: str) -> None:
    print(f"sumgate: {plain(message)}", file=sys.stderr)


def print_json(value: object) -> None:
    """One JSON line on standard output, in UTF-8 whatever the locale."""
    from sumgate.jsontext import dumps, printable

    sys.stdout.buffer.write(printable(dumps(value)) + b"\n")


def print_records(records: Iterable[bytes]) -> None:
    """JSON lines as Redis has them, out of the buffer at once."""
    from sumgate.jsontext import printable

    sys.stdout.buffer.write(b"".join(printable(record) + b"\n" for record in records))
    sys.stdout.buffer.flush()
