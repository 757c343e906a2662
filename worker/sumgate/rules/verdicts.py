"""The one judge. Whatever is accepted has passed its checks, however it came about."""

from collections.abc import Mapping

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
from sumgate.rules.case import Case, Joined, Scored, Task, Translated, Written
from sumgate.rules.claims import find_false_claims
from sumgate.rules.findings import Judgment, support_in
from sumgate.rules.reading import read
from sumgate.rules.rule import On, Stage
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.translation import has_source_in_target
from sumgate.shapes.shape import Answer, Fields
from sumgate.text.cleaning import pieces
from sumgate.text.compacting import compact


def judge(
    task: Task, answer: Written | Translated | Scored | Joined, rulebook: Rulebook
) -> Verdict:
    match answer:
        case Written():
            return _judge_written(task, answer, rulebook)
        case Translated():
            return _judge_translated(task, answer, rulebook)
        case Scored():
            return _judge_scored(task, answer, rulebook)
        case Joined():
            return _judge_joined(task, answer.value, rulebook)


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
    judgment = Judgment(case, rulebook)
    # If the answer is usable, these only record the wrapper or the broken end that was dropped.
    severity = Severity.DROP if answer.usable else Severity.REGENERATE
    judgment.findings += [(finding, severity) for finding in answer.findings]
    judgment.run_stages(On.TITLE if task.purpose == "title" else On.SUMMARY)
    return judgment.verdict()


def _judge_translated(task: Task, translated: Translated, rulebook: Rulebook) -> Verdict:
    """A fault is the translator's, unless it is a doubted claim, which is mended like any other."""
    value, translations, support, back = translated
    shape, rules = rulebook.shape_for(task.purpose), rulebook.settings
    before = shape.fields(value)
    if support is None and rules.support and task.purpose != "title":
        support = support_in(task, before.prose)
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
        translated_back={path: text[:longest] for path, text in (back or {}).items()},
    )
    judgment = Judgment(case, rulebook)
    judgment.run_stages(On.TRANSLATED_TITLE if task.purpose == "title" else On.TRANSLATED_SUMMARY)
    if judgment.rejected:
        return _failed_translation(judgment, value, texts, support)
    if has_source_in_target(task):
        _judge_claims_anew(judgment)
    written = before.prose | texts | judgment.mended
    return judgment.verdict(support and _carried(support, written, case.fields.prose, rules))


def _failed_translation(
    judgment: Judgment, value: object, texts: dict[str, str], support: dict[str, Support] | None
) -> Verdict:
    """Its `summary` is `value` with the `texts` that passed, and its findings name the others."""
    shape = judgment.case.shape
    # If cleaning has moved the fields, a finding's path no longer says which one is at fault.
    own = texts if judgment.case.fields.prose.keys() == shape.fields(value).prose.keys() else {}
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


def _judge_claims_anew(judgment: Judgment) -> None:
    """Only now that they are in the source's language can its words be held against them."""
    case = judgment.case
    for seen in find_false_claims.find(case):
        severity = judgment.rulebook.severity(seen.rule)
        # A warning on a field that stays as it was has been given.
        if severity is not Severity.WARN or seen.field in case.originals:
            judgment.add(seen, severity)


def _judge_scored(task: Task, scored: Scored, rulebook: Rulebook) -> Verdict:
    """Its text stays as it is."""
    shape, value = rulebook.shape, as_json(scored.summary)
    fields, scores = shape.fields(value), list(scored.scores)
    case = Case(task, rulebook.settings, rulebook.phrases, shape, value, fields, scores=scores)
    judgment = Judgment(case, rulebook)
    judgment.run(rulebook.stages(On.SUMMARY)[Stage.VERIFIED])
    return judgment.verdict(scored.support)


def _judge_joined(task: Task, value: object, rulebook: Rulebook) -> Verdict:
    """By the shape and the house rules. Its text stays as it is."""
    shape = rulebook.shape
    case = Case(task, rulebook.settings, rulebook.phrases, shape, value, shape.fields(value))
    judgment = Judgment(case, rulebook)
    for finding in shape.violations(value):
        judgment.add(finding, Severity.REGENERATE)
    if not judgment.rejected:
        checks = rulebook.stages(On.SUMMARY)[Stage.CLEANED]
        judgment.run(it for it in checks if it.rules[0].reason is Reason.CUSTOM_RULE)
    return judgment.verdict({})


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
