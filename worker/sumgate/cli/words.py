"""Counts and times in words."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def tally(counts: dict[str, int]) -> str:
    """Such as "3 accepted, 1 held"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
