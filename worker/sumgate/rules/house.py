"""A team's limits: on widths, lengths and counts, and patterns that must not be published."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, islice
from time import thread_time
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sumgate.models.settings_group import Count, SettingsGroup
from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case, Undecided
from sumgate.rules.remedies import FOLLOW_RULES, Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Scale, Stage, check, gauge
from sumgate.shapes.values import keys_of, parts, strings
from sumgate.text.cleaning import tidy_spaces
from sumgate.text.measuring import excerpt, nfc, width

SHORTEN = Remedy("shorten", "Keep the heading to 8 words, and under $width characters.")

# What a limit applies to when it is a number alone: each list at the top, and the whole summary.
EVERY_LIST = "*"
TOTAL = "total"
# A badly written pattern can take for ever on some texts. This is for a whole answer.
_PATTERN_SECONDS = 1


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


ItemLimits = Annotated[dict[str, Count], BeforeValidator(partial(_by_path, EVERY_LIST))]
Patterns = Annotated[
    tuple[Annotated[str, AfterValidator(_pattern)], ...], BeforeValidator(_pattern_list)
]


class Thresholds(SettingsGroup):
    headline_width: Count = Field(
        120, description="The widest headline or title, in columns; wide characters count two."
    )
    min_items: ItemLimits = Field(
        default_factory=dict,
        description="The fewest items of a list: a number, or a JSON object by the lists' paths.",
    )
    max_items: ItemLimits = Field(
        default_factory=dict,
        description="The most items of a list: a number, or a JSON object by the lists' paths.",
    )
    max_chars: Annotated[dict[str, Count], BeforeValidator(partial(_by_path, TOTAL))] = Field(
        default_factory=dict,
        description="The most characters: a number for the whole, or a JSON object by path.",
    )
    forbidden: Patterns = Field(
        (), description="A regular expression that no string may match, or a JSON array of them."
    )

    @model_validator(mode="after")
    def _some_count_can_pass(self) -> Self:
        for path, fewest in self.min_items.items():
            for other, most in self.max_items.items():
                if fewest > most and (path == other or EVERY_LIST in (path, other)):
                    raise ValueError("SUMGATE_MIN_ITEMS is above SUMGATE_MAX_ITEMS")
        return self


def headline_width(headline: str) -> int:
    """The width of the headline as it would be published."""
    return width(tidy_spaces(headline))


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "headline_width",
        Reason.OVERLONG,
        "A headline or title takes more columns than this",
        SHORTEN,
        ("headline_width",),
    ),
)
def find_wide_headlines(case: Case) -> Iterator[Observation]:
    limit = case.rules.headline_width
    for path in case.fields.headlines:
        headline = case.fields.prose.get(path, "")
        # No character is wider than two columns.
        if 2 * len(headline) > limit and (columns := headline_width(headline)) > limit:
            yield Observation(
                rule="headline_width",
                field=path,
                measured=columns,
                limit=limit,
                evidence=excerpt(headline),
            )


@gauge(headline_width=Scale("columns of the headline", ">", range(20, 201, 20), range(20, 301)))
def measure_headlines(case: Case) -> Iterator[tuple[str, float]]:
    prose = case.fields.prose
    if widths := [headline_width(prose[path]) for path in case.fields.headlines if path in prose]:
        yield "headline_width", max(widths)


def names(pattern: str, path: str) -> bool:
    """Whether a setting's path, in which `*` is any one index or key, names this part."""
    wanted, keys = keys_of(pattern) or [""], keys_of(path) or [""]
    return len(wanted) == len(keys) and all(
        "*" in (one, other) or one == other for one, other in zip(wanted, keys, strict=True)
    )


def count_in_words(bound: str, limit: int, path: str) -> str:
    where = "each list" if path == EVERY_LIST else path or "the list"
    return f"Give {bound} {limit} item{'s' * (limit != 1)} in {where}."


def length_in_words(limit: int, path: str) -> str:
    return f"Keep {'the whole summary' if path == TOTAL else path} to {limit} characters at most."


@check(
    Stage.CLEANED,
    On.SUMMARIES,
    Rule(
        "min_items",
        Reason.CUSTOM_RULE,
        "A list has fewer items than this",
        FOLLOW_RULES,
        ("min_items",),
    ),
    Rule(
        "max_items",
        Reason.CUSTOM_RULE,
        "A list has more items than this",
        FOLLOW_RULES,
        ("max_items",),
    ),
)
def find_wrong_counts(case: Case) -> Iterator[Observation]:
    rules = case.rules
    if not (rules.min_items or rules.max_items):
        return
    known = dict(parts(case.value))
    # A list that is null or left out has no items.
    lists = (path for path, kind in case.shape.paths.items() if kind == "array")
    counts = {path: 0 for path in lists if "*" not in path and known.get(path) is None}
    counts |= {path: len(part) for path, part in known.items() if isinstance(part, list)}
    for rule, bound, limits in (
        ("min_items", "at least", rules.min_items),
        ("max_items", "at most", rules.max_items),
    ):
        for pattern, limit in limits.items():
            for path, count in counts.items():
                if names(pattern, path) and (
                    count < limit if rule == "min_items" else count > limit
                ):
                    advice = count_in_words(bound, limit, path)
                    yield Observation(
                        rule=rule, field=path or None, measured=count, limit=limit, advice=advice
                    )


@check(
    Stage.CLEANED,
    On.ALL,
    Rule(
        "max_chars",
        Reason.CUSTOM_RULE,
        "The summary or a field has more characters than this",
        FOLLOW_RULES,
        ("max_chars",),
    ),
)
def find_too_long(case: Case) -> Iterator[Observation]:
    if not case.rules.max_chars:
        return
    lengths: Counter[str] = Counter()
    for path, text in _texts(case).items():
        for around in accumulate(keys_of(path), "{}.{}".format):
            lengths[around] += len(nfc(text))
    total = sum(len(nfc(text)) for text in strings(case.value).values())
    for pattern, limit in case.rules.max_chars.items():
        named = {path: length for path, length in lengths.items() if names(pattern, path)}
        for path, length in ({TOTAL: total} if pattern == TOTAL else named).items():
            if length > limit:
                yield Observation(
                    rule="max_chars",
                    field=None if pattern == TOTAL else path,
                    measured=length,
                    limit=limit,
                    advice=length_in_words(limit, pattern),
                )


@check(
    Stage.CLEANED,
    On.ALL,
    Rule(
        "forbidden",
        Reason.CUSTOM_RULE,
        "A string matches one of these patterns",
        FOLLOW_RULES,
        ("forbidden",),
    ),
)
def find_forbidden(case: Case) -> Iterator[Observation]:
    for pattern in case.rules.forbidden:
        try:
            yield from islice(_matches(pattern, case), MOST_FOUND)
        except TimeoutError:
            yield Undecided(rule="forbidden", measured="the pattern took too long", limit=pattern)


def _matches(pattern: str, case: Case) -> Iterator[Observation]:
    compiled, seen = regex.compile(nfc(pattern)), False
    # A text's code blocks are no fields, but would be published too.
    whole = {"": case.value} if isinstance(case.value, str) else {}
    deadline = thread_time() + _PATTERN_SECONDS
    for path, text in (_texts(case) | whole).items():
        if (left := deadline - thread_time()) <= 0:
            raise TimeoutError
        if (path or not seen) and (found := compiled.search(nfc(text), timeout=left)):
            seen, match = True, excerpt(tidy_spaces(found[0]))
            advice = f'Leave out "{match}" and anything like it.'
            yield Observation(
                rule="forbidden", field=path or None, limit=pattern, evidence=match, advice=advice
            )


def _texts(case: Case) -> dict[str, str]:
    return case.fields.prose if isinstance(case.value, str) else strings(case.value)
