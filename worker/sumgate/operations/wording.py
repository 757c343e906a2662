"""Counts, shares, times and findings in words, for the terminal and pages alike."""

from collections.abc import Iterable, Mapping
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(counts: Mapping[Any, int]) -> str:
    """Such as "3 accepted, 1 held"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"


def listed(names: Iterable[str], most: int | None) -> str:
    """Such as "a, b and 3 more"."""
    names = list(names)
    shown = names[:most]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def joined(*notes: object) -> str:
    """Those of the notes that say something, with commas."""
    return ", ".join(str(note) for note in notes if note)


def percent(part: float, whole: float = 1) -> str:
    """Rounding never turns some into none, or most into all."""
    if not whole:
        return "-"
    text = f"{part / whole:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < part < whole else text


def money(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<0.0001"
    return f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:.4f}"


def span(seconds: float) -> str:
    """A length of time, such as "90 s" or "3 h"."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"


def size(count: float) -> str:
    """Bytes in Redis's own units, where a megabyte is 2**20."""
    return f"{count / 2**30:,.1f} GB" if count >= 2**30 else f"{count / 2**20:,.1f} MB"


def observed(seen: Mapping[str, Any]) -> str:
    """A finding or a warning, such as "too_wide in headline: 140, limit 120"."""
    text: str = seen["rule"] + (f" in {seen['field']}" if seen["field"] else "")
    if seen["measured"] is None:
        return text
    if seen["limit"] is None:
        return f"{text}: {seen['measured']}"
    word = "wanted" if isinstance(seen["limit"], str) else "limit"
    return f"{text}: {seen['measured']}, {word} {seen['limit']}"
