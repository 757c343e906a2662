"""Leads each item of a document's summary to the words of the source that it rests on.

A chunk's items are looked up in its source when it is accepted, since the source is then dropped.
A merge rewords them, so the document's items are looked up among the chunks' items in turn.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from sumgate.models.records import ChunkSupport
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Support, as_json
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import below, children
from sumgate.text.caption_places import CaptionPlaces
from sumgate.text.captions import DamagedCaptions
from sumgate.text.passages import Passages
from sumgate.text.transcripts import Transcript, transcript_of

Spans = dict[str, list[ChunkSupport]]
# The texts of one item by their paths: a point, a paragraph, or all values of an object in a list.
Item = dict[str, str]

_MOST_SPANS_OF_AN_ITEM = 3
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_TURN = re.compile(r"\S[^\n]*")
_WORD = re.compile(r"[^\s.,;:?!]+")
# A word in more of a chunk's sentences than this is what everyone talks about.
_OFTEN = 5
_STEM = 5
# So many passages are weighed, if they have this share of the best one's score.
_TRIED, _NEAR = 4, 0.6


def cite(chunk: ChunkState) -> dict[str, ChunkSupport]:
    """The quotation for each text of a chunk's summary that has one, by its path."""
    source = _Source(chunk)
    cited: dict[str, ChunkSupport] = {}
    for item in _items(as_json(chunk.summary)):
        main = max(item, key=lambda path: len(item[path]))
        # The judge's span may be a verifier's, or from before a translation.
        judged = (chunk.support or {}).get(main)
        # An object's other values may be in none of the source's words: a status, an ISO date.
        if span := source.citation(_words(item), judged) or source.citation(item[main], None):
            cited |= dict.fromkeys(item, span)
    return cited


def of_single(chunk: ChunkState) -> Spans:
    """By the paths of the document's record, in which the default shape's headline is `title`."""
    return {
        "title" if path == "headline" and not chunk.shape else path: [span]
        for path, span in _cited(chunk).items()
    }


def of_document(value: Any, chunks: Iterable[ChunkState]) -> Spans:
    """The quotations for each text of the summary that was made of these accepted chunks."""
    spans = _by_words(chunks)
    if not any(spans.values()):
        return {}
    # The last comes first and so wins a tie, as a later decision does.
    lines = list(reversed(spans))
    passages = Passages("\n".join(lines))
    ends = list(accumulate(len(line) + 1 for line in lines))
    found: Spans = {}
    for item in _items(value):
        own = spans.get(_words(item))
        if own is None and (near := passages.support(_words(item))):
            first, last = bisect_right(ends, near.start), bisect_right(ends, near.end - 1)
            own = [
                span.model_copy(update={"score": round(span.score * near.score, 2)})
                for line in reversed(lines[first : last + 1])
                for span in spans[line]
            ]
        if distinct := {(span.chunk_index, span.start, span.end): span for span in own or ()}:
            found |= dict.fromkeys(item, list(distinct.values())[-_MOST_SPANS_OF_AN_ITEM:])
    return found


def _by_words(chunks: Iterable[ChunkState]) -> Spans:
    """An item without a quotation is there too, so that it is not given that of a similar one."""
    spans: Spans = {}
    for chunk in chunks:
        cited = _cited(chunk)
        for item in _items(as_json(chunk.summary)):
            own, words = [cited[path] for path in item if path in cited][:1], _words(item)
            spans[words] = [*spans.get(words, []), *own][-_MOST_SPANS_OF_AN_ITEM:]
    return spans


class _Source:
    def __init__(self, chunk: ChunkState) -> None:
        self._index = chunk.chunk_index
        self._read = Transcript(chunk.source, chunk.cues)
        if not chunk.cues:
            with suppress(DamagedCaptions):
                self._read = transcript_of(chunk.source) or self._read
        # A caption file that a producer sent as one chunk is quoted by its speech.
        self._places = CaptionPlaces(chunk.source) if self._read.text != chunk.source else None
        # A speaker's name or a heading would draw every claim about its subject, and states none.
        self._said = _HEADING.sub(lambda it: " " * len(it[0]), self._read.without_names())
        self._passages = Passages(self._said)

    def citation(self, claim: str, judged: Support | None) -> ChunkSupport | None:
        speakers = self._read.speakers
        for speaker in speakers:
            claim = claim.replace(speaker, " ") if speaker != claim else claim
        span = self._passages.support(claim)
        if span and speakers:
            near = self._passages.nearest(claim, _TRIED)
            span = self._telling_turn([it for it in near if it.score >= _NEAR * span.score], claim)
        elif judged and not self._places and not (span and span.score >= judged.score):
            span = self._telling_turn([judged], "") if speakers else judged
        if span is None:
            return None
        cue = self._read.cue_at(span.start)
        start, end = span.start, span.end
        if self._places:
            start, end = self._places.span(start, end)
        return ChunkSupport(
            start=start,
            end=end,
            score=span.score,
            chunk_index=self._index,
            quote=self._read.text[span.start : span.end],
            speaker=cue and cue.speaker,
            time=cue and cue.time,
        )

    def _telling_turn(self, spans: list[Support], claim: str) -> Support | None:
        """A quotation has one speaker, and more of the claim than the subject of the meeting."""
        words = _WORD.findall(claim.casefold())
        rare = (it for it in words if len(self._passages.having(it[:_STEM])) <= _OFTEN)
        telling = " ".join(rare) or claim
        scored = []
        for span in spans:
            for turn in _TURN.finditer(self._said, span.start, span.end):
                if near := Passages(turn[0]).support(telling) if telling else span:
                    scored.append((near.score, turn.span(), span.score))
        if not scored:
            return None
        # The later wins a tie: an answer over its question, and a decision over the agenda.
        _, (start, end), score = max(scored)
        return Support(start=start, end=end, score=score)


def _cited(chunk: ChunkState) -> dict[str, ChunkSupport]:
    """A chunk that was accepted in stored format 2 has spans, but no source left to quote."""
    spans = (chunk.support or {}).items()
    return chunk.cited or {
        path: ChunkSupport(chunk_index=chunk.chunk_index, **dict(span)) for path, span in spans
    }


def _items(value: Any, path: str = "", *, listed: bool = False) -> Iterator[Item]:
    if isinstance(value, str):
        paragraphs = {path: value} if path else TEXT.fields(value).prose
        yield from ({at: text} for at, text in paragraphs.items() if text.strip())
        return
    own: Item = {}
    for key, inner in children(value):
        if listed and isinstance(value, dict) and isinstance(inner, str):
            own[below(path, key)] = inner
        else:
            yield from _items(inner, below(path, key), listed=isinstance(value, list))
    if own:
        yield own


def _words(item: Item) -> str:
    return " ".join(" ".join(item.values()).split())
