"""The language audit as rules: of an answer, and of the fields that have been translated."""

from collections.abc import Iterator

from sumgate.language.audit import audit
from sumgate.language.translations import prove, stray_words
from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case
from sumgate.rules.relatedness import has_only_empty_lists
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.measuring import excerpt
from sumgate.text.words import term_pattern

NAME_LANGUAGE = Remedy("name_language", "Write whole sentences, and all of them in $language.")

_TITLE_WORDS = 12
_STRAY_SCRIPT = Rule(
    "stray_script",
    Reason.WRONG_LANGUAGE,
    "A field has words in a stray script, or Chinese characters inside its words",
    NAME_LANGUAGE,
    severity=Severity.TRANSLATE,
)


@check(
    Stage.PASSED,
    On.ANSWERS,
    Rule(
        "other_language",
        Reason.WRONG_LANGUAGE,
        "A field is in another language",
        NAME_LANGUAGE,
        ("language_lead",),
        severity=Severity.TRANSLATE,
    ),
    _STRAY_SCRIPT,
    Rule(
        "chinese_variant",
        Reason.WRONG_LANGUAGE,
        "A field is in the other kind of Chinese",
        NAME_LANGUAGE,
        severity=Severity.TRANSLATE,
    ),
    Rule(
        "unknown_language",
        Reason.WRONG_LANGUAGE,
        "A field is in no known language, while others are in the target",
        NAME_LANGUAGE,
        severity=Severity.TRANSLATE,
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
        # A title with no language in it, such as a product's name, stands over points with one.
        # Nor does one over empty lists have words enough.
        if finding.rule != "no_language" or not (task.purpose == "title" or _is_only_a_title(case)):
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
        text = case.fields.prose[path]
        own, before = _without_terms(text, case), _without_terms(original, case)
        if not prove(own, before, language, source, case.rules):
            yield Observation(
                rule="not_target_language", field=path, evidence=excerpt(text) or None
            )
        elif stray := stray_words(own, language, source, case.rules):
            yield Observation(rule="stray_script", field=path, evidence=excerpt(stray))


def _is_only_a_title(case: Case) -> bool:
    return len(case.words) <= _TITLE_WORDS and has_only_empty_lists(case)


def _without_terms(text: str, case: Case) -> str:
    """A term that must stay as it is says nothing about a field's language."""
    for term in sorted(case.rules.keep_terms, key=len, reverse=True):
        text = term_pattern(term).sub(" ", text)
    return text
