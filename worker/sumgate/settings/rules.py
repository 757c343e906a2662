"""Thresholds and switches of the judgment."""

import json
from functools import partial
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sumgate.models.verdict import Severity
from sumgate.settings.group import Names, NestingLimit, SettingsGroup, json_object


class LanguageSettings(SettingsGroup):
    language_lead: float = Field(
        1.0,
        gt=0,
        description="How far another language must lead the target in the detector's evidence "
        "for a field to be a mismatch. Higher sends fewer short fields to translation.",
    )
    stray_script: bool = Field(
        True,
        description="A field with words in a script that is not the target's, the source's or "
        "Latin is a mismatch.",
    )


# What a limit applies to when it is a number alone: each list at the top, and the whole summary.
EVERY_LIST = "*"
TOTAL = "total"

SWITCHES = {
    "pasted_block": "pasted_block",
    "cut_off_copy": "cut_off_copy",
    "retouched": "retouched",
    "placeholder": "placeholders",
    "long_loop": "long_loop",
    "run_loop": "run_loop",
    "unspaced_loop": "unspaced_loop",
    "stray_script": "stray_script",
    "new_number": "warn_numbers",
    "longer_than_source": "warn_length",
}
"""The rules that have a setting of their own for the severity `off`."""


def _by_path(default: str, value: object) -> object:
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError('must be a number, or a JSON object such as {"points": 3}') from None
    return value if isinstance(value, dict) else {default: value}


def _pattern_list(value: object) -> object:
    """Commas are common in patterns, so the environment gives one pattern or a JSON array."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if regex.match(r'\[\s*(?:"|\]$)', value) else [value]
    except ValueError as error:
        raise ValueError(f"is no JSON array ({error}); double each backslash in it") from None


def _pattern(pattern: str) -> str:
    try:
        if regex.compile(pattern).search(""):
            raise ValueError(f"{pattern!r} matches the empty text, so it would reject every answer")
    except regex.error as error:
        raise ValueError(f"{pattern!r} is no regular expression: {error}") from None
    return pattern


Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(gt=0)]
ItemLimits = Annotated[dict[str, Count], BeforeValidator(partial(_by_path, EVERY_LIST))]
Patterns = Annotated[
    tuple[Annotated[str, AfterValidator(_pattern)], ...], BeforeValidator(_pattern_list)
]


class RuleSettings(LanguageSettings, NestingLimit):
    """The shape, the rules and every threshold of the judgment and the language audit."""

    shape: str = Field(
        "summary",
        description="`summary`, `text`, `bullets`, a JSON Schema's path ending in `.json`, or a "
        "pydantic model as `package.module:Model`.",
    )
    checks: Names = Field((), description="Your own checks, each as `package.module:function`.")
    severity: Annotated[dict[str, Severity], BeforeValidator(json_object)] = Field(
        default_factory=dict,
        description="For a rule's name: `off`, `warn`, `hold` or `regenerate`, as a JSON object.",
    )
    min_items: ItemLimits = Field(
        default_factory=dict,
        description="The fewest items of a list: a number, or a JSON object by the lists' paths.",
    )
    max_items: ItemLimits = Field(default_factory=dict, description="The most items, likewise.")
    max_chars: Annotated[dict[str, Count], BeforeValidator(partial(_by_path, TOTAL))] = Field(
        default_factory=dict,
        description="The most characters: a number for the whole, or a JSON object by path.",
    )
    forbidden: Patterns = Field(
        (), description="A regular expression that no string may match, or a JSON array of them."
    )
    keep_terms: Names = Field((), description="Terms that a translation must leave as they are.")

    max_answer_chars: Count = Field(200_000, description="A longer answer is rejected unread.")
    repair: bool = Field(
        False,
        description="Take the JSON out of a fence, a preamble or a reasoning block, and close "
        "JSON that the token limit cut, instead of rejecting the answer.",
    )

    copy_ratio: Share = Field(
        0.6, description="An answer that holds this share of the source's sentences is a copy."
    )
    copy_sentence_chars: Count = Field(
        12, description="A source sentence with fewer letters and digits is not counted."
    )
    copy_length_ratio: float = Field(
        0.6,
        gt=0,
        description="An answer that holds a one-sentence source is a copy when it is at least "
        "this long, as a share of that source.",
    )
    more_sentence_ends: bool = Field(
        True, description="Also split the source at Chinese, Hindi and Arabic sentence marks."
    )
    pasted_block: bool = Field(True, description="Reject a long run of the source's sentences.")
    pasted_block_sentences: Count = Field(
        3, description="The fewest sentences in a run, for a pasted block or a cut-off copy."
    )
    pasted_block_share: Share = Field(
        0.45, description="A run that makes up this share of the source is a pasted block."
    )
    cut_off_copy: bool = Field(True, description="Reject a copy that the token limit stopped.")
    cut_off_copy_share: Share = Field(
        0.7, description="A cut-off answer is a copy when a run makes up this share of it."
    )
    retouched: bool = Field(True, description="Reject a copy with a few words changed.")
    retouched_share: Share = Field(
        0.8, description="An answer that has this share of the source, in stretches, is a copy."
    )
    retouched_stretch_chars: Count = Field(
        12, description="The shortest stretch of shared text that counts as copied."
    )
    retouched_source_chars: Count = Field(
        240, description="Only a longer source is checked for a retouched copy."
    )
    note_min_chars: Count = Field(24, description="A shorter source cannot be copied.")
    note_max_chars: Count = Field(
        240, description="A one-line source up to this length may come back whole as the points."
    )
    note_max_points: Count = Field(4, description="The most points that such a note may become.")

    placeholders: bool = Field(True, description="Reject a placeholder such as `[ID]`.")

    phrases: Names = Field(
        (), description="TOML files with more phrases of refusals, chatter, slots and prompts."
    )
    unrelated_share: Share = Field(
        0.25,
        description="An answer with less than this share of its terms in the source is unrelated. "
        "One more term is counted as found, which spares short answers.",
    )

    loop_characters: int = Field(
        4, ge=2, description="A line of nothing but this many of one character is a loop."
    )
    loop_repeats: int = Field(
        3, ge=2, description="A phrase that stands this many times back to back is a loop."
    )
    loop_phrase_words: Count = Field(
        4, description="The longest phrase of the core rule; `long_loop` covers longer ones."
    )
    long_loop: bool = Field(True, description="Reject loops of longer phrases and of sentences.")
    run_loop: bool = Field(True, description="Reject characters that loop inside one word.")
    unspaced_loop: bool = Field(True, description="Reject loops in text without spaces.")
    unspaced_loop_chars: Count = Field(
        6, description="In text without spaces, a loop spans at least this many characters."
    )

    headline_width: Count = Field(
        120, description="The widest headline or title, in columns; wide characters count two."
    )
    point_chars: Count = Field(300, description="A longer point is split at its sentence ends.")
    punctuated_points: Count = Field(
        2,
        description="A last point without sentence punctuation is cut when there are at least "
        "this many others, and all of them have it.",
    )

    translation_length_ratio: float = Field(
        4.0,
        gt=1,
        description="A translation this many times wider or narrower than its original fails.",
    )
    support: bool = Field(
        False, description="Give each field of an accepted summary its best span of the source."
    )
    verify_threshold: Share = Field(
        0.5, description="A claim that the verifier scores lower is unsupported."
    )
    warn_numbers: bool = Field(True, description="Warn of a number that the source does not have.")
    warn_length: bool = Field(True, description="Warn of a summary longer than its source.")

    @model_validator(mode="after")
    def _settle_switches(self) -> Self:
        """A severity outranks its rule's switch, so the rules need only look at the switch."""
        for rule in self.severity.keys() & SWITCHES.keys():
            vars(self)[SWITCHES[rule]] = self.severity[rule] is not Severity.OFF
        return self

    @model_validator(mode="after")
    def _some_count_can_pass(self) -> Self:
        for path, fewest in self.min_items.items():
            for other, most in self.max_items.items():
                if fewest > most and (path == other or EVERY_LIST in (path, other)):
                    raise ValueError("SUMGATE_MIN_ITEMS is above SUMGATE_MAX_ITEMS")
        return self

    def is_off(self, rule: str) -> bool:
        """Only the rule itself may go by this: no other rule, and no cleaning."""
        if rule in SWITCHES:
            return not getattr(self, SWITCHES[rule])
        return self.severity.get(rule) is Severity.OFF

    def __hash__(self) -> int:
        """pydantic's own hash cannot take the tables. Equal settings still have equal hashes."""
        return hash(tuple(v for v in vars(self).values() if not isinstance(v, dict)))
