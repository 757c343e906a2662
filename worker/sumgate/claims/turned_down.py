"""Finds a claim that goes ahead with what a speaker turned down: "No second crane."

People turn things down in few words, and notes use others. So only the thing itself is compared,
and both sides must say plainly what becomes of it. English and Korean.
"""

import re
from functools import cached_property

from sumgate.claims.negations import Contradiction
from sumgate.claims.word_lists import MAY_DENY, UNSURE
from sumgate.text.passages import Passages
from sumgate.text.terms import term_of, terms_in, words_and_pauses

# These read a sentence's words with a "|" for each pause, and catch the thing.
_THING = r"(?:(?:an?|the) )?(\w+(?: \w+){0,2}?)"
# "No parking on Monday" leaves other days open, so nothing may follow the thing.
_TURNS_DOWN = re.compile(
    r"(?:^|\|) (?:(?:okay|ok|so|then|right|and|let s) )*"
    rf"(?:no|forget|skip|cancel|drop|scrap|(?:i|we) do not want) {_THING}(?= \|| $)"
    r"| (\w+)[은는] (?:(?:연장|갱신|진행|도입|이번엔|그냥|일단) )?"
    r"(?:안 [합하해넣받]|취소[하합]|없[애앱]|(?:하|넣|받|도입하)지 [않맙말])"
)
_GOES_AHEAD = re.compile(
    r" (?:there will be|approved|granted|accepted|(?:to|will) (?:have|keep|add|take|use|run|charge"
    rf"|receive|introduce)) {_THING}(?= \|| (?:for|in|on|at|from|to|this)\b| $)"
    r"| (\w+(?: \w+)?) (?:will go ahead|(?:will be|was|were|is|are) (?:added|approved|granted"
    r"|accepted|allowed|used|kept|held))\b"
    r"| ((?:\w+ )?\w+)[은는을를] (?:진행|실시|시행|유지|계속|수락|채택|도입|갱신|연장|포함|넣|받)"
    r"\w*(?:기로 했다|[한는했]다) $"
)
_TURNING_DOWN = ("no ", *"forget skip cancel drop scrap want 취소 없 않 맙".split(), "안 ")
# One of these is in each such claim.
_SIGNS = frozenset("will approved granted accepted added allowed agreed decided".split())
_REPLACES = frozenset({"replace", "replaces", "place", "only", "after", "once", "대신"})
_MOST_THINGS = 100


class TurnedDown:
    def __init__(self, source: Passages) -> None:
        self._source = source

    def find(self, text: str, words: list[str]) -> Contradiction | None:
        if (_SIGNS.isdisjoint(words) and not words[-1].endswith("다")) or not self._things:
            return None
        line = _with_pauses(text)
        if MAY_DENY.search(line.replace(" 유지", "")) or (UNSURE | _REPLACES).intersection(words):
            return None
        for found in _GOES_AHEAD.findall(line):
            # The last word names the thing: "billboard money" is no billboard.
            head = "".join(found).split()[-1]
            for thing, at in self._things:
                if thing[-1] == term_of(head) and set(thing) <= set(terms_in(words)):
                    return head, at
        return None

    @cached_property
    def _things(self) -> list[tuple[list[str], int]]:
        """The terms of each thing that is turned down for good, with the sentence."""
        source, things = self._source, []
        for at in sorted(source.hits(_TURNING_DOWN))[:_MOST_THINGS]:
            if source.asks(at) or UNSURE.intersection(source.lines[at].split()) - {"want"}:
                continue
            for found in _TURNS_DOWN.findall(_with_pauses(source.sentences[at])):
                words = "".join(found).split()
                thing = terms_in(words)
                if len(thing) == len(words) and not self._comes_back(thing, at):
                    things.append((thing, at))
        return things

    def _comes_back(self, thing: list[str], at: int) -> bool:
        later = (it for it, count in self._source.hits(thing).items() if count == len(thing))
        return any(it > at and not MAY_DENY.search(self._source.lines[it]) for it in later)


def _with_pauses(sentence: str) -> str:
    return " ".join(["", *words_and_pauses(sentence), ""])
