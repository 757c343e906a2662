"""A team's own rules: the common ones that are settings, and any other as a function."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import accumulate, islice
from time import thread_time

import regex

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Observation
from sumgate.rules.case import Candidate, Case, Problem, Undecided
from sumgate.settings.rules import EVERY_LIST, TOTAL
from sumgate.shapes.values import keys_of, parts, strings
from sumgate.text.cleaning import tidy_spaces
from sumgate.text.measuring import excerpt, nfc

UserCheck = Callable[[Candidate], Iterable[Problem] | None]

MOST_FOUND = 10
_MOST_ADVICE_CHARS = 500
# A badly written pattern can take for ever on some texts. This is for a whole answer.
_PATTERN_SECONDS = 1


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


def find_forbidden(case: Case) -> Iterator[Observation]:
    for pattern in () if case.rules.is_off("forbidden") else case.rules.forbidden:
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


def run_user_check(name: str, check: UserCheck, case: Case) -> list[Observation]:
    task = case.task
    # Copies, so that a check which changes them changes nothing that is published.
    value, metadata = deepcopy((case.value, dict(task.metadata)))
    candidate = Candidate(
        task.source, dict(case.fields.prose), value, task.language, metadata, task.purpose
    )
    try:
        found = check(candidate)
        problems = islice([] if found is None else found, MOST_FOUND)
        return [_observed(name, problem, case) for problem in problems]
    except (Exception, SystemExit) as error:
        failure = f"raised {type(error).__name__}"
        return [Undecided(rule=name, measured=failure, evidence=excerpt(str(error)) or None)]


def _observed(name: str, problem: object, case: Case) -> Observation:
    if not isinstance(problem, Problem):
        raise TypeError(f"a check returns a list of Problem, not of {type(problem).__name__}")
    path = None if problem.field is None else excerpt(str(problem.field))
    advice = problem.advice or f"Keep to this rule: {name.replace('_', ' ')}."
    return Observation(
        rule=name,
        field=path,
        evidence=excerpt(case.fields.prose.get(path or "", "")) or None,
        advice=well_formed(advice[:_MOST_ADVICE_CHARS]),
    )
