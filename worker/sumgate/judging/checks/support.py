"""Whether what an answer says comes from its source."""

import re
from collections.abc import Iterator
from itertools import islice
from unicodedata import normalize

from sumgate.judging.case import Case
from sumgate.judging.text.compacting import compact
from sumgate.judging.text.measuring import excerpt, length_up_to, nfc
from sumgate.judging.text.numbers import new_numbers
from sumgate.models.verdict import Observation

EXAMPLE_NAME = "Quillmere"
"""An invented name in the prompt's worked example, which shows when that leaks into an answer."""

# A shorter field could be in a prompt by chance.
_SHORTEST_ECHO = 12
_MOST_FOUND = 10
_PLAIN_MARKS = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")
_AROUND_A_QUOTATION = " \"'«»「」『』.…,。"


def find_new_numbers(case: Case) -> Iterator[Observation]:
    if case.rules.warn_numbers:
        for path, number in islice(new_numbers(case.task.source, case.fields.prose), _MOST_FOUND):
            yield Observation(rule="new_number", field=path, evidence=excerpt(number))


def find_longer_than_source(case: Case) -> Iterator[Observation]:
    headline, points = case.fields.headline_and_points()
    source, body = case.task.source, nfc(" ".join(points))
    length = len(nfc(headline)) + len(body)
    limit = length_up_to(source, length)
    # A note that comes back whole, under a headline, is as it should be.
    if length > limit and body != nfc(source.strip()):
        yield Observation(rule="longer_than_source", measured=length, limit=limit)


def find_misquotations(case: Case) -> Iterator[Observation]:
    if not case.fields.quotations:
        return
    source = _as_quoted(case.task.source)
    wrong = (
        (path, text)
        for path, text in case.fields.quotations.items()
        if _as_quoted(text).strip(_AROUND_A_QUOTATION) not in source
    )
    for path, text in islice(wrong, _MOST_FOUND):
        advice = f"In {path}, quote the text word for word."
        yield Observation(rule="not_verbatim", field=path, evidence=excerpt(text), advice=advice)


def _as_quoted(text: str) -> str:
    """Case, line breaks and the style of quotation marks and dashes may change in quoting."""
    return re.sub(r"\s+", " ", normalize("NFKC", text).translate(_PLAIN_MARKS).casefold())


def find_echoes(case: Case) -> Iterator[Observation]:
    """Small models sometimes answer with the prompt's example, or with its instructions."""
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


def find_new_names(case: Case) -> Iterator[Observation]:
    yield from ()
