"""The language audit as rules: of an answer, and of the fields that have been translated."""

from collections.abc import Iterator
from functools import partial

from sumgate.language.audit import audit, prove
from sumgate.language.field import examine
from sumgate.language.tags import target_of
from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.measuring import excerpt
from sumgate.text.words import term_pattern

NAME_LANGUAGE = Remedy("name_language", "Write whole sentences, and all of them in $language.")

_TITLE_WORDS = 12
_language_rule = partial(
    Rule, reason=Reason.WRONG_LANGUAGE, remedy=NAME_LANGUAGE, severity=Severity.TRANSLATE
)
_STRAY_SCRIPT = _language_rule(
    "stray_script",
    meaning="A field has words in a stray script, or Chinese characters inside its words",
)


@check(
    Stage.PASSED,
    On.ANSWERS,
    _language_rule(
        "other_language", meaning="A field is in another language", thresholds=("language_lead",)
    ),
    _STRAY_SCRIPT,
    _language_rule("chinese_variant", meaning="A field is in the other kind of Chinese"),
    _language_rule(
        "unknown_language",
        meaning="A field is in no known language, while others are in the target",
    ),
    Rule(
        "no_language",
        Reason.LANGUAGE_INDETERMINATE,
        "The answer's language cannot be told",
        NAME_LANGUAGE,
        severity=Severity.HOLD,
    ),
)
def find_wrong_language(case: Case) -> Iterator[Observation]:
    task, prose = case.task, case.fields.prose
    if not (task.language and prose):
        return
    if case.rules.keep_terms:
        prose = {path: _without_terms(text, case) for path, text in prose.items()}
    for finding in audit(prose, task.language, task.source, case.rules, case.fields.headlines):
        if finding.rule != "no_language" or not _is_only_a_title(case):
            yield finding


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        "not_target_language",
        Reason.TRANSLATION_FAILED,
        "A translation is not shown to be in the target language",
        severity=Severity.TRANSLATE,
    ),
    _STRAY_SCRIPT,
)
def find_untranslated(case: Case) -> Iterator[Observation]:
    language, source = case.task.language, case.task.source
    if not language:
        return
    for path, original in case.originals.items():
        text = _without_terms(case.fields.prose[path], case)
        if not prove(text, _without_terms(original, case), language, source, case.rules):
            evidence = excerpt(case.fields.prose[path]) or None
            yield Observation(rule="not_target_language", field=path, evidence=evidence)
        elif stray := examine(text, target_of(language), source, case.rules).stray:
            yield Observation(rule=stray.rule, field=path, evidence=excerpt(stray.evidence or ""))


def _is_only_a_title(case: Case) -> bool:
    """That may well have no language, such as a product's name."""
    is_short = len(case.words) <= _TITLE_WORDS
    return case.task.purpose == "title" or (is_short and case.has_only_empty_lists())


def _without_terms(text: str, case: Case) -> str:
    """A term that must stay as it is says nothing about a field's language."""
    for term in sorted(case.rules.keep_terms, key=len, reverse=True):
        text = term_pattern(term).sub(" ", text)
    return text
