"""Tells whether a server dropped a part of a prompt without saying so, as Ollama does.

By its version, Ollama cuts a prompt to its context, to one token less, or to half of it and a few
tokens more, and reports what is left. So a count that may be one of these is put to the test: a
longer prompt is sent, and if both were cut, both count the same.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from sumgate.backends.completions import Completion, usage_of
from sumgate.backends.failures import is_rejection
from sumgate.backends.http import Endpoint
from sumgate.models.calls import CallFailed, ChatRequest

# Half of the tokens at a prompt's start that a model keeps (`num_keep`): 4, or 24 for Llama 3.
_USUALLY_KEPT, _MOST_KEPT = 13, 128
_USUAL_STEP = 1024
_FEW_TOKENS = 100


def was_cut(
    completion: Completion,
    request: ChatRequest,
    send: Callable[[ChatRequest], Completion],
    context_size: Callable[[], int | None],
) -> bool:
    usage = usage_of(completion)
    if not (usage and (read := usage.prompt_tokens)):
        return False
    # A gateway may hide Ollama. Others charge for the test, so only the usual sizes get it.
    suspect = read >= _USUAL_STEP - 1 and (read + 1) % _USUAL_STEP <= _USUALLY_KEPT + 1
    if completion.system_fingerprint == "fp_ollama" or "ollama" in (completion.model or ""):
        context = context_size()
        # When an answer outgrows the context, half of the prompt goes to make room for it.
        if context and read + usage.completion_tokens > context + 1:
            return True
        suspect |= not context or read >= context - 1 or 0 <= read - context // 2 <= _MOST_KEPT
    return suspect and _count_of_longer(request, read, send) == read


def ollama_context(endpoint: Endpoint, model: str, deadline: float) -> int | None:
    """The loaded model's. None from an old Ollama, or through a proxy that hides it."""
    with suppress(CallFailed, TypeError, KeyError, AttributeError, ValueError):
        for loaded in endpoint.get_beside("../../api/ps", deadline).json()["models"]:
            if loaded["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                return int(loaded["context_length"])
    return None


def _count_of_longer(
    request: ChatRequest, read: int, send: Callable[[ChatRequest], Completion]
) -> int | None:
    *earlier, last = request.messages
    # A server that counts only what it had not cached must not reach the same count by chance.
    more = " ok" * (_FEW_TOKENS if read < _FEW_TOKENS else 3)
    longer = last | {"content": last["content"] + more}
    try:
        usage = usage_of(send(replace(request, messages=[*earlier, longer], max_tokens=1)))
    except CallFailed as failed:
        if is_rejection(failed):
            return None
        raise
    return usage.prompt_tokens if usage else None
