"""What a translated field must meet. A fault is the translator's: it is translated again."""

from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING

from pydantic import Field

from sumgate.claims.doubts import novelties
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.settings_group import Names, SettingsGroup, Share
from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case, Task
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.dates import WEEKDAYS, days_in
from sumgate.text.links import has_link, links_in
from sumgate.text.measuring import excerpt, width
from sumgate.text.numbers import Number, Values, stated
from sumgate.text.sentences import ends_sentence
from sumgate.text.words import SourceTerms, has_unspaced, loosely, term_pattern, words_of

if TYPE_CHECKING:
    from sumgate.rules.rulebook import Rulebook

MEANING_CHANGED = "meaning_changed"

# A few words can grow or shrink by any factor, so lengths are compared with this much added.
_SLACK_COLUMNS = 8
# The share of `translation_length_ratio` at which a shorter translation has lost something.
_FINISHED, _UNFINISHED = 0.55, 0.42
# Chinese says the same in that many times fewer columns.
_CHINESE = 1.35
_LARGEST_IDIOM = 30
# An original with more of its terms in the source comes from a foreign passage of it, and so its
# translation has few.
_FROM_THE_SOURCE = 0.6
# So many pieces count as found in both texts, since a few words may all be put in other words.
_BENEFIT_OF_DOUBT = 4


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


def _rule(name: str, meaning: str, *thresholds: str) -> Rule:
    return Rule(name, Reason.TRANSLATION_FAILED, meaning, None, thresholds, Severity.TRANSLATE)


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    _rule("length_ratio", "A translation is far too long or short", "translation_length_ratio"),
    _rule(
        "cut_translation", "A translation has only part of a sentence", "translation_length_ratio"
    ),
    _rule("number_changed", "A translation has lost one number and gained another"),
    Rule(
        "number_unsure",
        Reason.UNSUPPORTED,
        "A translation has only lost or only gained a number",
        severity=Severity.WARN,
    ),
    _rule(
        "detail_changed",
        "A translation has lost a link, or has a figure, date, link or name of its own",
    ),
    _rule("keep_terms", "A translation has changed one of your terms", "keep_terms"),
)
def find_changes(case: Case) -> Iterator[Observation]:
    for find in (_wrong_length, _changed_numbers, _changed_details, _changed_terms):
        for path, original in case.originals.items():
            yield from find(case, path, original, case.fields.prose[path])


def _wrong_length(case: Case, path: str, original: str, text: str) -> Iterator[Observation]:
    limit, target = case.rules.translation_length_ratio, case.task.language or ""
    before, after = (width(side.strip()) + _SLACK_COLUMNS for side in (original, text))
    rule, ratio = "length_ratio", max(before / after, after / before)
    if ratio < limit:
        # Translators lose the rest of a sentence far more often than they add to it.
        rule, ratio = "cut_translation", before / after
        has_stop = ends_sentence(text) or target in ("th", "lo")  # Thai and Lao have none
        limit *= _UNFINISHED if ends_sentence(original) and not has_stop else _FINISHED
        limit *= _CHINESE if target.startswith("zh") else 1
    if ratio >= limit:
        yield _measured(rule, path, text, ratio, limit)


def _changed_numbers(case: Case, path: str, original: str, text: str) -> Iterator[Observation]:
    """A number that only comes or only goes may be a word in the other language."""
    before, after = Values(original), Values(text)
    lost = [number for number in stated(original) if not after.has(number)]
    new = [number for number in stated(text) if not before.has(number)]
    # The same figures without their scale may have it in a word that is unknown here.
    rescaled = {(figures, not it.scaled) for it in lost for figures in _figures(it)}
    if lost and any(rescaled.isdisjoint((f, it.scaled) for f in _figures(it)) for it in new):
        evidence = excerpt(f"{lost[0].text} → {new[0].text}")
        yield Observation(rule="number_changed", field=path, evidence=evidence)
    elif lost or new:
        evidence = excerpt(", ".join(number.text for number in lost + new))
        yield Observation(rule="number_unsure", field=path, evidence=evidence)


def _figures(number: Number) -> list[str]:
    return [f"{value:e}".partition("e")[0] for value in number.readings]


def _changed_details(case: Case, path: str, original: str, text: str) -> Iterator[Observation]:
    """What the source has is left to the rules on claims: a name may be spelt as it is there."""
    known = f"{case.task.source}\n{case.task.context}".strip()
    changed = [
        detail
        for rule, detail in novelties(text, original)
        if rule != "new_number" or any(days_in(detail)) or _is_surely_new(detail, text, original)
    ]
    if changed and known:
        unknown = {detail for _, detail in novelties(text, known)}
        changed = [detail for detail in changed if detail in unknown]
    # A name is hard to tell from a foreign word, until it comes back unchanged.
    back = novelties(case.translated_back.get(path, ""), original)
    changed += [it for rule, it in back if rule == "new_name" and it in text and it not in known]
    changed += [link for link in links_in(original) if not has_link(text, link)]
    before, after = _weekdays(original), _weekdays(text)
    if before.keys() - after.keys():
        changed += [word for day, word in after.items() if day not in before]
    if changed:
        yield Observation(rule="detail_changed", field=path, evidence=excerpt(changed[0]))


def _weekdays(text: str) -> dict[int, str]:
    lower = text.lower()
    return {day: word for word, day in WEEKDAYS.items() if word in lower}


def _is_surely_new(figure: str, text: str, original: str) -> bool:
    """Not if it may stand for words, such as "half an hour", or for a figure in another scale."""
    return (
        language_of(original) in ("en", "ko")  # whose words for numbers are known
        and all(map(Values(text).has, stated(original)))
        and any(min(number.readings) > _LARGEST_IDIOM for number in stated(figure))
    )


def _changed_terms(case: Case, path: str, original: str, text: str) -> Iterator[Observation]:
    for term in case.rules.keep_terms:
        if term_pattern(term).search(original) and not term_pattern(term).search(text):
            evidence = excerpt(text) or None
            yield Observation(rule="keep_terms", field=path, limit=term, evidence=evidence)


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    _rule(
        MEANING_CHANGED,
        "A translation has little in common with the source or, translated back, with its original",
        "translation_likeness",
        "unrelated_share",
    ),
)
def find_changed_meaning(case: Case) -> Iterator[Observation]:
    task, originals, texts = case.task, case.originals, case.fields.prose
    compared = []
    if has_source_in_target(task):
        source = SourceTerms(task.source, case.phrases.common)
        own = [path for path, it in originals.items() if _share(source, it) <= _FROM_THE_SOURCE]
        # One field in other words than the source's proves nothing, so all must be unrelated too.
        if _share(source, "\n".join(texts[path] for path in own)) < case.rules.unrelated_share:
            compared += [(path, texts[path], _share(source, texts[path])) for path in own]
    for path, original in originals.items():
        # An original that had only some stray words is compared as it is.
        as_it_is = texts[path] if _is_target(language_of(original), task) else None
        if (text := case.translated_back.get(path, as_it_is)) is not None:
            compared.append((path, text, _likeness(original, text, case.phrases.common)))
    limit = case.rules.translation_likeness
    for path, text, score in compared:
        if score < limit:
            yield _measured(MEANING_CHANGED, path, text, score, limit)


def ways_back(
    task: Task, originals: Mapping[str, str], texts: Mapping[str, str], rulebook: "Rulebook"
) -> dict[str, str]:
    """The `texts` that the source does not confirm, each with the language of its original."""
    if rulebook.severity(MEANING_CHANGED) is Severity.OFF:
        return {}
    doubted, limit = list(texts), rulebook.settings.translation_likeness
    if has_source_in_target(task):
        source = SourceTerms(task.source, rulebook.phrases.common)
        doubted = [path for path in texts if _share(source, texts[path]) < limit]
    # A few words are told by the rest.
    of_all = language_of("\n".join(originals[path] for path in texts))
    found = {path: language_of(originals[path]) or of_all for path in doubted}
    return {path: tag for path, tag in found.items() if tag and not _is_target(tag, task)}


def _likeness(original: str, text: str, common: Container[str]) -> float:
    """From 0 to 1: the share of their pieces of words that two texts of one language both have.

    Pieces match across inflections and compounds. They show topics, not facts.
    """
    ours, theirs = _pieces(original, common), _pieces(text, common)
    shared = len(ours & theirs) + _BENEFIT_OF_DOUBT
    return shared / ((len(ours) + len(theirs)) / 2 + _BENEFIT_OF_DOUBT) if text.strip() else 0


def _pieces(text: str, common: Container[str]) -> set[str]:
    """Three letters in a row; or one and two characters of Chinese, Japanese or Korean."""
    pieces = set()
    for word in words_of(loosely(text)):
        if word not in common:
            run, sizes = (word, (1, 2)) if has_unspaced(word) else (f" {word} ", (3,))
            pieces |= {run[at : at + size] for size in sizes for at in range(len(run) - size + 1)}
    return pieces


def _share(source: SourceTerms, text: str) -> float:
    """Of the text's terms that the source has, with one more as found."""
    found, total = source.count(words_of(text))
    return (found + 1) / (total + 1)


def has_source_in_target(task: Task) -> bool:
    return _is_target(language_of(task.source), task)


def _is_target(language: str | None, task: Task) -> bool:
    return bool(language and task.language and tags.same(language, task.language))


def _measured(rule: str, path: str, text: str, measured: float, limit: float) -> Observation:
    shown, measured, limit = excerpt(text) or None, round(measured, 2), round(limit, 2)
    return Observation(rule=rule, field=path, measured=measured, limit=limit, evidence=shown)
