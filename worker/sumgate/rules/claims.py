"""The rules on claims: whether what an answer says is what its source says.

A claim is a sentence, or an object of a list. They run only on an answer that nothing has rejected,
so only its doubted claims need to be written again.
"""

from collections.abc import Iterator
from itertools import islice

from sumgate.claims.doubts import ClaimChecker, DoubtedDetail
from sumgate.models.verdict import Observation, Reason, Support
from sumgate.rules.case import Case
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.shapes.shape import claims_of
from sumgate.text.measuring import excerpt
from sumgate.text.passages import Passages

KEEP_TO_SOURCE = Remedy("keep_to_source", "Use only figures and facts that the text states.")


def _rule(name: str, meaning: str, advice: str) -> Rule:
    return Rule(name, Reason.UNSUPPORTED, meaning, KEEP_TO_SOURCE, advice=advice)


_RULES = (
    _rule(
        "new_number",
        "A claim has a figure or date that the source lacks, and that does not follow from it",
        'The text does not have the figure or date "{}". Use its own, or give none.',
    ),
    _rule(
        "new_name",
        "A claim has a name that the source lacks",
        'The text does not have the name "{}". Use only the names that it has.',
    ),
    _rule(
        "new_link",
        "A claim has a URL or e-mail address that the source lacks",
        'The text does not have the address "{}". Use its own, or give none.',
    ),
    _rule(
        "misplaced",
        "A claim has a figure, date or person that the source has only about something else",
        'The text has "{}" only about something else. Check what belongs here.',
    ),
    _rule(
        "contradiction",
        "A claim has its passage's words with a negation added or lost, or with an opposite",
        'Where you wrote "{}", the text says the opposite. Say what it says.',
    ),
    _rule(
        "new_topic",
        "A sentence or task has hardly a word of the source, while the others keep close to it",
        'The text says nothing like "{}". Leave out what it does not say.',
    ),
)


@check(Stage.PASSED, On.ANSWERS, *_RULES)
def find_false_claims(case: Case) -> Iterator[Observation]:
    task = case.task
    if not task.source:
        return
    source = Passages(f"{task.source}\n{task.context}") if task.context else case.source
    checker = ClaimChecker(claims_of(case.value, case.fields), source, task.context, task.language)
    doubts = checker.doubts(case.fields.headlines)
    if not doubts:
        return
    for name in (rule.name for rule in _RULES):
        distinct = {(id(it.claim), it.field, it.evidence): it for it in doubts if it.rule == name}
        for doubt in islice(distinct.values(), MOST_FOUND):
            passage = _passage(doubt, source)
            yield Observation(
                rule=name,
                field=doubt.field,
                evidence=excerpt(doubt.evidence),
                claim=doubt.claim.place,
                # The context stands after the source, and has no place that could be named.
                passage=passage if passage and passage.end <= len(task.source) else None,
            )


def _passage(doubt: DoubtedDetail, source: Passages) -> Support | None:
    """The sentence that speaks against the claim, or else the one that has half of its terms."""
    return source.sentence(doubt.claim.text.replace(doubt.evidence, " "), doubt.sentence)
