"""A figure among its words: whether it belongs to something else, or was worked out from others."""

import re
from collections.abc import Iterator
from itertools import combinations, islice

from sumgate.text.number_words import MONTHS
from sumgate.text.numbers import Number, stated
from sumgate.text.source import Source, clauses_in, term_of, terms_in

_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ADDS = re.compile(r"total|combined|together|in all|overall|\bsum\b|\bboth\b|총|합[계쳐치산]|모두")
_COMPARES = re.compile(
    r"er than|\b(?:more|less|fewer|cheaper|by|up|down|extra|left|after|later)\b|differ|remain|sav[ei]"
    r"|increase|decrease|rise|drop|gap|차이|보다|[증감][가소]|남[은았는]|절[감약]|인[상하]"
)
_OTHER_YEAR = re.compile(
    r" (?:last|next|this|previous|following) (?:year|season|summer|winter|spring|fall|autumn) | (?:작년|지난해|내년|올해)"
)
_YEARS_AWAY = re.compile(r"(?i)\b[\w-]+ years? (?:ago|later|earlier|after|before)|\d+년 [전뒤후]")
_LIST = re.compile(r"(?:, [^,.:;\n]{1,40}){1,12},? (?:and|or) ")
_MOST_OPERANDS = 12
_MOST_COUNTED = 12


def misplaced_figure(words: list[str], source: Source) -> tuple[str, int] | None:
    """A figure, and the sentence that gives another one for what the claim speaks of."""
    figures = {term_of(word) for word in words if word[0].isdecimal()}
    for clause in clauses_in(words) if figures else ():
        for place, word in enumerate(clause):
            if word[0].isdecimal():
                about = set(terms_in(clause[max(place - 8, 0) : place + 6])) - figures
                at = _rival(term_of(word), _kind(clause, place), about, figures, source)
                if at is not None:
                    return word, at
    return None


def _rival(figure: str, kind: str, about: set[str], own: set[str], source: Source) -> int | None:
    """A clause with a like figure has all that the figure's own clauses have of the claim, and more."""
    homes = [
        (at, about.intersection(terms))
        for at in source.having(figure)
        for terms in map(terms_in, clauses_in(source.words(at)))
        if figure in terms
    ]
    if not homes or max(len(shared) for _, shared in homes) == len(about):
        return None
    hits = source.hits(about)
    for at, count in hits.most_common(3):
        for clause in clauses_in(source.words(at)):
            shared = about.intersection(terms_in(clause))
            if len(shared) < max(2, len(about) / 2):
                continue
            beside = any(home == at for home, _ in homes)
            if beside:
                is_closer = all(its - {kind} < shared - {kind} for _, its in homes)
            else:
                is_closer = all(hits[home] + 2 <= min(count, len(shared)) for home, _ in homes)
            rivals = [n for n, it in enumerate(clause) if it[0].isdecimal()]
            if not is_closer or any(term_of(clause[n]) in own for n in rivals):
                continue
            for n in rivals:
                alike = beside and not _kind(clause, n) and len(clause[n]) == len(figure)
                if alike or (kind and _kind(clause, n) == kind):
                    return at
    return None


def _kind(clause: list[str], place: int) -> str:
    """What a figure is: a day, a year, money, or else what the word after it says."""
    word, before, after = clause[place], clause[place - 1 : place], clause[place + 1 : place + 2]
    if _YEAR.fullmatch(word):
        return "year"
    if len(word) <= 4 and any(it in MONTHS for it in before + after):
        return "day"
    if before == ["$"]:
        return "$"
    return word.lstrip("0123456789")[:1] or "".join(terms_in(after))


def follows(number: Number, words: list[str], source: Source) -> bool:
    """Whether a figure that the source lacks can be worked out from what it says of the claim."""
    if _YEAR.fullmatch(number.text):
        return _is_worked_out_year(int(number.text), words, source)
    near = [at for at, _ in source.hits(terms_in(words)).most_common(3)]
    slack = number.step / 2 + 1e-9
    results = _results(" ".join(words), near, source)
    return any(abs(it - value) <= slack * value for it in results for value in number.readings)


def _results(claim: str, near: list[int], source: Source) -> Iterator[float]:
    """Sums, differences and counts. A claim has to say that it adds up or compares."""
    sentences = [source.sentences[at][:1000] for at in sorted(near)]
    numbers = (it for sentence in sentences for it in stated(sentence) if not _YEAR.match(it.text))
    values = [it.readings[0] for it in islice(numbers, _MOST_OPERANDS) if it.readings]
    if _ADDS.search(claim):
        for count in (2, 3, 4):
            yield from map(sum, combinations(values, count))
        yield from (a * b for a, b in combinations(values, 2))
    if _COMPARES.search(claim):
        for a, b in combinations(values, 2):
            yield abs(a - b)
            if a and " percent" in claim:
                yield round(100 * abs(a - b) / a)
    for sentence in sentences:
        yield from (it.rstrip(", andor").count(",") + 2 for it in _LIST.findall(sentence))
    if re.search(r"people|participants|attendees|speakers|members|명", claim):
        yield len(set(source.speakers) - {""})


def _is_worked_out_year(year: int, words: list[str], source: Source) -> bool:
    """From "last year" or "ten years ago", unless its passage gives another year."""
    known = {int(it) for it in _YEAR.findall(source.text)}
    hits = source.hits(it for it in terms_in(words) if not it.isdecimal())
    near = [at for at, count in hits.most_common(2) if count == max(hits.values())]
    stated_too = set(words)
    if any(set(_YEAR.findall(source.lines[at])) - stated_too for at in near):
        return False
    steps = (
        {1} if _OTHER_YEAR.search(source.plain) or not MONTHS.keys().isdisjoint(words) else set()
    )
    for phrase in _YEARS_AWAY.findall(source.text)[:_MOST_COUNTED]:
        steps.update(int(it.readings[0]) for it in stated(phrase) if it.readings)
    return any(year + step in known or year - step in known for step in steps)
