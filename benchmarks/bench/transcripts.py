"""Lines of `Speaker: words`, written as the files that people have."""

import io
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from sumgate.text.captions import speech_of

MEETING = speech_of((Path(__file__).parents[2] / "examples/planning-meeting.vtt").read_text())


def cues(text: str, width: int) -> Iterator[tuple[int, str, str, str]]:
    """Each one's number, times, speaker and words."""
    said = (line.partition(": ") for line in text.splitlines())
    pieces = ((who, it) for who, _, words in said for it in textwrap.wrap(words, width))
    for n, (who, words) in enumerate(pieces, 1):
        yield n, f"{clock(4 * n)} --> {clock(4 * n + 4)}", who, words


def clock(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}.120"


def zoom(text: str) -> str:
    return "WEBVTT\n" + "".join(f"\n{n}\n{at}\n{who}: {it}\n" for n, at, who, it in cues(text, 150))


def teams(text: str) -> str:
    call = "3f2b8c1e-7a45-4d09-b6e3-52c9d0a17f84"
    blocks = (f"\n{call}/{n}-0\n{at}\n<v {who}>{it}</v>\n" for n, at, who, it in cues(text, 84))
    return "WEBVTT\n" + "".join(blocks)


def srt(text: str) -> str:
    return "".join(f"{n}\n{at.replace('.', ',')}\n{it}\n\n" for n, at, _, it in cues(text, 84))


def youtube(text: str) -> str:
    blocks, above = [], " "
    for n, at, _, words in cues(text, 42):
        first, *rest = words.split()
        timed = first + "".join(f"<{clock(4 * n)}><c> {word}</c>" for word in rest)
        place, end = "align:start position:0%", clock(4 * n + 4)
        blocks.append(f"\n{at} {place}\n{above}\n{timed}\n\n{end} --> {end} {place}\n{words}\n \n")
        above = words
    return "WEBVTT\nKind: captions\nLanguage: en\n" + "".join(blocks)


def whisper(text: str) -> str:
    segments = [
        {"id": n, "seek": 0, "start": 4.0 * n, "end": 4.0 * n + 4, "text": f" {words}"}
        | {"tokens": [1000 + len(word) for word in words.split()], "temperature": 0.0}
        | {"avg_logprob": -1 / 7, "compression_ratio": 11 / 7, "no_speech_prob": 1 / 70}
        for n, _, _, words in cues(text, 84)
    ]
    return json.dumps({"text": "".join(it["text"] for it in segments), "segments": segments})


CAPTIONS = {
    "zoom.vtt": zoom,
    "teams.vtt": teams,
    "whisper.srt": srt,
    "youtube.vtt": youtube,
    "whisper.json": whisper,
}


def table(text: str) -> str:
    return "who,text\n" + "".join(f'{who},"{it}"\n' for _, _, who, it in cues(text, 400))


def word(text: str) -> bytes:
    import docx

    document = docx.Document()
    for line in text.splitlines():
        document.add_paragraph(line)
    document.save(file := io.BytesIO())
    return file.getvalue()


def pdf(text: str) -> bytes:
    from support.files import pdf_of

    lines = [piece for line in text.splitlines() for piece in textwrap.wrap(line, 90)]
    return pdf_of(*(lines[at : at + 45] for at in range(0, len(lines), 45)))
