"""Every built-in rule, in the order in which it is checked.

`sumgate rules` and the table in the manual are made from this. To add a rule, write a function
from a `Case` to observations, and give it a row.
"""

from collections.abc import Callable, Iterable
from enum import Enum, Flag, auto
from typing import NamedTuple

from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules import (
    completeness,
    copying,
    damage,
    form,
    house,
    relatedness,
    substance,
    support,
    translation,
)
from sumgate.rules.case import Case


class Rule(NamedTuple):
    name: str
    reason: Reason
    meaning: str
    thresholds: tuple[str, ...] = ()
    """The settings that it goes by."""
    severity: Severity = Severity.REGENERATE


class Stage(Enum):
    WRITTEN = "on whatever could be read, as the model wrote it: cleaning could hide a fault"
    ENDING = "once that is cleaned; a last piece that was cut off goes here"
    CLEANED = "on what would be published, if the answer has its shape"
    PASSED = "only if nothing has rejected it"
    VERIFIED = "on the final text, once a verifier has scored its claims"


class On(Flag):
    """What is judged: a summary or a title, as the model answered or as it was translated."""

    SUMMARY = auto()
    TITLE = auto()
    ANSWERED = auto()
    TRANSLATED = auto()
    ALL = SUMMARY | TITLE | ANSWERED | TRANSLATED


class Check(NamedTuple):
    find: Callable[[Case], Iterable[Observation]]
    stage: Stage
    on: On
    rules: tuple[Rule, ...]


_R = Reason
_WARN, _HOLD, _DROP, _TRANSLATE = Severity.WARN, Severity.HOLD, Severity.DROP, Severity.TRANSLATE
_SUMMARIES = On.ALL & ~On.TITLE
_ANSWERS = On.ALL & ~On.TRANSLATED
_TRANSLATIONS = On.ALL & ~On.ANSWERED
_SUMMARY_ANSWERS = On.SUMMARY | On.ANSWERED

# fmt: off
READING = (
    Rule("call_failed", _R.MODEL_FAILED, "The chunk has an `error`"),
    Rule("refused", _R.MODEL_FAILED, "`finish_reason` is `content_filter`"),
    Rule("aborted", _R.MODEL_FAILED, "`finish_reason` is `abort` or `error`"),
    Rule("no_text", _R.MODEL_FAILED, "The answer is null or white space"),
    Rule("answer_length", _R.OVERLONG, "The answer is too long to be read", ("max_answer_chars",)),
    Rule("answer_depth", _R.NOT_JSON, "The answer is nested too deeply", ("max_nesting",)),
    Rule("cut_off_json", _R.NOT_JSON, "The token limit cut the JSON"),
    Rule("broken_json", _R.NOT_JSON, "It starts like JSON, but is none"),
    Rule("reasoning", _R.NOT_JSON, "It has reasoning, as in `<think>` or `<thought>` tags"),
    Rule("fence", _R.NOT_JSON, "It stands in a Markdown fence"),
    Rule("preamble", _R.NOT_JSON, "Other text stands around the JSON or the list"),
    Rule("no_object", _R.NOT_JSON, "It has no JSON object"),
    Rule("missing_key", _R.WRONG_KEYS, "A required key is missing"),
    Rule("extra_key", _R.WRONG_KEYS, "It has a key that the shape does not"),
    Rule("doubled_key", _R.WRONG_KEYS, "A key stands twice"),
    Rule("wrong_type", _R.WRONG_KEYS, "A value, or the whole answer, is of the wrong type"),
    Rule("invalid_value", _R.WRONG_KEYS, "A value breaks your schema or a validator of your model"),
)
"""A shape finds these as it reads. They have no severity: such an answer cannot be published."""

CHECKS = (
    Check(copying.find_copy, Stage.WRITTEN, _SUMMARIES, (
        Rule("copy_ratio", _R.COPIED_SOURCE, "It has this share of the source's sentences",
             ("copy_ratio", "copy_sentence_chars")),
        Rule("one_sentence", _R.COPIED_SOURCE, "It has all of a source of one sentence",
             ("copy_length_ratio",)),
        Rule("pasted_block", _R.COPIED_SOURCE, "It has a long run of the source's sentences",
             ("pasted_block_sentences", "pasted_block_share")),
        Rule("cut_off_copy", _R.COPIED_SOURCE, "It was copying when the token limit stopped it",
             ("cut_off_copy_share",)),
        Rule("retouched", _R.COPIED_SOURCE, "It is the source with a few words changed",
             ("retouched_share", "retouched_stretch_chars", "retouched_source_chars")),
    )),
    Check(damage.find_entities, Stage.WRITTEN, _TRANSLATIONS, (
        Rule("html_entity", _R.TRANSLATION_FAILED, "A translation has `&apos;` for a character",
             (), _DROP),
    )),
    Check(substance.find_refusal, Stage.WRITTEN, On.ALL, (
        Rule("refusal", _R.MODEL_FAILED, "It declines, apologises or asks for the text",
             ("phrases",)),
    )),
    Check(damage.find_garbled, Stage.WRITTEN, On.ALL, (
        Rule("garbled", _R.MODEL_FAILED,
             "A field has broken characters, control tokens or bits of JSON that the source lacks"),
    )),
    Check(form.find_blanks, Stage.WRITTEN, _ANSWERS, (
        Rule("blank", _R.EMPTY, "The headline, a required text or a translation is blank"),
        Rule("no_points", _R.EMPTY, "It has no point, or no prose at all"),
        Rule("placeholder", _R.EMPTY, "It has only `...` or `N/A` there, or a slot like `[date]`"),
    )),
    Check(substance.find_slots, Stage.WRITTEN, _ANSWERS, ()),
    Check(substance.find_chatter, Stage.WRITTEN, On.ALL, (
        Rule("chatter", _R.EMPTY, "A field announces or closes the answer", ("phrases",), _DROP),
    )),
    Check(form.find_loops, Stage.WRITTEN, On.ALL, (
        Rule("character_loop", _R.REPEATED, "A line is one character over and over",
             ("loop_characters",)),
        Rule("phrase_loop", _R.REPEATED, "A short phrase stands several times back to back",
             ("loop_repeats", "loop_phrase_words")),
        Rule("long_loop", _R.REPEATED, "A longer phrase or a sentence does", ("loop_repeats",)),
        Rule("run_loop", _R.REPEATED, "Characters loop inside one word", ("loop_repeats",)),
        Rule("unspaced_loop", _R.REPEATED, "Characters loop in a script without spaces",
             ("loop_repeats", "unspaced_loop_chars")),
    )),
    Check(form.find_wide_headlines, Stage.WRITTEN, On.ALL, (
        Rule("headline_width", _R.OVERLONG, "A headline or title takes more columns than this",
             ("headline_width",)),
    )),
    Check(translation.find_bad_translation, Stage.WRITTEN, _TRANSLATIONS, (
        Rule("length_ratio", _R.TRANSLATION_FAILED, "A translation is far too long or short",
             ("translation_length_ratio",), _TRANSLATE),
        Rule("cut_translation", _R.TRANSLATION_FAILED, "A translation has only part of a sentence",
             ("translation_length_ratio",), _TRANSLATE),
        Rule("number_changed", _R.TRANSLATION_FAILED,
             "A translation has lost one number and gained another", (), _TRANSLATE),
        Rule("keep_terms", _R.TRANSLATION_FAILED, "A translation has changed one of your terms",
             ("keep_terms",), _TRANSLATE),
        Rule("not_target_language", _R.TRANSLATION_FAILED,
             "A translation is not shown to be in the target language", (), _TRANSLATE),
    )),
    Check(translation.find_number_doubts, Stage.WRITTEN, _TRANSLATIONS, (
        Rule("number_unsure", _R.UNSUPPORTED, "A translation has only lost or only gained a number",
             (), _WARN),
    )),
    Check(completeness.find_cut, Stage.ENDING, _SUMMARY_ANSWERS, (
        Rule("token_limit", _R.INCOMPLETE, "The token limit stopped the last piece", (), _DROP),
        Rule("open_ending", _R.INCOMPLETE, 'The last piece ends on a comma, "the" or the like',
             (), _DROP),
        Rule("missing_stop", _R.INCOMPLETE, "The last piece alone has no full stop",
             ("punctuated_points",), _DROP),
    )),
    Check(completeness.find_nothing_left, Stage.CLEANED, _SUMMARIES, (
        Rule("only_headline", _R.INCOMPLETE, "Cleaning has left no point"),
    )),
    Check(completeness.find_broken_off, Stage.CLEANED, _ANSWERS, (
        Rule("broken_off", _R.INCOMPLETE, 'A field stops inside a quotation, or at "the"'),
    )),
    Check(support.find_echoes, Stage.CLEANED, _ANSWERS, (
        Rule("prompt_example", _R.EMPTY, "A field comes from the worker's own prompt"),
    )),
    Check(substance.find_prompt_echo, Stage.CLEANED, _ANSWERS, (
        Rule("prompt_echo", _R.EMPTY, "A field repeats a prompt's instructions or example",
             ("phrases",)),
    )),
    Check(support.find_misquotations, Stage.CLEANED, _SUMMARY_ANSWERS, (
        Rule("not_verbatim", _R.UNSUPPORTED, "A field marked `verbatim` is not in the source"),
    )),
    Check(house.find_wrong_counts, Stage.CLEANED, _SUMMARIES, (
        Rule("min_items", _R.CUSTOM_RULE, "A list has fewer items than this", ("min_items",)),
        Rule("max_items", _R.CUSTOM_RULE, "A list has more items than this", ("max_items",)),
    )),
    Check(house.find_too_long, Stage.CLEANED, On.ALL, (
        Rule("max_chars", _R.CUSTOM_RULE, "The summary or a field has more characters than this",
             ("max_chars",)),
    )),
    Check(house.find_forbidden, Stage.CLEANED, On.ALL, (
        Rule("forbidden", _R.CUSTOM_RULE, "A string matches one of these patterns", ("forbidden",)),
    )),
    Check(relatedness.find_unrelated, Stage.CLEANED, _SUMMARY_ANSWERS, (
        Rule("unrelated", _R.EMPTY, "Less than this share of its terms is in the source",
             ("unrelated_share",)),
    )),
    Check(translation.find_wrong_language, Stage.PASSED, _ANSWERS, (
        Rule("other_language", _R.WRONG_LANGUAGE, "A field is in another language",
             ("language_lead",), _TRANSLATE),
        Rule("stray_script", _R.WRONG_LANGUAGE,
             "A field has words in a stray script, or Chinese characters inside its words",
             (), _TRANSLATE),
        Rule("chinese_variant", _R.WRONG_LANGUAGE, "A field is in the other kind of Chinese",
             (), _TRANSLATE),
        Rule("unknown_language", _R.WRONG_LANGUAGE,
             "A field is in no known language, while others are in the target", (), _TRANSLATE),
        Rule("no_language", _R.LANGUAGE_INDETERMINATE, "The answer's language cannot be told",
             (), _HOLD),
    )),
    Check(support.find_new_facts, Stage.PASSED, _SUMMARY_ANSWERS, (
        Rule("new_number", _R.UNSUPPORTED, "It states a number that the source lacks", (), _WARN),
        Rule("new_name", _R.UNSUPPORTED, "It has a name that the source lacks", (), _WARN),
    )),
    Check(support.find_longer_than_source, Stage.PASSED, _SUMMARY_ANSWERS, (
        Rule("longer_than_source", _R.UNSUPPORTED, "It is longer than its source", (), _WARN),
    )),
    Check(support.find_unsupported, Stage.VERIFIED, _SUMMARIES, (
        Rule("unsupported", _R.UNSUPPORTED, "A verifier, if one is set, scores a claim lower",
             ("verify_threshold",), _HOLD),
    )),
)
# fmt: on

RULES = {rule.name: rule for rule in (*READING, *(r for check in CHECKS for r in check.rules))}

LOOK_AT: dict[Reason, str] = {
    _R.NOT_JSON: "whether the server enforces the schema, and the token budget if it was cut",
    _R.WRONG_KEYS: "the schema",
    _R.EMPTY: "the instructions",
    _R.INCOMPLETE: "the token budget",
    _R.OVERLONG: "the prompt's guidance on headline length",
    _R.COPIED_SOURCE: "the instruction to compress",
    _R.REPEATED: "the temperature and the token budget",
    _R.MODEL_FAILED: "the model's endpoint",
    _R.WRONG_LANGUAGE: "how the prompt names the language",
    _R.LANGUAGE_INDETERMINATE: "the answer itself",
    _R.TRANSLATION_FAILED: "the translator",
    _R.CUSTOM_RULE: "whether the prompt states your rule",
    _R.UNSUPPORTED: "the instruction to keep to the source",
}
"""What an operator should look at, for each reason."""
