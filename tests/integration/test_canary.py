"""A canary anywhere in a message or an answer is in no event, and after `forget` nowhere."""

import json
import random
import re
from collections import Counter

from support.events import committed_events
from support.machine import ROOT
from support.operating import keys_holding, rows
from support.scripted import Reply, chat, error, translated
from support.servers import until
from support.texts import GOOD, KOREAN, SOURCE, chunk

# A word and a number, since a key of digits looks like an index.
WORD, NUMBER = "Quillfeather", "7305118264"
PROSE = {"type": "string"}
SCHEMA = {
    "type": "object",
    "properties": {
        "topic": PROSE,
        "said_by": {"type": "object", "additionalProperties": PROSE},
        "mood": {"enum": ["calm"]},
        "tasks": {"type": "array", "items": {"type": "object", "additionalProperties": PROSE}},
    },
    "required": ["topic"],
}
SHAPES = {
    "summary": lambda text, key: GOOD | {"points": [GOOD["points"][0], text]},
    "text": lambda text, key: f"{GOOD['points'][0]}\n\n{text}",
    "bullets": lambda text, key: f"- {GOOD['points'][0]}\n- {text}",
    "notes.json": lambda text, key: {"topic": GOOD["points"][0], "tasks": [{key: text}]},
    "support.telltale:Notes": lambda text, key: {"topic": text, "said_by": {key: text}},
}
PROFILES = dict(zip(["default", "prose", "list", "schema", "model"], SHAPES, strict=True))
TEXTS = [
    f"Island boats move to the quay of {WORD}.",
    f"The pier is shut for {NUMBER} days, says Mr {WORD}.",
    f"Island boats move, says {WORD}, to the",
    f"The {WORD} pier is shut " * 12,
    f"I'm sorry, but I cannot summarise {WORD}.",
    f"The pier of [insert {WORD} here] &amp; its qu\ufffd\ufffdy are shut.",
    f"{KOREAN['points'][0]} {WORD}",
    f"{SOURCE} {WORD} signed.",
    f"The ferry of {WORD} is banned.",
    *(f"The check {does} at the pier of {WORD}." for does in ("raises", "talks", "objects")),
    *(f"The validator {does} at the pier of {WORD}." for does in ("refuses", "breaks")),
]
FORMS = [
    *[lambda answer, key: answer] * 6,
    lambda answer, key: answer.replace("{", f'{{"{key}": "{WORD}", ', 1),
    lambda answer, key: answer.replace("{", f'{{"mood": "{WORD}", ', 1),
    lambda answer, key: answer.replace(f'"{key}": ', f'"{key}": [{NUMBER}], "{key}": '),
    lambda answer, key: f"Sure, {WORD}! Here it is:\n```\n{answer}\n```",
    lambda answer, key: f"<think>{WORD}</think>{answer}",
    lambda answer, key: answer[:-12],
]
BAD_FIELDS = [
    *({name: WORD} for name in ("language", "profile", "priority", "chunk_index", "usage")),
    {"language": f"en-{WORD}"},
    {"profile": WORD, "generation": 2},
    {"usage": {"prompt_tokens": WORD, WORD: 1}},
    {"source": {WORD: WORD}},
    {"generation": int(NUMBER)},
    {"error": {"code": WORD, "message": WORD}},
    {"finish_reason": f"{WORD} filter"},
    {WORD: WORD},
    {WORD: json.loads("[" * 70 + "]" * 70)},
    {"metadata": {WORD: json.loads("[" * 70 + "]" * 70)}},
    {"instructions": ..., "instrucions": WORD},
]


def answer(shape, rng):
    key = rng.choice([WORD, NUMBER, f"topic.{WORD}", f"{NUMBER}.0"])
    value = SHAPES[shape](rng.choice(TEXTS), key)
    return rng.choice(FORMS)(value if isinstance(value, str) else json.dumps(value), key)


def message(rng, case, **fields):
    profile = rng.choice(list(PROFILES))
    whole = chunk(
        answer(PROFILES[profile], rng),
        document_id="secret",
        run_id=str(case),
        profile=profile,
        source=f"{SOURCE} {WORD} signed.",
        instructions=f"Case {case} of the kind {profile} is for {WORD}.",
        metadata={"word": rng.choice([WORD, NUMBER]), WORD: 1},
    )
    return {name: value for name, value in (whole | fields).items() if value is not ...}


def messages(rng, cases):
    yield from (message(rng, case) for case in range(cases))
    yield from (message(rng, f"bad {n}", **fields) for n, fields in enumerate(BAD_FIELDS))
    yield json.dumps(message(rng, "cut")).encode()[:-30]
    for index in (0, 1):
        good = json.dumps(SHAPES["summary"](TEXTS[0], ""))
        yield message(rng, "two", profile="default", output=good, chunk_index=index, chunk_count=2)


def telltale_server(seed):
    """Its replies are drawn for each case, so that the order of the calls changes nothing."""
    asked = Counter()

    def reply(request):
        if request.kind == "translation":
            return translated(request, lambda text: f"{WORD} {NUMBER}")
        if request.kind == "title":
            return chat({"title": f"The pier of {WORD}", WORD: 1})
        if not (case := re.search(r"Case (.+?) of the kind (\w+)", request.text)):
            return chat({"ok": True})
        asked[case[1]] += 1
        rng, quoted = random.Random(f"{seed} {case[1]} {asked[case[1]]}"), request.text
        faults = [
            error(rng.choice([400, 422, 503]), WORD, f"{WORD}: {quoted}"),
            error(400, "context_length_exceeded", f"{WORD} is too long"),
            Reply(body=f"<html>{WORD}</html>".encode()),
            Reply(body={"choices": [{"message": {"content": {WORD: WORD}}}]}),
            chat(None, refusal=WORD),
            chat(WORD, f"{WORD} error"),
        ]
        if asked[case[1]] == 1 and rng.random() < 0.3:
            return rng.choice(faults)
        return chat(answer(PROFILES[case[2]], rng), rng.choice(["stop", "length", WORD]))

    return reply


def run(pipeline, seed, cases, **settings):
    (pipeline.folder / "notes.json").write_text(json.dumps(SCHEMA))
    pipeline.model.handler = telltale_server(seed)
    worker = pipeline.start(
        env={"PYTHONPATH": str(ROOT / "tests")},
        profiles=json.dumps({name: {"shape": shape} for name, shape in PROFILES.items()}),
        checks="support.telltale:tell_all",
        forbidden=json.dumps([r"\w+ is banned"]),
        support=True,
        max_attempts=2,
        backoff_seconds=0.01,
        **settings,
    )
    sent = list(messages(random.Random(seed), cases))
    pipeline.send(*sent)
    until(lambda: len(pipeline.records("chunk")) + len(pipeline.entries("dead")) == len(sent))
    until(lambda: any(record["run_id"] == "two" for record in pipeline.records("document")))
    pipeline.events("document_finished", len(pipeline.records("document")))
    return worker


def holding(pipeline):
    return keys_holding(pipeline, WORD) | keys_holding(pipeline, NUMBER)


def findings(events):
    attempts = [event for event in events if event["event"] == "attempt_recorded"]
    return [found for each in attempts for found in (*each["findings"], *each["warnings"])]


def test_by_default_only_the_work_and_its_results_hold_text(pipeline):
    worker = run(pipeline, seed=1, cases=120)
    # A server that refuses the key for good pauses the queue.
    pipeline.model.handler = lambda request: error(401, message=request.text[-300:] + WORD)
    pipeline.send(message(random.Random(1), "paused", output=...))
    pipeline.events("queue_paused")

    lines = [*worker.lines(), *committed_events(pipeline), *rows(pipeline, "status")]
    assert [line for line in lines if re.search(f"{WORD}|{NUMBER}", str(line), re.I)] == []
    assert holding(pipeline) == {"doc", "out", "dead"}

    # The faults were all met, and an event still says where and what each was.
    found = findings(committed_events(pipeline))
    assert {each["rule"] for each in found} >= {
        *("extra_key", "doubled_key", "invalid_value", "new_number", "forbidden", "tell_all"),
        *("refusal", "context_overflow", "copy_ratio"),
    }
    fields = {each["field"] for each in found}
    assert fields >= {"points.1", "paragraphs.1", "1", "topic", "tasks.0.*", "said_by.*", "*"}
    errors = {line["error"].partition(":")[0] for line in worker.lines("message_dead")}
    assert errors >= {"language", "profile", "priority"}
    assert worker.lines("message_misspelt") and worker.lines("library_log")

    rows(pipeline, "forget", "secret")
    assert holding(pipeline) == set()


def test_with_text_in_the_events_forget_still_leaves_none(pipeline):
    run(pipeline, seed=2, cases=25, log_text=True, log_metadata="word")
    assert holding(pipeline) == {"doc", "out", "dead", "events"}
    rows(pipeline, "forget", "secret")
    assert holding(pipeline) == set()
