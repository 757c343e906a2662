"""A model's reasoning is never published, and no draft in it is taken for the answer."""

import json

import pytest

from sumgate import RuleSettings, gate, judge, judge_title
from sumgate.models.verdict import as_json
from support.answers import HEADLINE, POINTS, SOURCE, answer, rules_of
from support.pipeline import in_turn
from support.texts import GOOD, KOREAN
from support.texts import SOURCE as GOODS_SOURCE

REPAIR = RuleSettings(repair=True)
DRAFT = "A first draft says that the ferry has sunk."
GIST = {"type": "object", "properties": {"gist": {"type": "string"}}}
SHAPES = [
    ("summary", answer(DRAFT), answer()),
    ("text", DRAFT, POINTS[0]),
    ("bullets", f"- {DRAFT}", f"- {POINTS[0]}"),
    ("bullets", json.dumps([DRAFT]), json.dumps(POINTS)),
    (GIST, json.dumps({"gist": DRAFT}), json.dumps({"gist": POINTS[0]})),
]
TAGS = ["think", "thought", "reasoning", "Thinking", "THOUGHT"]
LEAKS = [
    "<{tag}>{draft}</{tag}>{final}",
    "<{tag}>\nLet me see.\n{draft}\n</{tag}>\n\n{final}",
    "{draft}</{tag}>\n{final}",
    "<{tag}>Hm.</{tag}>{draft}</{tag}>{final}",
    "{final}\n<{tag}>{draft}</{tag}>",
    "{final}\n<{tag}>{draft}",
    '<{tag} effort="low"><reflection>Hm.</reflection>{draft}</{tag}>{final}',
    "[THINK]{draft}[/THINK]{final}",
    "<|channel|>analysis<|message|>{draft}<|end|><|channel|>final<|message|>{final}<|return|>",
]
ABOUT_TAGS = (
    "Since Monday the server passes <THINK> and <thought> blocks on to users. Nobody strips them,"
    " because the parser was switched off. A fix is planned for the next release."
)


@pytest.mark.parametrize("leak", LEAKS)
def test_only_what_stands_outside_the_reasoning_is_the_answer(leak):
    for shape, draft, final in SHAPES:
        clean = judge(SOURCE, final, shape=shape)
        for tag in TAGS:
            output = leak.format(tag=tag, draft=draft, final=final)
            repaired = judge(SOURCE, output, shape=shape, rules=REPAIR)
            assert (repaired.action, repaired.summary) == ("accept", clean.summary)
            rejected = judge(SOURCE, output, shape=shape)
            assert (rejected.action, rules_of(rejected)) == ("regenerate", ["reasoning"])


@pytest.mark.parametrize("leak", ["<{tag}>{draft}", "<{tag}>{draft}</{tag}>", "{draft}</{tag}>"])
def test_a_draft_alone_is_no_answer(leak):
    for shape, draft, _ in SHAPES:
        for tag in TAGS:
            verdict = judge(SOURCE, leak.format(tag=tag, draft=draft), shape=shape, rules=REPAIR)
            assert (verdict.action, rules_of(verdict)) == ("regenerate", ["reasoning"])


@pytest.mark.parametrize("tag", TAGS)
def test_titles_and_fields(tag):
    titles = f'<{tag}>{{"title": "A draft"}}</{tag}>{{"title": "{HEADLINE}"}}'
    assert judge_title(titles, rules=REPAIR).title == HEADLINE
    assert rules_of(judge_title(json.dumps({"title": f"Hm.</{tag}>{HEADLINE}"}))) == ["garbled"]
    inside = answer(f"<{tag}>Hm.</{tag}>{POINTS[0]}")
    assert rules_of(judge(SOURCE, inside, rules=REPAIR)) == ["garbled"]


def test_a_translation_with_reasoning_in_it_is_made_again():
    good = [GOOD["headline"], *GOOD["points"]]
    leaked = [f"<Thought>Korean.</Thought> {text}" for text in good]
    replies = (json.dumps({"translations": texts}) for texts in (leaked, good))
    record = gate(GOODS_SOURCE, output=KOREAN, generate=in_turn(*replies), language="en")
    assert as_json(record.summary) == GOOD
    assert set(rules_of(record.attempts[1])) == {"garbled"}


def test_a_draft_of_a_translation_is_not_taken():
    good = [GOOD["headline"], *GOOD["points"]]
    draft, final = (json.dumps({"translations": texts}) for texts in (good[::-1], good))
    generate = in_turn(f"<thought>{draft}</thought>{final}")
    record = gate(GOODS_SOURCE, output=KOREAN, generate=generate, language="en")
    assert as_json(record.summary) == GOOD


@pytest.mark.parametrize(
    "sentence",
    [
        "<think> and </think> tags reach users until the parser is fixed.",
        "With the parser off, users see a lone </thought> in the server's replies.",
        "The server shows users `<think>…</think>` blocks until the next release.",
        "Until the parser is fixed, the server shows users <thought>.",
    ],
)
def test_a_summary_may_speak_of_the_tags_that_its_source_speaks_of(sentence):
    for shape, output in [
        ("text", sentence),
        ("bullets", f"- {sentence}"),
        ("summary", answer(sentence, headline="The parser is off")),
    ]:
        verdict = judge(ABOUT_TAGS, output, shape=shape)
        assert (verdict.action, verdict.findings) == ("accept", [])
        assert sentence in json.dumps(as_json(verdict.summary), ensure_ascii=False)
        for thought in ("<think>\nOn </think> tags.\n</think>\n", "It is on tags.</think>\n"):
            repaired = judge(ABOUT_TAGS, thought + output, shape=shape, rules=REPAIR)
            assert repaired.summary == verdict.summary
