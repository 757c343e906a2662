"""Talk about the task in place of its result. `phrases/` has its wording."""

from collections.abc import Iterator
from itertools import islice

from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.chatter import NO_REMARKS
from sumgate.rules.evidence import MOST_WEIGHED, Evidence, own_sentences
from sumgate.rules.phrasebook import Found
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.measuring import excerpt
from sumgate.text.words import words_of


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
    source = Evidence(case)
    for path, sentence, found in islice(own_sentences(case, "task_talk"), MOST_WEIGHED):
        if not _is_the_subject(found, path, source, case):
            yield Observation(rule="task_talk", field=path, evidence=excerpt(sentence))
            return


def _is_the_subject(found: Found, path: str | None, source: Evidence, case: Case) -> bool:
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
