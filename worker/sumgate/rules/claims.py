"""The five rules on claims: whether what an answer says is what its source says.

A claim is a sentence, or an object of a list. They come last, so an answer that they reject has no
other fault, and only its doubted claims need to be written again.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from sumgate.models.verdict import Observation, Reason, Support
from sumgate.rules.case import Case
from sumgate.rules.inquiry import Doubt, Inquiry, words_in
from sumgate.rules.mismatches import Mismatches
from sumgate.rules.novelties import Novelties
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.shapes.shape import claims_of
from sumgate.text.measuring import excerpt
from sumgate.text.source import Source, TooManySearches, terms_in

KEEP_TO_SOURCE = Remedy("keep_to_source", "Use only figures and facts that the text states.")

_RULES = (
    (
        "new_number",
        "A claim has a figure or date that the source lacks, and that does not follow from it",
        'The text does not have the figure or date "{}". Use its own, or give none.',
    ),
    (
        "new_name",
        "A claim has a name that the source lacks",
        'The text does not have the name "{}". Use only the names that it has.',
    ),
    (
        "new_link",
        "A claim has a URL or e-mail address that the source lacks",
        'The text does not have the address "{}". Use its own, or give none.',
    ),
    (
        "misplaced",
        "A claim has a figure, date or person that the source has only about something else",
        'The text has "{}" only about something else. Check what belongs here.',
    ),
    (
        "contradiction",
        "A claim has its passage's words with a negation added or lost, or with an opposite",
        'Where you wrote "{}", the text says the opposite. Say what it says.',
    ),
)


@check(
    Stage.PASSED,
    On.ANSWERS,
    *(
        Rule(name, Reason.UNSUPPORTED, meaning, KEEP_TO_SOURCE, advice=advice)
        for name, meaning, advice in _RULES
    ),
)
def find_false_claims(case: Case) -> Iterator[Observation]:
    task = case.task
    if not task.source:
        return
    source = Source(task.source, task.context)
    inquiry = Inquiry(claims_of(case.value, case.fields), source, task.language)
    doubts = list(Novelties(inquiry).find())
    if not (case.rules.is_off("misplaced") and case.rules.is_off("contradiction")):
        doubts += Mismatches(inquiry, case.fields.headlines).find([it.claim for it in doubts])
    for name, _, _ in _RULES if doubts else ():
        for doubt in islice((it for it in doubts if it.rule == name), MOST_FOUND):
            yield Observation(
                rule=name,
                field=doubt.field,
                evidence=excerpt(doubt.evidence),
                claim=doubt.claim.place,
                passage=_passage(doubt, source),
            )


def _passage(doubt: Doubt, source: Source) -> Support | None:
    """Only if it is plainly one sentence. `Passages` finds any, but reads the whole source."""
    terms = set(terms_in(words_in(doubt.claim.text.replace(doubt.evidence, " "))))
    with suppress(TooManySearches):
        hits, at = source.hits(terms), doubt.sentence
        if at is None and hits and 2 * max(hits.values()) >= len(terms):
            at = max(hits, key=hits.__getitem__)
        if at is not None and (span := source.span(at)):
            return Support(start=span[0], end=span[1], score=round(hits[at] / (len(terms) or 1), 2))
    return None
