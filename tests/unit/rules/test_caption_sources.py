"""A caption file is judged by its speech, and one without any has no summary."""

import json

import pytest

from sumgate import RuleSettings, judge

ENGLISH = [
    "The library's east wing closes on 9",
    "March for repairs to the roof. R&D books",
    "move to the basement until the summer. Late",
    "fees are waived while the work goes on.",
    "The council has set aside 80,000 euros.",
    "Story time is held in the town hall meanwhile.",
    "Volunteers are wanted for carrying the boxes.",
]
KOREAN = [
    "도서관 동관은 지붕 보수 때문에",
    "3월 9일부터 문을 닫습니다. 연구 도서는",
    "여름까지 지하 서고로 옮겨서 보관합니다.",
    "공사 기간에는 연체료를 받지 않습니다.",
    "시의회는 예산 8천만 원을 따로 마련했습니다.",
    "동화 구연은 그동안 시청 강당에서 열립니다.",
    "상자를 함께 나를 자원봉사자를 모집하고 있습니다.",
]


def teams(lines):
    cues = (
        f"5f1c-{n}/47-0\n00:47:{n}0.250 --> 00:47:{n}9.750\n"
        f"<v Ann Lee>{line.replace('&', '&amp;')}</v>"
        for n, line in enumerate(lines[:6])
    )
    return "\n\n".join(["WEBVTT", *cues])


def srt(lines):
    return "\r\n".join(
        f"{n + 8}\r\n00:47:0{n},250 --> 00:47:0{n},750\r\n<i>{line}</i>\r\n"
        for n, line in enumerate(lines)
    )


def whisper(lines):
    segments = [{"id": n, "start": 47.0 + n, "text": f" {line}"} for n, line in enumerate(lines)]
    return json.dumps({"text": " ".join(lines), "segments": segments, "language": "en"})


def answer(*points):
    return {"headline": "East wing closes", "points": list(points)}


FORMATS = pytest.mark.parametrize("saved", [teams, srt, whisper])


@FORMATS
@pytest.mark.parametrize("lines", [ENGLISH, KOREAN])
def test_a_copy_of_the_speech_is_a_copy(saved, lines):
    assert judge(saved(lines), answer(" ".join(lines))).reason == "copiedSource"


@FORMATS
def test_a_time_excuses_no_figure(saved):
    verdict = judge(saved(ENGLISH), answer("Roof repairs cost the council 47 euros."))
    assert "new_number" in [seen.rule for seen in (*verdict.findings, *verdict.warnings)]


@FORMATS
def test_a_span_points_into_the_file(saved):
    source = saved(ENGLISH)
    points = "R&D books go to the basement.", "No late fees during the work."
    support = judge(source, answer(*points), rules=RuleSettings(support=True)).support
    first, second = (source[it.start : it.end] for it in (support["points.0"], support["points.1"]))
    assert first.startswith("R&") and first.endswith("the summer.")
    assert second.startswith("Late") and second.endswith("goes on.")


def test_the_language_and_spans_of_escaped_speech():
    source = whisper(KOREAN)
    output = {"headline": "동관 휴관", "points": ["공사 기간 연체료는 받지 않는다."]}
    verdict = judge(source, output, rules=RuleSettings(support=True))
    span = verdict.support["points.0"]
    assert verdict.action == "accept"
    assert json.loads(f'"{source[span.start : span.end]}"') == KOREAN[3]


@pytest.mark.parametrize(
    "source",
    [
        "[BLANK_AUDIO]",
        "\ufeffWEBVTT\r\nKind: captions\r\nLanguage: en\r\n",
        "[ Silence ]\n(upbeat music) ♪♪ *laughs*",
        "[00:00:00.000 --> 00:00:30.000]   [BLANK_AUDIO]\n",
        "Speaker 1: [inaudible]\nSpeaker 2: (crosstalk) Um...",
        "Thank you. Thanks for watching!",
        "[음악] (박수) 시청해 주셔서 감사합니다.",
        "... --- ...",
        srt(["[door closes]", "♪"]),
        whisper(["[MUSIC PLAYING]", "you"]),
        whisper([]),
    ],
)
def test_silence_has_no_summary(source):
    verdict = judge(source, answer("The team agreed on next steps."))
    assert (verdict.action, verdict.findings[0].rule) == ("regenerate", "no_content")


@pytest.mark.parametrize(
    "source",
    [
        "[Music] We ship today.",
        "Status: [done]",
        "(The music festival is off because of rain)",
        "Thank you, Ann.",
        "42",
        "10:30",
        "[음악] 회의 취소",
        srt(["[Music]", "No."]),
    ],
)
def test_a_few_words_are_content(source):
    assert "no_content" not in [it.rule for it in judge(source, answer("It is off.")).findings]
