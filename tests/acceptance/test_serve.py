"""`sumgate serve`, as programs and reviewers meet it. One server, worker and browser serve all."""

import json
import socket
import time
from urllib.parse import quote, urlencode, urlsplit

import jsonschema
import psutil
import pytest
from playwright.sync_api import expect

from sumgate.models.schemas import json_schemas
from support.commands import alive, environment_in, model_settings, sumgate
from support.pipeline import OnHold, Pipeline
from support.real_model import MODEL
from support.scripted import ScriptedServer, chat, error
from support.servers import PATIENCE, descendants, until
from support.web import DOUBTED, HOSTILE, RIGHT, SOURCE, TOKEN, WRONG, doubted, serving

GOOD = DOUBTED | {"points": ["Island boats use another quay.", RIGHT]}
CAPTIONS = "WEBVTT\n\n" + "".join(
    f"00:0{n}:05.000 --> 00:0{n}:09.000\n<v {name}>{sentence}.\n\n"
    for n, (name, sentence) in enumerate(
        zip(["Ann", "Bo", "Ann", "Bo"], SOURCE[:-1].split(". "), strict=True)
    )
)
REVIEW = {"document_id": 1, "revision": 1, "decision": "accept", "by": "Bo"}
TEXT = {"type": "string"}
JOB = {
    "type": "object",
    "properties": {"task": TEXT, "due": {"type": ["string", "null"], "format": "date"}},
    "required": ["task", "due"],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "finding": TEXT,
        "mood": {"enum": ["calm", "tense"]},
        "urgent": {"type": "boolean"},
        "piles": {"type": ["integer", "null"]},
        "v1.2: note": TEXT,
        "jobs": {"type": "array", "items": JOB, "maxItems": 2},
        "first_job": {"anyOf": [JOB, {"type": "null"}]},
        "tags": {"type": "array", "items": TEXT},
        "more": {"$ref": "#"},
    },
    "required": ["finding", "mood", "urgent", "piles", "jobs", "first_job"],
}
NOTES = {
    "finding": WRONG,
    "mood": "calm",
    "urgent": False,
    "piles": None,
    "jobs": [{"task": "Repair the pier.", "due": None}],
    "first_job": None,
}
# With one attempt, a doubted claim is held at once.
SETTINGS = """
max_attempts = 1
max_message_bytes = 200000
[profiles.notes]
shape = "notes.json"
[profiles.text]
shape = "text"
[profiles.bullets]
shape = "bullets"
"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def _shared(redis_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "sumgate.toml").write_text(SETTINGS)
    (folder / "notes.json").write_text(json.dumps(SCHEMA))
    with Pipeline(redis_server, folder, http_token=TOKEN) as pipeline:
        pipeline.start("--processes", "1")
        with serving(folder, pipeline.environment()) as server:
            server.pipeline, server.model = pipeline, pipeline.model
            yield server


@pytest.fixture
def server(_shared):
    _shared.model.handler = lambda _: chat(GOOD)
    _shared.model.requests.clear()
    return _shared


def address_of(document_id):
    return f"/v1/documents/{quote(document_id, '')}"


def finished(server, document_id, status="complete"):
    def found():
        record = server.http.get(address_of(document_id)).json()
        return record.get("status") == status and "held" not in record and record

    return until(found)


def decide(server, held, decision, **fields):
    place = {name: held[name] for name in ("document_id", "chunk_index", "run_id", "revision")}
    return server.http.post("/v1/reviews", json=place | {"decision": decision, "by": "Bo"} | fields)


def raw_request(server, head):
    """Only the head is sent, whatever length it states."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), PATIENCE)
    connection.sendall(f"{head}\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
    return connection


# The API


def test_one_request_with_a_transcript_returns_its_notes_and_a_second_costs_nothing(server):
    def send():
        file = {"file": ("../회의 1.vtt", CAPTIONS.encode("utf-16"))}
        return server.http.post("/v1/documents?wait=100", files=file, data={"language": "en"})

    first = send()
    record = first.json()
    assert (first.status_code, record["points"]) == (200, GOOD["points"])
    [cited] = record["support"]["points.1"]
    assert (cited["speaker"], cited["time"], "rust on 12" in cited["quote"]) == ("Bo", 65, True)
    jsonschema.validate(record, json_schemas()["result"])
    assert (send().json(), len(server.model.requests)) == (record, 1)


@pytest.mark.parametrize("name", ["a/../회의/1?x=%2F#", "two\nlines\n"])
def test_a_document_is_in_work_then_done_then_forgotten(server, name):
    server.model.handler = slow = OnHold(chat(GOOD))
    message = {"document_id": name, "run_id": "r/1", "source": SOURCE}
    sent = server.http.post("/v1/documents", json=message)
    place = sent.headers["Location"]
    assert (sent.status_code, sent.json()["document_id"], sent.json()["run_id"]) == (
        202,
        name,
        "r/1",
    )
    assert server.http.get(place).status_code == 202
    assert server.http.get(f"{place}&wait=0.01").status_code == 202
    assert server.http.get(address_of(name)).status_code == 404
    slow.release()
    assert server.http.get(f"{place}&wait=100").json()["document_id"] == name
    assert (server.http.delete(place).status_code, server.http.get(place).status_code) == (204, 404)


def test_a_table_is_a_document_for_each_row(server):
    table = f'id,body\nT-1,"{SOURCE}"\nT-2,\n'
    columns = {"text_column": "body", "id_column": "id", "lang": "en"}
    sent = server.http.post("/v1/documents", files={"file": ("t.csv", table)}, data=columns).json()
    assert (sent["document_ids"], "no text in row" in sent["warnings"][0]) == (["T-1"], True)
    assert sent["warnings"][1] == "lang is no field, and was ignored"
    assert finished(server, "T-1")["title"] == GOOD["headline"]


def test_judging_goes_by_the_profile_and_needs_no_id(server):
    def verdict(output, source=SOURCE):
        message = {"source": source, "output": output, "profile": "text"}
        return server.http.post("/v1/judge", json=message).json()

    assert (verdict(RIGHT)["action"], verdict(RIGHT)["summary"]) == ("accept", RIGHT)
    assert [it["evidence"] for it in verdict(WRONG)["findings"]] == ["47"]
    # A large one is judged in another process.
    assert verdict(RIGHT, SOURCE + " " * 110_000) == verdict(RIGHT)


@pytest.mark.parametrize(
    ("path", "request_", "field"),
    [
        ("judge", {"json": {"output": "x"}}, "source"),
        ("judge", {"content": b"\xff{"}, None),
        ("chunks", {"json": doubted("bad", chunk_index=-1)}, "chunk_index"),
        ("chunks", {"json": doubted("bad", profile="none")}, "profile"),
        ("chunks", {"content": b"[" * 100_000}, None),
        ("chunks", {"json": 7}, None),
        ("documents", {"json": doubted("bad")}, "output"),
        ("documents", {"json": {"source": "x", "document_id": [1]}}, "document_id"),
        ("documents?wait=soon", {"json": {"source": "x"}}, "wait"),
        ("documents", {"files": {"file": ("a.pdf", b"%PDF-")}}, "file"),
        ("documents", {"files": {"file": ("/etc/hostname", b"")}}, "file"),
        ("documents", {"files": {"file": ("a.txt", b"x")}, "data": {"language": "?"}}, "language"),
        ("documents", {"files": {"file": ("a.txt", b"x")}, "data": {"metadata": "7"}}, "metadata"),
        ("reviews", {"json": REVIEW | {"decision": "maybe"}}, "decision"),
        ("reviews", {"json": REVIEW | {"decision": "edit"}}, "answer"),
        ("reviews", {"json": REVIEW | {"by": " "}}, "by"),
        ("reviews", {"json": REVIEW | {"revision": None}}, "revision"),
        ("reviews", {"json": {"document_id": 1, "decision": "accept", "by": "Bo"}}, "revision"),
    ],
)
def test_an_error_is_json_that_names_the_field(server, path, request_, field):
    answer = server.http.post(f"/v1/{path}", **request_)
    assert (answer.status_code, answer.json()["field"]) == (422, field)


def test_a_damaged_upload_is_the_callers_fault(server):
    for kind in ("multipart/form-data", "multipart/form-data; boundary=b"):
        answer = server.http.post("/v1/documents", content=b"x", headers={"Content-Type": kind})
        assert (answer.status_code, "error" in answer.json()) == (400, True)


def test_an_array_with_a_bad_entry_is_not_taken_at_all(server):
    answer = server.http.post("/v1/chunks", json=[doubted("half"), {"document_id": "other"}])
    assert (answer.status_code, answer.json()["entry"], answer.json()["field"]) == (
        422,
        1,
        "source",
    )
    assert server.http.get(address_of("half")).status_code == 404


def test_a_dead_letter_is_an_error_of_its_document(server):
    server.http.post("/v1/chunks", json=doubted("twice", output=GOOD))
    finished(server, "twice")
    answer = server.http.post(
        "/v1/documents?wait=100", json={"document_id": "twice", "source": "B"}
    )
    assert (answer.status_code, answer.json()["field"]) == (422, "source")
    assert answer.json()["record"]["points"] == GOOD["points"]


def test_held_chunks_come_in_pages_that_survive_reviews_and_by_filter(server):
    parts = [doubted("long", run_id="p", chunk_index=n, chunk_count=7) for n in range(7)]
    server.hold(*parts, doubted("plain", run_id="p", profile="text", output=WRONG))
    seen, after = [], ""
    while after is not None:
        page = server.http.get(f"/v1/held?run_id=p&limit=3&after={after}").json()
        seen += [(it["document_id"], it["chunk_index"]) for it in page["items"]]
        if not after:
            last = next(it for it in reversed(page["items"]) if it["document_id"] == "long")
            assert decide(server, last, "accept").json() == {"status": "accepted"}
        after = page["next"]
    assert sorted(seen) == [*(("long", n) for n in range(7)), ("plain", 0)]
    assert [it["document_id"] for it in server.held(run_id="p", profile="text")] == ["plain"]
    assert len(server.held(document_id="long", reason="unsupported")) == 6
    assert server.held(document_id="long", reason="customRule") == []
    assert server.http.get("/v1/held?after=x").json()["field"] == "after"


def test_a_review_is_judged_and_counts_once(server):
    held = server.hold(doubted("api/review"))
    refused = decide(server, held, "edit", answer=DOUBTED)
    assert (refused.status_code, refused.json()["verdict"]["reason"]) == (422, "unsupported")
    assert decide(server, held, "accept", revision=held["revision"] + 1).status_code == 409
    assert decide(server, held, "edit", answer=GOOD).status_code == 200
    assert decide(server, held, "reject").status_code == 409
    assert finished(server, "api/review")["points"] == GOOD["points"]


def test_the_description_has_the_models_of_the_schemas(server):
    description = server.http.get("/openapi.json").json()
    models, published = description["components"]["schemas"], json_schemas()
    record = published["result"]["$defs"]["DocumentRecord"]
    assert models["ChunkResult"]["properties"].keys() == published["input"]["properties"].keys()
    assert models["DocumentRecord"]["properties"].keys() == record["properties"].keys()
    for path, good in (("chunks", [doubted("a")]), ("documents", {"source": "a"})):
        body = description["paths"][f"/v1/{path}"]["post"]["requestBody"]["content"]
        validator = jsonschema.Draft202012Validator(
            body["application/json"]["schema"] | description
        )
        assert (validator.is_valid(good), validator.is_valid({"source": 1})) == (True, False)


def test_waits_share_connections_and_end_when_their_callers_hang_up(server):
    redis, process = server.pipeline.redis, psutil.Process(server.process.pid)

    def to_port(side, port):
        ends = (getattr(it, side) for it in process.net_connections())
        return sum(1 for end in ends if end and end.port == port)

    def is_looking():
        """Each look reads a hash for each awaited document."""
        calls = redis.info("commandstats")["cmdstat_hgetall"]["calls"]
        time.sleep(0.3)
        return redis.info("commandstats")["cmdstat_hgetall"]["calls"] >= calls + 100

    port, redis_port = urlsplit(server.url).port, server.pipeline.server.port
    before = to_port("raddr", redis_port)
    callers = [raw_request(server, f"GET /v1/documents/w{n}?wait=999 HTTP/1.1") for n in range(100)]
    until(is_looking)
    assert to_port("raddr", redis_port) <= before + 5
    for caller in callers:
        caller.close()
    until(lambda: to_port("laddr", port) < 10 and not is_looking())


def test_a_full_backlog_and_a_redis_that_is_away(fragile):
    env = fragile.environment(http_token=TOKEN, max_backlog=1)
    with serving(fragile.folder, env) as server:
        assert "Nothing has been summarised yet" in server.http.get("/").text
        assert server.http.post("/v1/chunks", json=[doubted("first")]).status_code == 202
        # No worker has read it, and yet it is not unknown.
        assert server.http.get(address_of("first")).status_code == 202
        assert "no worker is alive" in server.http.get("/document?id=first").text.lower()
        assert "is waiting" in server.http.get("/review").text
        full = server.http.post("/v1/chunks", json=doubted("second"))
        assert (full.status_code, full.headers["Retry-After"]) == (429, "5")
        fragile.server.kill()
        for path in ("/healthz", "/v1/held", address_of("first"), "/review"):
            assert server.http.get(path).status_code == 503
        fragile.server.start()
        assert server.http.get(address_of("first")).status_code == 202


# Safety


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": f"Bearer {TOKEN}x"}, {"Cookie": "sumgate_session=99999999999.00"}],
)
def test_nothing_but_health_is_told_without_the_token(server, headers):
    with server.caller(headers=headers) as stranger:
        for path in ("/", "/review", "/failed", "/openapi.json", "/v1/held", "/nothing"):
            assert stranger.get(path, params={"token": TOKEN}).status_code == 401
        assert stranger.post("/v1/chunks", json=doubted("stranger")).status_code == 401
        assert stranger.post("/signin", json={"token": "é"}).status_code == 401
        assert stranger.get("/healthz").json() == {"status": "ok"}
    assert TOKEN not in server.log.read_text() + server.pipeline.workers[0].log.read_text()


def test_the_cookie_is_guarded_and_serves_no_other_origin(server):
    with server.caller() as person:
        answer = person.post("/signin", json={"token": TOKEN})
        cookie = answer.headers["Set-Cookie"]
        assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, TOKEN in cookie) == (
            True,
            True,
            False,
        )
        assert "default-src 'none'" in person.get("/").headers["Content-Security-Policy"]
        for header in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
            for path in ("/retry", "/v1/chunks", "/signin"):
                assert person.post(path, headers=header).status_code == 403
        assert person.post("/signout", headers={"Origin": server.url}).status_code == 200
        assert person.get("/").status_code == 401


def test_a_body_past_the_limit_is_refused_unread(server):
    upload = "POST /v1/documents HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b"
    for head, length in (("POST /v1/judge HTTP/1.1", 200_001), (upload, 10**9)):
        with raw_request(server, f"{head}\r\nContent-Length: {length}") as connection:
            assert connection.recv(12) == b"HTTP/1.1 413"
    of_unstated_length = server.http.post("/v1/chunks", content=iter([b" " * 150_000] * 2))
    assert (of_unstated_length.status_code, "error" in of_unstated_length.json()) == (413, True)


# The pages


@pytest.fixture(scope="module")
def _tab(browser, _shared):
    page = browser.new_page(base_url=_shared.url)
    page.set_default_timeout(PATIENCE * 1000)
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("request", lambda it: it.url.startswith(_shared.url) or page.faults.append(it.url))
    page.on("console", lambda it: "Security Policy" in it.text and page.faults.append(it.text))
    page.goto(f"/review#token={TOKEN}")
    expect(page.locator("nav")).to_be_visible()
    assert page.url == f"{_shared.url}/review"
    return page


@pytest.fixture
def page(_tab, server):
    """Signed in. It may load nothing from elsewhere, and no script may fail."""
    _tab.set_viewport_size({"width": 1280, "height": 720})
    _tab.evaluate("localStorage.reviewer = 'Ann'")
    yield _tab
    assert _tab.faults == []


def review(page, document_id):
    page.goto(f"/review?{urlencode({'document': document_id})}")


def save(page):
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notice")).to_contain_text("Edited")


def test_a_reviewer_works_through_the_queue_by_keyboard(server, page):
    server.hold(*(doubted("keys", chunk_index=n, chunk_count=3) for n in range(3)))
    until(lambda: len(server.held(document_id="keys")) == 3)
    page.evaluate("localStorage.clear()")
    review(page, "keys")
    doubts = page.locator(".doubts")
    expect(doubts).to_contain_text("The source does not give the figure or date “47”.")
    assert "".join(page.locator("#summary .notes mark").all_text_contents()) == WRONG
    expect(page.locator("#summary mark.fault")).to_have_text("47")
    expect(page.locator("#source .scroll mark")).to_contain_text("Divers found rust on 12")

    page.keyboard.press("s")
    expect(doubts).to_contain_text("chunk 2 of 3")
    page.keyboard.press("a")
    page.keyboard.type("지은\n")
    expect(doubts).to_contain_text("chunk 3 of 3")
    page.keyboard.type("rNot a fact\n")
    expect(doubts).to_contain_text("chunk 1 of 3")
    page.keyboard.type("gCount the piles again\n")
    expect(page.locator("#notice")).to_contain_text("Sent back")
    expect(page.locator("h1")).to_contain_text("Nothing")

    assert finished(server, "keys", "partial")["missing"] == [2]
    assert any("Count the piles again" in it.text for it in server.model.requests)
    page.goto("/document?id=keys")
    expect(page.locator("#chunk-1")).to_contain_text("지은 chose to accept")
    expect(page.locator("#chunk-2")).to_contain_text("지은 chose to reject: Not a fact")


def test_the_passage_is_marked_in_a_caption_file_too(server, page):
    server.hold(doubted("captioned", source=CAPTIONS))
    review(page, "captioned")
    said = SOURCE.split(". ")[1] + "."
    expect(page.locator("#source .scroll mark")).to_have_text(said)
    expect(page.locator(".doubts blockquote")).to_contain_text(said)


def test_notes_that_were_only_joined_say_so(server, page):
    server.model.handler = lambda _: chat("")
    fields = {"profile": "text", "chunk_count": 2}
    said = enumerate([RIGHT, "Island boats use another quay."])
    sent = [doubted("joined", chunk_index=n, output=text, **fields) for n, text in said]
    server.http.post("/v1/chunks", json=sent)
    assert finished(server, "joined")["merged"] == "code"
    page.goto("/document?id=joined")
    expect(page.locator("#live .banner")).to_contain_text("joined, not merged")


def test_a_rejected_edit_says_why_and_keeps_what_was_typed(server, page):
    server.hold(doubted("edit", source="Ann: Hello, can everyone hear me?\n" * 60 + SOURCE))
    review(page, "edit")
    expect(page.locator("#source .scroll mark")).to_be_in_viewport()
    # The doubted figure is selected, so typing replaces it.
    page.keyboard.type("e85")
    page.get_by_role("button", name="Add to Points").click()
    page.keyboard.type("Tickets remain good.")
    page.get_by_role("button", name="Remove").first.click()
    page.get_by_role("button", name="Save and accept").click()
    expect(page.locator("#notice")).to_contain_text("does not give the figure or date “85”")
    expect(page.get_by_label("Points 2")).to_have_value(WRONG.replace("47", "85"))
    page.get_by_label("Points 2").fill(RIGHT)
    save(page)
    assert finished(server, "edit")["points"] == [RIGHT, "Tickets remain good."]


@pytest.mark.parametrize(
    ("profile", "summary"),
    [
        ("text", f"# Repairs\n\n{WRONG}\n\n- Tickets remain good."),
        ("bullets", [WRONG]),
        ("notes", NOTES),
    ],
)
def test_the_form_of_any_shape_changes_only_what_was_edited(server, page, profile, summary):
    server.hold(doubted(profile, profile=profile, output=summary))
    review(page, profile)
    expect(page.locator("#summary mark.fault")).to_have_text("47")
    page.keyboard.type("e12")
    save(page)
    assert finished(server, profile)["summary"] == json.loads(
        json.dumps(summary).replace("47", "12")
    )


def test_each_kind_of_value_has_its_control(server, page):
    server.hold(doubted("form", profile="notes", output=NOTES, context="Today is 2 March 2027."))
    review(page, "form")
    page.keyboard.type("e12")
    edit = page.locator("#edit")
    edit.get_by_label("Mood").select_option(label="tense")
    edit.get_by_label("Urgent").select_option(label="Yes")
    edit.get_by_label("Piles").fill("12")
    edit.get_by_label("V1.2: note").fill("Tickets remain good.")
    edit.get_by_label("Due").fill("2027-03-02")
    for name, task in (("Jobs", "Run a free bus."), ("First job", "Close the pier.")):
        add = edit.get_by_role("button", name=f"Add to {name}")
        add.click()
        page.keyboard.type(task)
    expect(add).to_be_hidden()
    # An item that is added and left blank is none.
    edit.get_by_role("button", name="Add to Jobs").click()
    save(page)
    assert finished(server, "form")["summary"] == {
        "finding": RIGHT,
        "mood": "tense",
        "urgent": True,
        "piles": 12,
        "v1.2: note": "Tickets remain good.",
        "jobs": [
            {"task": "Repair the pier.", "due": "2027-03-02"},
            {"task": "Run a free bus.", "due": None},
        ],
        "first_job": {"task": "Close the pier.", "due": None},
    }


def test_an_edit_that_settles_one_of_two_doubts_leads_to_the_other(server, page):
    answer = DOUBTED | {"points": [WRONG, "Island boats use quay 9."]}
    server.hold(doubted("two", output=answer))
    review(page, "two")
    page.keyboard.type("e12")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#notice")).to_contain_text("Saved")
    expect(page.locator("#summary mark.fault")).to_have_text("9")
    page.get_by_role("button", name="Accept A").click()
    expect(page.locator("#notice")).to_contain_text("Accepted")
    assert finished(server, "two")["points"] == [RIGHT, "Island boats use quay 9."]


def test_whoever_comes_second_is_told_who_was_first(server, page):
    held = server.hold(doubted("race"))
    review(page, "race")
    decide(server, held, "reject")
    page.get_by_role("button", name="Accept A").click()
    expect(page.locator("#notice")).to_contain_text("Bo was first, and chose to reject it")
    assert finished(server, "race", "failed")


def test_users_text_stays_text_and_fits_a_phone(server, page):
    name = f"{HOSTILE}/{'긴이름' * 40}"
    answer = DOUBTED | {"points": [WRONG, f"Tickets remain good: {HOSTILE}"]}
    server.hold(doubted(name, source=f"{SOURCE} {HOSTILE} {'x' * 300}", output=answer))
    server.pipeline.send(json.dumps({"document_id": name}).encode())
    until(lambda: "긴이름" in server.http.get("/failed").text)
    page.set_viewport_size({"width": 360, "height": 700})
    for path, query in (
        ("review", "document"),
        ("document", "id"),
        ("documents", ""),
        ("failed", ""),
    ):
        page.goto(f"/{path}?{urlencode({query: name})}")
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_dropped_file_becomes_notes_while_one_watches(server, page):
    server.model.handler = slow = OnHold(chat(GOOD))
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.goto("/documents")
    page.evaluate(drop, ["empty.txt", ""])
    page.get_by_role("button", name="Make notes").click()
    expect(page.locator("#notice")).to_contain_text("empty.txt holds no text")
    page.evaluate(drop, ["pier.vtt", CAPTIONS])
    page.get_by_role("button", name="Make notes").click()
    expect(page.locator("progress")).to_be_visible()
    slow.release()
    expect(page.locator("#notes li").last).to_contain_text(RIGHT)
    expect(page.locator("#notes blockquote b").last).to_have_text("Bo 01:05")
    expect(page.locator("main")).to_contain_text("cost 1 call, 100 tokens in, 20 out")


def test_a_pasted_text_fails_and_is_retried(server, page):
    server.model.handler = lambda _: chat("No.")
    page.goto("/documents")
    page.get_by_label("Text", exact=True).fill(f"{SOURCE} That is all.")
    page.get_by_role("button", name="Make notes").click()
    expect(page.locator("#live .banner")).to_contain_text("No answer passed")
    name = page.locator("h1").inner_text()
    server.model.handler = lambda _: chat(GOOD)
    page.get_by_role("link", name="See what has failed").click()
    page.locator(".row", has_text=name).get_by_role("button", name="Retry").click()
    expect(page.locator("#notice")).to_have_text("Retrying 1 chunk.")
    assert finished(server, name)["points"] == GOOD["points"]

    page.goto("/")
    bars = [
        page.locator(f"rect.{it}").last.get_attribute("height") for it in ("accepted", "failed")
    ]
    assert 0 < int(bars[0]) <= int(bars[1])
    expect(page.locator("main")).to_contain_text("Unreadable answer")
    expect(page.locator(".row", has_text="scripted")).to_contain_text("Working")


def test_a_chunks_index_alone_overrules_no_reviewer(server):
    decide(server, server.hold(doubted("overruled")), "reject")
    assert server.http.post("/retry", params={"chunk_index": 0}).status_code == 422
    assert finished(server, "overruled", "failed")


def test_a_document_of_several_runs_is_found_by_its_run(server, page):
    for run, output in (("monday", GOOD), ("tuesday", GOOD | {"points": [RIGHT]})):
        server.pipeline.finish(doubted("daily", run_id=run, output=output))
    page.goto("/documents")
    page.get_by_label("A document's id").fill("daily")
    page.get_by_label("Its run").fill("tuesday")
    page.keyboard.press("Enter")
    expect(page.locator("#notes")).to_contain_text(RIGHT)


def test_a_dead_letter_is_retried_once_it_can_pass(server, page):
    letters = server.pipeline.key("dead")
    server.pipeline.redis.xadd(letters, {"data": "{", "error": "cut short"})
    message = json.dumps(doubted("mended", output=GOOD))
    server.pipeline.redis.xadd(letters, {"data": message, "error": "over an earlier limit"})
    page.goto("/failed")
    page.locator(".row", has_text="cut short").get_by_role("button", name="Retry").click()
    expect(page.locator("#notice")).to_contain_text("not JSON")
    page.locator(".row", has_text="earlier limit").get_by_role("button", name="Retry").click()
    expect(page.locator("#letters")).not_to_contain_text("earlier limit")
    assert finished(server, "mended")
    page.once("dialog", lambda dialog: dialog.accept())
    page.locator(".row", has_text="cut short").get_by_role("button", name="Delete").click()
    expect(page.locator("#letters")).not_to_contain_text("cut short")


# The command


def test_with_a_state_it_needs_nothing_else_and_keeps_what_is_held(tmp_path):
    with serving(tmp_path, environment_in(tmp_path), "--state", "kept") as server:
        assert server.address.startswith("http://127.0.0.1:")
        server.hold(doubted("kept"))
        family = descendants(server.process)
    until(lambda: not alive(family))
    with serving(tmp_path, environment_in(tmp_path), "--state", "kept") as again:
        assert [it["document_id"] for it in again.held()] == ["kept"]
        assert again.address.partition("#")[2] != server.address.partition("#")[2]


def test_a_private_redis_gets_no_advice_to_run_a_command_that_cannot_reach_it(tmp_path):
    with ScriptedServer(lambda _: error(401)) as model:
        environment = environment_in(tmp_path, **model_settings(model))
        with serving(tmp_path, environment, "--state", "kept") as server:
            server.http.post("/v1/documents", json={"source": SOURCE})
            page = until(lambda: "are paused" in (text := server.http.get("/").text) and text)
    assert "sumgate resume" not in page


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_with_a_local_model_one_request_returns_its_notes(tmp_path, real_model):
    """The fixture has imported the model, so that the server starts in time."""
    # Not CAPTIONS: on a text about ferries, so small a model copies the prompt's own example.
    said = (
        "The library board voted to open on Sundays from May, between ten and four. "
        "To pay for the staff, the library will close two hours earlier on Tuesdays. "
        "The board will look at the number of visitors after six months, and then decide again."
    )
    with serving(tmp_path, environment_in(tmp_path), "--local-model", MODEL) as server:
        file = {"file": ("board.vtt", f"WEBVTT\n\n00:05.000 --> 00:30.000\n<v Ann>{said}\n")}
        answer = server.http.post("/v1/documents?wait=900", files=file, timeout=1000)
        record, family = answer.json(), descendants(server.process)
        assert (answer.status_code, record["usage"]["completion_tokens"] > 0) == (200, True)
        # So small a model may invent, and then its summary waits for a review.
        assert record["points"] or server.held(), record
        assert any("ollama" in process.name() for process in family)
    until(lambda: not alive(family))


def test_a_token_for_other_machines_is_not_printed_into_a_log(server, tmp_path):
    # On a port that is taken, so that it could not listen even if it tried.
    done = sumgate(tmp_path, "serve", "--host", "0.0.0.0", "--port", urlsplit(server.url).port)
    assert (done.returncode, done.stdout, "SUMGATE_HTTP_TOKEN" in done.stderr) == (2, "", True)


def test_a_port_that_is_taken_is_named(server, tmp_path):
    done = sumgate(tmp_path, "serve", "--port", urlsplit(server.url).port)
    assert (done.returncode, "cannot listen on 127.0.0.1" in done.stderr) == (2, True)
