"""Many searches in one text, without reading all of it for each."""

from bisect import bisect_left
from collections.abc import Container

_WINDOW = 32
_WORTH_AN_INDEX = 4000


def searchable(text: str) -> Container[str]:
    """Answers `piece in text`, at a cost that does not grow with the text."""
    return text if len(text) < _WORTH_AN_INDEX else _Index(text)


class _Index:
    """The text's windows in sorted order: a suffix array, cut short."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._windows = sorted({text[at : at + _WINDOW] for at in range(len(text))})
        self._last = 0

    def __contains__(self, piece: object) -> bool:
        assert isinstance(piece, str)
        if len(piece) <= _WINDOW:
            return self._has(piece)
        starts = range(0, len(piece), _WINDOW // 2)
        if not all(self._has(piece[at : at + _WINDOW]) for at in starts):
            return False
        # Copies keep the source's order, so the next piece is seldom far from the last.
        found = self._text.find(piece, self._last)
        if found < 0:
            found = self._text.rfind(piece, 0, self._last + len(piece))
        self._last = max(found, 0)
        return found >= 0

    def _has(self, piece: str) -> bool:
        at = bisect_left(self._windows, piece)
        return at < len(self._windows) and self._windows[at].startswith(piece)
