"""Where the speech of a caption file stands in that file."""

import html
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from sumgate.text.captions import cues_of, turns
from sumgate.text.sentences import Span

_WORD = re.compile(r"\S+")
_TAG = re.compile(r"<[^<>\n]*>|\{\\an\d\}")
_ID_AND_TIMES = re.compile(r"(?m)^(?:[\da-f/-]+\r?\n)?[\d:., \t]+-->.*")
_JSON_TEXT = re.compile(r'"text":\s*"((?:[^"\\]|\\.)*+)"')
_JSON_WORD = re.compile(r"(?:[^\s\\]|\\[^nrt])+")
# Between two spoken words there may be a name, or lines that rolling captions show again.
_MOST_SKIPPED = 100


class CaptionPlaces:
    """Turns spans of `speech_of(file)` into spans of the file."""

    def __init__(self, file: str) -> None:
        written = list(_written_words(file))
        words = [word for word, _ in written]
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._spans: list[Span] = []
        at = 0
        for word, start in _spoken_words(file):
            try:
                at = words.index(word, at, at + _MOST_SKIPPED) + 1
            except ValueError:
                continue
            self._starts.append(start)
            self._ends.append(start + len(word))
            self._spans.append(written[at - 1][1])
        self._whole = (0, len(file))

    def span(self, start: int, end: int) -> Span:
        """From the first word that it touches to the last."""
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end) - 1
        return (self._spans[first][0], self._spans[last][1]) if first <= last else self._whole


def _spoken_words(file: str) -> Iterator[tuple[str, int]]:
    """Each with its place in the speech."""
    at = 0
    for lead, cue in turns(cues_of(file) or ()):
        at += len(lead)
        yield from ((word[0], at + word.start()) for word in _WORD.finditer(cue.words))
        at += len(cue.words)


def _written_words(file: str) -> Iterator[tuple[str, Span]]:
    """The words that may be speech, without their tags and escapes."""
    if file.lstrip("\ufeff \t\r\n").startswith("{"):
        # Whisper also writes all of the speech as one text, before the segments.
        for text in _JSON_TEXT.finditer(file, max(file.find('"segments"'), 0)):
            for word in _JSON_WORD.finditer(file, *text.span(1)):
                yield json.loads(f'"{word[0]}"'), word.span()
        return
    # What is no speech is blanked, so that the rest keeps its place.
    blanked = _ID_AND_TIMES.sub(lambda it: " " * len(it[0]), file)
    blanked = _TAG.sub(lambda it: "\0" * len(it[0]), blanked)
    for word in re.finditer(r"[^\s\0](?:\S*[^\s\0])?", blanked):
        yield html.unescape(word[0].replace("\0", "")), word.span()
