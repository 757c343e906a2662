"""One field against the target: match, mismatch or can't tell."""

from enum import Enum
from typing import NamedTuple

from sumgate.judging.language import detector, neighbours, prose
from sumgate.judging.language.context import Source
from sumgate.judging.language.detect import language_in_script
from sumgate.judging.language.names import DISTINCT, LONGEST_NAME, has_language
from sumgate.judging.language.prose import Prose, is_capitalised, joined
from sumgate.judging.language.scripts import HAN, KANA, LATIN
from sumgate.judging.language.stray import stray_words
from sumgate.judging.language.target import Target
from sumgate.settings.language import LanguageSettings

# Where the detector is not sure of itself, a lead has to be this many times larger.
_UNRELIABLE = 1.3
# Likewise for a few words in a language that is neither the source's nor English.
_UNEXPECTED = 1.6
_SENTENCE_WORDS = 8


class Fit(Enum):
    MATCH = "match"
    MISMATCH = "mismatch"
    UNSURE = "words, but too few to tell"
    UNKNOWN = "a sentence in no language that the detector knows"
    NO_LANGUAGE = "figures, names, code or addresses"


class Reading(NamedTuple):
    fit: Fit
    language: str | None = None
    """What it is, or leans to, where that is not the target."""
    rule: str = "other_language"
    evidence: str | None = None


def examine(text: str, target: Target, source: Source, rules: LanguageSettings) -> Reading:
    field = prose.read(text)
    script = _carrying_script(field, target)
    if script is None:
        return Reading(Fit.NO_LANGUAGE)
    if script not in target.scripts:
        reading = _in_another_script(field, script, source)
    elif script in (HAN, KANA):
        reading = in_han(field.text, target)
    elif target.owns_its_script:
        reading = Reading(Fit.MATCH)
    else:
        reading = _in_a_shared_script(field, script, target, source, rules.language_lead)
    if reading.fit is Fit.MISMATCH or not rules.stray_script:
        return reading
    if stray := stray_words(field, target, source):
        language = language_in_script(stray[0].script, joined(stray))
        return Reading(Fit.MISMATCH, language, "stray_script", joined(stray))
    return reading


def in_han(text: str, target: Target) -> Reading:
    language = language_in_script(HAN, text, fallback=target.code) or target.code
    if not language.startswith(target.code):
        return Reading(Fit.MISMATCH, language)
    if target.variant and language not in ("zh", f"zh-{target.variant}"):
        return Reading(Fit.MISMATCH, language, "chinese_variant")
    return Reading(Fit.MATCH)


def _carrying_script(field: Prose, target: Target) -> str | None:
    """Where Latin and another script are mixed, the target has the benefit of the doubt."""
    script, own = field.main_script(), field.written_in(*target.scripts)
    if script in target.scripts or not own:
        return script
    latin = field.written_in(LATIN)
    ordinary = {word.text for word in latin if not is_capitalised(word) and not word.aside}
    if script == LATIN and len(ordinary) > 2:
        return LATIN
    latin_ends = field.words[0].script == LATIN == field.words[-1].script
    found = detector.guess(joined(latin))
    distinct = latin_ends and found.distinctness() >= DISTINCT
    if script == LATIN:
        return LATIN if distinct and len(latin) > LONGEST_NAME else own[0].script
    if LATIN in target.scripts and latin_ends and len(field.words) - len(latin) <= 2:
        # A headline around one foreign name.
        return LATIN if distinct or (ordinary and found.language in target.reported_as) else script
    return script


def _in_another_script(field: Prose, script: str, source: Source) -> Reading:
    if script != LATIN:
        return Reading(Fit.MISMATCH, language_in_script(script, field.text))
    words = field.written_in(LATIN)
    found = detector.guess(joined(words))
    fit = Fit.MISMATCH if has_language(field, words, found, source) else Fit.NO_LANGUAGE
    return Reading(fit, found.language)


def _in_a_shared_script(
    field: Prose, script: str, target: Target, source: Source, lead: float
) -> Reading:
    words = field.written_in(script)
    found = detector.guess(joined(words))
    if not has_language(field, words, found, source):
        return Reading(Fit.NO_LANGUAGE, found.language)
    foreign = found.is_foreign_to(target.reported_as)
    if found.language in target.reported_as:
        # A long text that is still unclear is in a language that the detector does not know.
        short = len(words) <= _SENTENCE_WORDS and not foreign
        sure = short or found.is_known() or found.distinctness() >= DISTINCT
        return Reading(Fit.MATCH if sure else Fit.UNSURE)
    # Foreign names, titles and quotations can outweigh the few words that make the sentence.
    frame = [word for word in words if not word.aside]
    plain = frame[:1] + [word for word in frame[1:] if not is_capitalised(word)]
    if 1 < len(plain) < len(words) and detector.likeliest(joined(plain)) in target.reported_as:
        return Reading(Fit.MATCH if len(plain) > LONGEST_NAME else Fit.UNSURE)
    if not found.reliable:
        lead *= _UNRELIABLE
    if len(words) <= LONGEST_NAME and found.language not in ("en", source.language):
        lead *= _UNEXPECTED
    clear = found.lead_over(target.reported_as) >= lead or (
        len(plain) > 2 and neighbours.rules_out(target.code, joined(plain).lower())
    )
    if not clear and foreign and len(plain) >= _SENTENCE_WORDS and not field.code_marks:
        return Reading(Fit.UNKNOWN, rule="unknown_language")
    return Reading(Fit.MISMATCH if clear else Fit.UNSURE, found.language)
