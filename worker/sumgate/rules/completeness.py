"""Completeness: whether the answer's last piece was cut off, and whether any piece is left."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from pydantic import Field

from sumgate.models.settings_group import Count, SettingsGroup
from sumgate.models.verdict import EVIDENCE_CHARS, Observation, Reason, Severity
from sumgate.rules.case import Case
from sumgate.rules.own_words import has_nothing_to_note
from sumgate.rules.remedies import FILL_IN, MAKE_ROOM
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.measuring import nfc
from sumgate.text.sentences import ends_sentence

# Only Korean endings that join clauses and end no noun: 보고 and 화면 are whole.
_KOREAN_LINKS = "며 하고 되고 하지만 되지만 있지만 했지만 는데 면서 으면 되면"
_OPEN_ENDS = (*",，、،:：([{（［「『【《〈„&を를", *_KOREAN_LINKS.split())

# Only words that nothing can follow in a sentence's last place: "agreed to" and "log in" are
# fine. They go by language, since English "an" and "but" end German and French sentences.
_ANY_LANGUAGE = frozenset({"the", "and"})
_OPEN_WORDS = {
    language: _ANY_LANGUAGE | frozenset(words.split())
    for language, words in {
        "en": "a an or but nor of its their our your my whose which because although whereas "
        "than including between during despite whether",
        "de": "der des dem den einem und oder sowie dass weil von vom zum zur im für",
        "es": "el la los las un unos unas y o de del al en con para por que pero",
        "fr": "la les une des du de et ou au aux que qui dont mais dans sur par",
        "it": "il lo gli una di del della dei delle nel nella e che per con ma",
        "nl": "de een en of omdat",
        "pt": "o os uma de do da dos das e ou em que para com mas",
        "ru": "и или в на с к из для что но",
        "uk": "і та або в на з для що але",
        "pl": "i oraz lub w na z do dla że ale",
        "id": "dan atau yang di ke dari untuk dengan",
        "vi": "và hoặc của những các nhưng rằng",
        "tr": "ve veya ama",
        "ar": "و في من إلى على أن أو",
        "hi": "और कि लेकिन",
        "ko": "및 또는 그리고 그러나 하지만",
    }.items()
}

# A headline is no sentence, and may end on a preposition: "What the reserves pay for".
_NEVER_LAST = {
    language: _ANY_LANGUAGE | frozenset(words.split())
    for language, words in {
        "en": "a an or its their our your my whose although whereas including whether",
        "de": "der die das des dem den einem einer und oder sowie dass vom zum zur im",
        "es": "el la los las un una unos unas y o de del al",
        "fr": "la les une des du de et ou au aux",
        "it": "il lo gli una di del della dei delle nel nella e",
        "nl": "de een en of",
        "pt": "o os uma de do da dos das e ou",
        "ru": "и или в на с к из для",
        "ko": "및 또는",
    }.items()
}
# With one of these, more than the full stop is missing.
_HALF_VERBS = (" will be", " would be", " has been", " have been", " had been")
# People leave out the full stop after a bracket, a quotation and an address.
_CLOSED = re.compile(r"(?:[)\]}）］】」』》〉”“’»«›\"'`]|(?:://|www\.|\w@)\S+)[*_]*$")
_LONGEST_ADDRESS = 500
_QUOTES = ('"“”„', "«»", "「」", "『』")
# People mix the marks: "Blue Basin'. An apostrophe in a word closes nothing.
_CLOSED_BY_ONE = re.compile("[^'’‘]*[^ s'’‘]['’](?![a-zà-ÿ])")
_ANY_QUOTE = re.compile('["“”„«»「『‘]')


class Thresholds(SettingsGroup):
    punctuated_points: Count = Field(
        2,
        description="A last point without sentence punctuation is cut when there are at least "
        "this many others, and all of them have it.",
    )


@check(
    Stage.ENDING,
    On.SUMMARY,
    Rule(
        "token_limit",
        Reason.INCOMPLETE,
        "The token limit stopped the last piece",
        MAKE_ROOM,
        severity=Severity.DROP,
    ),
    Rule(
        "open_ending",
        Reason.INCOMPLETE,
        'The last piece ends on a comma, "the" or the like',
        MAKE_ROOM,
        severity=Severity.DROP,
    ),
    Rule(
        "missing_stop",
        Reason.INCOMPLETE,
        "The last piece alone has no full stop, and nobody said why the answer ended",
        MAKE_ROOM,
        ("punctuated_points",),
        severity=Severity.DROP,
    ),
)
def find_cut(case: Case) -> Iterator[Observation]:
    ending = case.shape.ending(case.value, cut=case.cut)
    if ending is None or ends_sentence(ending.text):
        return
    others = ending.others
    if case.cut:
        rule = "token_limit"
    elif _ends_open(nfc(ending.text), case.task.language):
        rule = "open_ending"
    elif (case.finished and not ending.text.endswith(_HALF_VERBS)) or _is_closed(ending.text):
        return
    elif len(others) >= case.rules.punctuated_points and all(map(ends_sentence, others)):
        rule = "missing_stop"
    else:
        return
    yield Observation(rule=rule, field=ending.path, evidence=ending.text[-EVIDENCE_CHARS:])


def _is_closed(text: str) -> bool:
    # Korean puts "said" after the quotation, so more may have been to come.
    if text.endswith(("다”", '다"')):
        return False
    return _CLOSED.search(text[-_LONGEST_ADDRESS:]) is not None and not _in_a_quotation(text)


def _ends_open(point: str, language: str | None) -> bool:
    if point.endswith(_OPEN_ENDS):
        return True
    if point.endswith("을") and len(point) > 1:
        # The particle follows a final consonant; the nouns 마을 and 가을 have none there.
        before = point[-2]
        is_syllable = "가" <= before <= "힣"
        # Unicode has the syllables in rows of 28, of which the first has no final consonant.
        return not is_syllable or (ord(before) - ord("가")) % 28 != 0
    words = _OPEN_WORDS.get((language or "").partition("-")[0], _ANY_LANGUAGE)
    return point.rpartition(" ")[2] in words


@check(
    Stage.CLEANED,
    On.SUMMARIES,
    Rule("only_headline", Reason.INCOMPLETE, "Cleaning has left no point", FILL_IN),
    unless_rejected=True,
)
def find_nothing_left(case: Case) -> Iterator[Observation]:
    if case.fields.body == [] and not has_nothing_to_note(case):
        yield Observation(rule="only_headline")


@check(
    Stage.CLEANED,
    On.ANSWERS,
    Rule(
        "broken_off", Reason.INCOMPLETE, 'A field stops inside a quotation, or at "the"', MAKE_ROOM
    ),
)
def find_broken_off(case: Case) -> Iterator[Observation]:
    """Under a grammar, a model that writes a quotation mark unescaped has ended its string."""
    fields, language = case.fields, (case.task.language or "").partition("-")[0]
    later_texts = list(fields.prose.values())[1:]
    for (path, text), following in zip_longest(fields.prose.items(), later_texts):
        if text.endswith(".") and path not in fields.headlines:
            continue
        broken = _in_a_quotation(text) and not _runs_on(following or "")
        if path in fields.headlines:
            before, _, last = text.rpartition(" ")
            never = _NEVER_LAST.get(language, _ANY_LANGUAGE)
            broken |= bool(before) and (last in never or last == "The")
            broken = broken and not _is_a_preview(text, fields.headline_and_points()[1])
        if broken:
            yield Observation(rule="broken_off", field=path, evidence=text[-EVIDENCE_CHARS:])
            return


def _runs_on(following: str) -> bool:
    """Whether the next field closes the quotation that a field leaves open."""
    has_half = any(sum(map(following.count, marks)) % 2 for marks in _QUOTES)
    first = _ANY_QUOTE.search(following) or re.search("[」』]", following)
    # A mark that closes stands right behind a word or a stop.
    return has_half and first is not None and bool(following[: first.start()][-1:].strip(" ("))


def _is_a_preview(headline: str, points: list[str]) -> bool:
    """A headline that is much the same as the first words of a point has lost nothing."""
    words = set(headline.split())
    starts = (point[: len(headline) + 10] for point in points)
    return any(
        start.startswith(headline) or 2 * len(words.intersection(start.split())) > len(words)
        for start in starts
    )


def _in_a_quotation(text: str) -> bool:
    """Whether the last quotation mark opens one, and no sentence ends after it."""
    # Where speech goes on after "she said.", Russian and Spanish put a dash.
    if not _ANY_QUOTE.search(text) or ends_sentence(text.rstrip(" —–-")):
        return False
    if text.rfind("‘") > max(text.rfind("’"), text.rfind("'"), text.rfind("‚")):
        return not text[: text.rfind("‘")][-1:].strip() and text.count("‘") % 2 == 1
    for marks in _QUOTES:
        if sum(map(text.count, marks)) % 2:
            at = max(map(text.rfind, marks))
            if _CLOSED_BY_ONE.match(text, at):
                continue
            # After a figure it means inches, and after a word it closes.
            opens = text[at] in "„「『" or not text[at - 1 : at].strip(" (")
            if opens or (text[at] == "“" and "„" not in text):
                return text[at] != "»" or bool(text[at + 1 : at + 2].strip(" ,"))
    return False
