"""What a number counts, in English. Seven points are no evidence for "seven minutes"."""

import re

_TIMES = "year|month|week|day|hour|minute"
UNIT_WORDS = rf" ?%|[ -](?:(?:{_TIMES})s?|per ?cent)\b(?![ -]old| \d)"
UNIT = re.compile(UNIT_WORDS)
# Beside a unit's own name, what else may stand near a number of that unit.
_ALSO = {
    "%": (
        "percent",
        "per cent",
        "pct",
        "prozent",
        "pour cent",
        "por c",
        "퍼센트",
        "half",
        "quarter",
    ),
    "year": ("yr", "decade", "centur", " age", "annivers", "birthday"),
    "week": ("wk", "fortnight"),
    "day": ("night",),
    "hour": ("hr",),
    "minute": ("min",),
}
# Not "a third", which is a fraction, or "third party".
_RANKED = re.compile(r"([a-z]++)(?<!\ba third)(?<!one.third) (?!of |part(?:y|ies))([a-z]{3,5})")
_NEAR_CHARS = 24
_NEAR_RANK_CHARS = 12
_MOST_PLACES = 200


def is_rank(text: str, start: int) -> bool:
    """Whether the ordinal that starts here stands before a noun."""
    return _RANKED.match(text, start) is not None


def near_unit(source: str, unit: re.Match[str]) -> str | None:
    """The parts of a folded source that may give a number this unit. None if it never uses it."""
    name = "%" if unit[0].endswith(("%", "cent")) else unit[0][1:].removesuffix("s")
    own = ("%", "percent", "per cent") if name == "%" else (name,)
    if not any(sign in source for sign in own):
        return None
    return _around(source, (name, *_ALSO.get(name, ())), _NEAR_CHARS)


def near_rank(source: str, text: str, start: int, rank: int) -> str | None:
    """Likewise for the ordinal at `start`: "5th", "No. 5", or "week five" for "fifth week"."""
    if not (ranked := _RANKED.match(text, start)):
        return None
    signs = (ranked[1], f"{rank}{ranked[1][-2:]}", "no.", "number", "#", ranked[2].rstrip("s"))
    return _around(source, signs, _NEAR_RANK_CHARS)


def _around(source: str, signs: tuple[str, ...], reach: int) -> str | None:
    """Whole words only. None if there are too many places to tell anything."""
    parts: list[str] = []
    for sign in signs:
        at = -1
        while (at := source.find(sign, at + 1)) >= 0:
            if len(parts) == _MOST_PLACES:
                return None
            start, end = max(at - reach, 0), at + len(sign) + reach
            start = source.rfind(" ", max(start - reach, 0), start) + 1 or max(start - reach, 0)
            parts.append(source[start : max(source.find(" ", end, end + reach), end)])
    return "; ".join(parts)
