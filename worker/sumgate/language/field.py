"""Takes one field apart and holds it against the target: match, mismatch or can't tell."""

import re
from enum import Enum
from typing import NamedTuple

from pydantic import Field

from sumgate.language import borrowing, prose, scripts
from sumgate.language.borrowing import NAME_WORDS, has_language
from sumgate.language.detect import DISTINCT, Guess, language_in_script, language_of, likeliest
from sumgate.language.prose import Prose, joined
from sumgate.language.scripts import HAN, LATIN
from sumgate.language.tags import Target
from sumgate.models.settings_group import SettingsGroup

# Where the detector is not sure of itself, a lead has to be this many times larger.
_UNRELIABLE = 1.3
# Likewise for a few words in a language that is neither the source's nor English.
_UNEXPECTED = 1.6
_SENTENCE_WORDS = 8
# Between close languages the detector's lead stays small. These settle it: for each target, the
# letters, words and endings that its neighbours have and it has not.
_NEVER_IN = {
    "ru": "[іїєґўјљњђћџ]|ъ[бвгджзклмнпрстфхцчш]",
    "uk": "[ыэъёўјљњђћџ]| (и|что|как|с|из|это|он|она) ",
    "be": "[ищъїєјљњђћџ]",
    "bg": "[ыэёіїєґўјљњђћџ]|ь(?!о)",
    "sr": "[йщъыьэюяёіїєґў]",
    "hi": "ळ|च्या| (आहे|आहेत|आणि|नाही|यांनी|केले|त्यांनी|मध्ये|मी|हे|व|तर|काय|साठी) ",
    "mr": " (है|हैं|में|के|ने|से|और|नहीं|था|थे|लिए|यह|कि) ",
    "ar": "[پچژگٹڈڑںےھ]",
    "fa": "[ةٹڈڑںے]",
    "cs": "[ľĺŕôä]| (sa|pre|ako|nie|sú) ",
    "sk": "[řěů]| (se|pro|jako|není|jsou) ",
    "sl": "[ćđ]",
    "da": "[äö]| (av|ble|etter|mot|noe|ut|opp|å|och|att|inte) ",
    "no": "[äö]| (af|blev|efter|mod|noget|ud|op|mig|sig|och|att|inte) ",
    "sv": "[æø]| (og|ikke|til) ",
    "es": "[ãõçàèò]",
    "pt": "[ñ¿¡]",
}


class LanguageSettings(SettingsGroup):
    language_lead: float = Field(
        1.0,
        gt=0,
        description="How far another language must lead the target in the detector's evidence "
        "for a field to be a mismatch. Higher sends fewer short fields to translation.",
    )


class Fit(Enum):
    MATCH = "match"
    MISMATCH = "mismatch"
    UNSURE = "words, but too few to tell"
    UNKNOWN = "a sentence in no language that the detector knows"
    NO_LANGUAGE = "figures, names, code or addresses"


class Reading(NamedTuple):
    fit: Fit
    language: str | None = None
    """The language that the field is most likely in, where that is not the target."""
    rule: str = "other_language"
    evidence: str | None = None
    stray: "Reading | None" = None
    """Words in a stray script, in a field that is no mismatch otherwise."""


def examine(text: str, target: Target, source: str, rules: LanguageSettings) -> Reading:
    """Finds the script that carries the field, and then the language within that script."""
    field = prose.read(text)
    script = _carrying_script(field, target)
    if script is None:
        return Reading(Fit.NO_LANGUAGE)
    is_shared = script in target.scripts and not (target.own_script or target.is_han)
    if is_shared or script == LATIN:
        reading = _by_its_words(field, script, target, source, rules.language_lead)
    elif script not in target.scripts:
        reading = Reading(Fit.MISMATCH, language_in_script(script, field.text))
    else:
        reading = in_han(field.text, target) if target.is_han else Reading(Fit.MATCH)
    if reading.fit is Fit.MISMATCH:
        return reading
    own_script = reading.fit is Fit.MATCH and LATIN not in target.scripts
    if own_script and (clause := borrowing.clause_in_latin(field, target.code, source)):
        return Reading(Fit.MISMATCH, likeliest(clause), evidence=clause)
    if stray := borrowing.stray_words(field, target.code, target.scripts, source):
        language = language_in_script(stray[0].script, joined(stray))
        return reading._replace(
            stray=Reading(Fit.MISMATCH, language, "stray_script", joined(stray))
        )
    if piece := borrowing.chinese_within(field.text, target.code, source):
        return reading._replace(stray=Reading(Fit.MISMATCH, "zh", "stray_script", piece))
    return reading


def in_han(text: str, target: Target) -> Reading:
    """A field in Han characters or kana, against a Chinese or Japanese target."""
    language = language_in_script(HAN, text, fallback=target.code) or target.code
    if not language.startswith(target.code):
        return Reading(Fit.MISMATCH, language)
    if target.code == "zh" and target.variant:
        other = "zh-Hant" if target.variant == "Hans" else "zh-Hans"
        if language == other or scripts.strays_from(target.variant, prose.without_asides(text)):
            return Reading(Fit.MISMATCH, other, "chinese_variant")
    return Reading(Fit.MATCH)


def _carrying_script(field: Prose, target: Target) -> str | None:
    """The script of the sentence itself, as against that of the names and terms in it.

    Where Latin and another script are mixed, the target has the benefit of the doubt.
    """
    script, own = field.main_script(), field.written_in(*target.scripts)
    if script in target.scripts or not own:
        return script
    latin = field.written_in(LATIN)
    ordinary = {word.text for word in latin if not (word.capitalised or word.aside)}
    latin_ends = field.words[0].script == LATIN == field.words[-1].script
    found = Guess(joined(latin))
    distinct = latin_ends and found.distinctness() >= DISTINCT
    if script == LATIN:
        is_sentence = len(ordinary) > 2 or (distinct and len(latin) > NAME_WORDS)
        return LATIN if is_sentence else own[0].script
    if LATIN in target.scripts and latin_ends and len(field.words) - len(latin) <= 2:
        # A headline around one foreign name.
        return LATIN if distinct or (ordinary and found.language in target.detected_as) else script
    return script


def _by_its_words(field: Prose, script: str, target: Target, source: str, lead: float) -> Reading:
    """In a script that several languages share, another must be ahead by `lead` to count."""
    words = field.written_in(script)
    found = Guess(joined(words))
    if not has_language(field, words, found, source):
        return Reading(Fit.NO_LANGUAGE, found.language)
    if script not in target.scripts:
        return Reading(Fit.MISMATCH, found.language)
    foreign = found.is_foreign_to(*target.detected_as)
    if found.language in target.detected_as:
        # A long text that is still unclear is in a language that the detector does not know.
        short = len(words) <= _SENTENCE_WORDS and not foreign
        sure = short or found.is_known() or found.distinctness() >= DISTINCT
        return Reading(Fit.MATCH if sure else Fit.UNSURE)
    # Foreign names, titles and quotations can outweigh the few words that make the sentence.
    frame = [word for word in words if not word.aside]
    plain = frame[:1] + [word for word in frame[1:] if not word.capitalised]
    if 1 < len(plain) < len(words) and likeliest(joined(plain)) in target.detected_as:
        return Reading(Fit.MATCH if len(plain) > NAME_WORDS else Fit.UNSURE)
    if not found.reliable:
        lead *= _UNRELIABLE
    if len(words) <= NAME_WORDS and found.language not in ("en", language_of(source)):
        lead *= _UNEXPECTED
    signs = _NEVER_IN.get(target.code) if len(plain) > 2 else None
    has_signs = signs and re.search(signs, f" {joined(plain).lower()} ")
    if has_signs or found.lead_over(*target.detected_as) >= lead:
        return Reading(Fit.MISMATCH, found.language)
    if foreign and len(plain) >= _SENTENCE_WORDS and not field.code_marks:
        return Reading(Fit.UNKNOWN, rule="unknown_language")
    return Reading(Fit.UNSURE, found.language)
