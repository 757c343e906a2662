"""Keeps each translation with the text that it is for."""

from collections.abc import Callable, Sequence

from sumgate.models.calls import CallFailed, Failure, Text
from sumgate.models.lenient import well_formed


def aligned(found: object, count: int) -> list[str]:
    """`count` texts. In a list of another length, nothing says which belongs to which."""
    if not isinstance(found, list) or len(found) != count:
        return [""] * count
    return [well_formed(t) if isinstance(t, str) else "" for t in found]


def by_language(
    texts: Sequence[Text], translate: Callable[[list[str], str | None], object]
) -> list[str]:
    """Call `translate` once for each source language, and put the results back in order.

    A text of unknown language goes alone, because a translator guesses once for a whole list.
    A group that is refused stays blank, unless all are.
    """
    groups: dict[str | int, list[int]] = {}
    for place, text in enumerate(texts):
        groups.setdefault(text.language or place, []).append(place)
    results = [""] * len(texts)
    refused = 0
    for places in groups.values():
        try:
            found = translate([texts[place].text for place in places], texts[places[0]].language)
        except CallFailed as failed:
            refused += 1
            if failed.failure is not Failure.BAD_REQUEST or refused == len(groups):
                raise
            continue
        for place, result in zip(places, aligned(found, len(places)), strict=True):
            results[place] = result
    return results
