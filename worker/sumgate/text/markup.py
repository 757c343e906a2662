"""Takes HTML, Markdown and citation marks out of a text, and leaves its words."""

import html
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from html.entities import html5

_BLOCKS = "p|div|ul|ol|li|br|hr|h[1-6]|blockquote|table|thead|tbody|tr|td|th|html|body|section"
_INLINE = "a|b|i|u|em|strong|span|font|mark|small|code|cite"
_TAG = re.compile(
    rf"""(?ix) < (?P<closes>/)? (?: (?P<block>{_BLOCKS}) | (?P<inline>{_INLINE}) )
    (?: \ [\w-]{{1,30}} = [^<>]{{1,300}} )? \ ?/? >"""
)
_OF_HTML = re.compile(r"(?<![./\w])html|\bmarkup|\b(?:tags?|elements?)\b|태그", re.IGNORECASE)
ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,6}|#x[\da-fA-F]{2,5});")

# Each under the sign that a source must lack, with what takes its place.
_MARKDOWN = (
    ("# ", re.compile(r"(?m)^ ?#{1,6} (?!of )"), ""),
    ("**", re.compile(r"(?<![A-Za-z0-9*])(\*{2,3})(?=[^\s*])([^*\n]{1,400})\1"), r"\2"),
    ("**", re.compile(r"^\*\*(?![a-z*/])|(?<=[^\s*/])\*\*$"), ""),
    ("*", re.compile(r"(?<![^\s(])\*(?=[^\W\d])([^*\n]{1,400})(?<=[\w.!?])\*(?![a-z\d*])"), r"\1"),
    ("__", re.compile(r"(?<!\w)__(?=[^\W_]+ )([^_\n]{1,400})__"), r"\1"),
    ("](", re.compile(r"\[([^\[\]\n]{1,200})\]\((https?://[^\s()]{1,500})\)"), r"\1 (\2)"),
)

_NUMBERS = r"[1-9]\d?(?: ?[,–-] ?\d{1,2}){0,9}"
_CITED = "cite|citation|source|ref|doc|document|chunk|출처|청크"
_FOOTNOTE = rf"\[{_NUMBERS}\]"
_CITATION = re.compile(
    "(?i) ?(?:"
    + "|".join(
        [
            rf"<sup>\[{_NUMBERS}\]</sup>",
            rf"【(?:{_NUMBERS}|[^【】†]{{0,20}}†[^【】]{{0,80}})】",
            rf"\[(?:\^\w{{1,10}}\^?|(?:{_CITED})s?[ :_]{{0,2}}{_NUMBERS}|cite_start|cite_end)\]",
            rf"\((?:source|chunk|출처|청크):? {_NUMBERS}\)",
            r"\[citation needed\]|(?::contentReference)?\[oaicite:\d+\](?:\{index=\d+\})?",
            r"\ue200cite[^\ue200\ue201]{1,200}\ue201|\bcite(?:turn\d+[a-z]+\d+)+",
            rf"(?P<bare>{_FOOTNOTE}(?:,? ?{_FOOTNOTE}){{0,9}})(?!\()",
        ]
    )
    + ")"
)
_BEFORE_A_VALUE = re.compile(
    r"(?:\b(?:in|of|to|is|as|range|interval|list|array|shape|returns?)|범위|구간|[=∈])$"
)
_MAY_CITE = re.compile(r"[\[【\ue200]|\d\)|citeturn")
_CODE = re.compile(r"(`[^`\n]{1,400}`)")


class Markup:
    """What the source has too stays, since a text may be about it. It is read only if need be."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _tags(self) -> set[str]:
        return set(re.findall(r"(?:<|&lt;)/?(\w+)", self._source.lower()))

    @cached_property
    def _is_about_html(self) -> bool:
        return _OF_HTML.search(self._source) is not None

    @cached_property
    def _entities(self) -> set[str]:
        return set(ENTITY.findall(self._source))

    @cached_property
    def _signs(self) -> set[str]:
        return {sign for sign, _, _ in _MARKDOWN if sign in self._source}

    @cached_property
    def _citations(self) -> set[str]:
        return {each for mark in _CITATION.finditer(self._source) for each in _each_of(mark)}

    def without_html(self, text: str) -> str:
        closed = {_name(tag) for tag in _TAG.finditer(text) if tag["closes"]}

        def replacement(tag: re.Match[str]) -> str:
            name, after = _name(tag), text[tag.end() : tag.end() + 2]
            # "Each <li> is too wide" and "Box<b>" have a tag as a word, or as part of one.
            is_word = after[:1] in (" ", ",", ".") and not after[1:].isupper()
            in_word = text[tag.start() - 1 : tag.start()].isalnum()
            alone = name not in closed and name not in ("br", "hr")
            if name in self._tags or (alone and (is_word or in_word)):
                return tag[0]
            if is_word and not in_word and self._is_about_html:
                return tag[0]
            return "\n" if tag["block"] else ""

        return ENTITY.sub(self._character, _TAG.sub(replacement, text))

    def _character(self, entity: re.Match[str]) -> str:
        known = entity[0][1] == "#" or entity[0][1:] in html5
        return html.unescape(entity[0]) if known and entity[0] not in self._entities else entity[0]

    def without_markdown(self, text: str) -> str:
        for sign, mark, replacement in _MARKDOWN:
            if sign in text and sign not in self._signs:
                text = mark.sub(replacement, text)
        return text

    def without_citations(self, text: str) -> str:
        def replacement(mark: re.Match[str]) -> str:
            stays = self._citations.issuperset(_each_of(mark))
            return mark[0] if stays or (mark["bare"] and _is_a_value(mark)) else ""

        return _CITATION.sub(replacement, text) if _MAY_CITE.search(text) else text


def outside_code(text: str, changes: Iterable[Callable[[str], str]]) -> str:
    """The text with these changes made to all but what stands in backticks."""
    pieces = _CODE.split(text)
    for change in changes:
        pieces[::2] = map(change, pieces[::2])
    return "".join(pieces)


def _name(tag: re.Match[str]) -> str:
    return (tag["block"] or tag["inline"]).lower()


def _each_of(mark: re.Match[str]) -> list[str]:
    return re.findall(_FOOTNOTE, mark[0]) or [mark[0].strip()]


def _is_a_value(mark: re.Match[str]) -> bool:
    """As in "argv[1] is empty" and "scores in [1, 5]"."""
    before = mark.string[max(mark.start() - 12, 0) : mark.start()]
    after = mark.string[mark.end() : mark.end() + 2]
    indexed = mark[0][0] == "[" and before[-1:].isascii() and before[-1:].isalnum()
    return (indexed and after not in ("", ".", ". ")) or _BEFORE_A_VALUE.search(before) is not None
