"""Thresholds and switches of the judgment."""

from typing import Annotated

from pydantic import Field

from sumgate.settings.group import NestingLimit
from sumgate.settings.language import LanguageSettings

Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(gt=0)]


class RuleSettings(LanguageSettings, NestingLimit):
    """Every threshold of the judgment and the language audit."""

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

    placeholders: bool = Field(True, description="A placeholder such as `[ID]` counts as blank.")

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
    warn_numbers: bool = Field(True, description="Warn of a number that the source does not have.")
    warn_length: bool = Field(True, description="Warn of a summary longer than its source.")
