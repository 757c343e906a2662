"""One answer's claims and their source, as the two kinds of rules on claims share them."""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from sumgate.shapes.shape import Claim
from sumgate.text.calendar import Calendar
from sumgate.text.owners import Owners
from sumgate.text.source import Source, plain

MOST_WEIGHED = 300
"""Of claims, and of dates, figures or links. Each costs a search of the source."""

LONGEST_CLAIM = 1500
_PERSON_KEY = re.compile(
    r"(?i)owner|assign|responsible|^(?:who|person|speaker|author|reporter|by)$|_by$|attendee"
    r"|participant|담당|발언자|참석자"
)


class Doubt(NamedTuple):
    rule: str
    claim: Claim
    field: str
    evidence: str
    sentence: int | None = None
    """The source's sentence that speaks against it."""


class Inquiry:
    def __init__(self, claims: list[Claim], source: Source, language: str | None) -> None:
        self.claims, self.source, self.language = claims, source, language
        self.calendar, self.owners = Calendar(source), Owners(source)

    @cached_property
    def words(self) -> list[list[str]]:
        """Those of each of the first claims. To read all at once is quicker."""
        texts = [it.text[:LONGEST_CLAIM].replace("\n", " ") for it in self.claims[:MOST_WEIGHED]]
        return [line.split() for line in plain("\n".join(texts)).split("\n")]


def words_in(text: str) -> list[str]:
    return plain(text[:LONGEST_CLAIM]).split()


@lru_cache(maxsize=1000)
def is_person_field(path: str) -> bool:
    """By its key: `owner`, `assigned_to`."""
    return _PERSON_KEY.search(path.rstrip("0123456789.").rpartition(".")[2]) is not None
