"""The verdict. Whatever is accepted has passed `_weigh`, however it came about."""

from collections.abc import Iterable, Mapping
from typing import Any

from sumgate.models.lenient import Finish, finish_of, well_formed
from sumgate.models.verdict import (
    Action,
    AnySummary,
    Finding,
    Observation,
    Reason,
    Severity,
    Support,
    Verdict,
    as_json,
)
from sumgate.rules.case import Case, Claim, Mend, Task, Undecided
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.support import carried_spans, spans
from sumgate.rules.table import Check, On, Stage
from sumgate.settings.rules import RuleSettings
from sumgate.shapes.json_answers import depth_of
from sumgate.shapes.shape import Answer, Fields, Shape
from sumgate.text.cleaning import pieces
from sumgate.text.measuring import excerpt
from sumgate.text.ordinals import LIST_NUMBER
from sumgate.text.reasoning import without_reasoning

_FAILED = {Finish.REFUSED: "refused", Finish.ABORTED: "aborted"}
# Holding comes before translating, since a translation could hide what a person was to see.
_GRAVEST_FIRST = (Severity.REGENERATE, Severity.HOLD, Severity.TRANSLATE)
_ANSWERED = {False: On.SUMMARY | On.ANSWERED, True: On.TITLE | On.ANSWERED}
_TRANSLATED = {False: On.SUMMARY | On.TRANSLATED, True: On.TITLE | On.TRANSLATED}


class _Scales:
    """What the checks have seen, each thing with its severity."""

    def __init__(self, case: Case, rulebook: Rulebook) -> None:
        self.case = case
        self.rulebook = rulebook
        self.findings: list[tuple[Finding, Severity]] = []
        self.warnings: list[Observation] = []
        self.mended: dict[str, str] = {}

    def run(self, checks: Iterable[Check]) -> None:
        for check in checks:
            for seen in check.find(self.case):
                undecided = isinstance(seen, Undecided)
                self.add(seen, Severity.HOLD if undecided else self.rulebook.severity(seen.rule))

    def add(self, seen: Observation, severity: Severity) -> None:
        if severity is Severity.HOLD and (seen.rule, seen.field) in self.case.task.waived:
            return
        if severity is Severity.WARN:
            self.warnings.append(Observation(**vars(seen)))
        elif severity is not Severity.OFF:
            if severity is Severity.DROP:
                severity = self._mend(seen) if isinstance(seen, Mend) else self._drop_ending()
            if not isinstance(seen, Finding):
                seen = Finding(reason=self.rulebook.rule(seen.rule).reason, **vars(seen))
            self.findings.append((seen, severity))
            # A translation that has to be made again is as good as rejected.
            again = severity is Severity.TRANSLATE and bool(self.case.originals)
            self.case.rejected |= again or severity is Severity.REGENERATE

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

    def _drop_ending(self) -> Severity:
        case = self.case
        ending = case.shape.ending(case.value, cut=case.cut)
        shorter = case.shape.without_ending(case.value, ending) if ending else None
        if shorter is None:
            return Severity.REGENERATE
        case.value, case.fields = shorter, case.shape.fields(shorter)
        return Severity.DROP

    def verdict(self, support: dict[str, Support] | None = None) -> Verdict:
        """Unless `support` is given, it is looked for in the source."""
        action, reason = Action.ACCEPT, None
        for severity in _GRAVEST_FIRST if self.findings else ():
            if deciding := [finding for finding, its in self.findings if its is severity]:
                action, reason = Action(severity), deciding[0].reason
                break
        case = self.case
        # A title is made from a document's points, not from a source.
        wanted = case.rules.support and case.task.purpose != "title"
        if support is None and wanted and action is not Action.REGENERATE:
            support = spans(case.task.source, case.fields.prose)
        return Verdict(
            action=action,
            reason=reason,
            findings=[finding for finding, _ in self.findings],
            warnings=self.warnings,
            shape=self.case.shape.kind,
            summary=None if action is Action.REGENERATE else self.case.value,
            support=support,
        )


def judge_answer(
    task: Task,
    output: str | None,
    rulebook: Rulebook,
    *,
    finish_reason: str | None = None,
    error: str | None = None,
) -> Verdict:
    """A raw answer, a producer's or the worker's own: a summary, a title or combined points."""
    case, answer = open_case(task, output, rulebook, finish_reason=finish_reason, error=error)
    scales = _Scales(case, rulebook)
    # If the answer is usable, these only record the wrapper or the broken end that was dropped.
    severity = Severity.DROP if answer.usable else Severity.REGENERATE
    scales.findings += [(finding, severity) for finding in answer.findings]
    _weigh(scales, _ANSWERED[task.purpose == "title"])
    return scales.verdict()


def judge_translation(
    task: Task,
    value: Any,
    translations: Mapping[str, str],
    rulebook: Rulebook,
    support: dict[str, Support] | None = None,
) -> Verdict:
    """`value` with some fields translated. A fault is the translator's: it never regenerates.

    On failure, `summary` has the fields that passed put in, and the findings name the others.
    `support` is that of `value`, some of whose fields may have been translated before.
    """
    shape, rules = rulebook.shape_for(task.purpose), rulebook.settings
    before = shape.fields(value)
    if support is None and rules.support and task.purpose != "title":
        support = spans(task.source, before.prose)
    # What is over the limit is rejected, and need not be searched to its end.
    longest = rules.max_answer_chars + 1
    texts = {path: well_formed(text[:longest]) for path, text in translations.items()}
    case = Case(
        task,
        rules,
        shape,
        shape.replaced(value, texts),
        before._replace(prose=before.prose | texts),
    )
    case.phrases = rulebook.phrases
    case.originals = {path: before.prose[path] for path in texts}
    scales = _Scales(case, rulebook)
    _weigh(scales, _TRANSLATED[task.purpose == "title"])
    if not case.rejected:
        written = before.prose | texts | scales.mended
        return scales.verdict(support and carried_spans(support, written, case.fields.prose, rules))

    # If cleaning has moved the fields, a finding's path no longer says which one is at fault.
    own = texts if case.fields.prose.keys() == before.prose.keys() else {}
    blamed: dict[str, Finding] = {}
    faults = [finding for finding, severity in scales.findings if severity is not Severity.DROP]
    for finding in faults:
        if finding.field in own:
            blamed.setdefault(str(finding.field), finding)
    blamed = blamed or dict.fromkeys(texts, faults[0])
    passed = {path: scales.mended.get(path, texts[path]).strip() for path in texts.keys() - blamed}
    # Here a finding has its field translated again, so what was mended is told as a warning.
    dropped = (finding for finding, severity in scales.findings if severity is Severity.DROP)
    mends = [Observation(**finding.model_dump(exclude={"reason"})) for finding in dropped]
    return Verdict(
        action=Action.TRANSLATE,
        reason=Reason.TRANSLATION_FAILED,
        findings=[
            blamed[path].model_copy(update={"reason": Reason.TRANSLATION_FAILED, "field": path})
            for path in texts
            if path in blamed
        ],
        warnings=[seen for seen in (*scales.warnings, *mends) if seen.field in passed],
        shape=shape.kind,
        summary=shape.replaced(value, passed),
        support=support,
    )


def judge_claims(
    task: Task,
    summary: AnySummary,
    scores: Iterable[tuple[Claim, float]],
    rulebook: Rulebook,
    support: dict[str, Support] | None = None,
) -> Verdict:
    """A summary that has passed all else, with a verifier's scores. Its text stays as it is."""
    shape, value = rulebook.shape, as_json(summary)
    case = Case(task, rulebook.settings, shape, value, shape.fields(value), scores=list(scores))
    scales = _Scales(case, rulebook)
    scales.run(rulebook.stages(_ANSWERED[False])[Stage.VERIFIED])
    return scales.verdict(support)


def _weigh(scales: _Scales, on: On) -> None:
    """Run the checks stage by stage, and clean the case on the way."""
    case, stages = scales.case, scales.rulebook.stages(on)
    shape, rules = case.shape, case.rules
    scales.run(stages[Stage.WRITTEN])
    if case.value is None or (case.rejected and case.originals):
        return

    written = case.value
    mended = shape.replaced(written, scales.mended) if scales.mended else written
    case.value = shape.cleaned(mended, rules, case.task)
    if case.value is None:
        return
    if case.value != written or case.originals:
        before, case.fields = case.fields, shape.fields(case.value)
        # If cleaning has dropped the piece that the limit cut, the one before it is whole.
        case.cut = case.cut and _last_piece(before, rules) == _last_piece(case.fields, rules)
    scales.run(stages[Stage.ENDING])
    if not case.usable:
        return

    if violations := shape.violations(case.value):
        for finding in violations:
            scales.add(finding, Severity.REGENERATE)
        return
    # The fields stay as they are: a default is not the answer's prose.
    case.value = shape.with_defaults(case.value)
    # A user's check need not cope with an answer that says nothing.
    if case.fields.body != [] or not case.rejected:
        scales.run(stages[Stage.CLEANED])
    if not case.rejected:
        scales.run(stages[Stage.PASSED])


def open_case(
    task: Task,
    output: str | None,
    rulebook: Rulebook,
    *,
    finish_reason: str | None,
    error: str | None,
) -> tuple[Case, Answer]:
    """Read an answer, as far as it can be read."""
    shape, rules = rulebook.shape_for(task.purpose), rulebook.settings
    text = well_formed(output or "").strip().strip("\ufeff").strip()
    if unread := _why_unread(text, finish_reason, error, rules):
        answer = Answer([unread])
    else:
        cut = finish_of(finish_reason) is Finish.CUT
        # A producer wants to know of a wrapper. For its own call, the worker would only pay again.
        answer = _read(text, task, shape, cut=cut, repair=rules.repair or bool(task.shown))
    fields = Fields({}) if answer.value is None else shape.fields(answer.value)
    case = Case(task, rules, shape, answer.value, fields, answer.rest, answer.cut)
    case.phrases = rulebook.phrases
    case.usable, case.rejected = answer.usable, not answer.usable
    case.finished = finish_of(finish_reason) is Finish.STOPPED
    return case, answer


def _read(text: str, task: Task, shape: Shape, *, cut: bool, repair: bool) -> Answer:
    spoken = without_reasoning(text, task.source)
    answer = shape.read(spoken, cut=cut, repair=repair) if spoken else Answer(cut=cut)
    if spoken != text:
        finding = Finding(reason=Reason.NOT_JSON, rule="reasoning", evidence=excerpt(text))
        # The first finding is the reason, and reasoning that repair took off is none.
        answer.findings.insert(len(answer.findings) if repair else 0, finding)
        answer.usable &= repair
    return answer


def _why_unread(
    text: str, finish_reason: str | None, error: str | None, rules: RuleSettings
) -> Finding | None:
    if error:
        return Finding(reason=Reason.MODEL_FAILED, rule="call_failed", evidence=excerpt(error))
    if (finish := finish_of(finish_reason)) in _FAILED:
        return Finding(reason=Reason.MODEL_FAILED, rule=_FAILED[finish])
    if not text:
        return Finding(reason=Reason.MODEL_FAILED, rule="no_text")
    if len(text) > (limit := rules.max_answer_chars):
        return Finding(
            reason=Reason.OVERLONG, rule="answer_length", measured=len(text), limit=limit
        )
    limit = rules.max_nesting
    if text.count("[") + text.count("{") > limit and (depth := depth_of(text)) > limit:
        return Finding(reason=Reason.NOT_JSON, rule="answer_depth", measured=depth, limit=limit)
    return None


def _last_piece(fields: Fields, rules: RuleSettings) -> list[str]:
    last = next(reversed(fields.prose.values()), "")
    return [LIST_NUMBER.sub("", piece) for piece in pieces(last, rules)[-1:]]
