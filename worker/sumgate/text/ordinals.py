"""Tells a list's numbers, which cleaning takes off, from ordinals: "2. Bundesliga", "3. maj"."""

import re
from itertools import pairwise
from typing import Protocol

from sumgate.language import detect

# Not the first part of a date: "3. 10. 2026".
LIST_NUMBER = re.compile(r"^(\d{1,2})\. (?!\d{1,2}\.(?!\d)|\d{4}\.)(?=(\S+))")

# fmt: off
_WRITES_ORDINALS_SO = frozenset({
    "bs", "cs", "da", "de", "et", "eu", "fi", "hr", "hu", "is", "lv", "no", "pl", "sk", "sl", "sr",
    "tr",
})
# An ordinal stands before a noun or an adjective, and never before these.
_OPENS_A_SENTENCE = frozenset({
    "der", "die", "das", "den", "dem", "ein", "eine", "einen", "es", "er", "sie", "wir", "ich",
    "im", "in", "am", "an", "auf", "aus", "bei", "mit", "nach", "seit", "für", "vom", "von", "zum",
    "zur", "ab", "bis", "alle", "the", "a", "we", "it",
})
# fmt: on
# A long source is searched for no more points than this.
_MOST_SEARCHES = 50


class Origin(Protocol):
    """What the points were written from, and in which language they were asked for."""

    source: str
    language: str | None


def without_list_numbers(points: list[str], origin: Origin) -> list[str]:
    """In doubt a number stays: a stray one is untidy, but a lost one changes what is said."""
    found = {at: match for at, point in enumerate(points) if (match := LIST_NUMBER.match(point))}
    if not found:
        return points
    languages = {(origin.language or "").partition("-")[0], detect.likeliest(" ".join(points))}
    ordinals = set()
    if languages & _WRITES_ORDINALS_SO and not _is_a_list(found, german="de" in languages):
        ordinals = {at for at, match in found.items() if not _opens_a_sentence(match[2])}
    for at, match in list(found.items())[:_MOST_SEARCHES]:
        if not _opens_a_sentence(match[2]) and _has_as_ordinal(origin.source, match):
            ordinals.add(at)
    return [
        point[found[at].end() :] if at in found and at not in ordinals else point
        for at, point in enumerate(points)
    ]


def _opens_a_sentence(word: str) -> bool:
    # The scripts after Latin, Greek and Cyrillic have no such ordinals.
    return word.casefold() in _OPENS_A_SENTENCE or word[0] > "\u052f"


def _is_a_list(found: dict[int, re.Match[str]], *, german: bool) -> bool:
    """Neighbours that count up, each before another word with a capital."""
    words = [match[2] for match in found.values()]
    counts_up = all(
        b == a + 1 and int(found[b][1]) == int(found[a][1]) + 1 for a, b in pairwise(found)
    )
    if len(words) < 2 or not counts_up:
        return False
    # Every German noun has a capital, so there it takes a word that no ordinal stands before.
    if german:
        return any(map(_opens_a_sentence, words))
    return len(set(words)) > 1 and not any(word[0].islower() for word in words)


def _has_as_ordinal(source: str, match: re.Match[str]) -> bool:
    """Whether the source has this number and word in the middle of a sentence."""
    at = source.find(f" {match[1]}. {match[2].rstrip('.,:;')}")
    return at > 0 and (source[at - 1].isalpha() or source[at - 1] == ",")
