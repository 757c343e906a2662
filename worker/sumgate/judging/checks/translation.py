"""What a translated field must meet, apart from being in the right language."""

from sumgate.judging.checks.blanks import is_blank
from sumgate.judging.checks.headline import find_overlong
from sumgate.judging.checks.repetition import find_repetition
from sumgate.judging.text.measuring import excerpt, width
from sumgate.judging.text.numbers import Number, Values, stated
from sumgate.models.verdict import Finding, Observation, Reason
from sumgate.settings.rules import RuleSettings

# A few words can grow or shrink by any factor, so lengths are compared with this much added.
_SLACK_COLUMNS = 8


def failure(
    rule: str, field: str, text: str, measured: float | None = None, limit: float | None = None
) -> Finding:
    return Finding(
        reason=Reason.TRANSLATION_FAILED,
        rule=rule,
        field=field,
        measured=measured,
        limit=limit,
        evidence=excerpt(text) or None,
    )


def as_failure(finding: Finding, field: str) -> Finding:
    """Another rule's finding, as a fault of the translator's."""
    return finding.model_copy(update={"reason": Reason.TRANSLATION_FAILED, "field": field})


def find_faults(field: str, original: str, text: str, rules: RuleSettings) -> list[Finding]:
    if len(text) > rules.max_answer_chars:
        return [failure("answer_length", field, text, len(text), rules.max_answer_chars)]
    if is_blank(text, rules):
        return [failure("blank", field, text)]
    found = find_repetition(field, text, rules)
    if field == "headline":
        found += find_overlong(text, rules)
    faults = [as_failure(finding, field) for finding in found]
    shorter, longer = sorted(width(side.strip()) + _SLACK_COLUMNS for side in (original, text))
    if longer / shorter >= rules.translation_length_ratio:
        ratio = round(longer / shorter, 2)
        faults.append(failure("length_ratio", field, text, ratio, rules.translation_length_ratio))
    lost, new = _number_changes(original, text)
    if lost and new and not _may_be_rescaled(lost, new):
        faults.append(failure("number_changed", field, f"{lost[0].text} → {new[0].text}"))
    return faults


def find_doubts(field: str, original: str, text: str) -> list[Observation]:
    """A number that only comes or only goes may be a word in the other language: a warning."""
    lost, new = _number_changes(original, text)
    if not lost and not new:
        return []
    evidence = excerpt(", ".join(number.text for number in lost + new))
    return [Observation(rule="number_unsure", field=field, evidence=evidence)]


def _number_changes(original: str, text: str) -> tuple[list[Number], list[Number]]:
    before, after = Values(original), Values(text)
    lost = [number for number in stated(original) if not after.has(number)]
    return lost, [number for number in stated(text) if not before.has(number)]


def _may_be_rescaled(lost: list[Number], new: list[Number]) -> bool:
    """The same figures, with a scale on one side only: the other's may be a word unknown here."""
    before = {(_figures(value), number.scaled) for number in lost for value in number.readings}
    return all(
        any((_figures(value), not number.scaled) in before for value in number.readings)
        for number in new
    )


def _figures(value: float) -> str:
    return f"{value:e}".partition("e")[0]
