"""Counts, shares, times and findings in words, for the terminal and pages alike."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

Row = dict[str, Any]
"""What a command prints, as JSON or as a line of a table."""

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")


def plain(text: object) -> str:
    """As one line, with control characters escaped, so that users' text can't steer a terminal."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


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


def clock_time(seconds: float) -> str:
    """A place in a recording, such as "04:07" or "1:04:07"."""
    minutes, rest = divmod(int(seconds), 60)
    hours = f"{minutes // 60}:" if minutes >= 60 else ""
    return f"{hours}{minutes % 60:02}:{rest:02}"


def label(key: str | int) -> str:
    """`action_items` and `actionItems` are "Action items"."""
    if isinstance(key, int):
        return str(key + 1)
    first, *rest = _WORD_BREAK.split(key)
    words = [first[:1].upper() + first[1:], *(it if it.isupper() else it.lower() for it in rest)]
    return " ".join(words)


def size(count: float) -> str:
    """Bytes in Redis's own units, where a megabyte is 2**20."""
    return f"{count / 2**30:,.1f} GB" if count >= 2**30 else f"{count / 2**20:,.1f} MB"


def observations(judged: Row) -> list[tuple[str, str]]:
    """The findings and warnings of a verdict or an attempt, each after its reason."""
    lines = []
    for seen in judged["findings"] + judged["warnings"]:
        rule = seen["rule"] + (f" in {seen['field']}" if seen["field"] else "")
        figures = (f"{key} {seen[key]}" for key in ("measured", "limit") if seen[key] is not None)
        evidence = seen["evidence"] and f'"{seen["evidence"]}"'
        lines.append((seen.get("reason", "warning"), joined(rule, *figures, evidence)))
        lines += [("", seen["advice"])] if seen.get("advice") else []
    return lines


def flipped(flip: Row) -> str:
    """Such as "a #0  accept → regenerate (empty)"."""
    before, after = (
        f"{it['action']} ({it['reason']})" if it["reason"] else it["action"]
        for it in (flip["before"], flip["after"])
    )
    return f"{flip['document_id']} #{flip['chunk_index']}  {before} → {after}"
