"""The speech in a caption file: WebVTT, SRT or Whisper's JSON."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple
from unicodedata import normalize

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}[.,]\d{1,3}"
_TIMING = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}")
# A piece of a file has no header. It starts with a cue's times, or with its id.
_START = re.compile(rf"WEBVTT(?!\S)|(?:[^\r\n]{{1,80}}[\r\n]+)?{_TIMING.pattern}")
# Damaged, Whisper's JSON is still told from other JSON by how its first segment starts.
_WHISPER = re.compile(
    r'"(?:segments|transcription)":\s*\[\s*\{\s*'
    r'(?:"timestamps"|(?:"id":\s*\d+,\s*)?"(?:seek|start)"[^{}]{0,200}"text")'
)
_START_CHARS = 1000
_BLANK = "\ufeff \t\r\n"
_LINE_END = re.compile(r"\r*\n|\r")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TAG = re.compile(rf"</?(?:[vcibu]|ruby|rt|lang|font)(?:[\s.][^<>]*)?>|<{_TIME}>|\{{\\an\d\}}")
_LABEL = re.compile(r"\[?([^\W\d][^:\[\]]{0,60})\]?: (.+)")
# Broadcasters and YouTube mark a new speaker so, without a name.
NEW_VOICE = ">>"
_LONGEST_NAME = 80


class DamagedCaptions(ValueError):
    """Its message names the place, and goes after the file's name."""


class Cue(NamedTuple):
    """A few words, the second at which they were said, and by whom if the file tells."""

    time: float
    speaker: str | None
    words: str


def cues_of(text: str) -> list[Cue] | None:
    """None unless the text is a caption file. Raises `DamagedCaptions`."""
    if starts_as_captions(text):
        return _named(list(_spoken(_captions(text))))
    start = text.lstrip(_BLANK)
    if start.startswith(("{", "[")) and (segments := _segments(start)) is not None:
        return _named([cue for cue in segments if cue.words])
    return None


def starts_as_captions(text: str) -> bool:
    start = text.lstrip(_BLANK)[:_START_CHARS]
    return ("-->" in start or start.startswith("WEBVTT")) and bool(_START.match(start))


def turns(cues: Iterable[Cue]) -> Iterator[tuple[str, Cue]]:
    """Each cue with what goes before its words, in lines of `Speaker: words`."""
    last = None
    for cue in cues:
        label = f"{cue.speaker}: " if cue.speaker else ""
        if last is None:
            yield label, cue
        elif cue.speaker != last.speaker or cue.words.startswith(NEW_VOICE):
            yield f"\n{label}", cue
        else:
            yield " ", cue
        last = cue


def speech_of(text: str) -> str:
    """A caption file as a line for each turn. Any other text, or a damaged file, as it is."""
    try:
        cues = cues_of(text)
    except DamagedCaptions:
        return text
    return text if cues is None else "".join(lead + cue.words for lead, cue in turns(cues))


def _captions(text: str) -> Iterator[tuple[float, float, list[str]]]:
    """Each caption's start, end and lines."""
    from webvtt import vtt  # Few sources need it.

    lines = [line.strip() for line in _LINE_END.split(text.removeprefix("\ufeff"))]
    for at in [at for at, line in enumerate(lines) if _TIMING.match(line)]:
        # SRT is WebVTT without the header, and with a comma in its times.
        lines[at] = lines[at].replace(",", ".")
        # YouTube starts a cue with a line of one space. An empty one would end the cue.
        blank, *after = lines[at + 1 : at + 4] or [""]
        if after and not blank and not any("-->" in it or it[:4] == "NOTE" for it in after):
            lines[at + 1] = " "
    read = vtt.parse(["WEBVTT", "", *lines])
    kept = [line for it in read.captions for line in (it.identifier or "", *it.lines, *it.comments)]
    _check_all_read(lines, [*kept, *read.header_comments, *read.footer_comments])
    for caption in read.captions:
        start, end = caption.start_time.in_milliseconds(), caption.end_time.in_milliseconds()
        yield start / 1000, end / 1000, caption.lines


def _check_all_read(lines: list[str], kept: list[str]) -> None:
    """The parser skips what is in no cue, as players do. Here that would lose speech."""
    known = {"", *(line.strip() for block in kept for line in block.split("\n"))}
    begun = False
    for number, line in enumerate(lines, 1):
        timing = bool(_TIMING.match(line))
        begun = begun or "-->" in line
        if begun and not timing and line.strip().removeprefix("NOTE").strip() not in known:
            raise DamagedCaptions(f"line {number} is in no cue; the file is cut off or damaged")


def _spoken(captions: Iterable[tuple[float, float, list[str]]]) -> Iterator[Cue]:
    """Rolling captions, as YouTube's, show a line again above the next one."""
    shown: list[tuple[str | None, str]] = []
    shown_until = 0.0
    for start, end, lines in captions:
        said = list(_voiced(lines))
        rolling = len(said) > 1 or len(shown) > 1 or start <= shown_until
        again = next((n for n in (3, 2, 1) if rolling and said[:n] == shown[-n:]), 0)
        for index, (speaker, words) in enumerate(said[again:]):
            # Only a caption's first line can start with a name.
            yield Cue(start, speaker, " " + words if index else words)
        shown, shown_until = said, end


def _voiced(lines: list[str]) -> Iterator[tuple[str | None, str]]:
    """Each line without its tags, and the name in the voice tag that it follows."""
    speaker = None
    for line in lines:
        for index, part in enumerate(_VOICE.split(line)):
            plain = " ".join(html.unescape(_TAG.sub("", part)).split())
            if index % 2:
                speaker = plain[:_LONGEST_NAME] or None
            elif plain:
                yield speaker, plain


def _named(cues: list[Cue]) -> list[Cue]:
    """Takes the speakers from cues of `Name: words`, but not from "The plan is this: we wait"."""
    found = [None if cue.speaker else _LABEL.fullmatch(cue.words) for cue in cues]
    labels = [it and it[1].strip() for it in found]
    counts = Counter(filter(None, labels))
    usual = 2 * counts.total() > sum(not cue.words.startswith(" ") for cue in cues)
    # Zoom names the speaker in every cue that it knows one for. Others do so once in a turn.
    in_every_cue = any(a and a == b for a, b in pairwise(labels))
    named, speaker = [], None
    for cue, match, label in zip(cues, found, labels, strict=True):
        if match and label and (usual or (counts[label] > 1 and is_name(label))):
            speaker, cue = label, cue._replace(words=match[2])
        elif cue.words.startswith(NEW_VOICE) or (in_every_cue and not cue.words.startswith(" ")):
            speaker = None
        named.append(Cue(cue.time, cue.speaker or speaker, cue.words.strip()))
    return named


def is_name(label: str) -> bool:
    words = label.split()
    return len(words) <= 4 and not any(word[0].islower() for word in words)


def _segments(text: str) -> list[Cue] | None:
    """From Whisper and WhisperX, which write `segments`, or whisper.cpp's `transcription`."""
    if '"segments"' not in text and '"transcription"' not in text:
        return None
    try:
        whole = json.loads(text)
        segments = whole.get("segments", whole.get("transcription"))
        # Silence has none, but so may any other JSON.
        if segments or whole.get("text") == "" or "systeminfo" in whole:
            return [_segment(it) for it in segments]
    except json.JSONDecodeError as error:
        if _WHISPER.search(text):
            raise DamagedCaptions(f"line {error.lineno}: the JSON is cut off or damaged") from None
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        if _WHISPER.search(text):
            raise DamagedCaptions("a segment's start or text is missing or wrong") from None
    return None


def _segment(fields: dict[str, Any]) -> Cue:
    time = float(fields["start"] if "start" in fields else fields["offsets"]["from"] / 1000)
    speaker = " ".join(str(fields.get("speaker") or "").split())[:_LONGEST_NAME]
    # Escapes hide decomposed letters from whoever normalises the file.
    words = normalize("NFC", " ".join(fields["text"].split()))
    return Cue(max(round(time * 1000), 0) / 1000, speaker or None, words)
