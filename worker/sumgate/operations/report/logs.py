"""Finds events in log files, among other output and inside Docker's own JSON."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from sumgate.errors import SumgateError
from sumgate.files.reading import read_pieces
from sumgate.models.lenient import well_formed

# 64 Mi characters: an event with its source fits, and a file that is one line is not held whole.
_MAX_PIECES = 1024
_MARK = "event_id"
_EVENT_START = re.compile(r'\{\s*"event"\s*:')
_decode = json.JSONDecoder().raw_decode


def events_in(path: str, warn: Callable[[str], None]) -> Iterator[dict[str, Any] | None]:
    """Each event of a log, and None for each line that holds a damaged one."""
    begun = False
    try:
        for _, pieces in groupby(read_pieces(path), itemgetter(0)):
            begun = True
            line = "".join(piece for _, piece in islice(pieces, _MAX_PIECES))
            if _MARK in line:
                yield from _events(well_formed(line))
    except SumgateError as error:
        # A compressed log that is still being written ends early.
        if not begun:
            raise
        warn(f"{error}; the events before that are counted")


def _events(line: str) -> Iterator[dict[str, Any] | None]:
    """A line may have a prefix, such as a container's name, or several events run together."""
    at = line.find("{")
    damaged = False
    # Each failure costs a pass over the line, so only a few are allowed.
    failures_left = 8
    while at >= 0 and failures_left:
        try:
            found, end = _decode(line, at)
        except (ValueError, RecursionError):
            damaged = damaged or bool(_EVENT_START.match(line, at))
            failures_left -= 1
            end = at + 1
        else:
            if "event_id" in found:
                yield found
            # Docker wraps each line in JSON, under this key.
            elif isinstance(wrapped := found.get("log"), str):
                yield from _events(wrapped)
            else:
                end = at + 1
        following = _EVENT_START.search(line, end)
        at = following.start() if following else -1
    if damaged:
        yield None
