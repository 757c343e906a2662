"""Holds each field of a summary against the target language, and a translation once more.

A field is wrong only if it is suspect as it stands, and is still so once `examine` has set its
names, code and quotations aside. Most fields are not suspect, and cost one call of the detector.
"""

import re
from collections.abc import Container, Mapping
from itertools import groupby, pairwise
from unicodedata import normalize

from sumgate.language import prose, scripts
from sumgate.language.detect import READ_BYTES, is_known, likeliest
from sumgate.language.field import Fit, LanguageSettings, Reading, examine, in_han
from sumgate.language.scripts import LATIN, letter_of, letter_outside
from sumgate.language.tags import Target, target_of
from sumgate.models.verdict import EVIDENCE_CHARS, Finding, Reason

# Four words in a row that are no names, figures or code.
_SENTENCE = re.compile(r" [^\sA-Z\d_=/(]{1,25}" * 4 + "(?: |$)")
_LATIN_WORD = re.compile("[A-Za-z][A-Za-z]+")
_LEFT_OVER_WORDS = 5


def audit(
    fields: Mapping[str, str],
    target: str,
    source: str,
    rules: LanguageSettings,
    headlines: Container[str] = ("headline",),
) -> list[Finding]:
    """A `wrongLanguage` for each mismatched field, or a `languageIndeterminate`, or nothing."""
    wanted, readings, others = target_of(target), {}, []
    for name, text in fields.items():
        if reading := _suspicion(text, wanted, source, rules):
            readings[name] = reading
        else:
            others.append(text)
    matched = (
        # The last first: a point is more often a plain sentence than a headline is.
        any(_is_sentence(text, wanted) for text in reversed(others))
        or any(reading.fit is Fit.MATCH for reading in readings.values())
        or any(examine(text, wanted, source, rules).fit is Fit.MATCH for text in others)
    )
    # An answer that is all in an unknown language is held. One such field among matches is wrong.
    unfit = (Fit.MISMATCH, Fit.UNKNOWN) if matched else (Fit.MISMATCH,)
    wrong = {name: reading for name, reading in readings.items() if reading.fit in unfit}
    findings = []
    if not matched:
        # Fields that are too short to tell alone are told by the answer as a whole.
        whole = examine("\n".join(fields.values()), wanted, source, rules)
        for name, reading in readings.items() if whole.fit is Fit.MISMATCH else ():
            if _goes_with(whole, reading, is_headline=name in headlines):
                wrong.setdefault(name, Reading(Fit.MISMATCH, whole.language))
        if not wrong and whole.fit is not Fit.MATCH:
            reason = Reason.LANGUAGE_INDETERMINATE
            findings.append(Finding(reason=reason, rule="no_language", limit=target))
    return findings + [
        Finding(
            reason=Reason.WRONG_LANGUAGE,
            rule=fault.rule,
            field=name,
            measured=fault.language,
            limit=target,
            evidence=(fault.evidence or fields[name])[:EVIDENCE_CHARS],
        )
        for name, reading in readings.items()
        if (fault := wrong.get(name, reading.stray))
    ]


def _suspicion(text: str, target: Target, source: str, rules: LanguageSettings) -> Reading | None:
    """What `examine` makes of a field, if any of it is suspect."""
    first = examine(text, target, source, rules) if _is_suspect(text, target) else None
    length = len(text.encode(errors="replace"))
    if length <= READ_BYTES or (first and first.fit is Fit.MISMATCH):
        return first
    # The detector has read only the start. From the end, so that the last stretch is a whole one.
    size = READ_BYTES * len(text) // length // 2
    for end in range(len(text), 2 * size, -size):
        if _is_suspect(stretch := text[end - size : end], target):
            reading = examine(stretch, target, source, rules)
            if reading.fit is Fit.MISMATCH:
                return reading._replace(evidence=stretch)
    return first


def _is_suspect(text: str, target: Target) -> bool:
    if text.isascii():
        # The words of an address would count as English.
        is_plain = LATIN in target.scripts and "://" not in text
        return not is_plain or likeliest(text) not in target.detected_as
    if letter_outside(*target.scripts).search(text):
        return True
    if LATIN not in target.scripts:
        latin = _LATIN_WORD.findall(text)
        much_latin = len(latin) > 2 and 4 * sum(map(len, latin)) > len(text)
        if much_latin or not letter_of(*target.scripts).search(text):
            return True
    if target.is_han:
        has_chinese = target.code == "ja" and scripts.simplified_in(text)
        return bool(has_chinese) or in_han(text, target).fit is not Fit.MATCH
    # A Greek letter may be a symbol in any language.
    if target.own_script and target.code != "el":
        return False
    return likeliest(normalize("NFC", text[:READ_BYTES])) not in target.detected_as


def _is_sentence(text: str, target: Target) -> bool:
    """Whether a field that is not suspect has words enough to prove the answer's language."""
    return target.own_script or target.is_han or bool(_SENTENCE.search(text) and is_known(text))


def _goes_with(whole: Reading, reading: Reading, *, is_headline: bool) -> bool:
    """Whether a field that could not be told alone is wrong too, when the whole answer is."""
    if reading.language is None:
        return reading.fit is Fit.UNKNOWN
    # A headline in title case looks like a name.
    return reading.fit is Fit.UNSURE or is_headline or reading.language == whole.language


def prove(text: str, original: str, target: str, source: str, rules: LanguageSettings) -> bool:
    """Whether `text`, a translation of `original`, is in the target language."""
    wanted = target_of(target)
    after = _suspicion(text, wanted, source, rules) or examine(text, wanted, source, rules)
    if after.fit in (Fit.MISMATCH, Fit.UNKNOWN):
        return False
    if after.fit is Fit.MATCH:
        left = _left_over(text, original)
        is_long = sum(not word.capitalised for word in left) >= _LEFT_OVER_WORDS
        if is_long and examine(prose.joined(left), wanted, source, rules).fit is Fit.MISMATCH:
            return False
        return not _is_untranslated(left, text, wanted)
    # A few words cannot be told by themselves. They pass if they are in the target's script, are
    # not the original's, and do not lean to its language.
    before = examine(original, wanted, source, rules)
    words = {word.text.casefold() for word in prose.read(text).written_in(*wanted.scripts)}
    if before.stray:
        return bool(words)
    is_new = words - {word.text.casefold() for word in prose.read(original).words}
    leans = after.language and after.language == before.language
    return before.fit is Fit.NO_LANGUAGE or bool(is_new and not leans)


def _left_over(text: str, original: str) -> list[prose.Word]:
    """The longest stretch of the original's words that a half-done translation still has."""
    pairs = set(pairwise(word.text for word in prose.read(original).words))
    shared = groupby(
        pairwise(word for word in prose.read(text).words if not word.aside),
        key=lambda pair: (pair[0].text, pair[1].text) in pairs,
    )
    longest = max((list(run) for kept, run in shared if kept), key=len, default=[])
    return [first for first, _ in longest[:1]] + [second for _, second in longest]


def _is_untranslated(left: list[prose.Word], text: str, target: Target) -> bool:
    """In another script than the target's, a few words are enough, unless they are a term."""
    foreign = [word for word in left if word.script not in target.scripts]
    ordinary = [word.text for word in foreign if not word.capitalised]
    if len(ordinary) < 2 or any(word.script != LATIN for word in foreign):
        return len(ordinary) >= 2
    # A Korean or Japanese sentence ends in its verb, and not in a term.
    if target.code in ("ko", "ja") and re.search(f"{re.escape(ordinary[-1])}[.!?。]", text[-40:]):
        return True
    fewest = 3 if text.rstrip(" .!?。").endswith(ordinary[-1]) else 4
    return len(ordinary) >= fewest and any(map(prose.GRAMMAR.fullmatch, ordinary))
