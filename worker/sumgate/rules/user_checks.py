"""A team's own rules, each a function from a `Candidate` to its `Problem`s."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Candidate, Case, Problem, Undecided
from sumgate.rules.remedies import FOLLOW_RULES
from sumgate.rules.rule import MOST_FOUND, Check, On, Rule, Stage
from sumgate.text.measuring import excerpt

UserCheck = Callable[[Candidate], Iterable[Problem] | None]

_MOST_ADVICE_CHARS = 500


def as_check(name: str, function: UserCheck) -> Check:
    meaning = (function.__doc__ or "").strip().partition("\n")[0].rstrip(".")
    rule = Rule(name, Reason.CUSTOM_RULE, meaning or "Your check", FOLLOW_RULES)
    return Check(partial(_run, name, function), Stage.CLEANED, On.ALL, (rule,))


def _run(name: str, check: UserCheck, case: Case) -> list[Observation]:
    found = _ask(name, check, case)
    if not found or not case.task.parts:
        return found
    # A merge's source is only its parts. If the check faults even one of those, which it has passed
    # before, then it needs the real source, and can tell nothing here.
    task = replace(case.task, purpose="summary")
    for part in task.parts:
        if _ask(name, check, replace(case, task=task, value=part, fields=case.shape.fields(part))):
            return []
    return found


def _ask(name: str, check: UserCheck, case: Case) -> list[Observation]:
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
