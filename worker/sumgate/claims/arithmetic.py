"""Whether a figure that the source lacks was worked out from what that says of the claim."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice, pairwise, permutations

from sumgate.claims.conversation import Conversation
from sumgate.text.dates import days_in
from sumgate.text.number_words import COUNTS, MONTHS, ORDINALS
from sumgate.text.numbers import Number, stated
from sumgate.text.passages import Passages
from sumgate.text.terms import terms_in, words_and_pauses

_SEPARATOR = re.compile(r"(?<=\d)[.,](?=\d)")
# What only a summary counts: its own items, or the rest of a list.
_COUNTED_UP = re.compile(r" (?:others?|main|key)\b")
# "Baltimore and 125 other cities" are 126.
_ONE_MORE = re.compile(r" and [\w,]+ (?:other|partner|allie)")
_DAYS_APART = re.compile(r" days (?:before|after|ahead|earlier|later)")
_SCORE = re.compile(r"\b\d[-–]\d\b")
_CENTURY = re.compile("(?:st|nd|rd|th)[ -]centur")
YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_ADDS = re.compile(r"total|combined|together|in all|overall| sum | both |총|합[계쳐치산]|모두")
_COMPARES = re.compile(
    r"er than| (?:more|less|fewer|cheaper|by|up|down|extra|left|after|later) "
    r"|differ|remain|sav[ei]|increase|decrease|r[io]se|gr[eo]w|f[ae]ll|drop|gap"
    r"|차이|보다|[증감][가소]|남[은았는]|절[감약]|인[상하]"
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
        re.compile(rf"\b(half an?|quarters? of an?|[a-z]+|\d+) ?(?:{unit})(s? and a half| 반)?"),
        size,
    )
    for unit, size in _UNITS
]
_MEASURED = re.compile(r"second|minute|hour|day|week|month|year| 0\d|\d(?:분|시간|일|주|개월|년)")
_COUNTS = COUNTS | {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5}
_COUNTS |= {"quarter of a": 0.25, "quarter of an": 0.25, "quarters of an": 0.75}
_FRACTION = re.compile(r"\b(an?|one|two|three|four)[ -](third|quarter|fifth|tenth)")
_MOST_OPERANDS = 12
_MOST_COUNTED = 12
_MOST_DAYS = 8
_ANY_YEAR = 2001


def follows(number: Number, claim: str, source: Passages, context: str, talk: Conversation) -> bool:
    """Whether the number may be a count, sum, share or conversion of what the source says."""
    if number.text in COUNTS and _COUNTED_UP.match(number.after):
        return True
    if _SCORE.search(number.before[-2:] + number.text + number.after[:3]) and source.has("scor"):
        return True
    words = words_and_pauses(claim)
    if _CENTURY.match(number.after):
        return any(source.has(f"{it - 1:.0f}") for it in number.readings)
    hits = source.hits(it for it in terms_in(words) if not it.isdecimal())
    if YEAR.fullmatch(number.text):
        return _is_worked_out_year(int(number.text), words, hits, source, context)
    sentences = [source.sentences[at].lower() for at, _ in sorted(hits.most_common(4))]
    joined = " ".join(
        ["", *words_and_pauses(_SEPARATOR.sub("", claim).replace("%", " percent ")), ""]
    )
    dated = (source.sentences[at] for at, _ in hits.most_common(_MOST_DAYS))
    if _DAYS_APART.match(number.after) and _are_apart(number, dated):
        return True
    slack = number.step / 2 + 1e-9
    results = chain(_of_shown(number, claim, sentences), _results(number, joined, sentences, talk))
    return any(abs(it - value) <= slack * value for it in results for value in number.readings)


def _are_apart(number: Number, sentences: Iterable[str]) -> bool:
    """Whether two of their dates are so many days apart."""
    days = (day for it in sentences for day in days_in(it))
    dates = islice((date for day in days for date in day.dates(_ANY_YEAR)), _MOST_DAYS)
    return any(abs((a - b).days) in number.readings for a, b in combinations(dates, 2))


def _of_shown(number: Number, claim: str, sentences: list[str]) -> Iterator[float]:
    """A claim need not say that it adds up if it shows both figures: "84, 9 crew and 75 guests"."""
    shown = [it for it in _values_in([claim]) if it not in number.readings]
    given = set(_values_in(sentences)) if len(shown) > 1 else set()
    for a, b in combinations(filter(given.__contains__, shown), 2):
        yield from (a + b, abs(a - b))


def _results(
    number: Number, claim: str, sentences: list[str], talk: Conversation
) -> Iterator[float]:
    """All that the number may have been worked out as, the cheapest first."""
    yield from _counted(sentences)
    if _PEOPLE.search(claim):
        yield len(set(talk.speakers) - {""})
    if _ONE_MORE.search(" ".join([claim, *sentences])):
        yield from (it + step for it in _values_in(sentences) for step in (1, -1))
    if number.text in ORDINALS:
        # "The third time" follows from "three times".
        yield from _values_in(sentences)
    yield from _calculated(claim, sentences)
    if " percent " in claim:
        for count, part in _FRACTION.findall(" ".join(sentences)):
            yield round(100 * _COUNTS[count] / _COUNTS.get(part, 4))
    if _MEASURED.search(claim):
        yield from _converted(sentences)


def _calculated(claim: str, sentences: list[str]) -> Iterator[float]:
    """Sums, differences and shares. The claim has to say that it adds up or compares."""
    if not (_ADDS.search(claim) or _COMPARES.search(claim) or " percent " in claim):
        return
    values = _values_in(sentences)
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
            yield from (round(100 * abs(a - b) / it) for it in (a, b))


def _values_in(sentences: list[str]) -> list[float]:
    numbers = (it for sentence in sentences for it in stated(sentence, in_words=True))
    values = (it.readings[0] for it in numbers if it.readings and not YEAR.match(it.text))
    return list(islice(values, _MOST_OPERANDS))


def _converted(sentences: list[str]) -> Iterator[float]:
    """Half an hour is 30 minutes, and two weeks are 14 days."""
    text = "\n".join(sentences)
    for unit, measure, size in _MEASURES:
        # The unit alone is found far more quickly.
        if not unit.search(text):
            continue
        for count, and_a_half in measure.findall(text):
            if value := float(count[:9]) if count.isdecimal() else _COUNTS.get(count):
                value += 0.5 if and_a_half else 0
                yield from (value * size, value / size)


def _counted(sentences: list[str]) -> Iterator[float]:
    """The items of each list."""
    for found in _LIST.findall("\n".join(sentences)):
        has_last_comma = found.endswith((", and ", ", or "))
        yield found.count(",") + (1 if has_last_comma else 2)


def _is_worked_out_year(
    year: int, words: list[str], hits: Counter[int], source: Passages, context: str
) -> bool:
    """From "last year" or "ten years ago", unless its passage gives another year."""
    closest = hits.most_common(2)
    near = [source.lines[at] for at, count in closest if count == closest[0][1]]
    others = {int(it) for line in near for it in YEAR.findall(line) if it not in words}
    if others:
        # "In 2011 … two years later".
        around = [source.sentences[it] for at, _ in closest for it in (at, *source.after(at, 1))]
        spans = _values_in([it for line in around for it in _YEARS_AWAY.findall(line)])
        return any(abs(year - other) in spans for other in others)
    if not YEAR.search(context) and any(map(_OTHER_YEAR.search, near)):
        # Nothing says when it was written, so it cannot be told which year is meant.
        return True
    has_month = not MONTHS.keys().isdisjoint(words)
    steps = {1} if has_month or _OTHER_YEAR.search(source.plain) else set()
    for at in list(source.hits(["year", "전 ", "뒤 "]))[:_MOST_COUNTED]:
        steps.update(map(int, _values_in(_YEARS_AWAY.findall(source.sentences[at]))))
    return any(source.has(f"{year + away}") for step in steps for away in (step, -step))
