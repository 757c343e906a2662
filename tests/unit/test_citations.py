from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sumgate.models.records import DocumentRecord
from sumgate.models.state import ChunkState
from sumgate.operations.markdown import as_markdown, escaped
from sumgate.policy import citations
from sumgate.policy.splitting import chunks_of

MEETING = (Path(__file__).parents[2] / "examples/planning-meeting.vtt").read_text()
FIX = {"owner": "Tomas Lindqvist", "task": "Fix the Android crashes", "due": "Friday"}
SEND = {"owner": "Daniel Cho", "task": "Send the signed Northpay contract", "due": None}


def record_of(shape, summary, **fields):
    empty = dict.fromkeys(("run_id", "language", "title")) | {"document_id": "m", "revision": 1}
    empty |= {"status": "complete", "points": [], "missing": [], "attempts": []}
    return DocumentRecord(**empty | fields, shape=shape, summary=summary)


def cited(fields, summary, shape):
    chunk = ChunkState(run_id=None, document_id="m", fingerprint="", arrived=0, **fields)
    chunk.shape, chunk.summary = shape, summary
    chunk.cited = citations.cite(chunk)
    return chunk


def notes(merged, *summaries, shape="object", title=None):
    """The record of a merge of the example meeting's two chunks."""
    chunks = map(cited, chunks_of(MEETING, {}, 4000), summaries, [shape] * 2)
    support = citations.of_document(merged, chunks)
    return record_of(shape, merged, title=title, support=support)


def test_a_merged_item_leads_to_who_said_it_and_when():
    record = notes(
        {
            "title": "Harbour app",
            "decisions": ["Launch is on 20 April.", "Buy a yacht."],
            "action_items": [FIX | {"task": "Fix crashes on Android"}, SEND],
            "openQuestions": [],
            "final": True,
        },
        {"decisions": ["Launch on 6 April."], "action_items": [FIX, SEND]},
        {"decisions": ["The launch moves to 20 April."], "action_items": []},
        title="Harbour app",
    )
    assert record.support["action_items.0.owner"] == record.support["action_items.0.task"]
    assert as_markdown(record) == [
        "# Harbour app",
        "",
        "**Final:** yes",
        "",
        "## Decisions",
        "",
        "- Launch is on 20 April.",
        "  > “The launch moves to 20 April, when all the boats have the update.”"
        " (Maya Okafor, 07:45)",
        "- Buy a yacht.",
        "  > *No quotation found.*",
        "",
        "## Action items",
        "",
        "- **Owner:** Tomas Lindqvist · **Task:** Fix crashes on Android · **Due:** Friday",
        "  > “I will fix the Android crashes by Friday.” (Tomas Lindqvist, 00:48)",
        "- **Owner:** Daniel Cho · **Task:** Send the signed Northpay contract",
        "  > “I will send the signed Northpay contract by Thursday.” (Daniel Cho, 02:55)",
        "",
        "## Open questions",
        "",
        "None.",
    ]


def test_a_caption_file_that_is_one_chunk_is_quoted_by_its_speech_and_placed_in_the_file():
    fields = {"source": MEETING, "chunk_index": 0, "chunk_count": 1}
    span = cited(fields, {"tasks": [FIX]}, "object").cited["tasks.0.task"]
    assert (span.speaker, span.time) == ("Tomas Lindqvist", 48.443)
    assert span.quote == MEETING[span.start : span.end]


def test_values_that_nobody_said_do_not_cost_an_item_its_quotation():
    task = FIX | {"due": "2027-03-12", "status": "unstarted", "priority": "critical"}
    span = cited(chunks_of(MEETING, {})[0], {"tasks": [task]}, "object").cited["tasks.0.due"]
    assert span.quote == "I will fix the Android crashes by Friday."


def test_an_item_without_a_quotation_is_not_given_that_of_a_similar_one():
    both = ["We launch on 6 April.", "The launch party has a jazz band, cake and fireworks."]
    merged = ["We launch on 6 April with a jazz band, cake and fireworks.", both[1]]
    assert list(notes(merged, both, [], shape="bullets").support) == ["0"]


def test_the_subject_of_the_meeting_alone_makes_no_quotation():
    source = "Ann: The remote control is brown.\nBo: I like the remote control.\n" * 4
    source += "Ann: Good. Fine. Thanks.\nBo: Yes. Well. Right.\n" * 30
    fields = {"source": source, "chunk_index": 0, "chunk_count": 1}
    found = cited(fields, ["Simplify the remote control.", "A brown remote control."], "bullets")
    assert list(found.cited) == ["1"]


def test_a_decision_is_quoted_rather_than_the_agenda():
    chunk = cited(
        chunks_of(MEETING, {})[0], ["Offline maps: to be addressed post-launch"], "bullets"
    )
    assert "We leave offline maps out" in chunk.cited["0"].quote


def test_notes_say_what_they_lack():
    lacks = {"missing": [1], "merged": "code", "conflicts": ["mood"], "left_out": {"tasks": 2}}
    assert as_markdown(record_of("object", {"mood": "calm"}, status="partial", **lacks))[0] == (
        "**Note:** summarised without #1; its parts were joined, not merged, so it may hold repeats"
        " and outdated items; its parts disagree on mood; no room for 2 more items in tasks."
    )


def test_a_quotation_is_of_one_speaker():
    claim = "Daniel takes care of the paperwork and sends the signed contract by Thursday."
    [[span]] = notes(claim, claim, "Thanks.", shape="text").support.values()
    assert (span.speaker, span.chunk_index) == ("Daniel Cho", 0)
    assert "\n" not in span.quote and span.quote.endswith("contract by Thursday.")


@pytest.mark.parametrize(
    ("shape", "summary", "lines"),
    [
        ("bullets", ["<b>One</b>", "# Two"], [r"- \<b\>One\</b\>", r"- \# Two"]),
        ("text", "# Plan\n\nWe wait.\n\n1. Go", ["## Plan", "", "We wait.", "", "- Go"]),
        (
            "object",
            {"teams": [{"name": "A", "size": 0, "tags": ["x"]}]},
            ["## Teams", "", "- **Name:** A · **Size:** 0", "  - **Tags:**", "    - x"],
        ),
    ],
)
def test_any_shape_is_markdown(shape, summary, lines):
    record = record_of(shape, summary)
    assert as_markdown(record) == lines


PIECES = [
    *"\\`*_[]()<>|~$#+=-!&;:.1a \n",
    "amp;",
    "    ",
    "![a](http://x)",
    "<script>",
    "1. ",
    "```",
]


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_users_text_stays_text(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for before, tokens in (("", 3), ("- ", 7), ("# ", 3)):
        parsed = parser.parse(before + escaped(text))
        assert len(parsed) == tokens
        [inline] = parsed[tokens // 2].children
        assert (inline.type, inline.content) == ("text", " ".join(text.split()))
