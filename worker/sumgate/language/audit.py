"""Holds each field of a summary against the target language."""

import re
from collections.abc import Container, Mapping

from sumgate.language import detect, scripts
from sumgate.language.field import (
    Fit,
    LanguageSettings,
    Reading,
    Target,
    examine,
    in_han,
    target_of,
)
from sumgate.language.names import Source
from sumgate.language.scripts import HAN, LATIN
from sumgate.models.verdict import EVIDENCE_CHARS, Finding, Reason
from sumgate.text.measuring import nfc

_SURELY_READ_CHARS = detect.READ_BYTES // 4
# Four words in a row that are no names, figures or code.
_SENTENCE = re.compile(r" [^\sA-Z\d_=/(]{1,25}" * 4 + "(?: |$)")
_LATIN_WORD = re.compile("[A-Za-z][A-Za-z]+")
_JAPANESE_GRAMMAR = re.compile("[はがをにのでと][^「」]{0,40}?[ぁ-ん]")


def audit(
    fields: Mapping[str, str],
    target: str,
    source: str,
    rules: LanguageSettings,
    headlines: Container[str] = ("headline",),
) -> list[Finding]:
    """A `wrongLanguage` for each mismatched field, or a `languageIndeterminate`, or nothing.

    `headlines` names the fields that are headlines, whose capitals do not make them names.
    """
    wanted = target_of(target)
    # Examining every field would nearly double the cost of a judgment. So a quick look comes first,
    # and an answer passes on that if no field looks foreign and one is clearly in the target.
    doubtful, likely = {}, []
    for name, text in fields.items():
        if _looks_like(wanted, text):
            likely.append(text)
        else:
            doubtful[name] = text
    # The last first: a point is more often a plain sentence than a headline is.
    clear = any(_is_clearly(wanted, text) for text in reversed(likely))
    if clear and not doubtful and all(len(text) < _SURELY_READ_CHARS for text in likely):
        return []

    context = Source(source)
    readings = {name: examine(text, wanted, context, rules) for name, text in doubtful.items()}
    matched = (
        clear
        or any(reading.fit is Fit.MATCH for reading in readings.values())
        or any(examine(text, wanted, context, rules).fit is Fit.MATCH for text in likely)
    )
    # An answer that is all in an unknown language is held. One such field among matches is wrong.
    unfit = (Fit.MISMATCH, Fit.UNKNOWN) if matched else (Fit.MISMATCH,)
    wrong = {name: reading for name, reading in readings.items() if reading.fit in unfit}
    untold = []
    if not matched:
        # Fields that are too short to tell alone are told by the answer as a whole.
        whole = examine("\n".join(fields.values()), wanted, context, rules)
        if whole.fit is Fit.MISMATCH:
            wrong = {
                name: wrong.get(name) or Reading(Fit.MISMATCH, whole.language)
                for name, each in readings.items()
                if name in wrong or _goes_with(whole, each, is_headline=name in headlines)
            }
        if not wrong and whole.fit is not Fit.MATCH:
            reason = Reason.LANGUAGE_INDETERMINATE
            untold.append(Finding(reason=reason, rule="no_language", limit=target))
    for name, text in fields.items():
        if name not in wrong:
            stray = readings[name].stray if name in readings else None
            if fault := later_mismatch(text, wanted, context, rules) or stray:
                wrong[name] = fault
    return untold + [
        Finding(
            reason=Reason.WRONG_LANGUAGE,
            rule=reading.rule,
            field=name,
            measured=reading.language,
            limit=target,
            evidence=(reading.evidence or fields[name])[:EVIDENCE_CHARS],
        )
        for name in fields
        if (reading := wrong.get(name))
    ]


def later_mismatch(
    text: str, target: Target, source: Source, rules: LanguageSettings
) -> Reading | None:
    """The detector reads only the start of a long field, so the rest is examined in stretches."""
    if len(text) < _SURELY_READ_CHARS or len(text.encode()) <= detect.READ_BYTES:
        return None
    # From the end, so that the last stretch is a whole one. The first has been examined.
    size = detect.READ_BYTES * len(text) // len(text.encode()) // 2
    for end in range(len(text), 2 * size, -size):
        if not _looks_like(target, stretch := text[end - size : end]):
            reading = examine(stretch, target, source, rules)
            if reading.fit is Fit.MISMATCH:
                return reading._replace(evidence=stretch)
    return None


def _goes_with(whole: Reading, reading: Reading, *, is_headline: bool) -> bool:
    """Whether a field that could not be told alone is wrong too, when the whole answer is."""
    if reading.fit is Fit.UNKNOWN:
        return True
    # A headline in title case looks like a name.
    may_be_words = reading.fit is Fit.UNSURE or is_headline
    return reading.language is not None and (may_be_words or reading.language == whole.language)


def _looks_like(target: Target, text: str) -> bool:
    """True if a quick look rules out another language. The field may still be only a name."""
    if text.isascii():
        # The words of an address would count as English.
        plain = LATIN in target.scripts and "://" not in text
        return plain and detect.likeliest(text) in target.reported_as
    if scripts.has_letter_outside(text, *target.scripts):
        return False
    if LATIN not in target.scripts:
        latin = _LATIN_WORD.findall(text)
        much_latin = len(latin) > 2 and 4 * sum(map(len, latin)) > len(text)
        if much_latin or not scripts.letter_of(*target.scripts).search(text):
            return False
    if target.code == "ja" and scripts.simplified_in(text):
        return False
    if target.code == "ja" and _JAPANESE_GRAMMAR.search(text):
        return True
    if HAN in target.scripts:
        return in_han(text, target).fit is Fit.MATCH
    if target.owns_its_script:
        # A Greek letter may be a symbol in any language.
        return target.code != "el" or detect.likeliest(text) == "el"
    return detect.likeliest(nfc(text[:1000])) in target.reported_as


def _is_clearly(target: Target, text: str) -> bool:
    """Whether a field that looks like the target has words enough to count as a match."""
    if target.owns_its_script or HAN in target.scripts:
        return True
    return bool(_SENTENCE.search(text)) and detect.is_known(text)
