"""The shape `text`: plain prose or Markdown. Its fields are its paragraphs and list items."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.json_answers import parse_object, text_in
from sumgate.shapes.shape import Answer, Ending, Fields, Shape, Wording
from sumgate.text.cleaning import CleaningSettings, tidy_lines, tidy_spaces, without_marker
from sumgate.text.measuring import excerpt
from sumgate.text.ordinals import LIST_NUMBER, Origin
from sumgate.text.sentences import ends_sentence, sentences

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_OPENING_FENCE = re.compile(r"(?:```+|~~~+)[\w-]*\s*")
_JSON_START = re.compile(r'\{\s*"|\[\s*["{]')
# Models write marks that Markdown lacks, and its parser does not say where in a line a text starts.
_LINE = re.compile(r"(?m)^(?P<mark>[ \t>]*(?:(?:#{1,6}|[-*+•]|\d{1,3}[.)])[ \t]+)?)(?P<text>.*)")
# A horizontal rule, or the line under a table's head.
_RULE = re.compile(r"[-*_=|: \r]*")
# A shorter text, such as "No changes.", may rightly stand under several headings.
_SHORTEST_DUPLICATE = 30


class Block(NamedTuple):
    """A paragraph, heading, list item or table row. Its text starts behind its Markdown mark."""

    mark: str
    start: int
    end: int


class CodeBlock(NamedTuple):
    lines: range  # counted from 0, with its fences
    content: str
    closed: bool


def unwrapped(text: str) -> tuple[str, list[Finding]]:
    """The answer without a fence around it, which the limit may have left open, and a finding."""
    first, *others = lines = text.split("\n")
    code = _code_in(text) if others and _OPENING_FENCE.fullmatch(first) else []
    if not code or len(code[0].lines) < len(lines):
        return text, []
    finding = Finding(reason=Reason.NOT_JSON, rule="fence", evidence=excerpt(text))
    # Models also close the fence at the end of their last line.
    return code[0].content.strip().removesuffix("```").rstrip(), [finding]


def wrong_type(text: str, advice: str) -> Finding:
    return Finding(
        reason=Reason.WRONG_KEYS, rule="wrong_type", evidence=excerpt(text), advice=advice
    )


class TextShape(Shape):
    kind = "text"
    wording = Wording("the summary alone, as plain text", "a few short sentences", "sentence")
    paths: Mapping[str, str] = {"paragraphs": "object", "paragraphs.*": "string"}

    def read(self, text: str, *, cut: bool, repair: bool) -> Answer:
        text, wrappers = unwrapped(text)
        if _JSON_START.match(text) or text in ("{}", "[]"):
            findings = [wrong_type(text, "Do not write JSON."), *wrappers]
            return Answer(findings, rest=text_in([parse_object(text) or text]), cut=cut)
        # Code blocks are no prose, but a copy of the source must not hide in one.
        lines = text.split("\n")
        code = "\n".join(lines[number] for block in _code_in(text) for number in block.lines)
        return Answer(wrappers, repair or not wrappers, text, code, cut)

    def fields(self, value: Any) -> Fields:
        blocks = _blocks(value)
        prose = {path: value[block.start : block.end] for path, block in blocks.items()}
        # Headings alone are no summary.
        return Fields(prose, [prose[path] for path in blocks if "#" not in blocks[path].mark])

    def replaced(self, value: Any, texts: Mapping[str, str]) -> Any:
        kept, at = [], 0
        for path, block in _blocks(value).items():
            if texts.get(path):
                # A translator may give a list item the marker that it already stands behind.
                text = tidy_spaces(texts[path])
                text = LIST_NUMBER.sub("", without_marker(text)) if block.mark.strip() else text
                kept += [value[at : block.start], text]
                at = block.end
            elif path in texts:
                kept.append(value[at : block.start - len(block.mark)])
                at = block.end + 1
        return "".join(kept) + value[at:]

    def cleaned(self, value: Any, rules: CleaningSettings, origin: Origin) -> Any:
        value = tidy_lines(value)
        repeats, seen, previous = {}, set(), None
        for path, text in self.fields(value).prose.items():
            if text == previous or (text in seen and len(text) >= _SHORTEST_DUPLICATE):
                repeats[path] = ""
            seen.add(previous := text)
        return tidy_lines(self.replaced(value, repeats)) if repeats else value

    def ending(self, value: Any, *, cut: bool) -> Ending | None:
        blocks = _blocks(value)
        path, last = next(reversed(blocks.items()), ("", None))
        if cut and last and (code := _code_in(value)) and not code[-1].closed:
            return Ending(path, value.split("\n", code[-1].lines.start)[-1])
        if last is None or last.end < len(value) or value.endswith("|"):
            return None
        *others, text = sentences(value[last.start :].replace("\n", " "))
        if last.mark and not others:
            items = (each for each in blocks.values() if each.mark and "#" not in each.mark)
            others = [value[each.start : each.end] for each in items if each is not last]
        return Ending(path, text, others)

    def without_ending(self, value: Any, ending: Ending) -> Any:
        blocks = list(_blocks(value).values())
        end = len(value) - len(ending.text)
        if end > blocks[-1].start:
            return value[:end].rstrip()
        # A heading with nothing left under it goes too.
        whole = [block for block in blocks[:-1] if "#" not in block.mark]
        if not whole:
            return None
        following = blocks[blocks.index(whole[-1]) + 1]
        return value[: following.start - len(following.mark)].rstrip()

    def example(self, headline: str, points: list[str]) -> str | None:
        return " ".join([f"{headline}.", *points])


def _blocks(text: str) -> dict[str, Block]:
    blocks: list[Block] = []
    in_code = {number for block in _code_in(text) for number in block.lines}
    for number, line in enumerate(_LINE.finditer(text)):
        if number in in_code or _RULE.fullmatch(line["text"]):
            continue
        above = blocks[-1] if blocks and blocks[-1].end + 1 == line.start() else None
        # A line that was only wrapped: it goes on in the middle of a sentence.
        if (
            above
            and "#" not in above.mark
            and not line["mark"].strip()
            and line["text"][0].islower()
            and not ends_sentence(text[max(above.end - 10, above.start) : above.end].rstrip())
        ):
            blocks[-1] = above._replace(end=line.end())
        else:
            blocks.append(Block(line["mark"], line.start("text"), line.end()))
    return {f"paragraphs.{number}": block for number, block in enumerate(blocks)}


@lru_cache(maxsize=1)  # One judgment asks several times.
def _code_in(text: str) -> list[CodeBlock]:
    if "```" not in text and "~~~" not in text:
        return []
    found, count = [], text.count("\n") + 1
    # Lines are counted by their line feeds here, and the parser would count a lone CR too.
    for token in _parser().parse(text.replace("\r", " ") + "\n"):
        if token.type == "fence" and token.map:
            lines = range(token.map[0], min(token.map[1], count))
            closed = lines.stop < count or len(lines) == token.content.count("\n") + 2
            found.append(CodeBlock(lines, token.content, closed))
    return found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Few answers have code, and it is slow to load.

    return MarkdownIt("zero").enable(["fence", "list", "blockquote"]).disable("inline")


TEXT = TextShape()
