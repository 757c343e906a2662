"""A figure among its words: whether it belongs to something else, or was worked out from others."""

import re
from collections.abc import Iterator
from itertools import combinations, islice, pairwise, permutations

from sumgate.text.number_words import COUNTS, MONTHS, ORDINALS
from sumgate.text.numbers import Number, stated
from sumgate.text.source import Source, clauses_in, closest, term_of, terms_in

_FIGURE = re.compile(r" (\d+)")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ADDS = re.compile(r"total|combined|together|in all|overall| sum | both |총|합[계쳐치산]|모두")
_COMPARES = re.compile(
    r"er than| (?:more|less|fewer|cheaper|by|up|down|extra|left|after|later) |differ|remain|sav[ei]"
    r"|increase|decrease|rise|drop|gap|차이|보다|[증감][가소]|남[은았는]|절[감약]|인[상하]"
)
_OTHER_YEAR = re.compile(
    r" (?:last|next|this|previous|following) (?:year|season|summer|winter|spring|fall|autumn) "
    r"| (?:작년|지난해|내년|올해)"
)
_YEARS_AWAY = re.compile(r"(?i)\b[\w-]+ years? (?:ago|later|earlier|after|before)|\d+년 [전뒤후]")
_LIST = re.compile(r"(?:, [^,.:;\n]{1,40}){1,12},? (?:and|or) ")
_PEOPLE = re.compile(r"people|participants|attendees|speakers|members|명")
# Each unit with how many of the next smaller one it has.
_UNITS = (
    ("hour|시간", 60),
    ("minute", 60),
    ("day", 24),
    ("week|주", 7),
    ("year|년", 12),
    ("quarter", 3),
    ("decade", 10),
    ("(?:euro )?cent", 100),
)
_MEASURES = [
    (
        re.compile(unit),
        re.compile(rf"\b(half an?|[a-z]+|\d+) ?(?:{unit})(s? and a half| 반)?"),
        size,
    )
    for unit, size in _UNITS
]
_MEASURED = re.compile(r"second|minute|hour|day|week|month|year| 0\d|\d(?:분|시간|일|주|개월|년)")
_COUNTS = COUNTS | {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5}
_TO_LAST_FIGURE = re.compile(r"(?s)\A.*[\d\n]")
_NEAR_CHARS = 70
_MOST_OPERANDS = 12
_MOST_COUNTED = 12


def misplaced_figure(words: list[str], source: Source) -> tuple[str, int] | None:
    """A figure, and the sentence that gives another one for what the claim speaks of."""
    places = [n for n, word in enumerate(words) if word < ":" and word[0].isdecimal()]
    if not places or all(_is_at_home(words, place, source) for place in places):
        return None
    figures = {term_of(words[place]) for place in places}
    hits = source.hits(set(terms_in(words)) - figures)
    rivals = [
        at
        for at in closest(hits, 3)
        if hits[at] >= 2 and not figures.issuperset(_FIGURE.findall(source.lines[at]))
    ]
    for clause in clauses_in(words) if rivals else ():
        for place in (n for n, word in enumerate(clause) if word[0].isdecimal()):
            figure = term_of(clause[place])
            homes = [
                at for at in source.having(figure) if figure in _FIGURE.findall(source.lines[at])
            ]
            for at in rivals if homes else ():
                # Another sentence may well say the same in other words, so it must have far less.
                is_best = all(it == at or 2 * hits[it] <= hits[at] for it in homes)
                if is_best and _has_closer_figure(clause, place, figures, at, homes, source):
                    return clause[place], at
    return None


def _is_at_home(words: list[str], place: int, source: Source) -> bool:
    """A quick test that spares most figures the others: the source has it after the same terms."""
    text, figure = source.plain, f" {term_of(words[place])}"
    terms = terms_in(words[max(place - 5, 0) : place])[-2:]
    at = -1
    for _ in range(_MOST_COUNTED):
        if (at := text.find(figure, at + 1)) < 0:
            break
        before = _TO_LAST_FIGURE.sub("", text[max(at - _NEAR_CHARS, 0) : at])
        if all(map(before.__contains__, terms)):
            return True
    return figure not in text


def _has_closer_figure(
    clause: list[str], place: int, figures: set[str], at: int, homes: list[int], source: Source
) -> bool:
    """Whether a like figure has more of the claim in its clause than this figure has anywhere."""
    figure, kind = clause[place], _kind(clause, place)
    about = set(terms_in(clause[max(place - 8, 0) : place + 6])) - figures - {kind, "old"}
    for theirs in clauses_in(source.words(at)) if kind else ():
        shared = about.intersection(terms_in(theirs))
        others = [n for n, word in enumerate(theirs) if word[0].isdecimal()]
        if len(shared) < 2 or any(term_of(theirs[n]) in figures for n in others):
            continue
        # In "north costs 18,000 euros and south 26,500", the second has no unit of its own.
        is_beside = at in homes and any(
            len(theirs[n]) == len(figure) and not _kind(theirs, n) for n in others
        )
        if is_beside or any(_kind(theirs, n) == kind for n in others):
            own = (terms_in(it) for home in homes for it in clauses_in(source.words(home)))
            if all(about.intersection(it) < shared for it in own if term_of(figure) in it):
                return True
    return False


def _kind(clause: list[str], place: int) -> str:
    """What a figure is: a day, a year, money, or else what the word after it says."""
    word, before, after = clause[place], clause[place - 1 : place], clause[place + 1 : place + 2]
    if _YEAR.fullmatch(word):
        return "a year"
    if len(word) <= 4 and any(it in MONTHS for it in before + after):
        return "a day"
    if before == ["$"]:
        return "$"
    return word.lstrip("0123456789")[:1] or "".join(terms_in(after))


def follows(number: Number, words: list[str], source: Source) -> bool:
    """Whether a figure that the source lacks can be worked out from what it says of the claim."""
    if _YEAR.fullmatch(number.text):
        return _is_worked_out_year(int(number.text), words, source)
    near = sorted(closest(source.hits(terms_in(words)), 4))
    sentences = [source.sentences[at][:1000].lower() for at in near]
    claim = f" {' '.join(words)} "
    results = _results(number, claim, sentences, source)
    slack = number.step / 2 + 1e-9
    return any(abs(it - value) <= slack * value for it in results for value in number.readings)


def _results(number: Number, claim: str, sentences: list[str], source: Source) -> Iterator[float]:
    """All that the number may have been worked out as, the cheapest first."""
    yield from _counted(sentences)
    if _PEOPLE.search(claim):
        yield len(set(source.speakers) - {""})
    if number.text in ORDINALS:
        # "The third time" follows from "three times".
        yield from _values_in(sentences)
    yield from _calculated(claim, sentences)
    if _MEASURED.search(claim):
        yield from _converted(sentences)


def _calculated(claim: str, sentences: list[str]) -> Iterator[float]:
    """Sums, differences and shares. The claim has to say that it adds up or compares."""
    has_figures = len(_FIGURE.findall(claim)) > 2 or " percent " in claim
    if not (has_figures or _ADDS.search(claim) or _COMPARES.search(claim)):
        return
    values = _values_in(sentences)
    # It need not say so if it shows both figures: "84 on board, 9 of them crew and 75 passengers".
    for a, b in combinations([it for it in values if f" {it:.0f} " in claim], 2):
        yield from (a + b, abs(a - b))
    if _ADDS.search(claim):
        for count in (2, 3, 4):
            yield from map(sum, combinations(values, count))
        yield from (a * b for a, b in combinations(values, 2))
    if _COMPARES.search(claim):
        yield from (abs(a - b) for a, b in combinations(values, 2))
    if " percent " in claim:
        yield from _shares(claim, values)


def _shares(claim: str, values: list[float]) -> Iterator[float]:
    for a, share in permutations(values, 2):
        if f" {share:g} percent " in claim:
            yield from (a * share / 100, a * (1 - share / 100), a * (1 + share / 100))
    for a, b in pairwise(filter(None, values)):
        yield round(100 * a / b)
        if _COMPARES.search(claim):
            yield round(100 * abs(a - b) / a)


def _values_in(sentences: list[str]) -> list[float]:
    numbers = (it for sentence in sentences for it in stated(sentence, in_words=True))
    values = (it.readings[0] for it in numbers if it.readings and not _YEAR.match(it.text))
    return list(islice(values, _MOST_OPERANDS))


def _converted(sentences: list[str]) -> Iterator[float]:
    """Half an hour is 30 minutes, and two weeks are 14 days."""
    text = "\n".join(sentences)
    for unit, measure, size in _MEASURES:
        # The unit alone is found far more quickly.
        for count, and_a_half in measure.findall(text) if unit.search(text) else ():
            if value := float(count[:9]) if count.isdecimal() else _COUNTS.get(count):
                value += 0.5 * bool(and_a_half)
                yield from (value * size, value / size)


def _counted(sentences: list[str]) -> Iterator[float]:
    """The items of each list."""
    for found in _LIST.findall("\n".join(sentences)):
        yield found.count(",") + 2 - found.endswith((", and ", ", or "))


def _is_worked_out_year(year: int, words: list[str], source: Source) -> bool:
    """From "last year" or "ten years ago", unless its passage gives another year."""
    hits = source.hits(it for it in terms_in(words) if not it.isdecimal())
    near = [source.lines[at] for at in closest(hits, 2) if hits[at] == max(hits.values())]
    if any(set(_YEAR.findall(line)).difference(words) for line in near):
        return False
    if not _YEAR.search(source.context) and any(map(_OTHER_YEAR.search, near)):
        # Nothing says when it was written, so it cannot be told which year is meant.
        return True
    has_month = not MONTHS.keys().isdisjoint(words)
    steps = {1} if has_month or _OTHER_YEAR.search(source.plain) else set()
    for phrase in _YEARS_AWAY.findall(source.text)[:_MOST_COUNTED]:
        steps.update(map(int, _values_in([phrase])))
    known = {int(it) for it in _YEAR.findall(source.searched())}
    return any(year + step in known or year - step in known for step in steps)
