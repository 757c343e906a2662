"""Words that are no summary: refusals, chatter, unfilled slots and bits of a prompt.

What the source itself says or shows is never evidence against an answer.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from sumgate.language.detect import language_of
from sumgate.models.verdict import Observation
from sumgate.rules.case import Case, Mend
from sumgate.rules.example import EXAMPLE_NAME, EXAMPLE_POINTS
from sumgate.rules.phrasebook import Found
from sumgate.rules.relatedness import SourceTerms, same_language
from sumgate.text.cleaning import is_blank, without_marker
from sumgate.text.compacting import compact
from sumgate.text.measuring import excerpt
from sumgate.text.terms import words_of

_MOST_FOUND = 10
# Each is weighed against the whole source. An answer that has more has them from there.
_MOST_WEIGHED = 30
_LONGEST_CHATTER = 200
# A shorter instruction, such as "Quarterly report", may well be the right headline.
_SHORTEST_INSTRUCTION = 20
_ENOUGH_TERMS = 4
_ENOUGH_CHARS = 400
_EXAMPLE = [EXAMPLE_NAME, *(point.rstrip(".") for point in EXAMPLE_POINTS)]

# A sentence, or the part of one up to a colon, with any Markdown and quotation marks that close it.
_SENTENCE = re.compile(
    r"""\S.*?(?: [.!?…:][*_"'”’»)]{0,4}(?=\s|\Z) | [。！？：]+[*_」』”]{0,4} | $ )""", re.X | re.M
)
_QUOTATION = re.compile(
    r"""(?x) "[^"\n]{1,400}" | “[^“”]{1,400}” | „[^„“”]{1,400}[“”] | «[^«»]{1,400}»
    | 「[^「」]{1,400}」 | 『[^『』]{1,400}』 | `[^`]{1,400}` | ‘[^‘]{1,400}?’(?!\w)
    | (?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}+'"""
)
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


class _Evidence:
    """What the source says, and the originals of a translation. It is read only when asked."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._phrases = case.phrases
        self.text = "\n".join([*case.originals.values(), case.task.source])
        self._original = "\n".join(case.originals.values()) or case.task.source
        self._counts: dict[str, tuple[int, int]] = {}
        self._has: dict[tuple[str, ...], bool] = {}

    @cached_property
    def _terms(self) -> SourceTerms:
        return SourceTerms(self.text, self._phrases.common)

    @cached_property
    def _words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def _compact(self) -> str:
        return compact(self.text)

    def says(self, words: str) -> bool:
        return compact(words) in self._compact

    def has(self, *kinds: str) -> bool:
        """Whether it has any phrase of these lists."""
        if kinds not in self._has:
            sentences = (words_of(found[0]) for found in _SENTENCE.finditer(self.text))
            self._has[kinds] = self._phrases.may_have(self._words, *kinds) and any(
                self._phrases.has(words, *kinds) for words in sentences
            )
        return self._has[kinds]

    def count(self, text: str) -> tuple[int, int]:
        """How many of the text's terms it has, and of how many."""
        if text not in self._counts:
            self._counts[text] = self._terms.count(words_of(text))
        return self._counts[text]

    def holds_most(self, text: str, *, at_least: int = 1) -> bool:
        """Whether it has half of the text's terms."""
        found, total = self.count(text)
        return found >= at_least and 2 * found >= total

    def is_about(self, found: Found) -> bool:
        """Whether a sentence only puts into a phrase's words what the source is about."""
        in_source, total = self.count(found.own)
        return 2 * in_source > total and self.holds_most(found.topic)

    def is_in_language_of(self, answer: str) -> bool:
        return same_language(self._original, answer)

    @cached_property
    def speaks_as_i(self) -> bool:
        """Outside quotations. In a language without phrases, it may."""
        language = language_of(self._original)
        if language and language.partition("-")[0] not in self._phrases.languages:
            return True
        return self.is_personal(_QUOTATION.sub(" ", self.text))

    def is_personal(self, text: str) -> bool:
        return self._phrases.has(words_of(text), "first_person")


def _own_sentences(case: Case, *kinds: str) -> Iterator[tuple[str | None, str, Found]]:
    """Field, sentence and phrase, for each that the answer does not quote or report."""
    if case.glance().kinds.isdisjoint(kinds):
        return
    phrases = case.phrases
    for path, text in case.written():
        # "Agent: I cannot say" and "It replied: No text provided" are quotations too.
        reported = False
        for sentence in _SENTENCE.findall(_without_quotations(text)):
            for found in () if reported else phrases.find(words_of(sentence), *kinds):
                around = found.before + found.after * found.phrase.unspaced
                if not phrases.has(around.split(), "reporting"):
                    yield path, sentence, found
            reported = sentence.endswith((":", "：")) and phrases.has(
                words_of(sentence), "reporting"
            )


def _without_quotations(text: str) -> str:
    """JSON that could not be read is all in quotation marks, and is the model's own words."""
    return text if text.startswith(("{", '["')) else _QUOTATION.sub(" ", text)


def find_refusal(case: Case) -> Iterator[Observation]:
    if case.glance().kinds.isdisjoint(("refusals", "declines")):
        return
    source = _Evidence(case)
    answer = " ".join(text for _, text in case.written())[:_ENOUGH_CHARS]
    suspects = islice(_own_sentences(case, "refusals", "declines"), _MOST_WEIGHED)
    for path, sentence, found in suspects:
        original = words_of(case.originals.get(path or "", ""))
        # What was no refusal before it was translated is none after.
        if original and case.phrases.has(original, "refusals", "declines"):
            continue
        if found.phrase.kind == "refusals":
            # Korean for "it cannot summarise scans" is also Korean for "I cannot".
            on_topic = source.has("tasks") and not source.is_in_language_of(answer)
            excused = on_topic or source.has("refusals")
        elif original:
            # A translator has to supply the "I" that many languages leave out.
            excused = source.count(found.topic)[1] > 0
        else:
            excused = _is_the_writers(found, answer, source)
        if not excused and not source.is_about(found):
            kind = found.phrase.kind
            yield Observation(rule="refusal", field=path, measured=kind, evidence=excerpt(sentence))
            return


def _is_the_writers(found: Found, answer: str, source: _Evidence) -> bool:
    """Whether "I can't help on Saturday" may sum up a letter or a diary in its writer's voice."""
    if source.holds_most(found.topic) or source.holds_most(answer, at_least=_ENOUGH_TERMS):
        alike = True
    else:
        # In another language, all that can be seen is whether the answer has a topic.
        topics = source.count(answer)[1]
        alike = topics >= _ENOUGH_TERMS and not source.is_in_language_of(answer)
    if alike and (not source.is_personal(found.own) or source.speaks_as_i):
        return True
    return source.says(found.words + found.after)


def find_chatter(case: Case) -> Iterator[Observation]:
    kinds, text = case.glance().kinds, case.glance().text
    if (
        kinds
        and case.usable
        and (
            "chatter" in kinds
            or ("openers" in kinds and ("!" in text or "！" in text))
            or ("labels" in kinds and (":" in text or "：" in text))
        )
    ):
        yield from islice(_chatter_in_fields(case), _MOST_FOUND)
        # The later rules go by what is left.
        case.glance(anew=True)


def _chatter_in_fields(case: Case) -> Iterator[Mend]:
    source = _Evidence(case)
    spared = 0
    for path, text in case.fields.prose.items():
        start, end = _without_chatter(text, case)
        if (start, end) == (0, len(text)):
            continue
        gone = [part for part in (text[:start].strip(), text[end:].strip()) if part]
        original = case.originals.get(path, "")
        if any(map(source.says, gone)) or _without_chatter(original, case) != (0, len(original)):
            spared += 1
            if spared > _MOST_WEIGHED:
                return
        else:
            left = text[start:end].strip()
            yield Mend(rule="chatter", field=path, evidence=excerpt(" … ".join(gone)), text=left)


def _without_chatter(text: str, case: Case) -> tuple[int, int]:
    """The span between the sentences that only announce or close the answer."""
    # A bare "Summary:" is a heading in a text, and says nothing as a point.
    may_be_label = case.shape.kind != "text" and _ends_in(text, ":：")
    if may_be_label and case.phrases.has(words_of(without_marker(text)), "labels"):
        return len(text), len(text)
    sentences = list(_SENTENCE.finditer(text))
    start, end = 0, len(text)
    for sentence in sentences:
        words = words_of(without_marker(sentence[0]))
        if _is_chatter(sentence[0], case):
            start = sentence.end()
        elif _after_opener(words, case) != []:
            break
        # "Sure." may answer a question. It goes only before chatter, or as a cry; and in a
        # user's own schema, even a cry may be what a key asks for.
        elif _ends_in(sentence[0], "!！") and case.shape.kind != "object":
            start = sentence.end()
    for sentence in reversed(sentences):
        if sentence.start() < start or not _is_chatter(sentence[0], case):
            break
        end = sentence.start()
    return start, end


def _is_chatter(sentence: str, case: Case) -> bool:
    if len(sentence) > _LONGEST_CHATTER or sentence.startswith(tuple("\"“„«「'‘")):
        return False
    words = words_of(without_marker(sentence))
    announces = _ends_in(sentence, ":：")
    return any(
        announces or not found.phrase.needs_colon
        for rest in (words, _after_opener(words, case))
        for found in case.phrases.find(rest or [], "chatter")
    )


def _after_opener(words: Sequence[str], case: Case) -> list[str] | None:
    """What follows "Sure" or "Of course". None if the words start otherwise."""
    rests = (found.after for found in case.phrases.find(words, "openers"))
    shortest = min(rests, key=len, default=None)
    return None if shortest is None else shortest.split()


def _ends_in(text: str, signs: str) -> bool:
    return text.rstrip("*_ ").endswith(tuple(signs))


def find_slots(case: Case) -> Iterator[Observation]:
    glance = case.glance()
    text = glance.text
    if not ("[" in text or "{" in text or "<" in text or "X" in text or "fillers" in glance.kinds):
        return
    if "fillers" not in glance.kinds and not _SLOT.search(text):
        return
    found = ((path, _slot_in(text, case)) for path, text in case.fields.prose.items())
    slots = list(islice(((path, slot) for path, slot in found if slot), _MOST_FOUND))
    source = _Evidence(case)
    # A source that has one slot, or speaks of templates, may be why the answer has another.
    if slots and not any(_slots(source.text, case)) and not source.has("templates"):
        for path, slot in slots:
            if slot.casefold() not in source.text.casefold():
                yield Observation(rule="placeholder", field=path, evidence=excerpt(slot))


def _slot_in(text: str, case: Case) -> str | None:
    # A field that is nothing else counts as blank, and is dealt with as such.
    if is_blank(text):
        return None
    if "fillers" in case.glance().kinds and case.phrases.has(words_of(text), "fillers"):
        return text.strip(" .")
    # Code is full of brackets, and so are quotations that somebody has edited.
    text = _QUOTATION.sub(" ", text)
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


def find_prompt_echo(case: Case) -> Iterator[Observation]:
    glance = case.glance()
    may_be_example = any(map(glance.text.__contains__, _EXAMPLE))
    if may_be_example or case.task.instructions or "instructions" in glance.kinds:
        echoes = dict(islice(_echoes(case, example=may_be_example), _MOST_FOUND))
        for path, text in echoes.items():
            yield Observation(rule="prompt_echo", field=path, evidence=excerpt(text))


def _echoes(case: Case, *, example: bool) -> Iterator[tuple[str | None, str]]:
    source, task = _Evidence(case), case.task
    for path, sentence, found in islice(_own_sentences(case, "instructions"), _MOST_WEIGHED):
        if not (source.has("instructions") or source.is_about(found) or source.says(sentence)):
            yield path, sentence
    # On the worker's own calls, the example is `prompt_example`'s to find.
    if example and not task.shown and EXAMPLE_NAME not in task.source:
        # A source about another ferry may be summed up in the same words.
        foreign = [it for it in _EXAMPLE if not source.holds_most(it)]
        yield from ((p, t) for p, t in case.fields.prose.items() if any(it in t for it in foreign))
    # Later sentences may dictate words for the answer, such as a closing line.
    first = _SENTENCE.search(task.instructions)
    asked = compact(first[0]) if first else ""
    if len(asked) >= _SHORTEST_INSTRUCTION:
        repeats = [(p, t) for p, t in case.fields.prose.items() if asked in compact(t)]
        yield from repeats if repeats and not source.says(asked) else ()
