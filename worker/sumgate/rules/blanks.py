"""Fields that say nothing: blank ones, and slots that were left unfilled."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.own_words import SourceText, has_nothing_to_note
from sumgate.rules.remedies import FILL_IN
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.text.cleaning import is_blank, is_invisible
from sumgate.text.measuring import excerpt
from sumgate.text.sentences import QUOTATION
from sumgate.text.words import words_of

_SLOT = re.compile(
    r"""(?x)
    (?=[\[{<$€£X])
    (?<![A-Za-z0-9_/$@=.\\\])])             # not rows[name], List<Date> or /users/{name}
    (?: \{\{\ ?(?P<variable>[^\W\d][\w.\ ]{0,40})\}\}
      | \[(?P<square>[^\[\]\n]{1,50})\] (?![(\[])     # not a Markdown link
      | \{(?P<curly>[\w\ ]{1,40})\}
      | <(?P<angled>\w[\w\ '-]{0,40})>
      | (?P<figure> [$€£]X{1,3}\b(?![-\w]) | X{1,3}(?:\.X{1,2})?\ ?% ) )"""
)
_ELEMENTS = {"address", "data", "details", "summary", "time", "title"}
# "[Date] 5 March" and "[장소] 시청" are labels.
_LABELLED = re.compile(r"\[[^\W\d]+\](?:\s*[:：]|\s+[^\sa-zß-ÿа-я\[])")

_BLANK = Rule(
    "blank", Reason.EMPTY, "The headline, a required text or a translation is blank", FILL_IN
)
_PLACEHOLDER = Rule(
    "placeholder",
    Reason.EMPTY,
    "It has only `...` or `N/A` there, or a slot like `[date]`",
    FILL_IN,
)


@check(
    Stage.WRITTEN,
    On.ANSWERS,
    _BLANK,
    Rule("no_points", Reason.EMPTY, "It has no point, or no prose at all", FILL_IN),
    _PLACEHOLDER,
)
def find_blanks(case: Case) -> Iterator[Observation]:
    fields = case.fields
    for path in fields.required:
        if is_blank(fields.prose[path]):
            yield _emptiness(path, [fields.prose[path]])
    if (
        fields.body is not None
        and all(map(is_blank, fields.body))
        and not has_nothing_to_note(case)
    ):
        yield _emptiness(None, fields.body)


def _emptiness(path: str | None, texts: Sequence[str]) -> Observation:
    for text in texts:
        if not is_invisible(text):
            return Observation(rule="placeholder", field=path, evidence=excerpt(text))
    return Observation(rule="blank" if path else "no_points", field=path)


@check(Stage.WRITTEN, On.TRANSLATIONS, _BLANK)
def find_blank_translations(case: Case) -> Iterator[Observation]:
    for path in case.originals:
        if is_blank(text := case.fields.prose[path]):
            yield Observation(rule="blank", field=path, evidence=excerpt(text) or None)


@check(Stage.WRITTEN, On.ANSWERS, _PLACEHOLDER)
def find_slots(case: Case) -> Iterator[Observation]:
    bracketed = any(map(case.text.__contains__, "[{<X")) and _SLOT.search(case.text)
    if not bracketed and "fillers" not in case.phrase_lists:
        return
    found = ((path, _slot_in(text, case)) for path, text in case.fields.prose.items())
    slots = list(islice(((path, slot) for path, slot in found if slot), MOST_FOUND))
    source = SourceText(case)
    # A source that has one slot, or speaks of templates, may be why the answer has another.
    if slots and not any(_slots(source.text, case)) and not source.has("templates"):
        for path, slot in slots:
            if slot.casefold() not in source.text.casefold():
                yield Observation(rule="placeholder", field=path, evidence=excerpt(slot))


def _slot_in(text: str, case: Case) -> str | None:
    # A field that is nothing else counts as blank, and is dealt with as such.
    if is_blank(text):
        return None
    if "fillers" in case.phrase_lists and case.phrases.has(words_of(text), "fillers"):
        return text.strip(" .")
    # Code is full of brackets, and so are quotations that somebody has edited.
    text = QUOTATION.sub(" ", text)
    labelled = _LABELLED.match(text)
    slots = _slots(text, case)
    return next((s[0] for s in slots if not (labelled and _LABELLED.match(text, s.start()))), None)


def _slots(text: str, case: Case) -> Iterator[re.Match[str]]:
    for slot in _SLOT.finditer(text):
        if slot["angled"] in _ELEMENTS:
            continue
        inside = slot["square"] or slot["curly"] or slot["angled"]
        if inside is None or _names_a_slot(words_of(inside), case):
            yield slot


def _names_a_slot(words: list[str], case: Case) -> bool:
    """An editor may insert "[the company]", and "[see table 3 for the date]" is a remark."""
    if not words or words[0] == "the":
        return False
    found = case.phrases.find(words, "slots")
    return any(len(each.before.split()) < 3 and len(each.before) < 24 for each in found)
