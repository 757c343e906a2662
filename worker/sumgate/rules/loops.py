"""Loops: a character or phrase that stands several times back to back in one line.

Counting repeats anywhere in a line would reject 31% of good summaries; back to back, none.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import regex
from pydantic import Field

from sumgate.models.settings_group import Count, SettingsGroup
from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.remedies import RESAMPLE
from sumgate.rules.rule import MOST_FOUND, NEVER, On, Rule, Scale, Stage, check, gauge
from sumgate.text.measuring import excerpt, may_be_unspaced, nfc
from sumgate.text.repeats import cycles, may_cycle
from sumgate.text.words import Line, lines_of

if TYPE_CHECKING:
    from sumgate.rules.settings import RuleSettings

# 3,000,000,000 and 10.0.0.0 are one word each. More than eight groups are no number.
_NUMBER = r"\d(?:[-.,:/'’\u066b\u066c\u00a0\u202f\u2009]\d+| 000(?!\d)){1,7}"
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Variation_Selector}\u20e3]]"
# Scripts that do not always put spaces between words. In them, each character counts by itself.
_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibt}]"
_UNSPACED = regex.compile(_SCRIPTS)
_UNSPACED_LETTER = rf"[{_LETTER}&&{_SCRIPTS}--\p{{N}}]"
_WORD = regex.compile(rf"(?V1)(?:{_NUMBER}|{_LETTER})++")
_UNSPACED_LETTER_OR_WORD = regex.compile(
    rf"(?V1){_UNSPACED_LETTER}|(?:{_NUMBER}|[{_LETTER}--{_UNSPACED_LETTER}])++"
)
# A run is a stretch without spaces that is longer than any word, and than the zeros of any amount.
_RUN_CHARS = 32
_RUN = regex.compile(rf"(?V1)[\S--{_SCRIPTS}]{{{_RUN_CHARS},}}")
# The start of a line, as far as its spaces are too close together to leave room for a run.
_BEFORE_ANY_RUN = re.compile(f"(?:.{{0,{_RUN_CHARS - 1}}}[ \n])*", re.DOTALL)
# Past this it is a loop by any setting, and counting on would cost a pass for each step.
_ENOUGH_REPEATS = 12


class Thresholds(SettingsGroup):
    loop_characters: int = Field(
        4, ge=2, description="A line of nothing but this many of one character is a loop."
    )
    loop_repeats: int = Field(
        3, ge=2, description="A phrase that stands this many times back to back is a loop."
    )
    loop_phrase_words: Count = Field(
        4, description="The longest phrase of the core rule; `long_loop` covers longer ones."
    )
    unspaced_loop_chars: Count = Field(
        6, description="In text without spaces, a loop spans at least this many characters."
    )


class Loop(NamedTuple):
    rule: str
    phrase: str
    repeats: int
    start: int
    end: int
    """`start` and `end` are places in the line's NFC form."""


_Finder = Callable[[str, Thresholds], Iterator[Loop]]


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "character_loop",
        Reason.REPEATED,
        "A line is one character over and over",
        RESAMPLE,
        ("loop_characters",),
    ),
    Rule(
        "phrase_loop",
        Reason.REPEATED,
        "A short phrase stands several times back to back",
        RESAMPLE,
        ("loop_repeats", "loop_phrase_words"),
    ),
    Rule(
        "long_loop",
        Reason.REPEATED,
        "A longer phrase or a sentence does",
        RESAMPLE,
        ("loop_repeats",),
    ),
    Rule(
        "run_loop", Reason.REPEATED, "Characters loop inside one word", RESAMPLE, ("loop_repeats",)
    ),
    Rule(
        "unspaced_loop",
        Reason.REPEATED,
        "Characters loop in a script without spaces",
        RESAMPLE,
        ("loop_repeats", "unspaced_loop_chars"),
    ),
)
def find_loops(case: Case) -> Iterator[Observation]:
    """Each rule's first in each field. What repeats across fields is left to cleaning."""
    # Lines without a path stand outside the fields. They count only if nothing could be read.
    lines = [line for line in case.lines if line[0] is not None or not case.value]
    rules = case.rules
    seen: defaultdict[str, set[str | None]] = defaultdict(set)
    for path, loop in loops_in(lines, rules):
        paths = seen[loop.rule]
        if path not in paths and len(paths) < MOST_FOUND:
            paths.add(path)
            of_one = loop.rule == "character_loop"
            yield Observation(
                rule=loop.rule,
                field=path,
                measured=loop.repeats,
                limit=rules.loop_characters if of_one else rules.loop_repeats,
                evidence=excerpt(loop.phrase),
            )


def find_loop(line: str, rules: "RuleSettings") -> Loop | None:
    """The first loop in a line whose rule is on."""
    loops = loops_in(lines_of([(None, line)]), rules)
    return next((loop for _, loop in loops if not rules.is_off(loop.rule)), None)


@gauge(
    loop_repeats=Scale(
        "most times that a phrase stands back to back", "≥", range(2, 9), range(2, 13)
    )
)
def measure_repeats(case: Case) -> Iterator[tuple[str, float]]:
    texts = list(case.fields.prose.values()) or [case.rest]
    lines, most = [line for text in texts for line in text.splitlines()], 1
    while most < max(_ENOUGH_REPEATS, case.rules.loop_repeats):
        probe = case.rules.model_copy(update={"loop_repeats": most + 1, "loop_characters": NEVER})
        counts = [loop.repeats for line in lines if (loop := find_loop(line, probe))]
        if not counts:
            break
        most = max(counts)
    yield "loop_repeats", most


def loops_in(lines: list[Line], rules: Thresholds) -> Iterator[tuple[str | None, Loop]]:
    """Each rule's first loop in each line, with the path of the line's field.

    A loop is one rule's alone: the rules after it see only its first turn.
    """
    text = "\n".join([line for _, line, _ in lines])
    times, span = rules.loop_repeats, rules.unspaced_loop_chars
    runs, unspaced = _has_room_for_a_run(text), may_be_unspaced(text)
    for path, line, words in lines:
        if len(words) < 2 and (loop := _find_one_character(nfc(line), rules)):
            yield path, loop
            continue
        finders: list[_Finder] = []
        # The split that keeps numbers whole is far slower, so it is made only if plain words loop.
        if may_cycle(words, times) and any(cycles(words, times)):
            finders += _find_phrases, _find_long_phrases
        if runs:
            finders.append(_find_runs)
        if unspaced and may_be_unspaced(line) and any(cycles("".join(words), times, span)):
            finders.append(_find_unspaced)
        line = nfc(line) if finders else line
        for find in finders:
            if loops := list(find(line, rules)):
                yield path, loops[0]
                line = _with_first_turns(line, loops)


def _with_first_turns(line: str, loops: list[Loop]) -> str:
    """With spaces for the later turns, so that all else keeps its place."""
    characters = list(line)
    for loop in loops:
        second = loop.start + len(loop.phrase)
        characters[second : loop.end] = " " * (loop.end - second)
    return "".join(characters)


def _has_room_for_a_run(text: str) -> bool:
    skipped = _BEFORE_ANY_RUN.match(text)
    return not skipped or len(text) - skipped.end() >= _RUN_CHARS


def _find_one_character(line: str, rules: Thresholds) -> Loop | None:
    """A line of nothing but one character: `!!!!`."""
    bare = line.strip()
    if len(bare) >= rules.loop_characters and not bare.strip(bare[0]):
        return Loop("character_loop", bare[0], len(bare), 0, len(line))
    return None


def _find_phrases(line: str, rules: Thresholds) -> Iterator[Loop]:
    """Words that loop: `and then and then and then`."""
    return _loops("phrase_loop", _WORD, line, rules.loop_repeats, longest=rules.loop_phrase_words)


def _find_long_phrases(line: str, rules: Thresholds) -> Iterator[Loop]:
    """Whatever words still loop once the short phrases are gone."""
    return islice(_loops("long_loop", _WORD, line, rules.loop_repeats), 1)


def _find_unspaced(line: str, rules: Thresholds) -> Iterator[Loop]:
    """Characters that loop in a script without spaces: `会议会议会议`."""
    times, span = rules.loop_repeats, rules.unspaced_loop_chars
    first = islice(_loops("unspaced_loop", _UNSPACED_LETTER_OR_WORD, line, times, span), 1)
    return (loop for loop in first if _UNSPACED.search(loop.phrase))


def _find_runs(line: str, rules: Thresholds) -> Iterator[Loop]:
    """Characters that loop inside one long word of a spaced script: `hahahaha…`."""
    if not _has_room_for_a_run(line):
        return
    for run in _RUN.finditer(line):
        for first, period, repeats in islice(cycles(run[0], rules.loop_repeats, _RUN_CHARS), 1):
            start = run.start() + first
            phrase = line[start : start + period]
            yield Loop("run_loop", phrase, repeats, start, start + period * repeats)


def _loops(
    rule: str, token: regex.Pattern[str], line: str, times: int, span: int = 0, longest: int = 0
) -> Iterator[Loop]:
    """Each loop of tokens."""
    places = [found.span() for found in token.finditer(line)]
    tokens = [line[start:end].lower() for start, end in places]
    for first, period, repeats in cycles(tokens, times, span, longest):
        start = places[first][0]
        phrase = line[start : places[first + period - 1][1]]
        yield Loop(rule, phrase, repeats, start, places[first + period * repeats - 1][1])
