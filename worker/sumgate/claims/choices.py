"""Finds a decision for one option, where the source chose the other. English and Korean."""

import re
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from sumgate.claims.amounts import amounts_in
from sumgate.claims.negations import Contradiction, denials
from sumgate.text.passages import Passages
from sumgate.text.terms import term_of

_CHOOSES = re.compile(
    r" (?:go(?:es|ing)? (?:with|for)|went with|st(?:ay|ick)(?:s|ing)? with|cho+se|choosing|chosen"
    r"|pick(?:ed)?|select(?:ed)?|settled? on|opted for|decided on|(?:s|ll|will) take)"
    r" (?:the )?(\w+)(?: (\w+))?"
    r"|(?<= )(\w+)(?: (\w+))? (?:is|was|were|are|has been) (?:chosen|selected|picked) "
    r"|(?<= )(\w{2,}?)으?로 (?:가[죠자요기겠]|갑[시니]|하[죠자겠]|합시다|정[하했합]|결정|확정|선정)"
    r"|(?<= )(\w{2,})[을를] (?:선택|선정|채택)"
)
# Each of those has one of these, which are quicker to look for.
_SIGNS = re.compile(
    r" (?:go(?:es|ing)? [wf]|went w|stay|stick|cho+s|pick|select|settle|opted|decided on|take"
    r"|[가갑하합정결확선채])"
)
_MOST_CHOICES = 30
_MOST_OPTIONS = 5


class Chosen(NamedTuple):
    words: list[str]
    at: int
    priced: set[str]


class Choices:
    def __init__(self, source: Passages) -> None:
        self._source = source

    def find(self, line: str) -> Contradiction | None:
        """`line` is the claim's plain text."""
        options = _options_in(line) if _SIGNS.search(line) else []
        if not options or any(denials(line.split())):
            return None
        # The source may have chosen this one too.
        own = {term_of(word) for words in options for word in words}
        if not own.isdisjoint(term_of(it.words[0]) for it in self._chosen):
            return None
        for chosen, words in product(self._chosen, options[:_MOST_OPTIONS]):
            names_both = f" {term_of(chosen.words[0])}" in line
            if not names_both and self._is_rival(words, chosen):
                return words[0], chosen.at
        return None

    def _is_rival(self, words: list[str], chosen: Chosen) -> bool:
        """Like "south site" for "north site", or a thing with a price beside that of the other."""
        is_alike = len(words) == 2 and words[1:] == chosen.words[1:]
        return term_of(words[0]) in chosen.priced or (
            is_alike and self._source.has(" ".join(words))
        )

    @cached_property
    def _chosen(self) -> list[Chosen]:
        source = self._source
        stated = (
            (at, words)
            for at, line in enumerate(source.lines)
            if _SIGNS.search(line) and not source.asks(at) and not any(denials(line.split()))
            for words in _options_in(line)
        )
        return [
            Chosen(words, at, self._priced(words[0])) for at, words in islice(stated, _MOST_CHOICES)
        ]

    def _priced(self, word: str) -> set[str]:
        """The terms of other things that have a figure, where this one has one."""
        source, term = self._source, term_of(word)
        others: set[str] = set()
        for at in source.having(term)[:_MOST_OPTIONS]:
            near = source.sentences[max(at - 1, 0) : at + 2]
            clauses = [it.clause() for sentence in near for it in amounts_in(sentence)]
            if any(term in it for it in clauses):
                others.update(*(it for it in clauses if term not in it))
        return others


def _options_in(line: str) -> list[list[str]]:
    """The first word or two of each thing that is chosen."""
    found = ([word for word in it if term_of(word)] for it in _CHOOSES.findall(line))
    return list(filter(None, found))
