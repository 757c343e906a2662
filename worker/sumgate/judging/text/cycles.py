"""Finds what stands several times back to back in a row of words or characters."""

from array import array
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, pairwise
from operator import eq


def cycles(items: Sequence[Hashable], times: int, span: int = 0) -> Iterator[tuple[int, int, int]]:
    """Start, period and count of what stands `times` times in a row, shortest period first.

    `span` is the fewest items that all its turns must have together.

    A loop of period p holds a multiple of p in its first turn, so only those are looked at:
    n log n steps in all, where a regular expression with a back-reference takes n squared.
    """
    size, repeated = len(items), _most_repeated(items)
    if repeated < times - 1 or repeated * times < span * (times - 1):
        return
    for period in range(1, min(size // times, repeated // (times - 1)) + 1):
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


def _most_repeated(items: Sequence[Hashable]) -> int:
    """The most items that a loop's later turns can have.

    They bring no new pair of words, and no new four characters. Ordinary text nearly always does.
    """
    if not isinstance(items, str):
        return len(items) - len(set(pairwise(items)))
    # Each character's low byte will do, and four of those are read as one number.
    low = items.encode("utf-32-le", "surrogatepass")[::4]
    fours: set[int] = set()
    for start in range(min(4, len(low))):
        fours.update(array("I", low[start : len(low) - (len(low) - start) % 4]))
    return len(items) - len(fours)
