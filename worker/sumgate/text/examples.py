"""Finds the examples in a user's instructions, but not the words that they dictate."""

import re
from collections.abc import Iterator

from sumgate.text.sentences import QUOTATION, sentence_spans

_CUE = re.compile(
    r"""(?ix) \b (?: examples? | sample | such\ as | like | for\ instance | e\.\ ?g | style\ of
    | z\.\ ?b | beispiel | exemple | ejemplo | exemplo | например ) \b
    | 예시 | 예를\ 들 | 예컨대 | \b예\ ?[:：)] | 처럼 | 같이 | 같은 | 식으로 | 例"""
)
# "If there are none, write something like …" dictates.
_CONDITION = re.compile(r"(?i)^\W*(?:if|when|where)\b|없으면|없을 |없는 경우")
_UNQUOTED = re.compile(r"[^:：)\n]{0,30}[:：)]\s*(.+)|[.,]* ([A-Z].+)")
_BLANK_LINE = re.compile(r"\n\s*\n")


def examples_in(instructions: str) -> Iterator[str]:
    if not _CUE.search(instructions):
        return
    # A stop or a cue inside a quotation does not count.
    outside = QUOTATION.sub(lambda it: f'"{"q" * (len(it[0]) - 2)}"', instructions)
    outside = re.sub(r'q"(?= [A-Z])', '."', outside)
    listing, last_end, opened = False, 0, False
    for start, end in sentence_spans(outside):
        sentence, cue = instructions[start:end], _CUE.search(outside, start, end)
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
