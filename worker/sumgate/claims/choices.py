"""Finds a decision for one option, where the source chose the other. English and Korean."""

import re
from functools import cached_property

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
_MOST_CHOICES = 50


class Choices:
    def __init__(self, source: Passages) -> None:
        self._source = source

    def find(self, line: str) -> Contradiction | None:
        """`line` is the claim's plain text."""
        options = _options_in(line) if _SIGNS.search(line) else []
        if not options or any(denials(line.split())):
            return None
        own = {term_of(word) for words in options for word in words}
        # The claim may name both, or the source may have chosen this one too.
        rivals = [(it, at) for it, at in self._chosen if f" {term_of(it[0])}" not in line]
        if not own.isdisjoint(term_of(it[0]) for it, _ in self._chosen):
            return None
        for chosen, at in rivals:
            for words in options:
                if self._are_rivals(words, chosen):
                    return words[0], at
        return None

    @cached_property
    def _chosen(self) -> list[tuple[list[str], int]]:
        source = self._source
        stated = (it for it in enumerate(source.lines) if _SIGNS.search(it[1]))
        found = [(it, at) for at, line in stated for it in _options_in(line)][:_MOST_CHOICES]
        denied = {
            at for _, at in found if source.asks(at) or any(denials(source.lines[at].split()))
        }
        return [(it, at) for it, at in found if at not in denied]

    def _are_rivals(self, one: list[str], other: list[str]) -> bool:
        """Like "north site" and "south site", or two things that the source gives a price each."""
        source, first, second = self._source, term_of(one[0]), term_of(other[0])
        if len(one) == 2 and one[1:] == other[1:] and source.has(" ".join(one)):
            return True
        for at in source.having(first):
            near = source.sentences[max(at - 1, 0) : at + 2]
            clauses = [it.clause() for sentence in near for it in amounts_in(sentence)]
            if {(True, False), (False, True)} <= {(first in it, second in it) for it in clauses}:
                return True
        return False


def _options_in(line: str) -> list[list[str]]:
    """The first word or two of each thing that is chosen."""
    found = ([word for word in it if term_of(word)] for it in _CHOOSES.findall(line))
    return list(filter(None, found))
