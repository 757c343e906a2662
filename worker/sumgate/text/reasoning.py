"""Takes a model's leaked reasoning off its answer, so that no draft in it passes for the answer.

Each function takes the `source` that the model was given. If that speaks of a tag, so may a
sentence of the answer.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache

_NAMES = r"think(?:ing)?|thoughts?|reasoning|reflection|scratchpad"
_TAG = re.compile(
    rf"(?i:[<◁](/?)(?:\w{{1,10}}:)?({_NAMES})(?:\s[^<>]{{0,100}})?[>▷])|\[(/?)(THINK)\]"
)
# A tag that the source speaks of still marks reasoning where no sentence could have it.
_OPENS = re.compile(r"[ \t]*\r?\n|[A-Z{<]")
_CLOSES_ALONE = re.compile(r"(?<=\n).*?[>▷\]][ \t]*[\r\n{]|(?<=[^.][.!?。}])")
_SENTENCE_GOES_ON = re.compile(r"""["'”’,.;:)]|`(?!``)| [a-z]""")

# gpt-oss writes in channels. Some servers leave their markup in, and some only its words.
_CHANNELS = re.compile(r"<\|(?:channel|message|start|constrain)\|>")
_FINAL = re.compile(r"(?:<\|channel\|>|^)(?:final|commentary).{0,80}?<\|message\|>|assistantfinal")
_END = re.compile(r"<\|(?:end|return|call)\|>\s*\Z")
# All of these forms have one of these.
_SIGNS = ("<", "◁", "THINK]", "analysis")


def without_reasoning(text: str, source: str = "") -> str:
    """The text itself if it has none. Of reasoning that never ends, nothing is left."""
    if not any(map(text.__contains__, _SIGNS)):
        return text
    answer = _outside_tags(_final_channel(text, source), source)
    # In JSON, a tag is inside a string: that is a fault of its field.
    return text if answer == text or _is_json(text) else answer.strip()


def stray_tags(text: str, source: str) -> Iterator[str]:
    """The tags in a field that the source gives no reason for."""
    spoken_of = _spoken_of(source)
    return (tag[0] for tag in _TAG.finditer(text) if not spoken_of(_name(tag)))


def _outside_tags(text: str, source: str) -> str:
    spoken_of = _spoken_of(source)
    kept: list[str] = []
    at, inside = 0, None
    for tag in _TAG.finditer(text):
        name, closes = _name(tag), bool(tag[1] or tag[3])
        if inside and not (closes and name == inside):
            continue
        if spoken_of(name) and _is_a_word(tag, closes=closes, alone=not inside):
            continue
        if not closes:
            kept.append(text[at : tag.start()])
        elif not inside:
            kept.clear()  # Some servers swallow the opening tag.
        at, inside = tag.end(), None if closes else name
    return "".join(kept) + ("" if inside else text[at:])


def _is_a_word(tag: re.Match[str], *, closes: bool, alone: bool) -> bool:
    text, start = tag.string, tag.start()
    if not closes:
        return not (text[start - 1 : start] in ("", "\n") and _OPENS.match(text, tag.end()))
    if _SENTENCE_GOES_ON.match(text, tag.end()):
        return True
    return alone and not _CLOSES_ALONE.match(text, start, tag.end() + 10)


def _name(tag: re.Match[str]) -> str:
    return (tag[2] or tag[4]).lower()


def _spoken_of(source: str) -> Callable[[str], bool]:
    @cache
    def spoken_of(name: str) -> bool:
        as_tag = rf"(?:[<◁\[]|&lt;)/?(?:\w{{1,10}}:)?{name}(?:[>▷\]]|&gt;|\s\w+=)"
        in_words = rf"\b{name}[`\"']?[ -](?:tags?\b|태그)"
        return re.search(f"{as_tag}|{in_words}", source, re.IGNORECASE) is not None

    return spoken_of


def _final_channel(text: str, source: str) -> str:
    text = _END.sub("", text)
    start = text.lstrip()
    marked = _CHANNELS.match(start)
    has_words_only = re.match(r"analysis\S", start)
    # The source may be about this markup too.
    has_markup = _CHANNELS.search(start) and not _CHANNELS.search(source)
    if not (marked or has_words_only or has_markup):
        return text
    *before, last = _FINAL.split(start)
    if before:
        return last
    return "" if marked else text


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
