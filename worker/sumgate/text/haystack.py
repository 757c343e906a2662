"""Many searches in one text, without reading all of it for each.

The copy rules look for each sentence of a source in the answer. With a plain `in`, that costs the
product of their lengths, which matters only when both are very long.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container
from functools import cached_property

_WINDOW = 32
_WORTH_AN_INDEX_CHARS = 4000
_WORTH_AN_INDEX_SEARCHES = 200
# A window that stands in more places than this narrows a search too little.
_MOST_PLACES = 1000


def searchable(text: str) -> Container[str]:
    """Answers `piece in text`, at a cost that hardly grows with the text."""
    return text if len(text) < _WORTH_AN_INDEX_CHARS else _Index(text)


class _Index:
    """Every window of 32 characters in the text, sorted, so that a search is a bisection.

    The windows are sorted only once there have been enough searches to pay for it.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._searches = 0

    @cached_property
    def _sorted(self) -> tuple[list[str], list[int]]:
        """The windows in order, and where each starts in the text."""
        windows = [self._text[at : at + _WINDOW] for at in range(len(self._text))]
        places = sorted(range(len(windows)), key=windows.__getitem__)
        return [windows[at] for at in places], places

    def __contains__(self, piece: object) -> bool:
        assert isinstance(piece, str)
        self._searches += 1
        if self._searches <= _WORTH_AN_INDEX_SEARCHES:
            return piece in self._text
        windows, places = self._sorted
        if len(piece) <= _WINDOW:
            at = bisect_left(windows, piece)
            return at < len(windows) and windows[at].startswith(piece)

        # A longer piece can only stand where the rarest of its windows does.
        last = len(piece) - _WINDOW
        offset, found = min(
            ((at, self._rows(piece[at : at + _WINDOW])) for at in (*range(0, last, _WINDOW), last)),
            key=lambda candidate: len(candidate[1]),
        )
        if len(found) > _MOST_PLACES:
            return piece in self._text
        starts = (places[row] - offset for row in found)
        return any(start >= 0 and self._text.startswith(piece, start) for start in starts)

    def _rows(self, window: str) -> range:
        """The positions in the sorted list that hold this window."""
        windows, _ = self._sorted
        return range(bisect_left(windows, window), bisect_right(windows, window))
