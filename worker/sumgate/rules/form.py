"""Faults that show in a field by itself: it is blank, it loops, or it is too wide a headline."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sumgate.models.verdict import Observation
from sumgate.rules.case import Case
from sumgate.text.cleaning import is_blank, is_invisible, tidy_spaces
from sumgate.text.loops import loops_in
from sumgate.text.measuring import excerpt, width

# Enough to mend an answer by, and no burden on its history.
_MOST_LOOPS = 10


def find_blanks(case: Case) -> Iterator[Observation]:
    fields = case.fields
    for path in fields.required:
        if is_blank(fields.prose[path]):
            yield _emptiness(path, [fields.prose[path]])
    if fields.body is not None and all(is_blank(text) for text in fields.body):
        yield _emptiness(None, fields.body)


def _emptiness(path: str | None, texts: Sequence[str]) -> Observation:
    for text in texts:
        if not is_invisible(text):
            return Observation(rule="placeholder", field=path, evidence=excerpt(text))
    return Observation(rule="blank" if path else "no_points", field=path)


def find_loops(case: Case) -> Iterator[Observation]:
    """Each rule's first in each field. What repeats across fields is left to cleaning."""
    texts = case.fields.prose.items() if case.value else [(None, case.rest)]
    placed = [(path, line) for path, text in texts for line in text.splitlines()]
    rules = case.rules
    seen: defaultdict[str, set[str | None]] = defaultdict(set)
    for at, loop in loops_in([line for _, line in placed], rules):
        path, paths = placed[at][0], seen[loop.rule]
        if path not in paths and len(paths) < _MOST_LOOPS:
            paths.add(path)
            of_one = loop.rule == "character_loop"
            yield Observation(
                rule=loop.rule,
                field=path,
                measured=loop.repeats,
                limit=rules.loop_characters if of_one else rules.loop_repeats,
                evidence=excerpt(loop.phrase),
            )


def headline_width(headline: str) -> int:
    """The width of the headline as it would be published."""
    return width(tidy_spaces(headline))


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
