"""Reads a model's raw output into the fields that the other rules look at."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sumgate.judging import repair, shape
from sumgate.judging.text.measuring import excerpt
from sumgate.models.verdict import Finding, Reason
from sumgate.settings.rules import RuleSettings

_FAILED = {"content_filter": "refused", "abort": "aborted", "error": "aborted"}


@dataclass(slots=True)
class Answer:
    """As much as could be read, also of an answer that is rejected."""

    findings: list[Finding]
    usable: bool = False
    """The shape is right, or was mended."""
    values: dict[str, Any] = field(default_factory=dict)
    """The keys that hold what they should."""
    rest: str = ""
    """All else that the model wrote outside its reasoning."""


def was_cut(finish_reason: str | None) -> bool:
    """The server stopped the model: at the token limit or, as vLLM can, in a loop.

    Producers also pass on other providers' word for the limit, in either case.
    """
    return (finish_reason or "").lower() in ("length", "repetition", "max_tokens")


def read_answer(
    output: str | None,
    schema: shape.Schema,
    rules: RuleSettings,
    *,
    finish_reason: str | None,
    error: str | None = None,
    own_call: bool = False,
) -> Answer:
    text = shape.trim(output or "")
    if refusal := _find_failure(text, finish_reason, error) or shape.find_excess(text, rules):
        return Answer([refusal])
    pairs = shape.parse_object(text)
    if pairs is not None:
        return _read_object(pairs, schema)

    cut = was_cut(finish_reason)
    finding = shape.not_json(text, cut=cut)
    spoken = repair.without_reasoning(text)
    found = [(_read_object(it, schema), around) for it, around in repair.objects(spoken, cut=cut)]
    if not found:
        return Answer([finding], rest=repair.unescape(spoken))
    # Read even when repair is off, so that one retry can mend all that is wrong.
    answer, around = max(found, key=lambda candidate: len(candidate[0].values))
    if cut:
        answer.findings = [f for f in answer.findings if f.rule != "missing_key"]
    # The first finding is the reason, and a wrapper that repair took off is none.
    unwrapped = rules.repair and text[0] != "{"
    answer.findings.insert(len(answer.findings) if unwrapped else 0, finding)
    answer.usable &= rules.repair or (own_call and cut and text[0] == "{" and not around.strip())
    answer.rest += " " + repair.unescape(around)
    return answer


def _find_failure(text: str, finish_reason: str | None, error: str | None) -> Finding | None:
    if error:
        return Finding(reason=Reason.MODEL_FAILED, rule="call_failed", evidence=excerpt(error))
    if finish_reason in _FAILED:
        return Finding(reason=Reason.MODEL_FAILED, rule=_FAILED[finish_reason])
    return None if text else Finding(reason=Reason.MODEL_FAILED, rule="no_text")


def _read_object(pairs: shape.Pairs, schema: shape.Schema) -> Answer:
    findings = shape.find_wrong_keys(pairs, schema, optional=schema is shape.TITLE)
    if not findings:
        return Answer([], True, dict(pairs))
    values: dict[str, Any] = {}
    others = []
    for key, value in pairs:
        if key in schema and key not in values and schema[key](value):
            values[key] = value
        else:
            others.append(value)
    return Answer(findings, False, values, " ".join(_strings(others)))


def _strings(values: list[Any]) -> Iterator[str]:
    """The texts in JSON values, in order and without the keys."""
    pending = values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, tuple):
            pending += (item for _, item in reversed(value))
