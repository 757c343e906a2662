"""One field against the target: match, mismatch or can't tell."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from pydantic import Field

from sumgate.language import detect, prose, tags
from sumgate.language.detect import language_in_script
from sumgate.language.names import DISTINCT, LONGEST_NAME, Source, has_language
from sumgate.language.prose import Prose, Word, is_capitalised, joined, without_asides
from sumgate.language.scripts import HAN, KANA, LATIN, strays_from
from sumgate.language.stray import chinese_within, clause_in_latin, in_stray_script
from sumgate.models.settings_group import SettingsGroup

# Where the detector is not sure of itself, a lead has to be this many times larger.
_UNRELIABLE = 1.3
# Likewise for a few words in a language that is neither the source's nor English.
_UNEXPECTED = 1.6
_SENTENCE_WORDS = 8


class LanguageSettings(SettingsGroup):
    language_lead: float = Field(
        1.0,
        gt=0,
        description="How far another language must lead the target in the detector's evidence "
        "for a field to be a mismatch. Higher sends fewer short fields to translation.",
    )


def _any_word(listed: str) -> str:
    return rf"(?<!\S)(?:{listed.replace(' ', '|')})(?!\S)"


# Between close languages the detector's lead stays small. These settle it: for each target, the
# letters, words and endings that its neighbours have and it has not.
_NEVER_IN = {
    "ru": "[іїєґўјљњђћџ]|ъ[бвгджзклмнпрстфхцчш]",
    "uk": "[ыэъёўјљњђћџ]|" + _any_word("и что как с из это он она"),
    "be": "[ищъїєјљњђћџ]",
    "bg": "[ыэёіїєґўјљњђћџ]|ь(?!о)",
    "sr": "[йщъыьэюяёіїєґў]",
    "hi": "ळ|च्या|" + _any_word("आहे आहेत आणि नाही यांनी केले त्यांनी मध्ये मी हे व तर काय साठी"),
    "mr": _any_word("है हैं में के ने से और नहीं था थे लिए यह कि"),
    "ar": "[پچژگٹڈڑںےھ]",
    "fa": "[ةٹڈڑںے]",
    "cs": "[ľĺŕôä]|" + _any_word("sa pre ako nie sú"),
    "sk": "[řěů]|" + _any_word("se pro jako není jsou"),
    "sl": "[ćđ]",
    "da": "[äö]|" + _any_word("av ble etter mot noe ut opp å och att inte"),
    "no": "[äö]|" + _any_word("af blev efter mod noget ud op mig sig och att inte"),
    "sv": "[æø]|" + _any_word("og ikke til"),
    "es": "[ãõçàèò]",
    "pt": "[ñ¿¡]",
}


class Target(NamedTuple):
    """What a target's tag asks of a field."""

    code: str
    scripts: tuple[str, ...]
    variant: str | None
    """`Hans` or `Hant`, if one kind of Chinese was asked for."""
    reported_as: tuple[str, ...]
    """What the detector calls text in this language."""
    owns_its_script: bool
    """No other known language is written in it."""


@lru_cache(maxsize=512)
def target_of(tag: str) -> Target:
    language, script = tags.language_in(tag), tags.script_of(tag)
    chinese = language.code == "zh"
    scripts = (script,) if script and not chinese else language.scripts
    return Target(
        code=language.code,
        scripts=scripts,
        variant=script if chinese else None,
        reported_as=detect.reported_as(language.code),
        owns_its_script=all(len(tags.WRITTEN_IN[each]) == 1 for each in scripts),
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
    """The language that the field is in, or most likely in, where that is not the target."""
    rule: str = "other_language"
    evidence: str | None = None
    stray: "Reading | None" = None
    """Words in a stray script, in a field that is no mismatch otherwise."""


def examine(text: str, target: Target, source: Source, rules: LanguageSettings) -> Reading:
    """Finds the script that carries the field, and then the language within that script."""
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
    if reading.fit is Fit.MISMATCH:
        return reading
    own_script = reading.fit is Fit.MATCH and LATIN not in target.scripts
    if own_script and (clause := clause_in_latin(field, target.code, source)):
        return Reading(Fit.MISMATCH, detect.likeliest(clause), evidence=clause)
    if stray := in_stray_script(field, target.code, target.scripts, source):
        language = language_in_script(stray[0].script, joined(stray))
        found = Reading(Fit.MISMATCH, language, "stray_script", joined(stray))
        return reading._replace(stray=found)
    if piece := chinese_within(field.text, target.code, source):
        return reading._replace(stray=Reading(Fit.MISMATCH, "zh", "stray_script", piece))
    return reading


def in_han(text: str, target: Target) -> Reading:
    """A field in Han characters or kana, against a Chinese or Japanese target."""
    language = language_in_script(HAN, text, fallback=target.code) or target.code
    if not language.startswith(target.code):
        return Reading(Fit.MISMATCH, language)
    if target.variant and language not in ("zh", f"zh-{target.variant}"):
        return Reading(Fit.MISMATCH, language, "chinese_variant")
    if target.variant and strays_from(target.variant, without_asides(text)):
        other = "zh-Hant" if target.variant == "Hans" else "zh-Hans"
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
    ordinary = {word.text for word in latin if not is_capitalised(word) and not word.aside}
    if script == LATIN and len(ordinary) > 2:
        return LATIN
    latin_ends = field.words[0].script == LATIN == field.words[-1].script
    found = detect.guess(joined(latin))
    distinct = latin_ends and found.distinctness() >= DISTINCT
    if script == LATIN:
        return LATIN if distinct and len(latin) > LONGEST_NAME else own[0].script
    if LATIN in target.scripts and latin_ends and len(field.words) - len(latin) <= 2:
        # A headline around one foreign name.
        return LATIN if distinct or (ordinary and found.language in target.reported_as) else script
    return script


def _in_another_script(field: Prose, script: str, source: Source) -> Reading:
    """A mismatch, unless it is only names or terms in Latin script, which any language may have."""
    if script != LATIN:
        return Reading(Fit.MISMATCH, language_in_script(script, field.text))
    words = field.written_in(LATIN)
    found = detect.guess(joined(words))
    fit = Fit.MISMATCH if has_language(field, words, found, source) else Fit.NO_LANGUAGE
    return Reading(fit, found.language)


def _in_a_shared_script(
    field: Prose, script: str, target: Target, source: Source, lead: float
) -> Reading:
    """The target's script, which other languages use too. One must be ahead by `lead` to count."""
    words = field.written_in(script)
    found = detect.guess(joined(words))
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
    if 1 < len(plain) < len(words) and detect.likeliest(joined(plain)) in target.reported_as:
        return Reading(Fit.MATCH if len(plain) > LONGEST_NAME else Fit.UNSURE)
    if not found.reliable:
        lead *= _UNRELIABLE
    if len(words) <= LONGEST_NAME and found.language not in ("en", source.language):
        lead *= _UNEXPECTED
    clear = found.lead_over(target.reported_as) >= lead or (
        len(plain) > 2 and _is_never_in(target, plain)
    )
    if not clear and foreign and len(plain) >= _SENTENCE_WORDS and not field.code_marks:
        return Reading(Fit.UNKNOWN, rule="unknown_language")
    return Reading(Fit.MISMATCH if clear else Fit.UNSURE, found.language)


def _is_never_in(target: Target, words: list[Word]) -> bool:
    signs = _NEVER_IN.get(target.code)
    return signs is not None and re.search(signs, joined(words).lower()) is not None
