"""A summary of a prompt that the server cut is never accepted, and a whole one always is."""

import pytest

from sumgate import gate
from support.commands import model_settings
from support.scripted import ScriptedServer, chat
from support.texts import GOOD, SOURCE

# What is left of a prompt that is over the context, by Ollama's version and the model's `num_keep`.
CUTS = {
    "to the context": lambda context: context,
    "to one less": lambda context: context - 1,
    "to half": lambda context: context - (context - 4) // 2,
    "to half, with a start token": lambda context: context - (context - 5) // 2,
    "to half, for Llama 3": lambda context: context - (context - 25) // 2,
}


@pytest.fixture(scope="module")
def _server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def server(_server):
    _server.requests.clear()
    _server.loaded = None
    return _server


def serve(server, seen_as, size, context=4096, cut=CUTS["to half"], written=20):
    """The first prompt has `size` tokens, and each further word is one more."""

    def handler(request):
        tokens = size + len(request.text.split()) - len(server.requests[0].text.split())
        read = tokens if tokens < context else cut(context)
        reply = chat(GOOD, usage={"prompt_tokens": read, "completion_tokens": written})
        reply.body["system_fingerprint"] = "fp_ollama" if "ollama" in seen_as else None
        return reply

    server.handler = handler
    if seen_as == "ollama":
        name = model_settings(server)["model"]
        server.loaded = [
            {"name": "other:latest", "context_length": 100_000},
            {"name": f"{name}:latest", "context_length": context},
        ]


def outcome(server):
    record = gate(SOURCE, language="en", **model_settings(server))
    return [record.status, *(finding.rule for finding in record.attempts[-1].findings)]


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize(
    ("seen_as", "context"),
    [
        *(("ollama", context) for context in (300, 3333, 4096)),
        ("ollama that hides its context", 3333),
        *(("a gateway", context) for context in (2048, 4096, 40960)),
    ],
)
def test_a_cut_prompt_is_an_overflow(server, seen_as, context, cut):
    serve(server, seen_as, context + 50, context, CUTS[cut])
    assert outcome(server) == ["failed", "context_overflow"]


def test_an_answer_that_pushed_the_prompt_out_of_the_context_is_an_overflow(server):
    serve(server, "ollama", 3900, written=400)
    assert outcome(server) == ["failed", "context_overflow"]


@pytest.mark.parametrize(
    ("seen_as", "size", "requests"),
    [
        ("ollama", 317, 1),
        ("ollama", 3500, 1),
        ("ollama", 2051, 2),
        ("ollama that hides its context", 317, 2),
        ("a gateway", 3333, 1),
        ("a gateway", 2051, 2),
    ],
)
def test_a_whole_prompt_passes_and_only_a_doubtful_count_costs_a_request(
    server, seen_as, size, requests
):
    serve(server, seen_as, size)
    assert (outcome(server), len(server.requests)) == (["accepted"], requests)


@pytest.mark.parametrize("uncached", [1, 8, 150])
def test_a_server_that_counts_only_what_it_had_not_cached_raises_no_alarm(server, uncached):
    def handler(request):
        new = len(request.text.split()) - len(server.requests[0].text.split())
        # Five tokens end each prompt.
        reply = chat(GOOD, usage={"prompt_tokens": new + 5 if new else uncached})
        reply.body["system_fingerprint"] = "fp_ollama"
        return reply

    server.handler = handler
    assert outcome(server) == ["accepted"]
