"""Echoes: small models sometimes answer with a prompt's example, or with its instructions."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.example import EXAMPLE_NAME, EXAMPLE_POINTS
from sumgate.rules.own_words import MOST_WEIGHED, SourceText, own_sentences
from sumgate.rules.remedies import DROP_EXAMPLE
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.text.compacting import compact
from sumgate.text.measuring import excerpt
from sumgate.text.sentences import QUOTATION, clauses, sentence_spans
from sumgate.text.words import SourceTerms, terms_of, words_of

# A shorter field could be in a prompt by chance.
_SHORTEST_ECHO = 12
# A shorter instruction, such as "Quarterly report", may well be the right headline.
_SHORTEST_INSTRUCTION = 20
# A shorter example is a label or a format, which the answer is meant to use.
_FEWEST_EXAMPLE_WORDS = 3
_MOST_OF_AN_EXAMPLE = 0.6
_EXAMPLE = [EXAMPLE_NAME, *(point.rstrip(".") for point in EXAMPLE_POINTS)]

_EXAMPLE_CUE = re.compile(
    r"""(?ix) \b (?: examples? | sample | such\ as | like | for\ instance | e\.\ ?g | style\ of
    | z\.\ ?b | beispiel | exemple | ejemplo | exemplo | например ) \b
    | 예시 | 예를\ 들 | 예컨대 | \b예\ ?[:：)] | 처럼 | 같이 | 같은 | 식으로 | 例"""
)
# "If there are none, write something like …" dictates.
_CONDITION = re.compile(r"(?i)^\W*(?:if|when|where)\b|없으면|없을 |없는 경우")
_UNQUOTED = re.compile(r"[^:：)\n]{0,30}[:：)]\s*(.+)|[.,]* ([A-Z].+)")
_BLANK_LINE = re.compile(r"\n\s*\n")


@check(
    Stage.CLEANED,
    On.ANSWERS,
    Rule(
        "prompt_example", Reason.EMPTY, "A field comes from the worker's own prompt", DROP_EXAMPLE
    ),
)
def find_echoes(case: Case) -> Iterator[Observation]:
    task = case.task
    if not task.shown:
        return
    prompt, told = [compact(text) for text in task.shown], {compact(text) for text in task.told}

    def is_echo(text: str) -> bool:
        if task.purpose == "title":
            # Only a quoted title is an example: a template may well name the documents' subject.
            return any(f'"{text}"' in part for part in task.shown)
        if EXAMPLE_NAME in text and EXAMPLE_NAME not in task.source:
            return True
        bare = compact(text)
        prompted = len(bare) >= _SHORTEST_ECHO and (
            bare in told or any(bare in it for it in prompt)
        )
        return prompted and bare not in compact(task.source)

    for path, text in case.fields.prose.items():
        if is_echo(text):
            yield Observation(rule="prompt_example", field=path, evidence=excerpt(text))


@check(
    Stage.CLEANED,
    On.ANSWERS,
    Rule(
        "prompt_echo",
        Reason.EMPTY,
        "A field repeats a prompt's instructions, or gives an example in them as fact",
        DROP_EXAMPLE,
        ("phrases",),
    ),
)
def find_prompt_echo(case: Case) -> Iterator[Observation]:
    may_be_example = any(map(case.text.__contains__, _EXAMPLE))
    if may_be_example or case.task.instructions or "instructions" in case.phrase_lists:
        echoes = dict(islice(_echoes(case, example=may_be_example), MOST_FOUND))
        for path, text in echoes.items():
            yield Observation(rule="prompt_echo", field=path, evidence=excerpt(text))


def _echoes(case: Case, *, example: bool) -> Iterator[tuple[str | None, str]]:
    source, task = SourceText(case), case.task
    for path, sentence, found in islice(own_sentences(case, "instructions"), MOST_WEIGHED):
        if not (source.has("instructions") or source.is_about(found) or source.says(sentence)):
            yield path, sentence
    # On the worker's own calls, the example is `prompt_example`'s to find.
    if example and not task.shown and EXAMPLE_NAME not in task.source:
        # A source about another ferry may be summed up in the same words.
        foreign = [it for it in _EXAMPLE if not source.holds_most(it)]
        yield from ((p, t) for p, t in case.fields.prose.items() if any(it in t for it in foreign))
    yield from _borrowed(case)
    # Later sentences may dictate words for the answer, such as a closing line.
    asked = compact(next(clauses(task.instructions), ""))
    if len(asked) >= _SHORTEST_INSTRUCTION:
        repeats = [(p, t) for p, t in case.fields.prose.items() if asked in compact(t)]
        if repeats and not source.says(asked):
            yield from repeats


def _borrowed(case: Case) -> Iterator[tuple[str | None, str]]:
    """Lines that have most of an example in the user's instructions, unlike the source."""
    task, common = case.task, case.phrases.common
    examples = map(words_of, islice(_examples_in(task.instructions), MOST_WEIGHED))
    wanted = [set(terms_of(it, common)) for it in examples if len(it) >= _FEWEST_EXAMPLE_WORDS]
    if not wanted:
        return
    source = cache(lambda: SourceTerms(f"{task.source}\n{task.context}", common))
    is_new = cache(lambda term: term not in source())
    for path, line, words in case.lines:
        own = set(terms_of(words, common))
        for terms in wanted:
            shared = own & terms
            if len(shared) >= _MOST_OF_AN_EXAMPLE * len(terms):
                new = sum(map(is_new, shared))
                if new >= 2 and 2 * new >= len(shared):
                    yield path, line


def _examples_in(instructions: str) -> Iterator[str]:
    """The examples in a user's instructions, but not the words that they dictate."""
    if not _EXAMPLE_CUE.search(instructions):
        return
    # A stop or a cue inside a quotation does not count.
    outside = QUOTATION.sub(lambda it: f'"{"q" * (len(it[0]) - 2)}"', instructions)
    outside = re.sub(r'q"(?= [A-Z])', '."', outside)
    listing, last_end, opened = False, 0, False
    for start, end in sentence_spans(outside):
        sentence, cue = instructions[start:end], _EXAMPLE_CUE.search(outside, start, end)
        # The lines under "Examples:" are such, up to a blank one.
        listing = opened or (listing and not _BLANK_LINE.search(outside, last_end, start))
        opened, last_end = bool(cue) and sentence.endswith((":", "：")), end
        if (cue or listing) and not _CONDITION.search(outside[start:end]):
            if quoted := QUOTATION.findall(sentence):
                yield from quoted
            elif not cue:
                yield sentence
            elif rest := _UNQUOTED.match(instructions, cue.end() - (cue[0][-1] in ":：)"), end):
                yield rest[1] or rest[2]
