"""The merge of a document's chunks, by a real worker."""

import json
import random
import threading
import uuid

import pytest
from jsonschema import Draft202012Validator

from support.pipeline import OnHold, Pipeline, answer_well, in_turn, story
from support.scripted import USAGE, chat, error
from support.servers import until
from support.texts import GOOD, KOREAN, chunk

FACTS = [
    "The pier gets painted.",
    "Divers inspect the piles.",
    "Season tickets stay valid.",
    "The waiting room is heated.",
    "Cyclists board before cars.",
    "Night crossings end in winter.",
    "The kiosk sells stamps.",
    "A crane lifts the ramp.",
    "Dogs pay half the fare.",
]
EARLY, LATE = "The pier reopens on 6 April.", "The reopening of the pier is moved to 20 April."
BUS = "A free bus links the two quays."
STRINGS = {"type": "array", "items": {"type": "string"}}
NOTES = {
    "type": "object",
    "properties": {"decisions": STRINGS | {"maxItems": 5}, "state": {"enum": ["open", "settled"]}},
    "required": ["decisions"],
}
SEEDS = range(12)


def random_profile(seed):
    """A schema, and the house's most items for any list."""
    chance = random.Random(seed)
    record = {
        "type": "object",
        "properties": {"task": {"type": "string"}, "cost": {"type": "integer"}},
    }
    kinds = {
        "facts": STRINGS | {"maxItems": chance.randint(2, 9)},
        "more": STRINGS,
        "bill": {"type": "array", "items": record, "maxItems": chance.randint(2, 9)},
        "overview": {"type": "string", "maxLength": chance.randint(40, 150)},
        "state": {"enum": ["open", "settled"]},
    }
    keys = ["facts", *chance.sample(sorted(kinds.keys() - {"facts"}), 2)]
    schema = {"type": "object", "properties": {key: kinds[key] for key in keys}, "required": keys}
    return schema, chance.choice([3, 6, 50])


@pytest.fixture(scope="module")
def shared(redis_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("merging")
    profiles = {"notes": (NOTES, 50)} | {f"p{seed}": random_profile(seed) for seed in SEEDS}
    lines = ["[profiles.short]\nmax_document_points = 2"]
    for name, (schema, most) in profiles.items():
        (folder / f"{name}.json").write_text(json.dumps(schema))
        lines.append(f'[profiles.{name}]\nshape = "{name}.json"\nmax_items = {most}')
    (folder / "sumgate.toml").write_text("\n".join(lines))
    with Pipeline(redis_server, folder) as pipeline:
        pipeline.start()
        yield pipeline


def document(*answers, **fields):
    name = uuid.uuid4().hex[:8]
    fields |= {"document_id": name, "chunk_count": len(answers)}
    said = "This is what was heard at the harbour, in other words than anybody used there. "
    return [
        chunk(
            answer, chunk_index=n, source=said * 3 + json.dumps(answer).replace(".", ","), **fields
        )
        for n, answer in enumerate(answers)
    ]


def notes(*parts):
    return document(*({"decisions": part} for part in parts), profile="notes", usage=USAGE)


def finish(pipeline, chunks):
    pipeline.send(*chunks)
    return pipeline.wait("document", 1, chunks[0]["document_id"])[-1]


def test_a_merge_is_judged_and_asked_for_again_and_its_cost_is_counted(shared):
    merges = ([LATE], [EARLY, BUS, LATE], [BUS, LATE])
    shared.model.handler = in_turn(*(chat({"decisions": merge}) for merge in merges))
    record = finish(shared, notes([EARLY, BUS], [LATE]))
    assert (record["status"], record["merged"], record.get("conflicts")) == (
        "complete",
        "model",
        None,
    )
    assert record["summary"] == {"decisions": [BUS, LATE]}
    rules = [[found["rule"] for found in attempt["findings"]] for attempt in record["attempts"]]
    assert rules == [["lost_content"], ["kept_reversed"], []]
    assert f'This is missing: "{BUS}"' in shared.model.requests[-2].text
    [event] = shared.events("document_finished", 1, record["document_id"])
    usage = {"calls": 5, "prompt_tokens": 500, "completion_tokens": 100}
    assert record["usage"] == event["usage"] == usage

    log = shared.workers[0].log
    report = json.loads(shared.command("report", log, "--by", "document_id", "--json").stdout)
    [slices] = [it["slices"] for it in report["groupings"] if it["by"] == "document_id"]
    [own] = [it for it in slices if it["label"] == record["document_id"]]
    assert (own["attempts"], own["tokens"]) == (5, 600)


@pytest.mark.parametrize("numbers", [[3, 2], [1], [1, 2, 3], [2, 2, 0, 9]])
def test_the_model_chooses_by_number_and_only_what_is_replaced_goes(shared, numbers):
    shared.model.handler = in_turn(chat({"decisions": numbers, "state": None}))
    record = finish(shared, notes([EARLY, BUS], [LATE]))
    assert (record["merged"], record["summary"]) == ("model", {"decisions": [BUS, LATE]})
    assert f"1. {EARLY} [changed later]\n2. {BUS}\n3. {LATE}" in shared.model.requests[-1].text


def test_a_full_list_has_something_of_each_part(shared):
    shared.model.handler = in_turn(chat({"decisions": [1, 2, 3, 4, 5]}))
    record = finish(shared, notes(FACTS[:5], FACTS[5:7]))
    assert record["summary"] == {"decisions": [*FACTS[:4], FACTS[5]]}
    assert record["left_out"] == {"decisions": 2}


def test_a_merge_waits_out_an_outage(shared):
    shared.model.handler = in_turn(*[error(503)] * 3, chat({"decisions": [BUS, LATE]}))
    assert finish(shared, notes([EARLY, BUS], [LATE]))["merged"] == "model"


def test_the_record_counts_what_a_limit_left_out(shared):
    facts = FACTS
    shared.model.handler = in_turn(chat({"decisions": facts[2:7]}))
    record = finish(shared, notes(facts[:4], facts[4:7]))
    assert (record["status"], record["left_out"]) == ("complete", {"decisions": 2})


@pytest.mark.parametrize(
    ("parts", "status", "reason", "conflicts"),
    [
        ([[EARLY], [BUS]], "complete", None, []),
        ([FACTS[:4], FACTS[4:7]], "partial", "wrongKeys", []),
        ([[EARLY, BUS], [LATE]], "partial", "unsupported", ["decisions.0", "decisions.2"]),
        (
            [["Do dogs pay a fare?"], FACTS[-1:]],
            "partial",
            "unsupported",
            ["decisions.0", "decisions.1"],
        ),
    ],
)
def test_without_a_merge_that_passes_code_joins_and_loses_nothing(
    shared, parts, status, reason, conflicts
):
    shared.model.handler = in_turn(chat("No."))
    record = finish(shared, notes(*parts))
    assert (record["merged"], record["status"], record.get("reason")) == ("code", status, reason)
    assert (record["conflicts"], record["missing"]) == (conflicts, [])
    assert record["summary"] == {"decisions": [*parts[0], *parts[1]]}


@pytest.mark.parametrize(
    ("parts", "status", "reason"),
    [([[EARLY], [BUS]], "complete", None), ([FACTS[:4], FACTS[4:7]], "partial", "wrongKeys")],
)
def test_cancel_holds_what_it_joins_to_the_shape(shared, parts, status, reason):
    shared.model.handler = slow = OnHold(chat("No."))
    calls, run = len(shared.model.requests), uuid.uuid4().hex
    chunks = [each | {"run_id": run} for each in notes(*parts)]
    shared.send(*chunks)
    until(lambda: len(shared.model.requests) > calls)
    assert shared.command("cancel", "--run", run).returncode == 0
    slow.release()
    [record] = shared.records("document", chunks[0]["document_id"])
    assert (record["merged"], record["status"], record.get("reason")) == ("code", status, reason)


def test_the_default_shape_is_merged_only_if_it_has_too_many_points(shared):
    vague, kept = ["Things at the pier were talked over."], [FACTS[0], FACTS[2]]
    merge = in_turn(chat(GOOD | {"points": vague}), chat(GOOD | {"points": kept}))
    shared.model.handler = lambda r: merge(r) if r.kind == "merge" else answer_well(r)
    parts = [GOOD | {"points": [fact]} for fact in FACTS[:3]]
    record = finish(shared, document(*parts, profile="short"))
    assert (record["merged"], record["points"], record["left_out"]) == (
        "model",
        kept,
        {"points": 1},
    )
    assert story(record)[0][1] is not None
    assert finish(shared, document(*parts[:2], profile="short"))["merged"] == "code"


def test_a_merge_in_another_language_is_translated(shared):
    english = [EARLY, BUS]
    shared.model.handler = in_turn(
        chat({"decisions": KOREAN["points"]}), chat({"translations": english})
    )
    record = finish(shared, notes([EARLY], [BUS]))
    assert story(record)[0] == ("generated", "wrongLanguage")
    assert record["summary"] == {"decisions": english}


@pytest.mark.parametrize("seed", SEEDS)
def test_complete_means_that_every_chunk_is_in_it_and_that_it_fits(shared, seed):
    (schema, most), chance = random_profile(seed), random.Random(seed)
    facts = iter(chance.sample([*FACTS, BUS], 10) * 5)
    make = {
        "facts": lambda: [next(facts)],
        "more": lambda: [next(facts) for _ in range(chance.randint(0, 2))],
        "bill": lambda: [{"task": next(facts), "cost": chance.randint(1, 9)}],
        "overview": lambda: next(facts),
        "state": lambda: chance.choice(["open", "settled"]),
    }
    answers, broken = [], False
    limits = {key: min(it.get("maxItems", most), most) for key, it in schema["properties"].items()}
    lists = [key for key, it in schema["properties"].items() if "items" in it]

    def model(request):
        """It chooses any numbers, writes all out or only the last part, or gives no JSON."""
        if request.kind != "merge" or (way := chance.choice("nnalx")) == "x":
            return chat("No.")
        merged = dict(answers[-1])
        for key in lists if way == "a" else ():
            merged[key] = [item for answer in answers[broken:] for item in answer[key]]
        for key in request.numbered if way == "n" else ():
            merged[key] = [chance.randint(1, 4) for _ in range(chance.randint(1, 4))]
        return chat(merged)

    shared.model.handler = model
    for _ in range(3):
        answers = [{key: make[key]() for key in limits} for _ in range(chance.randint(2, 3))]
        chunks = document(*answers, profile=f"p{seed}")
        if broken := chance.random() < 0.2:
            chunks[0]["output"] = "No."
        record = finish(shared, chunks)
        summary, left_out = record["summary"], record.get("left_out", {})
        fits = Draft202012Validator(schema).is_valid(summary)
        fits &= all(len(summary[key]) <= most for key in lists)
        assert record["missing"] == ([0] if broken else [])
        assert (record["status"] == "complete") == (fits and not broken)
        assert (record.get("reason") is None) == fits
        # An item that is in none of the lists is counted, and then its own list is full.
        for key in lists:
            items = (item for answer in answers[broken:] for item in answer[key])
            texts = {it["task"] if key == "bill" else it for it in items}
            if any(text not in json.dumps(summary) for text in texts):
                assert left_out[key] > 0
                assert len(summary[key]) == limits[key]


def keep_five(request):
    count = len(request.numbered["decisions"])
    return chat({"decisions": list(range(1, count + 1, max(count // 5, 1)))[:5]})


def test_a_thousand_chunks_merge_in_a_fixed_context_through_a_kill_and_a_late_chunk(pipeline):
    reached, killed = threading.Event(), threading.Event()

    def model(request):
        if len(pipeline.model.requests) == 3:
            reached.set()
            killed.wait()
        return keep_five(request)

    pipeline.model.handler = model
    (pipeline.folder / "notes.json").write_text(json.dumps(NOTES))
    settings = {"shape": "notes.json", "document_timeout_seconds": 0.3, "lease_seconds": 1}
    chunks = document(*({"decisions": [f"Pile {n} gets painted."]} for n in range(1, 1001)))
    late = chunks.pop(400)
    pipeline.send(*chunks)
    first = pipeline.start(**settings)
    until(reached.is_set)
    first.kill()
    killed.set()
    pipeline.start(**settings)
    [record] = pipeline.wait("document")
    asked = [request.text for request in pipeline.model.requests]
    assert (record["merged"], record["missing"]) == ("model", [400])
    assert len(set(asked)) == len(asked) - 1 == record["usage"]["calls"]
    assert max(map(len, asked)) < 12_000

    pipeline.send(late)
    record = pipeline.wait("document", 2)[1]
    assert (record["status"], record["merged"]) == ("complete", "model")
    assert len(record["summary"]["decisions"]) + record["left_out"]["decisions"] == 1000
    assert len(pipeline.model.requests) - len(asked) <= 3
