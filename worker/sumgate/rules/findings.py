"""Runs the checks on one case, and turns what they see into findings, by severity."""

from collections.abc import Iterable, Mapping

from sumgate.models.verdict import (
    CLAIM_RULES,
    Action,
    Finding,
    Observation,
    Severity,
    Support,
    Verdict,
)
from sumgate.rules.case import Case, Mend, Task, Undecided
from sumgate.rules.rule import Check, On, Stage
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.shapes.shape import Fields
from sumgate.text.caption_places import CaptionPlaces
from sumgate.text.cleaning import pieces
from sumgate.text.ordinals import LIST_NUMBER
from sumgate.text.passages import supporting_spans

# Holding comes before translating, since a translation could hide what a person was to see.
_GRAVEST_FIRST = (Severity.REGENERATE, Severity.HOLD, Severity.TRANSLATE)
_STOPPING = (Severity.REGENERATE, Severity.HOLD)


class Judgment:
    """What the checks have seen, each thing with its severity."""

    def __init__(self, case: Case, rulebook: Rulebook) -> None:
        self.case = case
        self.rulebook = rulebook
        self.findings: list[tuple[Finding, Severity]] = []
        self.warnings: list[Observation] = []
        self.mended: dict[str, str] = {}
        self.rejected = not case.usable

    def run_stages(self, on: On) -> None:
        """Run the checks stage by stage, and clean the case on the way."""
        case, stages = self.case, self.rulebook.stages(on)
        shape, rules = case.shape, case.rules
        self.run(stages[Stage.WRITTEN])
        # A rejected translation stays uncleaned, so that its findings' paths name its fields.
        if case.value is None or (self.rejected and case.originals):
            return

        written = case.value
        mended = shape.replaced(written, self.mended) if self.mended else written
        case.value = shape.cleaned(mended, rules, case.task)
        if case.value is None:
            return
        if case.value != written or case.originals:
            before, case.fields = case.fields, shape.fields(case.value)
            # If cleaning has dropped the piece that the limit cut, the one before it is whole.
            case.cut = case.cut and _last_piece(before, rules) == _last_piece(case.fields, rules)
        self.run(stages[Stage.ENDING])
        if not case.usable:
            return

        if violations := shape.violations(case.value):
            for finding in violations:
                self.add(finding, Severity.REGENERATE)
            return
        # The fields stay as they are: a default is not the answer's prose.
        case.value = shape.with_defaults(case.value)
        # A user's check need not cope with an answer that says nothing.
        if case.fields.body != [] or not self.rejected:
            self.run(stages[Stage.CLEANED])
        if not self.rejected:
            self.run(stages[Stage.PASSED])

    def run(self, checks: Iterable[Check]) -> None:
        case = self.case
        for check in checks:
            if check.unless_rejected and self.rejected:
                continue
            fields = case.fields
            for seen in check.find(case):
                undecided = isinstance(seen, Undecided)
                self.add(seen, Severity.HOLD if undecided else self.rulebook.severity(seen.rule))
            # A mend has replaced the fields, so the next check needs their words anew.
            if case.fields is not fields and check.stage is Stage.WRITTEN:
                case.read_words()

    def add(self, seen: Observation, severity: Severity) -> None:
        """`drop` mends the case at once, and becomes `regenerate` where that cannot be done."""
        waived = self.case.task.waived
        if severity in _STOPPING and any((seen.rule, at) in waived for at in (seen.field, "*")):
            return
        if severity is Severity.WARN:
            self.warnings.append(seen if type(seen) is Observation else Observation(**vars(seen)))
        if severity in (Severity.WARN, Severity.OFF):
            return
        if severity is Severity.DROP:
            severity = self._mend(seen) if isinstance(seen, Mend) else self._drop_ending(seen)
        if not isinstance(seen, Finding):
            rule = self.rulebook.rule(seen.rule)
            seen = Finding(reason=rule.reason, **vars(seen))
            if rule.advice:
                seen.advice = rule.advice.format(seen.evidence)
        self.findings.append((seen, severity))
        # A translation that has to be made again is as good as rejected.
        again = severity is Severity.TRANSLATE and bool(self.case.originals)
        self.rejected |= again or severity is Severity.REGENERATE

    def _mend(self, seen: Mend) -> Severity:
        """Later checks see the mended text. Paths hold until the stage is over."""
        fields, path = self.case.fields, str(seen.field)
        prose = fields.prose | {path: seen.text}
        left = (text for other, text in prose.items() if other not in fields.headlines)
        needed = path in fields.required or path in self.case.originals
        if not seen.text and (needed or not any(left)):
            return Severity.REGENERATE
        self.case.fields, self.mended[path] = fields._replace(prose=prose), seen.text
        return Severity.DROP

    def _drop_ending(self, seen: Observation) -> Severity:
        case = self.case
        if seen.field is None:
            return Severity.REGENERATE
        ending = case.shape.ending(case.value, cut=case.cut)
        shorter = case.shape.without_ending(case.value, ending) if ending else None
        if shorter is None:
            return Severity.REGENERATE
        case.value, case.fields = shorter, case.shape.fields(shorter)
        return Severity.DROP

    def verdict(self, support: dict[str, Support] | None = None) -> Verdict:
        """Unless `support` is given, it is looked for in the source."""
        action, reason = Action.ACCEPT, None
        for severity in _GRAVEST_FIRST:
            if deciding := [finding for finding, its in self.findings if its is severity]:
                action, reason = Action(severity), deciding[0].reason
                break
        case = self.case
        faults = {finding.rule for finding, its in self.findings if its is Severity.REGENERATE}
        is_doubted = bool(faults) and faults <= CLAIM_RULES
        # A title is made from a document's points, not from a source.
        wanted = case.rules.support and case.task.purpose != "title"
        if support is None and wanted and (is_doubted or not faults):
            support = support_in(case.task, case.fields.prose)
        return Verdict(
            action=action,
            reason=reason,
            findings=[finding for finding, _ in self.findings],
            warnings=self.warnings,
            shape=self.case.shape.kind,
            summary=None if action is Action.REGENERATE else self.case.value,
            support=support,
            doubted=case.value if is_doubted else None,
        )


def support_in(task: Task, prose: Mapping[str, str]) -> dict[str, Support]:
    """Each field's span in the source as it was given."""
    found = supporting_spans(task.source, prose)
    if task.captions and found:
        places = CaptionPlaces(task.captions)
        for path, span in found.items():
            start, end = places.span(span.start, span.end)
            found[path] = span.model_copy(update={"start": start, "end": end})
    return found


def _last_piece(fields: Fields, rules: RuleSettings) -> list[str]:
    last = next(reversed(fields.prose.values()), "")
    return [LIST_NUMBER.sub("", piece) for piece in pieces(last, rules)[-1:]]
