"""Whether what an answer says comes from its source."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from unicodedata import normalize

from sumgate.models.verdict import Observation, Severity, Support
from sumgate.rules.case import Case
from sumgate.rules.example import EXAMPLE_NAME
from sumgate.settings.rules import RuleSettings
from sumgate.text.cleaning import pieces
from sumgate.text.compacting import compact
from sumgate.text.measuring import excerpt, length_up_to, nfc
from sumgate.text.numbers import has_plainly, new_numbers
from sumgate.text.proper_names import new_names

# A shorter field could be in a prompt by chance.
_SHORTEST_ECHO = 12
_MOST_FOUND = 10
_FIGURE = 'The text does not have the figure "{}". Use its own figure, or give none.'
_NAME = 'The text does not have the name "{}". Use only the names that it has.'
_CLAIM = 'The text does not support this claim: "{}". Correct it, or leave it out.'
_MOST_CLAIMS = 50
_SHOWN_CHARS = 300
_PLAIN_MARKS = str.maketrans("‘’‚“”„–—", "'''\"\"\"--")
_AROUND_A_QUOTATION = " \"'«»「」『』.…,。"


def find_new_facts(case: Case) -> list[Observation]:
    """Both rules at once, so that one request can mend what both find."""
    # An answer that has nothing to do with its source needs no list of what is new in it.
    if case.rejected:
        return []
    source, prose = case.task.source, case.fields.prose
    text = "\n".join(prose.values())
    settled = not case.rules.warn_numbers or has_plainly(source, text, case.glance().words)
    numbers = () if settled else new_numbers(source, prose)
    names = new_names(source, prose, case.task.language)
    seen = []
    for rule, found, advice in (("new_number", numbers, _FIGURE), ("new_name", names, _NAME)):
        for path, new in islice(found, _MOST_FOUND):
            # A warning leads to no request, so it needs no advice.
            raised = case.rules.severity.get(rule) in (Severity.HOLD, Severity.REGENERATE)
            said = advice.format(excerpt(new)) if raised else None
            seen.append(Observation(rule=rule, field=path, evidence=excerpt(new), advice=said))
    return seen


def find_unsupported(case: Case) -> Iterator[Observation]:
    source, limit = case.task.source, case.rules.verify_threshold
    if not (low := [(claim, score) for claim, score in case.scores if score < limit]):
        return
    from sumgate.text.passages import Passages

    passages = Passages(source)
    for claim, score in low[:_MOST_CLAIMS]:
        nearest = (source[span.start : span.end] for span in passages.nearest(claim.text))
        # With no quotation mark of its own, so that it stays a quotation.
        quoted = claim.text.replace('"', "'")[:_SHOWN_CHARS]
        yield Observation(
            rule="unsupported",
            field=claim.field,
            measured=math.floor(score * 1000) / 1000,
            limit=limit,
            evidence=next(nearest, "")[:_SHOWN_CHARS] or None,
            advice=_CLAIM.format(quoted),
        )


def spans(source: str, fields: Mapping[str, str]) -> dict[str, Support]:
    """The span of the source that best supports each field, if any does."""
    # Imported late: its patterns are slow to compile, and spans are off by default.
    from sumgate.text.passages import Passages

    passages = Passages(source)
    return {path: span for path, text in fields.items() if (span := passages.support(text))}


def carried_spans(
    support: Mapping[str, Support],
    written: Mapping[str, str],
    cleaned: Mapping[str, str],
    rules: RuleSettings,
) -> dict[str, Support]:
    """The spans of the `written` fields, under the paths that cleaning has moved their texts to."""
    origins: dict[str, str] = {}
    for path, text in written.items():
        for piece in (text, *pieces(text, rules)):
            origins.setdefault(compact(piece), path)
    carried = {}
    for path, text in cleaned.items():
        key = compact(text)
        origin = path if key in compact(written.get(path, "")) else origins.get(key)
        if origin is None and written.keys() == cleaned.keys():
            origin = path
        if origin is not None and origin in support:
            carried[path] = support[origin]
    return carried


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
    stands = quoted_in(case.task.source)
    wrong = ((path, text) for path, text in case.fields.quotations.items() if not stands(text))
    for path, text in islice(wrong, _MOST_FOUND):
        advice = f"In {path}, quote the text word for word."
        yield Observation(rule="not_verbatim", field=path, evidence=excerpt(text), advice=advice)


def quoted_in(source: str) -> Callable[[str], bool]:
    """Tells whether a quotation stands in the source."""
    plain = _as_quoted(source)
    return lambda text: _as_quoted(text).strip(_AROUND_A_QUOTATION) in plain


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
