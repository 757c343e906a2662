import json

import pytest

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.chunks import read_chunks
from sumgate.settings.worker import IntakeSettings

LIMITS = IntakeSettings()
SOURCE = {"custom_id": "a", "source": "The ferry runs twice a day."}


def replied(body, custom_id="a", status=200):
    response = {"status_code": status, "body": body}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None}


def completion(custom_id="a", **message):
    choice = {"message": {"content": f"answer {custom_id}"} | message, "finish_reason": "length"}
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "prompt_tokens_details": {}}
    return replied({"model": "small", "choices": [choice], "usage": usage}, custom_id)


@pytest.fixture
def join(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def join(batch, sources):
        for name, rows in (("batch", batch), ("sources", sources)):
            (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        found = read_chunks("batch", LIMITS, sources="sources", warn=pytest.fail)
        return [str(chunk) if isinstance(chunk, InvalidChunk) else chunk for _, chunk in found]

    return join


def test_unordered_answers_meet_their_sources(join):
    second = {"custom_id": "b", "source": "B", "document_id": "d", "metadata": {"n": 2**70}}
    b, a = join([completion("b"), completion("a")], [SOURCE | {"error": "old"}, second])
    assert (b.document_id, b.source, b.output, b.metadata) == ("d", "B", "answer b", {"n": 2**70})
    assert (a.document_id, a.output, a.error) == ("a", "answer a", None)
    assert (a.finish_reason, a.model, a.usage.total_tokens) == ("length", "small", 12)


def test_a_source_without_custom_id_is_found_by_its_document_id(join):
    (chunk,) = join([completion("7")], [{"document_id": 7, "source": "S"}])
    assert chunk.output == "answer 7"


@pytest.mark.parametrize("status", [200.0, "200", None])
def test_success_is_known_however_its_status_is_written(status, join):
    (chunk,) = join([replied(completion()["response"]["body"], status=status)], [SOURCE])
    assert (chunk.output, chunk.error) == ("answer a", None)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (
            {"custom_id": "a", "response": None, "error": {"code": "expired", "message": "Late"}},
            "expired: Late",
        ),
        (replied({"error": {"code": "bad", "message": "No"}}, status=400), "bad: No"),
        (replied(None, status=500), "HTTP 500"),
        (completion(content=None, refusal="I will not"), "refusal: I will not"),
        (completion(content=None), None),
        (replied({"choices": []}), None),
    ],
)
def test_a_failed_request_is_a_failed_call(line, error, join):
    (chunk,) = join([line], [SOURCE])
    assert (chunk.answered, chunk.output, chunk.error) == (True, None, error)


def test_a_batch_for_the_responses_api_is_read(join):
    body = {
        "output": [{"type": "reasoning"}, {"content": [{"type": "output_text", "text": "cut"}]}],
        "incomplete_details": {"reason": "max_output_tokens"},
        "usage": {"input_tokens": 4, "output_tokens": 1},
    }
    (chunk,) = join([replied(body)], [SOURCE])
    assert (chunk.output, chunk.finish_reason, chunk.usage.total_tokens) == ("cut", "length", 5)


def test_lines_with_no_partner_are_named_on_both_sides(join):
    batch = [completion("x"), completion(), replied({"data": []})]
    found = join(batch, [SOURCE, SOURCE | {"custom_id": "y"}, {"source": "S"}])
    assert [each for each in found if isinstance(each, str)] == [
        "sources, line 3: custom_id: is required",
        "custom_id 'x' has no source in sources",
        "response.body: is neither a chat completion nor a response",
        "sources, line 2: custom_id 'y' has no answer in batch",
    ]
    assert len(found) == 5


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ([SOURCE, SOURCE], "line 2: custom_id 'a' is on line 1 too"),
        ([completion()], "this is Batch output"),
        ([{"custom_id": "a", "method": "POST", "body": {}}], "this is a Batch request"),
    ],
)
def test_sources_that_cannot_serve_stop_the_command(sources, cause, join):
    with pytest.raises(SumgateError, match=cause):
        join([completion()], sources)


def test_a_batch_file_alone_asks_for_its_sources(tmp_path):
    (tmp_path / "batch").write_text(json.dumps(completion()))
    with pytest.raises(SumgateError, match="--sources"):
        list(read_chunks(str(tmp_path / "batch"), LIMITS, warn=pytest.fail))


def test_anthropics_results_are_read_too(join):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 3}
    text = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "The ferry"}]
    tool = [{"type": "tool_use", "name": "notes", "input": {"headline": "Ferry"}}]
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    results = [
        {"message": {"content": text, "stop_reason": "max_tokens", "usage": usage, "model": "m"}},
        {"message": {"content": tool, "stop_reason": "tool_use"}},
        {"type": "errored", "error": failure},
        {"type": "expired"},
    ]
    cut, called, errored, expired = join(
        [{"custom_id": n, "result": {"type": "succeeded"} | it} for n, it in enumerate(results)],
        [SOURCE | {"custom_id": n} for n in range(4)],
    )
    assert (cut.output, cut.finish_reason, cut.model) == ("The ferry", "length", "m")
    assert (cut.usage.prompt_tokens, cut.usage.cached_tokens, cut.usage.total_tokens) == (
        25,
        20,
        28,
    )
    assert (json.loads(called.output), called.finish_reason) == ({"headline": "Ferry"}, "stop")
    assert "Overloaded" in errored.error and expired.error == "expired"
