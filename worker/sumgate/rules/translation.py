"""What a translated field must meet. A fault is the translator's: it is translated again."""

from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from pydantic import Field

from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.language.meaning import likeness, share_in
from sumgate.models.settings_group import Names, SettingsGroup, Share
from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case, Task
from sumgate.rules.novelties import novelties
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.dates import days_in
from sumgate.text.links import has_link, links_in
from sumgate.text.measuring import excerpt, width
from sumgate.text.numbers import Number, Values, stated
from sumgate.text.sentences import ends_sentence
from sumgate.text.words import SourceTerms, term_pattern

if TYPE_CHECKING:
    from sumgate.rules.rulebook import Rulebook

# A few words can grow or shrink by any factor, so lengths are compared with this much added.
_SLACK_COLUMNS = 8
# The share of `translation_length_ratio` at which a shorter translation has lost something.
_FINISHED, _UNFINISHED = 0.55, 0.42
# Chinese says the same in that many times fewer columns.
_CHINESE = 1.35
_NUMBER_WORDS_KNOWN = ("en", "ko")
_LARGEST_IDIOM = 30
# An original with more of its terms in the source comes from a foreign passage of it, and so its
# translation has few.
_FROM_THE_SOURCE = 0.6

MEANING_CHANGED = "meaning_changed"


class _Comparison(NamedTuple):
    path: str
    text: str
    score: float


class Thresholds(SettingsGroup):
    translation_length_ratio: float = Field(
        4.0,
        gt=1,
        description="A translation this many times wider or narrower than its original fails.",
    )
    translation_likeness: Share = Field(
        0.35,
        description="A translation with less of its terms in the source is translated back, and "
        "fails if it then has less than this share in common with its original.",
    )
    keep_terms: Names = Field((), description="Terms that a translation must leave as they are.")


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        "length_ratio",
        Reason.TRANSLATION_FAILED,
        "A translation is far too long or short",
        thresholds=("translation_length_ratio",),
        severity=Severity.TRANSLATE,
    ),
    Rule(
        "cut_translation",
        Reason.TRANSLATION_FAILED,
        "A translation has only part of a sentence",
        thresholds=("translation_length_ratio",),
        severity=Severity.TRANSLATE,
    ),
)
def find_wrong_lengths(case: Case) -> Iterator[Observation]:
    for path, original in case.originals.items():
        text, limit = case.fields.prose[path], case.rules.translation_length_ratio
        before, after = (width(side.strip()) + _SLACK_COLUMNS for side in (original, text))
        rule, ratio = "length_ratio", max(before / after, after / before)
        if ratio < limit:
            rule, ratio = "cut_translation", before / after
            limit *= _share_for_a_cut(original, text, case.task.language or "")
        if ratio >= limit:
            yield Observation(
                rule=rule,
                field=path,
                measured=round(ratio, 2),
                limit=round(limit, 2),
                evidence=excerpt(text) or None,
            )


def _share_for_a_cut(original: str, text: str, target: str) -> float:
    """Translators lose the rest of a sentence far more often than they add to it."""
    # Thai and Lao have no full stop.
    unfinished = ends_sentence(original) and not (ends_sentence(text) or target in ("th", "lo"))
    share = _UNFINISHED if unfinished else _FINISHED
    return share * _CHINESE if target.startswith("zh") else share


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        "number_changed",
        Reason.TRANSLATION_FAILED,
        "A translation has lost one number and gained another",
        severity=Severity.TRANSLATE,
    ),
    Rule(
        "number_unsure",
        Reason.UNSUPPORTED,
        "A translation has only lost or only gained a number",
        severity=Severity.WARN,
    ),
)
def find_changed_numbers(case: Case) -> Iterator[Observation]:
    """A number that only comes or only goes may be a word in the other language."""
    for path, original in case.originals.items():
        text = case.fields.prose[path]
        before, after = Values(original), Values(text)
        lost = [number for number in stated(original) if not after.has(number)]
        new = [number for number in stated(text) if not before.has(number)]
        if _plainly_changed(lost, new):
            evidence = excerpt(f"{lost[0].text} → {new[0].text}")
            yield Observation(rule="number_changed", field=path, evidence=evidence)
        elif lost or new:
            evidence = excerpt(", ".join(number.text for number in lost + new))
            yield Observation(rule="number_unsure", field=path, evidence=evidence)


def _plainly_changed(lost: list[Number], new: list[Number]) -> bool:
    """One number went and another came.

    Not if they have the same figures and only one has a scale: the other's may be a word that is
    unknown here.
    """
    before = {(_figures(value), number.scaled) for number in lost for value in number.readings}
    return bool(lost) and not all(
        any((_figures(value), not number.scaled) in before for value in number.readings)
        for number in new
    )


def _figures(value: float) -> str:
    return f"{value:e}".partition("e")[0]


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        "detail_changed",
        Reason.TRANSLATION_FAILED,
        "A translation has lost a link, or has a figure, date, link or name of its own",
        severity=Severity.TRANSLATE,
    ),
)
def find_changed_details(case: Case) -> Iterator[Observation]:
    """What the source has is left to the rules on claims: a name may be spelt as it is there."""
    known = f"{case.task.source}\n{case.task.context}".strip()
    for path, original in case.originals.items():
        text, back = case.fields.prose[path], case.translated_back.get(path, "")
        changed = _added(text, original)
        if changed and known:
            unknown = {detail for _, detail in novelties(text, known)}
            changed = [detail for detail in changed if detail in unknown]
        # A name is hard to tell from a foreign word, until it comes back unchanged.
        names = (name for rule, name in novelties(back, original) if rule == "new_name")
        changed += [name for name in names if name in text and name not in known]
        changed += [link for link in links_in(original) if not has_link(text, link)]
        if changed:
            yield Observation(rule="detail_changed", field=path, evidence=excerpt(changed[0]))


def _added(text: str, original: str) -> list[str]:
    return [
        detail
        for rule, detail in novelties(text, original)
        if rule != "new_number" or any(days_in(detail)) or _is_surely_new(detail, text, original)
    ]


def _is_surely_new(figure: str, text: str, original: str) -> bool:
    """Not if it may stand for words, such as "half an hour", or for a figure in another scale."""
    kept = Values(text)
    return (
        language_of(original) in _NUMBER_WORDS_KNOWN
        and all(map(kept.has, stated(original)))
        and any(min(number.readings) > _LARGEST_IDIOM for number in stated(figure))
    )


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        "keep_terms",
        Reason.TRANSLATION_FAILED,
        "A translation has changed one of your terms",
        thresholds=("keep_terms",),
        severity=Severity.TRANSLATE,
    ),
)
def find_changed_terms(case: Case) -> Iterator[Observation]:
    for path, original in case.originals.items():
        text = case.fields.prose[path]
        for term in case.rules.keep_terms:
            if term_pattern(term).search(original) and not term_pattern(term).search(text):
                evidence = excerpt(text) or None
                yield Observation(rule="keep_terms", field=path, limit=term, evidence=evidence)


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        MEANING_CHANGED,
        Reason.TRANSLATION_FAILED,
        "A translation has little in common with the source or, translated back, with its original",
        thresholds=("translation_likeness", "unrelated_share"),
        severity=Severity.TRANSLATE,
    ),
)
def find_changed_meaning(case: Case) -> Iterator[Observation]:
    limit = case.rules.translation_likeness
    for path, text, score in (*_against_source(case), *_against_originals(case)):
        if score < limit:
            yield Observation(
                rule=MEANING_CHANGED,
                field=path,
                measured=round(score, 2),
                limit=limit,
                evidence=excerpt(text) or None,
            )


def _against_source(case: Case) -> Iterator[_Comparison]:
    """One field in other words than the source's proves nothing, so all must be unrelated too."""
    if not (source := _source_in_target(case.task, case.phrases.common)):
        return
    texts = {
        path: case.fields.prose[path]
        for path, original in case.originals.items()
        if share_in(source, original) <= _FROM_THE_SOURCE
    }
    if share_in(source, "\n".join(texts.values())) < case.rules.unrelated_share:
        for path, text in texts.items():
            yield _Comparison(path, text, share_in(source, text))


def _against_originals(case: Case) -> Iterator[_Comparison]:
    """An original that had only some stray words is compared as it is."""
    for path, original in case.originals.items():
        text = case.translated_back.get(path)
        if text is None and _is_target(language_of(original), case.task):
            text = case.fields.prose[path]
        if text is not None:
            # A few words get the benefit of the doubt, but none at all do not.
            score = likeness(original, text, case.phrases.common) if text.strip() else 0
            yield _Comparison(path, text, score)


def ways_back(
    task: Task, originals: Mapping[str, str], texts: Mapping[str, str], rulebook: "Rulebook"
) -> dict[str, str]:
    """The `texts` that the source does not confirm, each with the language of its original."""
    if rulebook.severity(MEANING_CHANGED) is Severity.OFF:
        return {}
    source = _source_in_target(task, rulebook.phrases.common)
    limit = rulebook.settings.translation_likeness
    doubted = [path for path in texts if not source or share_in(source, texts[path]) < limit]
    # A few words are told by the rest.
    of_all = language_of("\n".join(originals[path] for path in texts))
    found = {path: language_of(originals[path]) or of_all for path in doubted}
    return {path: tag for path, tag in found.items() if tag and not _is_target(tag, task)}


def has_source_in_target(task: Task) -> bool:
    return _is_target(language_of(task.source), task)


def _source_in_target(task: Task, common: Container[str]) -> SourceTerms | None:
    return SourceTerms(task.source, common) if has_source_in_target(task) else None


def _is_target(language: str | None, task: Task) -> bool:
    return bool(language and task.language and tags.same(language, task.language))
