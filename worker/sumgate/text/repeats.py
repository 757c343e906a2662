"""Finds what stands several times back to back, in a list of words or in a string."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, pairwise
from operator import eq

# Up to this length, searching a text for each of its pieces is quicker than counting its pairs.
_SHORT_TEXT = 2000


def cycles(
    items: Sequence[Hashable], times: int, span: int = 0, longest: int = 0
) -> Iterator[tuple[int, int, int]]:
    """Start, length and count of each phrase that stands at least `times` times in a row.

    Short phrases come first. `span` is the fewest items that all its turns must have together,
    and `longest`, if given, the most that one turn may have.

    A loop's first turn, of length p, covers a place that is a multiple of p, so only those places
    are tried: n log n steps in all, where a regular expression with a back-reference takes n².
    """
    size = len(items)
    # Ordinary text seldom repeats itself, which rules out most periods.
    fewest = max(times - 1, span * (times - 1) // times)
    if isinstance(items, str) and size <= _SHORT_TEXT:
        repeated = _repeated_stretch(items, (fewest + 1) // 2)
    else:
        repeated = _repeated_pairs(items)
    if repeated < fewest:
        return
    for period in range(1, min(size // times, repeated // (times - 1), longest or size) + 1):
        reach = period * (times - 1)
        end = 0
        alike = map(eq, items[::period], items[reach::period])
        for at in compress(range(0, size, period), alike):
            if at < end or items[at] != items[at + period]:
                continue
            start = end = at
            while start and items[start - 1] == items[start - 1 + period]:
                start -= 1
            while end + period < size and items[end] == items[end + period]:
                end += 1
            count = (end - start) // period + 1
            if count >= times and period * count >= span:
                yield start, period, count


def may_cycle(items: Sequence[Hashable], times: int) -> bool:
    """False for nearly every sentence, and far quicker than to start `cycles`."""
    return len(items) - len(set(items)) >= times - 1 and _repeated_pairs(items) >= times - 1


def _repeated_pairs(items: Sequence[Hashable]) -> int:
    """The most items that a loop's later turns can have: they bring no new pair of neighbours."""
    return len(items) - len(set(pairwise(items)))


def _repeated_stretch(text: str, piece: int) -> int:
    """Likewise: each piece of all turns but the last comes again. 0 if no whole piece does."""
    longest = run = 0
    for at in range(0, len(text) - piece, piece):
        run = run + 1 if text.find(text[at : at + piece], at + 1) >= 0 else 0
        if run > longest:
            longest = run
    return longest and longest * piece + 2 * (piece - 1)
