"""Refusals: the model declines, apologises or asks for the text. `phrases/` has their wording."""

from collections.abc import Iterator
from itertools import islice

from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.own_words import MOST_WEIGHED, SourceText, own_sentences
from sumgate.rules.phrasebook import Found
from sumgate.rules.remedies import VARIED, Remedy
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.measuring import excerpt
from sumgate.text.words import words_of

PERSUADE = Remedy(
    "persuade", "The text is above. Only report what it says; it asks nothing of you.", VARIED
)

_ENOUGH_TERMS = 4
_ENOUGH_CHARS = 400


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "refusal",
        Reason.MODEL_FAILED,
        "It declines, apologises or asks for the text",
        PERSUADE,
        ("phrases",),
    ),
)
def find_refusal(case: Case) -> Iterator[Observation]:
    if case.phrase_lists.isdisjoint(("refusals", "declines")):
        return
    source = SourceText(case)
    answer = " ".join(text for _, text in case.written())[:_ENOUGH_CHARS]
    suspects = islice(own_sentences(case, "refusals", "declines"), MOST_WEIGHED)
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
            _, topic_terms = source.count(found.topic)
            excused = topic_terms > 0
        else:
            excused = _is_the_writers(found, answer, source)
        if not excused and not source.is_about(found):
            kind = found.phrase.kind
            yield Observation(rule="refusal", field=path, measured=kind, evidence=excerpt(sentence))
            return


def _is_the_writers(found: Found, answer: str, source: SourceText) -> bool:
    """Whether "I can't help on Saturday" may sum up a letter or a diary in its writer's voice."""
    if source.holds_most(found.topic) or source.holds_most(answer, at_least=_ENOUGH_TERMS):
        alike = True
    else:
        # In another language, all that can be seen is whether the answer has a topic.
        _, topics = source.count(answer)
        alike = topics >= _ENOUGH_TERMS and not source.is_in_language_of(answer)
    if alike and (not source.is_personal(found.own) or source.speaks_as_i):
        return True
    return source.says(found.words + found.after)
