"""The language audit as a rule, and what a translated field must meet."""

import re
from collections.abc import Iterator

from sumgate.language.audit import audit, prove, stray_words
from sumgate.models.verdict import Observation
from sumgate.rules.case import Case
from sumgate.text.cleaning import ends_sentence, is_blank
from sumgate.text.measuring import excerpt, width
from sumgate.text.numbers import Number, Values, stated

# A few words can grow or shrink by any factor, so lengths are compared with this much added.
_SLACK_COLUMNS = 8
# The share of `translation_length_ratio` at which a shorter translation has lost something.
_FINISHED, _UNFINISHED = 0.55, 0.42
# Chinese says the same in that many times fewer columns.
_CHINESE = 1.35


def find_wrong_language(case: Case) -> Iterator[Observation]:
    task, prose = case.task, case.fields.prose
    if not (task.language and prose):
        return
    if case.rules.keep_terms:
        prose = {path: _without_terms(text, case) for path, text in prose.items()}
    for finding in audit(prose, task.language, task.source, case.rules, case.fields.headlines):
        # A title with no language in it, such as a product's name, stands over points with one.
        if task.purpose != "title" or finding.rule != "no_language":
            yield finding


def find_bad_translation(case: Case) -> Iterator[Observation]:
    for path, original in case.originals.items():
        text = case.fields.prose[path]
        for fault in _faults(original, text, case):
            fault.field, fault.evidence = path, fault.evidence or excerpt(text) or None
            yield fault


def find_number_doubts(case: Case) -> Iterator[Observation]:
    """A number that only comes or only goes may be a word in the other language."""
    for path, original in case.originals.items():
        lost, new = _number_changes(original, case.fields.prose[path])
        if (lost or new) and not _plainly_changed(lost, new):
            evidence = excerpt(", ".join(number.text for number in lost + new))
            yield Observation(rule="number_unsure", field=path, evidence=evidence)


def _faults(original: str, text: str, case: Case) -> Iterator[Observation]:
    rules, task = case.rules, case.task
    if len(text) > rules.max_answer_chars:
        yield Observation(rule="answer_length", measured=len(text), limit=rules.max_answer_chars)
        return
    if is_blank(text):
        yield Observation(rule="blank")
    shorter, longer = sorted(width(side.strip()) + _SLACK_COLUMNS for side in (original, text))
    if longer / shorter >= (limit := rules.translation_length_ratio):
        yield Observation(rule="length_ratio", measured=round(longer / shorter, 2), limit=limit)
    elif shrunk := _shrunk(original, text, task.language or "", limit):
        yield shrunk
    lost, new = _number_changes(original, text)
    if _plainly_changed(lost, new):
        yield Observation(
            rule="number_changed", evidence=excerpt(f"{lost[0].text} → {new[0].text}")
        )
    for term in rules.keep_terms:
        if _term(term).search(original) and not _term(term).search(text):
            yield Observation(rule="keep_terms", limit=term)
    own, before = _without_terms(text, case), _without_terms(original, case)
    if task.language and not prove(own, before, task.language, task.source, rules):
        yield Observation(rule="not_target_language")
    elif task.language and (stray := stray_words(own, task.language, task.source, rules)):
        yield Observation(rule="stray_script", evidence=excerpt(stray))


def _shrunk(original: str, text: str, target: str, ratio: float) -> Observation | None:
    """Translators lose the rest of a sentence far more often than they add to it."""
    # Thai and Lao have no full stop.
    unfinished = ends_sentence(original) and not (ends_sentence(text) or target in ("th", "lo"))
    limit = ratio * (_UNFINISHED if unfinished else _FINISHED)
    if target.startswith("zh"):
        limit *= _CHINESE
    before, after = (width(side.strip()) + _SLACK_COLUMNS for side in (original, text))
    if before / after < limit:
        return None
    measured = round(before / after, 2)
    return Observation(rule="cut_translation", measured=measured, limit=round(limit, 2))


def _term(term: str) -> re.Pattern[str]:
    """`Go` is not in `Good`. A Korean particle may follow a term at once."""
    return re.compile(f"(?<![A-Za-z0-9]){re.escape(term)}(?![A-Za-z0-9])")


def _without_terms(text: str, case: Case) -> str:
    """A term that must stay as it is says nothing about a field's language."""
    for term in sorted(case.rules.keep_terms, key=len, reverse=True):
        text = _term(term).sub(" ", text)
    return text


def _number_changes(original: str, text: str) -> tuple[list[Number], list[Number]]:
    before, after = Values(original), Values(text)
    lost = [number for number in stated(original) if not after.has(number)]
    return lost, [number for number in stated(text) if not before.has(number)]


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
