"""The judgment as a library. It reads no environment, and gives the worker's verdicts."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel

from sumgate.language.detect import language_of
from sumgate.language.tags import resolve
from sumgate.models import lenient
from sumgate.models.verdict import TitleVerdict, Verdict
from sumgate.rules import verdicts
from sumgate.rules.case import Task, Written
from sumgate.rules.loading import load_rulebook
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.user_checks import UserCheck
from sumgate.shapes.shape import ShapeName


def judge(
    source: str,
    output: str | dict[str, Any] | list[Any] | BaseModel | None,
    *,
    language: str | None = None,
    finish_reason: str | None = None,
    error: str | None = None,
    rules: RuleSettings | None = None,
    shape: ShapeName | None = None,
    checks: Iterable[UserCheck | str] = (),
    severity: Mapping[str, str] | None = None,
    metadata: Mapping[Any, Any] | None = None,
    context: str | None = None,
) -> Verdict:
    """Judge a model's raw answer, or the object parsed from it.

    With no `language`, it should be in the source's. `shape` may also be a pydantic model or a
    JSON Schema as a dict. `checks` and `severity` add to those of `rules`. `context` is what the
    answer may rely on beside the source, such as the day and who was present.

    Raises `InvalidChunk` for a language that cannot be audited and `SettingsError` for a shape,
    check or severity that cannot be used, and never for an answer.
    """
    rulebook = rulebook_of(rules, shape, checks, severity)
    if isinstance(output, BaseModel):
        output = rulebook.shape.written(output)
    task = Task(source, None, metadata or {}, context=context or "")
    task.language = resolve(language) if language else language_of(task.source)
    text = lenient.answer(output) if isinstance(output, dict | list) else output
    return verdicts.judge(task, Written(text, finish_reason, error), rulebook)


def judge_title(
    output: str | None,
    *,
    source: str = "",
    language: str | None = None,
    finish_reason: str | None = None,
    rules: RuleSettings | None = None,
    checks: Iterable[UserCheck | str] = (),
    severity: Mapping[str, str] | None = None,
) -> TitleVerdict:
    """Judge `{"title": "..."}` as a headline. `{}` and a null title pass, with no title.

    `source` is the text under the title: names and scripts that it has are no wrong language.
    """
    task = Task(source, resolve(language) if language else None, purpose="title")
    rulebook = rulebook_of(rules, None, checks, severity)
    verdict = verdicts.judge(task, Written(output, finish_reason), rulebook)
    return TitleVerdict(
        action=verdict.action,
        reason=verdict.reason,
        findings=verdict.findings,
        title=verdict.summary and verdict.summary.headline,
    )


def rulebook_of(
    rules: RuleSettings | None,
    shape: ShapeName | None,
    checks: Iterable[UserCheck | str],
    severity: Mapping[str, str] | None,
    checks_elsewhere: Collection[str] = (),
) -> Rulebook:
    if rules is None and shape is None and not checks and not severity:
        return _default_rulebook()
    rules = (rules or _default_rulebook().settings).with_severities(severity)
    rulebook = load_rulebook(rules, shape, checks)
    rulebook.verify(checks_elsewhere)
    return rulebook


@cache
def _default_rulebook() -> Rulebook:
    return Rulebook(RuleSettings())
