"""Finds a figure that the source has, but gives to something else than the claim does."""

from itertools import pairwise

from sumgate.claims.amounts import NEAR_TERMS, Amount, amounts_in
from sumgate.claims.arithmetic import YEAR
from sumgate.text.compacting import spaced
from sumgate.text.number_words import FEW_ENGLISH, JOINED_SCALES, ORDINALS
from sumgate.text.numbers import CHECKED_WORDS, Values, stated
from sumgate.text.passages import Passages
from sumgate.text.terms import terms_in, words_and_pauses

_HEDGES = frozenset({"than", "over", "under", "nearly", "almost"})
_RETURNS = frozenset({"back", "reverted", "returned", "restored", "again", "다시"})
_MOST_HOMES = 12
_MOST_TRIED = 5
# In a longer claim, the words of a clause do not tell what a figure is about.
_SHORT_CLAIM = 80


def numbers_among(words: set[str]) -> set[str]:
    """Of plain words, where digits sort before ":". A year is no amount."""
    return {word for word in words if word < ":" and not YEAR.match(word)} | (CHECKED_WORDS & words)


def may_misplace(text: str, words: list[str], numbers: set[str], source: Passages) -> bool:
    """Mostly the source has each of a long claim's numbers before the same word."""
    if numbers.isdisjoint(words):
        return False
    pairs = (f"{it} {word[:4]}" for it, word in pairwise(words) if it in numbers)
    return len(text) <= _SHORT_CLAIM or not all(map(source.has, pairs))


def misplaced_figure(text: str, claim: str, source: Passages) -> tuple[str, int] | None:
    """A figure of the text as it is written, and the sentence that has another in its place."""
    amounts = amounts_in(text)
    shown = {it.figure for it in (amounts if claim == text else amounts_in(claim))}
    is_short = len(claim) <= _SHORT_CLAIM
    # A figure that the source has so often may well be about this too.
    if any(
        source.plain.count(f" {spaced(it.word)} ") > _MOST_HOMES for it in amounts[:_MOST_TRIED]
    ):
        return None
    if (
        is_short
        and len(amounts) == 2
        and (at := _swapped(amounts[0], amounts[1], source)) is not None
    ):
        return _written(amounts[0], text), at
    for amount in amounts[:_MOST_TRIED]:
        if _HEDGES.intersection(amount.words[: amount.place][-1:]):
            continue
        at = _same_words_around(amount, shown, source)
        if at is None and is_short and len(amounts) == 1:
            at = _closer_clause(amount, shown, claim, source)
        if at is not None:
            return _written(amount, text), at
    return None


def _written(amount: Amount, text: str) -> str:
    written = amount.word if amount.word in text else amount.word.capitalize()
    return written + amount.kind if amount.kind in JOINED_SCALES else written


def _swapped(first: Amount, second: Amount, source: Passages) -> int | None:
    """The sentence of a figure, if each of the two stands by the words of the other."""
    if first.is_a_start and not second.is_a_start and _RETURNS.isdisjoint(first.words):
        # "From 5 to 8", where the source goes from 8 to 5.
        starts = {at for at, it in second.homes(source) if it.is_a_start}
        ends = {at: it.is_a_start for at, it in first.homes(source)}
        if not any(ends.values()) and (both := starts.intersection(ends)):
            return min(both)
    firsts, seconds = first.clause() - second.clause(), second.clause() - first.clause()
    if not (firsts and seconds) or first.figure == second.figure:
        return None
    at = None
    for amount, own, others in ((second, seconds, firsts), (first, firsts, seconds)):
        homes = [(at, it.clause()) for at, it in amount.homes(source)]
        best = max((len(own & clause) for _, clause in homes), default=0)
        at = next((at for at, clause in homes if len(others & clause) > best), None)
        if at is None:
            return None
    return at


def _same_words_around(amount: Amount, shown: set[str], source: Passages) -> int | None:
    """The sentence with the same words around another figure: "first six months" for three."""
    before, after = amount.around()
    if not after or source.has(f"{spaced(amount.word)} {after[0]}"):
        return None
    others = [*before[:1], *after[NEAR_TERMS - 1 :]]
    places = [at for at in source.having(after[0]) if any(it in source.lines[at] for it in others)]
    for at in places[:_MOST_TRIED]:
        for rival in amounts_in(source.sentences[at]):
            if rival.figure in shown or (rival.word in ORDINALS) != (amount.word in ORDINALS):
                continue
            left, right = rival.around()
            is_framed = before and (left[:1], right[:1]) == (before[:1], after[:1])
            if is_framed or (right == after and len(after) == NEAR_TERMS):
                return None if _stands_alike(amount, at, source) else at
    return None


def _stands_alike(amount: Amount, at: int, source: Passages) -> bool:
    """Whether that sentence or the next has the figure too, or another has it by its words."""
    values = Values(source.sentences[at])
    if any(map(values.has, stated(" ".join(amount.words[amount.place :][:2]), in_words=True))):
        return True
    homes = list(amount.homes(source))
    # "Fifty minutes. Sorry, fifty-five."
    if any(home == at + 1 for home, _ in homes):
        return True
    beside = [it.around() for _, it in homes]
    # One that the source has nowhere has been worked out, or `new_number` would have found it.
    if not (beside or amount.word in ORDINALS or amount.word in FEW_ENGLISH):
        return True
    before, after = amount.around()
    # What sets the claim apart from that sentence: the "Pro" of "the Pro plan".
    own = {it for it in before + after if f" {it}" not in source.lines[at]}
    near = {*before[:1], *after[:2], *own}
    return any(near.intersection(left + right) for left, right in beside)


def _closer_clause(amount: Amount, shown: set[str], claim: str, source: Passages) -> int | None:
    """The sentence in which a like figure has all the claim's terms that this one has, and more."""
    homes = list(amount.homes(source))
    clauses = [it.clause() - {it.kind} for _, it in homes]
    # "Yours is 72" may be about anything.
    if not any(clauses):
        return None
    kind, terms = amount.kind, set(terms_in(words_and_pauses(claim)))
    own = [terms & clause for clause in clauses]
    most, at_home = max(map(len, own)), dict(homes)
    alike = source.having("percent" if kind == "%" else kind) if kind else []
    for at in [*at_home, *alike[:_MOST_TRIED]]:
        # Within one sentence, a single word tells its two halves apart.
        fewest = max(most + 1, 1 if at in at_home else 2)
        if sum(map(source.lines[at].__contains__, terms)) < fewest:
            continue
        for rival in amounts_in(source.sentences[at]):
            if rival.figure not in shown and _counts_the_same(rival, kind, at_home.get(at)):
                shared = (terms - {kind}) & rival.clause()
                if len(shared) >= fewest and all(it - {kind} < shared for it in own):
                    return at
    return None


def _counts_the_same(rival: Amount, kind: str, beside: Amount | None) -> bool:
    """In "north costs 18,000 euros and south 26,500", the second has no unit of its own."""
    if rival.kind == kind != "":
        return True
    if beside is None or "" not in (beside.kind, rival.kind):
        return False
    return beside.kind == rival.kind or len(beside.word) == len(rival.word)
