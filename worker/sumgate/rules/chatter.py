"""Talk around the summary, or about the task in place of it. `phrases/` has the wording."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case, Mend
from sumgate.rules.own_words import MOST_WEIGHED, SourceText, own_sentences
from sumgate.rules.phrasebook import Found
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.text.cleaning import without_marker
from sumgate.text.measuring import excerpt
from sumgate.text.sentences import clause_spans
from sumgate.text.words import words_of

NO_REMARKS = Remedy("no_remarks", "Write only what the text says, with no greeting or remark.")

_LONGEST_CHATTER = 200


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "chatter",
        Reason.EMPTY,
        "A field announces or closes the answer",
        NO_REMARKS,
        ("phrases",),
        severity=Severity.DROP,
    ),
)
def find_chatter(case: Case) -> Iterable[Observation]:
    lists, text = case.phrase_lists, case.text
    cry = "openers" in lists and ("!" in text or "！" in text)
    label = "labels" in lists and (":" in text or "：" in text)
    if case.usable and ("chatter" in lists or cry or label):
        return islice(_chatter_in_fields(case), MOST_FOUND)
    return ()


def _chatter_in_fields(case: Case) -> Iterator[Mend]:
    source = SourceText(case)
    spared = 0
    for path, text in case.fields.prose.items():
        start, end = _without_chatter(text, case)
        if (start, end) == (0, len(text)):
            continue
        gone = [part for part in (text[:start].strip(), text[end:].strip()) if part]
        original = case.originals.get(path, "")
        if any(map(source.says, gone)) or _without_chatter(original, case) != (0, len(original)):
            spared += 1
            if spared > MOST_WEIGHED:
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
    spans = list(clause_spans(text))
    start, end = 0, len(text)
    for first, last in spans:
        sentence = text[first:last]
        words = words_of(without_marker(sentence))
        if _is_chatter(sentence, case):
            start = last
        elif _after_opener(words, case) != []:
            break
        # "Sure." may answer a question. It goes only before chatter, or as a cry; and in a
        # user's own schema, even a cry may be what a key asks for.
        elif _ends_in(sentence, "!！") and case.shape.kind != "object":
            start = last
    for first, last in reversed(spans):
        if first < start or not _is_chatter(text[first:last], case):
            break
        end = first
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


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "task_talk",
        Reason.EMPTY,
        "It speaks of its task, a chunk, an earlier summary or its own translation",
        NO_REMARKS,
        ("phrases",),
    ),
    unless_rejected=True,
)
def find_task_talk(case: Case) -> Iterator[Observation]:
    """Cutting the sentence out would leave the rest of a model's thoughts, so it rejects."""
    if "task_talk" not in case.phrase_lists:
        return
    source = SourceText(case)
    for path, sentence, found in islice(own_sentences(case, "task_talk"), MOST_WEIGHED):
        if not _is_the_subject(found, path, source, case):
            yield Observation(rule="task_talk", field=path, evidence=excerpt(sentence))
            return


def _is_the_subject(found: Found, path: str | None, source: SourceText, case: Case) -> bool:
    """A customer may well want a summary, and a reviewer no changes."""
    if case.originals:
        original = words_of(case.originals.get(path or "", ""))
        return not original or any(
            case.phrases.has(original, kind) for kind in ("task_talk", "task_subjects")
        )
    subjects = case.phrases.find(words_of(found.own), "task_subjects")
    if source.says(found.words) or any(source.has_phrase(it.phrase) for it in subjects):
        return True
    return source.has("task_subjects") and not source.is_in_language_of(case.text)
