"""The judgment: the rules in their order, then the language audit. Pure and deterministic."""

from functools import cache
from typing import Any

from sumgate.judging import shape
from sumgate.judging.answer import Answer, read_answer, was_cut
from sumgate.judging.checks.blanks import find_blank
from sumgate.judging.checks.completeness import find_cut
from sumgate.judging.checks.copying import find_copy, text_to_check
from sumgate.judging.checks.headline import find_overlong
from sumgate.judging.checks.repetition import find_repetition
from sumgate.judging.checks.warnings import find_warnings
from sumgate.judging.language.audit import audit
from sumgate.judging.language.detect import language_of
from sumgate.judging.language.tags import resolve
from sumgate.judging.text.cleaning import clean_points, pieces, tidy_spaces
from sumgate.models import lenient
from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Action, Finding, Reason, Summary, TitleVerdict, Verdict
from sumgate.settings.rules import RuleSettings

# Enough to mend an answer by, and no burden on its history.
_MOST_LOOPS = 10


@cache
def _default_rules() -> RuleSettings:
    return RuleSettings()


def judge(
    source: str,
    output: str | dict[str, Any] | None,
    *,
    language: str | None = None,
    finish_reason: str | None = None,
    error: str | None = None,
    rules: RuleSettings | None = None,
) -> Verdict:
    """Judge a model's raw answer, or the object parsed from it.

    With no `language`, it should be in the source's.

    Raises `InvalidChunk` for a language that cannot be audited, and never for an answer.
    """
    return judge_answer(
        source,
        lenient.answer(output) if isinstance(output, dict | list) else output,
        target=resolve(language) if language else language_of(source),
        finish_reason=finish_reason,
        error=error,
        rules=rules or _default_rules(),
    )


def judge_answer(
    source: str,
    output: str | None,
    *,
    target: str | None,
    finish_reason: str | None = None,
    error: str | None = None,
    rules: RuleSettings,
    own_call: bool = False,
) -> Verdict:
    """`target` is a resolved tag; None skips the audit.

    `own_call`: the worker's guided call, whose JSON is closed if the token limit cut it.
    """
    answer = read_answer(
        output, shape.SUMMARY, rules, finish_reason=finish_reason, error=error, own_call=own_call
    )
    cut = was_cut(finish_reason)
    faults = _find_faults(source, answer, rules, cut=cut)
    findings = answer.findings + faults
    raw = list(map(well_formed, answer.values.get("points", ())))
    headline = tidy_spaces(well_formed(answer.values.get("headline", "")))
    points = clean_points(raw, headline, rules)
    if points:
        # If cleaning has dropped the point that the limit cut, the one before it is whole.
        cut = cut and points[-1:] == pieces(raw[-1], rules)[-1:]
        if dropped := find_cut(points, rules, cut=cut, language=target):
            findings.append(dropped)
            points.pop()
    elif answer.usable and not faults:
        findings.append(Finding(reason=Reason.INCOMPLETE, rule="only_headline"))

    if not answer.usable or faults:
        reason = (faults if answer.usable else findings)[0].reason
        return Verdict(action=Action.REGENERATE, reason=reason, findings=findings)
    if not points:
        return Verdict(action=Action.REGENERATE, reason=Reason.INCOMPLETE, findings=findings)

    summary = Summary(headline=headline, points=points)
    mismatches = audit(summary.fields(), target, source, rules) if target else []
    action, why = _after_audit(mismatches)
    return Verdict(
        action=action,
        reason=why,
        findings=findings + mismatches,
        warnings=find_warnings(source, summary, rules),
        summary=summary,
    )


def _find_faults(source: str, answer: Answer, rules: RuleSettings, *, cut: bool) -> list[Finding]:
    """Copy, empty, repetition and overlong, on whatever could be read."""
    headline, points = answer.values.get("headline"), answer.values.get("points")
    faults = []
    if answer.values or answer.rest:
        text = text_to_check(source, headline or "", points or [], answer.rest, rules)
        faults += find_copy(source, text, rules, cut=cut)
    if headline is not None:
        faults += find_blank("headline", [headline], rules)
    if points is not None:
        faults += find_blank(None, points, rules)
    loops = find_repetition("headline", headline or "", rules)
    for number, point in enumerate(points or ()):
        if len(loops) < _MOST_LOOPS:
            loops += find_repetition(f"points.{number}", point, rules)
    if not answer.values:
        loops += find_repetition(None, answer.rest, rules)
    return faults + loops + find_overlong(headline or "", rules)


def _after_audit(findings: list[Finding]) -> tuple[Action, Reason | None]:
    if not findings:
        return Action.ACCEPT, None
    reason = findings[0].reason
    return Action.TRANSLATE if reason is Reason.WRONG_LANGUAGE else Action.HOLD, reason


def judge_title(
    output: str | None,
    *,
    source: str = "",
    language: str | None = None,
    finish_reason: str | None = None,
    rules: RuleSettings | None = None,
) -> TitleVerdict:
    """Judge `{"title": "..."}` as a headline. `{}` and a null title pass, with no title.

    `source` is the text under the title: names and scripts that it has are no wrong language.
    """
    rules = rules or _default_rules()
    answer = read_answer(output, shape.TITLE, rules, finish_reason=finish_reason)
    raw = answer.values.get("title")
    faults = []
    if raw is not None:
        faults += find_blank("headline", [raw], rules)
        faults += find_repetition("headline", raw, rules) + find_overlong(raw, rules)
    findings = answer.findings + faults
    if not answer.usable or faults:
        reason = (faults if answer.usable else findings)[0].reason
        return TitleVerdict(action=Action.REGENERATE, reason=reason, findings=findings)
    if raw is None:
        return TitleVerdict(action=Action.ACCEPT, findings=findings)

    title = tidy_spaces(well_formed(raw))
    audited = audit({"headline": title}, resolve(language), source, rules) if language else []
    # A title with no language in it, such as a product's name, stands over points that have one.
    mismatches = [finding for finding in audited if finding.reason is Reason.WRONG_LANGUAGE]
    action, why = _after_audit(mismatches)
    return TitleVerdict(action=action, reason=why, findings=findings + mismatches, title=title)
