import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sumgate.errors import InvalidChunk
from sumgate.policy.splitting import chunks_of
from sumgate.text.captions import speech_of
from sumgate.text.transcripts import transcript_of

MEETING = (Path(__file__).parents[2] / "examples/planning-meeting.vtt").read_text()
NAMED = "Ann Lee: We ship on 3 May, if R&D agrees.\nBo: It does."
ZOOM = """WEBVTT

1
00:00:01.500 --> 00:00:03.000
Ann Lee: We ship on 3 May,

2
00:00:03.000 --> 00:00:05.000
Ann Lee: if R&D agrees.

3
01:00:05.000 --> 01:00:06.000
Bo: It does.
"""
TEAMS = """WEBVTT

NOTE Confidence: 0.9

4f0c-9a/12-0
0:0:1.500 --> 0:0:3.0
<v Ann Lee>We ship on 3 May,
if R&amp;D agrees.</v>

4f0c-9a/13-0
1:0:5.0 --> 1:0:6.0
<v Bo>It does.</v>
"""
SRT = ZOOM.removeprefix("WEBVTT\n\n").replace(".0", ",0").replace(".5", ",5")
YOUTUBE = "\n".join(
    [
        *("WEBVTT", "Kind: captions", "Language: en", ""),
        *("00:00:01.500 --> 00:00:03.000 align:start position:0%", " "),
        *("we<00:00:02.000><c> ship</c>", ""),
        *("00:00:03.000 --> 00:00:03.010 align:start position:0%", "we ship", " ", ""),
        *("00:00:03.010 --> 00:00:05.000", "we ship", "in<00:00:04.000><c> may</c>", ""),
        *("00:00:05.000 --> 00:00:05.010", " ", " ", ""),
        *("00:00:07.000 --> 00:00:08.000", " ", "&gt;&gt; good", ""),
    ]
)
SEGMENTS = [
    {"id": 0, "start": 1.5, "end": 3, "text": " We ship", "tokens": [1, 2]},
    {"id": 1, "start": 3, "end": 5, "text": " in May.", "tokens": [3]},
]
CPP = [{"offsets": {"from": it["start"] * 1000}, "text": it["text"]} for it in SEGMENTS]
FORMS = {
    "Zoom": (ZOOM, NAMED),
    "Teams": (TEAMS, NAMED),
    "SRT": (SRT.replace("It does.", "<i>It does.</i>"), NAMED),
    "YouTube": (YOUTUBE, "we ship in may\n>> good"),
    "Whisper": (json.dumps({"text": "x", "segments": SEGMENTS}, indent=1), "We ship in May."),
    "whisper.cpp": (json.dumps({"transcription": CPP}), "We ship in May."),
}
SAVED = {
    "as it is": lambda text: text,
    "on Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "spaces at line ends": lambda text: text.replace("\n", " \n"),
    "trimmed": lambda text: "\n" + text.replace("\n \n", "\n\n").strip(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_a_caption_file_is_its_speech_with_the_times_beside_it(form, saved):
    text, speech = FORMS[form]
    [chunk] = chunks_of(SAVED[saved](text), {})
    assert chunk["source"] == speech == speech_of(SAVED[saved](text))
    assert chunk["cues"][0].time == 1.5


def cues(*lines):
    return "".join(f"00:{n:02}.000 --> 00:{n:02}.500\n{it}\n\n" for n, it in enumerate(lines))


@pytest.mark.parametrize(
    ("lines", "speech", "speakers"),
    [
        (
            ["The plan is this: we wait.", "Yes.", "Yes."],
            "The plan is this: we wait. Yes. Yes.",
            [],
        ),
        (["<v A>Yes.", "<v B>Yes.</v> <v A>No."], "A: Yes.\nB: Yes.\nA: No.", ["A", "B"]),
        (["A: One.", "A: Two.", "Who is this?"], "A: One. Two.\nWho is this?", ["A"]),
        (["A: One", "more.", "B: Two."], "A: One more.\nB: Two.", ["A", "B"]),
        (["Write to <ann@example.com> if a < b."], "Write to <ann@example.com> if a < b.", []),
    ],
)
def test_words_are_neither_lost_nor_given_to_another(lines, speech, speakers):
    transcript = transcript_of(cues(*lines))
    assert (transcript.text, transcript.speakers) == (speech, speakers)


@pytest.mark.parametrize(
    "text",
    [
        "The talk runs from\nabout\n00:01.000 --> 00:02.000",
        '{"segments": ["retail", "wholesale"]}',
        '{"name": "Shoppers", "segments": []}',
        "Name: Ann\nCity: Oslo\nRole: Cook",
    ],
)
def test_other_texts_stay_as_they_are(text):
    assert (speech_of(text), transcript_of(text)) == (text, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ZOOM.replace("00:00:03.000 -->", "00:00:03.000 ->"), "line 7 is in no cue"),
        (ZOOM.replace("00:00:03.000 -->", "00:77:03.000 -->"), "line 7 is in no cue"),
        (json.dumps({"segments": SEGMENTS})[:-9], "the JSON is cut off"),
        (json.dumps({"segments": [SEGMENTS[0] | {"start": None}]}), "start or text is missing"),
        ("WEBVTT\n", "holds no speech"),
    ],
)
def test_a_damaged_file_is_refused_rather_than_read_in_part(text, cause):
    with pytest.raises(InvalidChunk, match=cause):
        chunks_of(text, {})


@pytest.mark.parametrize("text", [MEETING, speech_of(MEETING)], ids=["captions", "typed"])
def test_a_meeting_is_cut_between_turns_and_each_chunk_knows_all_speakers(text):
    chunks = chunks_of(text, {"context": "A Tuesday."}, 700)
    assert "\n".join(chunk["source"] for chunk in chunks) == speech_of(MEETING)
    assert {chunk["context"] for chunk in chunks} == {
        "A Tuesday.\nSpeakers: Maya Okafor; Tomas Lindqvist; Priya Raman; Daniel Cho"
    }


def test_a_typed_turn_is_not_given_to_the_speaker_before_it():
    text = "Ann: A.\nBo: B.\n" * 3 + "Jan de Wit: C.\nJan de Wit: D.\nthe cook: E."
    transcript = transcript_of(text)
    speakers = [transcript.cue_at(text.index(f"{word}.")).speaker for word in "ABCDE"]
    assert speakers == ["Ann", "Bo", "Jan de Wit", "Jan de Wit", None]


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("AAAAB"), st.integers(1, 9)), min_size=1, max_size=59))
def test_each_word_keeps_its_speaker_and_time_wherever_the_cuts_fall(said):
    lines = [f"<v {who}>" + f"Said {who}{n} here. " * times for n, (who, times) in enumerate(said)]
    seen = 0
    for part in transcript_of(cues(*lines)).split(200):
        assert all(line[:3] in ("A: ", "B: ") for line in part.text.split("\n"))
        for at in (at for at in range(len(part.text)) if part.text.startswith("Said", at)):
            cue = part.cue_at(at)
            assert part.text.startswith(f"Said {cue.speaker}{cue.time:.0f} ", at)
            seen += 1
    assert seen == sum(times for _, times in said)


def test_a_no_break_space_in_a_voice_tag_is_a_space():
    assert speech_of(TEAMS.replace("<v Ann Lee>", "<v\xa0Ann\xa0Lee>")) == NAMED
