"""Lines of `Speaker: words`, with who spoke and when kept beside the text."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import attrgetter

from sumgate.models.chunk import CueMark
from sumgate.text.captions import Cue, cues_of, is_name, turns
from sumgate.text.chunking import split_document

_LABELLED_LINE = re.compile(r"^([^\W\d][^:\n]{0,60}): +(?=\S)", re.MULTILINE)
_FILLED_LINE = re.compile(r"^[^\S\n]*\S", re.MULTILINE)
_CLOCK = r"\d{1,2}(?::\d\d){1,2}"
# "Ann Lee   0:03" on a line of its own, or "[00:03] Ann Lee: ".
_TIMED_TURN = re.compile(
    rf"(?m)^(?:(?P<above>[^\W\d][^:\n]{{0,60}}?) {{2,}}(?P<time>{_CLOCK})\n"
    rf"|\[(?P<stamp>{_CLOCK})\] (?P<before>[^\W\d][^:\n]{{0,60}}): )"
)
_START = attrgetter("start")


@dataclass(frozen=True)
class Transcript:
    text: str
    cues: list[CueMark]

    @cached_property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(cue.speaker for cue in self.cues if cue.speaker))

    def cue_at(self, position: int) -> CueMark | None:
        after = bisect_right(self.cues, position, key=_START)
        return self.cues[after - 1] if after else None

    def without_names(self) -> str:
        """The text with spaces in place of the name before each turn."""
        parts, end = [], 0
        for cue in self.cues:
            label = f"{cue.speaker}: "
            if cue.speaker and self.text.endswith(label, end, cue.start):
                parts += [self.text[end : cue.start - len(label)], " " * len(label)]
                end = cue.start
        return "".join(parts) + self.text[end:]

    def split(self, chunk_bytes: int) -> list["Transcript"]:
        """Between turns. Only a turn that is longer than a chunk is cut, between sentences."""
        chunks, end = [], 0
        for source in split_document(self.text, chunk_bytes, markdown=False):
            start = self.text.index(source, end)
            end = start + len(source)
            chunks.append(self._part(start, end))
        return chunks

    def _part(self, start: int, end: int) -> "Transcript":
        """One that starts within a turn is given its speaker's name again."""
        first, last = (bisect_left(self.cues, it, key=_START) for it in (start, end))
        cues, label = self.cues[first:last], ""
        running = self.cue_at(start)
        if running and not (cues and self.text[start : cues[0].start].rstrip() == _label(cues[0])):
            label = f"{_label(running)} " if running.speaker else ""
            if running.start < start:
                cues = [running._replace(start=start), *cues]
        moved = [cue._replace(start=cue.start - start + len(label)) for cue in cues]
        return Transcript(label + self.text[start:end], moved)


def transcript_of(text: str) -> Transcript | None:
    """Of a caption file, or of a text that is in such lines. Raises `DamagedCaptions`."""
    cues = cues_of(text)
    return _typed(text) if cues is None else _spoken(cues)


def timed_transcript_of(text: str) -> Transcript | None:
    """Of a text with a name and a time at the start of each turn, as Teams' DOCX or Otter's."""
    heads = list(_TIMED_TURN.finditer(text))
    names = [it["above"] or it["before"] for it in heads]
    times = [_seconds(it["time"] or it["stamp"]) for it in heads]
    # A timetable has such lines too, but its names do not come again.
    if not _take_turns(Counter(names)) or times != sorted(times):
        return None
    starts = [*(it.start() for it in heads), len(text)]
    cues = [Cue(0, None, text[: starts[0]].strip())]
    for head, end, time, name in zip(heads, starts[1:], times, names, strict=True):
        cues.append(Cue(time, name, " ".join(text[head.end() : end].split())))
    return _spoken([cue for cue in cues if cue.words])


def _seconds(clock: str) -> int:
    return reduce(lambda total, part: total * 60 + int(part), clock.split(":"), 0)


def _take_turns(names: Counter[str]) -> bool:
    return len(names) > 1 and names.total() >= 1.5 * len(names)


def _spoken(cues: list[Cue]) -> Transcript:
    marks: list[CueMark] = []
    parts, length = [], 0
    for lead, cue in turns(cues):
        mark = CueMark(length + len(lead), cue.time, cue.speaker)
        if not marks or marks[-1][1:] != mark[1:] or lead != " ":
            marks.append(mark)
        parts.append(lead + cue.words)
        length += len(parts[-1])
    return Transcript("".join(parts), marks)


def _typed(text: str) -> Transcript | None:
    """Most lines start with a name, and people speak more than once: a form's labels do not."""
    labels = list(_LABELLED_LINE.finditer(text))
    counts = Counter(found[1] for found in labels)
    names = Counter({label: count for label, count in counts.items() if is_name(label)})
    if not _take_turns(names) or 2 * names.total() <= len(_FILLED_LINE.findall(text)):
        return None
    # Any other label that comes once may be a speaker's or start a sentence, so it is nobody's.
    cues = [
        CueMark(it.end(), None, it[1])
        if it[1] in names or counts[it[1]] > 1
        else CueMark(it.start(), None, None)
        for it in labels
    ]
    return Transcript(text, cues)


def _label(cue: CueMark) -> str | None:
    return cue.speaker and f"{cue.speaker}:"
