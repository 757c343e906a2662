"""Shapes, checks and profiles through one worker that serves them all."""

import json

import pytest

from sumgate import Client
from support.commands import json_lines
from support.meeting import (
    FIRST,
    IN_KOREAN,
    KINDS,
    LINES,
    NOTES,
    PROFILES,
    SECOND,
    SECOND_PATH,
    SHAPES,
    TASK,
    answer_in_shape,
    guided_schema,
    message,
    said,
    set_up,
)
from support.pipeline import Pipeline, answer_well, in_turn, story
from support.scripted import ScriptedServer, chat, error, translated
from support.servers import until
from support.texts import BOTH_WAYS, COPY, GOOD, KOREAN, SOURCE, TO_KOREAN, chunk

MORE = """
[profiles.house]
checks = ["own_rules:no_prices", "own_rules:moody"]
forbidden = ["(?i)secret"]
keep_terms = ["Pier Nord"]
max_items = 2
max_document_points = 3
severity = { new_number = "hold" }
[profiles.loose]
shape = "loose.json"
[profiles.producer]
shape = "notes.json"
generator = "producer"
[profiles.elsewhere]
model = "large"
language = "ko"
system_template = "system.txt"
"""
LOOSE = {"type": "object", "properties": {"gist": {"type": "string"}}}
OTHER_POINTS = ["Divers saw rust at an inspection.", "Season tickets can be used."]
any_shape = pytest.mark.parametrize("shape", SHAPES)
any_own_rule = pytest.mark.parametrize(
    ("bad", "rule", "advice"),
    [
        ("Mending the rusty piles costs a lot of $ too.", "no_prices", "Leave $prices out."),
        (
            "The price of the rusty piles is a secret.",
            "forbidden",
            'Leave out "secret" and anything like it.',
        ),
    ],
    ids=["check", "setting"],
)


@pytest.fixture(scope="module")
def second_server():
    with ScriptedServer(lambda _: chat(KOREAN)) as server:
        yield server


@pytest.fixture(scope="module")
def _team(redis_server, second_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    set_up(folder, f'{PROFILES}{MORE}model_url = "{second_server.url}/v1"')
    (folder / "loose.json").write_text(json.dumps(LOOSE))
    (folder / "system.txt").write_text("You write for the harbour board.")
    with Pipeline(redis_server, folder, model_api_key="first-servers-key") as pipeline:
        pipeline.start()
        yield pipeline


@pytest.fixture
def team(_team):
    _team.model.handler = answer_in_shape
    _team.model.requests.clear()
    return _team


def rules(record):
    return [[finding["rule"] for finding in a["findings"]] for a in record["attempts"]]


def document_of(team, *messages):
    name = messages[0]["document_id"]
    place = {"document_id": name, "chunk_count": len(messages)}
    team.send(*(each | place | {"chunk_index": n} for n, each in enumerate(messages)))
    return team.wait("document", 1, name)[0]


def dead_letter(team, *messages):
    before = len(team.entries("dead"))
    team.send(*messages)
    return team.dead(before + 1)[-1][b"error"].decode()


@any_shape
def test_a_rejected_answer_is_made_again_in_its_shape(team, shape):
    record = team.finish(message(shape, said(shape, *LINES)))

    assert story(record) == [("submitted", "copiedSource"), ("generated", None)]
    [document] = team.wait("document", 1, record["document_id"])
    for each in (record, document):
        assert (each["profile"], each["shape"], each["summary"]) == (
            shape,
            KINDS[shape],
            said(shape),
        )
    assert (document["title"], document["points"]) == (
        NOTES["topic"] if KINDS[shape] == "object" else None,
        [],
    )
    for event in ("attempt_recorded", "chunk_finished", "document_finished"):
        assert {e["profile"] for e in team.events(event, 1, record["document_id"])} == {shape}

    [request] = team.model.requests
    schema = guided_schema(request)
    assert "headline" not in request.text + json.dumps(schema)
    if shape == "text":
        assert "response_format" not in request.body
    elif shape == "bullets":
        assert schema["required"] == ["bullets"]
    else:
        assert (schema["required"], schema["additionalProperties"]) == (list(NOTES), False)
        assert "- tldr (string): The outcome, for someone who was away." in request.text
        assert "- action_items.*.task (string): What has to be done." in request.text


def test_the_next_request_says_what_the_models_validator_said(team):
    items = [{"task": TASK, "owner": "everyone", "due": None}]
    assert team.finish(message("model", NOTES | {"action_items": items}))["summary"] == NOTES
    assert "Mend action_items.0.owner: name one person." in team.model.requests[0].text


@any_shape
def test_only_the_field_at_fault_is_translated(team, shape):
    record = team.finish(message(shape, said(shape, FIRST, IN_KOREAN)))

    assert story(record) == [("submitted", "wrongLanguage"), ("translated", None)]
    assert [request.texts for request in team.model.requests] == [[IN_KOREAN]]
    assert record["summary"] == said(shape)


@any_shape
def test_a_documents_chunks_are_joined_in_code_if_the_model_refuses(team, shape):
    team.model.handler = in_turn(error(400, "context_length_exceeded"))
    later, last = "Customers hear of the delay soon.", "The coffee machine was also a topic."
    second = said(shape, later, SECOND, last)
    whole = {"text": f"{said('text')}\n\n{later}\n\n{SECOND}\n\n{last}"}.get(
        shape, [FIRST, SECOND, later, last]
    )
    if KINDS[shape] == "object":
        second |= {"topic": "Customers and coffee", "mood": "tense"}
        whole = second | {"tldr": f"{FIRST}\n\n{later}", "decisions": [SECOND, last]}
    # The first chunk's profile is the document's.
    document = document_of(team, message(shape, said(shape)), message(None, second))

    assert (document["status"], document["summary"], document["points"]) == ("complete", whole, [])
    assert (document["profile"], document["merged"]) == (shape, "code")
    with Client(team.server.url, namespace=team.settings["namespace"]) as client:
        records = [r.record.model_dump(mode="json") for r in client.consume(shape, idle=0)]
    assert document in records


@any_shape
def test_show_gives_the_findings_and_the_summary(team, shape):
    record = team.finish(message(shape, said(shape, FIRST, IN_KOREAN)))
    shown = " ".join(team.command("show", record["document_id"]).stdout.split())

    assert f"profile {shape}" in shown
    assert f"other_language in {SECOND_PATH[shape]}" in shown
    assert f"{FIRST if shape == 'text' else SECOND_PATH[shape]} {SECOND}" in shown


def test_a_schema_that_strict_mode_refuses_falls_back_alone(team):
    def strict(request):
        if "gist" in str(guided_schema(request)):
            return error(400, message="'required' must include every key in properties")
        if "<source>" not in request.text:
            return chat({"ok": True})
        return chat({"gist": FIRST}) if '"gist"' in request.text else answer_in_shape(request)

    team.model.handler = strict
    for profile in ("loose", "schema", "loose", "bullets"):
        assert story(team.finish(message(profile, ...))) == [("generated", None)]
    asked = [request for request in team.model.requests if "<source>" in request.text]
    assert [request.body["response_format"]["type"] for request in asked] == [
        *("json_schema", "json_object"),
        *("json_schema", "json_object", "json_schema"),
    ]


@any_own_rule
def test_own_rules_hold_for_submitted_and_generated_answers(team, bad, rule, advice):
    answer = GOOD | {"points": [GOOD["points"][0], bad]}
    too_many = GOOD | {"points": GOOD["points"] + OTHER_POINTS}
    team.model.handler = in_turn(chat(answer), chat(GOOD))
    record = team.finish(chunk(too_many, profile="house"))

    assert (rules(record), record["summary"]) == ([["max_items"], [rule], []], GOOD)
    assert story(record)[:2] == [("submitted", "customRule"), ("generated", "customRule")]
    assert [advice in request.text for request in team.model.requests] == [False, True]


@any_own_rule
def test_own_rules_hold_for_translations(team, bad, rule, advice):
    first, second = GOOD["points"]
    team.model.handler = in_turn(*(chat({"translations": [text]}) for text in (bad, second)))
    record = team.finish(chunk(GOOD | {"points": [first, TO_KOREAN[second]]}, profile="house"))

    assert (rules(record), record["summary"]) == ([["other_language"], [rule], []], GOOD)
    assert record["attempts"][1]["findings"][0]["advice"] == advice


def test_a_translation_is_told_of_the_terms_and_held_to_them(team):
    kept = "Pier Nord stays shut for about two months."
    team.model.handler = in_turn(*(chat({"translations": [t]}) for t in (GOOD["points"][0], kept)))
    answer = GOOD | {"points": [f"Pier Nord: {KOREAN['points'][0]}"]}
    record = team.finish(chunk(answer, source=f"{SOURCE} It is called Pier Nord.", profile="house"))

    assert (rules(record)[1:], record["summary"]["points"]) == ([["keep_terms"], []], [kept])
    assert 'Leave these exactly as they are: ["Pier Nord"].' in team.model.requests[0].text


@any_own_rule
def test_own_rules_hold_for_combined_points_and_titles(team, bad, rule, advice):
    title = "Closure over rusty piles"
    combined = {"headline": title, "points": [GOOD["points"][0], OTHER_POINTS[1]]}
    answers = (combined | {"points": [bad]}, combined, {"title": bad}, {"title": title})
    team.model.handler = in_turn(*map(chat, answers))
    document = document_of(team, chunk(profile="house"), chunk(GOOD | {"points": OTHER_POINTS}))

    assert [a["purpose"] for a in document["attempts"]] == ["combine"] * 2 + ["title"] * 2
    assert rules(document) == [[rule], [], [rule], []]
    assert (document["title"], document["points"]) == (title, combined["points"])
    assert [advice in request.text for request in team.model.requests] == [False, True] * 2


@pytest.mark.parametrize("answer", [GOOD, ...], ids=["submitted", "generated"])
def test_a_check_that_raises_holds_the_chunk_and_is_named(team, answer):
    team.model.handler = answer_well
    record = team.finish(chunk(answer, profile="house", metadata={"check": "raises"}))

    assert (record["status"], record["reason"], record["summary"]) == ("held", "customRule", GOOD)
    [finding] = record["attempts"][0]["findings"]
    assert (finding["rule"], finding["measured"]) == ("moody", "raised KeyError")


def test_a_raised_warning_holds_until_an_operator_decides(team):
    answer = GOOD | {"points": ["Work on the rusty piles takes 45 days."]}
    record = team.finish(chunk(answer, profile="house", run_id="raised"))
    assert (record["status"], record["reason"]) == ("held", "unsupported")

    team.model.handler = answer_well
    assert team.command("retry", "--run", "raised", "--reason", "unsupported").returncode == 0
    again = team.wait("chunk", 2, record["document_id"])[1]
    assert (again["status"], again["summary"]) == ("accepted", GOOD)


def test_a_producer_is_asked_again_in_the_profiles_shape(team):
    first = message("producer", NOTES | {"mood": "merry"})
    team.send(first)
    [fields] = until(lambda: team.entries("regenerate"))
    request = json.loads(fields[b"data"])

    assert (request["profile"], request["reason"]) == ("producer", "wrongKeys")
    assert 'Mend mood: it is not one of "calm" or "tense".' in request["instruction"]
    answer = message(None, NOTES, document_id=first["document_id"], generation=2)
    assert team.finish(answer)["summary"] == NOTES


def test_a_profile_has_its_own_server_language_and_system_message(team, second_server):
    record = team.finish(chunk(COPY, profile="elsewhere", language=None))

    assert (record["language"], record["summary"], team.model.requests) == ("ko", KOREAN, [])
    [request] = second_server.requests
    assert (request.body["model"], request.headers["authorization"]) == ("large", None)
    assert request.text.startswith("You write for the harbour board.\n")


def test_an_unknown_profile_is_a_dead_letter_that_names_the_known_ones(team):
    assert dead_letter(team, chunk(profile="notes")) == (
        "profile: there is no profile of that name; the profiles are"
        " bullets, elsewhere, house, loose, model, producer, schema, text"
    )


@pytest.mark.parametrize(("first", "has"), [("house", "the profile house"), (None, "no profile")])
def test_a_document_has_one_profile(team, first, has):
    opening = chunk(profile=first, chunk_count=2, chunk_index=0)
    letter = dead_letter(team, opening, opening | {"chunk_index": 1, "profile": "text"})
    assert letter.startswith(f"profile: text, but the document has {has} (a conflict)")


@pytest.mark.parametrize("together", [True, False], ids=["one batch", "one by one"])
def test_a_stated_language_beats_a_guess_in_the_worker_as_in_judge(team, together):
    team.model.handler = lambda request: (
        translated(request, BOTH_WAYS.get)
        if request.kind == "translation"
        else chat({"title": "항구의 부두 보수 공사"})
    )
    base = chunk(chunk_count=3)
    messages = [
        base | chunk(answer, document_id=base["document_id"], chunk_index=n, language=language)
        for n, (answer, language) in enumerate([(GOOD, None), (KOREAN, "ko"), (GOOD, None)])
    ]
    if not together:
        for count, each in enumerate(messages, 1):
            team.send(each)
            team.wait("chunk", count, base["document_id"])
    else:
        team.send(*messages)
    [document] = team.wait("document", 1, base["document_id"])

    assert (document["status"], document["language"]) == ("complete", "ko")
    records = sorted(team.records("chunk", base["document_id"]), key=lambda r: r["chunk_index"])
    assert [(r["language"], story(r)[0][1]) for r in records] == [
        ("en", None),
        ("ko", None),
        ("ko", "wrongLanguage"),
    ]
    assert verdicts_of_judge(team, messages) == first_verdicts(records)


def test_judge_gives_the_workers_verdicts_in_every_profile(team):
    messages = [
        message(shape, said(shape, *sentences))
        for shape in SHAPES
        for sentences in ([FIRST], LINES, [FIRST, IN_KOREAN], [FIRST, SECOND, "It waits for the"])
    ]
    messages.append(chunk(profile="house", metadata={"check": "raises"}))
    team.send(*messages)
    records = [team.wait("chunk", 1, each["document_id"])[0] for each in messages]
    assert verdicts_of_judge(team, messages) == first_verdicts(records)


def verdicts_of_judge(team, messages):
    done = team.command("judge", "-", stdin="\n".join(map(json.dumps, messages)))
    return [(v["reason"], v["findings"], v["warnings"]) for v in json_lines(done.stdout)]


def first_verdicts(records):
    firsts = (record["attempts"][0] for record in records)
    return [(a["reason"], a["findings"], a["warnings"]) for a in firsts]


def test_a_message_without_a_profile_gets_records_that_name_none(team):
    team.model.handler = answer_well
    record = team.finish(chunk(COPY))
    [document] = team.wait("document", 1, record["document_id"])
    [event] = team.events("chunk_finished", 1, record["document_id"])

    assert [part.get("profile") for part in (record, event, document)] == [None] * 3
    assert "shape" not in record | document
    assert [attempt["action"] for attempt in record["attempts"]] == ["regenerate", "accept"]
    assert (record["summary"], document["summary"]) == (GOOD, None)


def test_a_check_that_hangs_costs_its_neighbours_nothing(pipeline):
    set_up(pipeline.folder, 'checks = ["own_rules:moody"]')
    slow = chunk(metadata={"check": "hangs"})
    pipeline.send(*(chunk() for _ in range(3)), slow, *(chunk() for _ in range(3)))
    pipeline.start(judge_timeout_seconds=4)

    records = pipeline.wait("chunk", 7)
    assert sorted(record["status"] for record in records) == ["accepted"] * 6 + ["held"]
    [finding] = pipeline.records("chunk", slow["document_id"])[0]["attempts"][0]["findings"]
    assert (finding["rule"], finding["evidence"]) == ("moody", "it took longer than 2 s")
    assert pipeline.entries("dead") == []


def test_a_schema_that_cannot_be_used_stops_the_start(pipeline):
    set_up(pipeline.folder)
    (pipeline.folder / "notes.json").write_text('{"properties": {"a": {"$ref": "#/b"}}}')
    done = pipeline.command("worker")

    assert done.returncode == 2
    problem = "profile 'schema': shape: notes.json: at #/properties/a: $ref '#/b' points at nothing"
    assert problem in done.stdout + done.stderr
    assert pipeline.redis.keys(pipeline.key("*")) == []
