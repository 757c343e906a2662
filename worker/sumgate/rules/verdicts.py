"""The one judge. Whatever is accepted has passed its checks, however it came about."""

from collections.abc import Iterable, Mapping

from sumgate.models.lenient import Finish, finish_of, well_formed
from sumgate.models.verdict import (
    Action,
    Finding,
    Observation,
    Reason,
    Severity,
    Support,
    Verdict,
    as_json,
)
from sumgate.rules.case import Case, Mend, Task, Undecided
from sumgate.rules.case import Scored as Scored
from sumgate.rules.case import Translated as Translated
from sumgate.rules.case import Written as Written
from sumgate.rules.reading import read
from sumgate.rules.rule import Check, On, Stage
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.shapes.shape import Answer, Fields
from sumgate.text.cleaning import pieces
from sumgate.text.compacting import compact
from sumgate.text.ordinals import LIST_NUMBER
from sumgate.text.passages import supporting_spans

# Holding comes before translating, since a translation could hide what a person was to see.
_GRAVEST_FIRST = (Severity.REGENERATE, Severity.HOLD, Severity.TRANSLATE)


def judge(task: Task, answer: Written | Translated | Scored, rulebook: Rulebook) -> Verdict:
    match answer:
        case Written():
            return _judge_written(task, answer, rulebook)
        case Translated():
            return _judge_translated(task, answer, rulebook)
        case Scored():
            return _judge_scored(task, answer, rulebook)


def open_case(task: Task, written: Written, rulebook: Rulebook) -> tuple[Case, Answer]:
    """Read an answer, as far as it can be read."""
    shape = rulebook.shape_for(task.purpose)
    answer = read(task, written, shape, rulebook.settings)
    fields = Fields({}) if answer.value is None else shape.fields(answer.value)
    case = Case(
        task,
        rulebook.settings,
        rulebook.phrases,
        shape,
        answer.value,
        fields,
        rest=answer.rest,
        cut=answer.cut,
        finished=finish_of(written.finish_reason) is Finish.STOPPED,
        usable=answer.usable,
    )
    return case, answer


def _judge_written(task: Task, written: Written, rulebook: Rulebook) -> Verdict:
    case, answer = open_case(task, written, rulebook)
    judgment = _Judgment(case, rulebook)
    # If the answer is usable, these only record the wrapper or the broken end that was dropped.
    severity = Severity.DROP if answer.usable else Severity.REGENERATE
    judgment.findings += [(finding, severity) for finding in answer.findings]
    judgment.run_stages(On.TITLE if task.purpose == "title" else On.SUMMARY)
    return judgment.verdict()


def _judge_translated(task: Task, translated: Translated, rulebook: Rulebook) -> Verdict:
    """A fault is the translator's: it never regenerates.

    On failure, `summary` has the fields that passed put in, and the findings name the others.
    """
    value, translations, support = translated
    shape, rules = rulebook.shape_for(task.purpose), rulebook.settings
    before = shape.fields(value)
    if support is None and rules.support and task.purpose != "title":
        support = supporting_spans(task.source, before.prose)
    # What is over the limit is rejected, and need not be searched to its end.
    longest = rules.max_answer_chars + 1
    texts = {path: well_formed(text[:longest]) for path, text in translations.items()}
    case = Case(
        task,
        rules,
        rulebook.phrases,
        shape,
        shape.replaced(value, texts),
        before._replace(prose=before.prose | texts),
        originals={path: before.prose[path] for path in texts},
    )
    judgment = _Judgment(case, rulebook)
    judgment.run_stages(On.TRANSLATED_TITLE if task.purpose == "title" else On.TRANSLATED_SUMMARY)
    if not judgment.rejected:
        written = before.prose | texts | judgment.mended
        return judgment.verdict(support and _carried(support, written, case.fields.prose, rules))

    # If cleaning has moved the fields, a finding's path no longer says which one is at fault.
    own = texts if case.fields.prose.keys() == before.prose.keys() else {}
    blamed: dict[str, Finding] = {}
    faults = [finding for finding, severity in judgment.findings if severity is not Severity.DROP]
    for finding in faults:
        if finding.field in own:
            blamed.setdefault(str(finding.field), finding)
    blamed = blamed or dict.fromkeys(texts, faults[0])
    passed = {
        path: judgment.mended.get(path, texts[path]).strip() for path in texts.keys() - blamed
    }
    # Here a finding has its field translated again, so what was mended is told as a warning.
    dropped = (finding for finding, severity in judgment.findings if severity is Severity.DROP)
    mends = [Observation(**finding.model_dump(exclude={"reason"})) for finding in dropped]
    return Verdict(
        action=Action.TRANSLATE,
        reason=Reason.TRANSLATION_FAILED,
        findings=[
            blamed[path].model_copy(update={"reason": Reason.TRANSLATION_FAILED, "field": path})
            for path in texts
            if path in blamed
        ],
        warnings=[seen for seen in (*judgment.warnings, *mends) if seen.field in passed],
        shape=shape.kind,
        summary=shape.replaced(value, passed),
        support=support,
    )


def _judge_scored(task: Task, scored: Scored, rulebook: Rulebook) -> Verdict:
    """Its text stays as it is."""
    shape, value = rulebook.shape, as_json(scored.summary)
    fields, scores = shape.fields(value), list(scored.scores)
    case = Case(task, rulebook.settings, rulebook.phrases, shape, value, fields, scores=scores)
    judgment = _Judgment(case, rulebook)
    judgment.run(rulebook.stages(On.SUMMARY)[Stage.VERIFIED])
    return judgment.verdict(scored.support)


class _Judgment:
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
        for check in checks:
            if check.unless_rejected and self.rejected:
                continue
            fields = self.case.fields
            for seen in check.find(self.case):
                undecided = isinstance(seen, Undecided)
                self.add(seen, Severity.HOLD if undecided else self.rulebook.severity(seen.rule))
            if self.mended and self.case.fields is not fields:
                self.case.read_words()

    def add(self, seen: Observation, severity: Severity) -> None:
        if severity is Severity.HOLD and (seen.rule, seen.field) in self.case.task.waived:
            return
        if severity is Severity.WARN:
            self.warnings.append(Observation(**vars(seen)))
        elif severity is not Severity.OFF:
            if severity is Severity.DROP:
                severity = self._mend(seen) if isinstance(seen, Mend) else self._drop_ending()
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
            support = supporting_spans(case.task.source, case.fields.prose)
        return Verdict(
            action=action,
            reason=reason,
            findings=[finding for finding, _ in self.findings],
            warnings=self.warnings,
            shape=self.case.shape.kind,
            summary=None if action is Action.REGENERATE else self.case.value,
            support=support,
        )


def _last_piece(fields: Fields, rules: RuleSettings) -> list[str]:
    last = next(reversed(fields.prose.values()), "")
    return [LIST_NUMBER.sub("", piece) for piece in pieces(last, rules)[-1:]]


def _carried(
    support: Mapping[str, Support],
    written: Mapping[str, str],
    cleaned: Mapping[str, str],
    rules: RuleSettings,
) -> dict[str, Support]:
    """The spans of the `written` fields, under the paths that cleaning has moved their texts to."""
    origins: dict[str, str] = {}
    for path, text in written.items():
        for piece in (text, *pieces(text, rules)):
            origins.setdefault(compact(piece), path)
    carried = {}
    for path, text in cleaned.items():
        key = compact(text)
        origin = path if key in compact(written.get(path, "")) else origins.get(key)
        if origin is None and written.keys() == cleaned.keys():
            origin = path
        if origin is not None and origin in support:
            carried[path] = support[origin]
    return carried
