"""Verification by a chat model, and the choice of a local model for `nli`."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from pydantic import BaseModel

from sumgate.errors import SettingsError, needs_extra
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import CallFailed, ChatRequest, Failure, Generator, Verification, Verifier
from sumgate.policy.prompts import verification_messages
from sumgate.rules.support import quoted_in
from sumgate.settings.all import Settings
from sumgate.settings.backends import ENGLISH_NLI, MULTILINGUAL_NLI
from sumgate.shapes.json_answers import first_object
from sumgate.shapes.summary import strict_object
from sumgate.text.passages import count_terms
from sumgate.text.reasoning import without_reasoning

_loading = threading.Lock()


class _Ruling(BaseModel):
    quotes: list[str] = []
    supported: bool


class _Rulings(BaseModel):
    claims: list[_Ruling]


@dataclass
class ChatVerifier:
    """The model's word counts only with a quotation that the source has."""

    _generator: Generator
    _settings: Settings = field(compare=False, repr=False)

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        # The quotations come first, so that the model rules on what it has found.
        ruling = strict_object(
            quotes={"type": "array", "items": {"type": "string"}}, supported={"type": "boolean"}
        )
        count = len(claims)
        rulings = {"type": "array", "items": ruling, "minItems": count, "maxItems": count}
        # A passage is often longer than its claim, and some scripts take a token for each byte.
        budget = self._settings.model_max_tokens + sum(len(claim.encode()) for claim in claims)
        messages, sampling = verification_messages(source, claims), {"temperature": 0, "seed": 1}
        reply = self._generator.generate(
            ChatRequest(messages, strict_object(claims=rulings), budget, {**sampling})
        )
        found = _rulings_in(without_reasoning(reply.text or "", source))
        if len(found) != count:
            detail = f"the reply does not rule on each of {count} claims ({reply.finish_reason})"
            raise CallFailed(Failure.BAD_REQUEST, detail, usage=reply.usage)
        stands = quoted_in(source)
        scores = [
            ruling.supported
            and all(map(stands, ruling.quotes))
            and count_terms(" ".join(ruling.quotes)) >= _enough_words(claim)
            for ruling, claim in zip(found, claims, strict=True)
        ]
        return Verification(list(map(float, scores)), reply.model, reply.usage)


def _enough_words(claim: str) -> float:
    """A single word stands in almost any source, and shows nothing."""
    return min(2, count_terms(claim))


def _rulings_in(answer: str) -> list[_Ruling]:
    try:
        return _Rulings.model_validate(first_object(answer)).claims
    except ValueError:
        return []


def nli_verifier(settings: Settings) -> Verifier:
    timeout = settings.model_timeout_seconds
    load = partial(_load_nli, encoder=settings.verifier_encoder, timeout=timeout)
    if settings.verifier_model:
        return load(settings.verifier_model)
    return NliForTheLanguage(load, settings.language)


@cache
def _load_nli(model: str, encoder: str, timeout: float) -> Verifier:
    """Once in a process, whatever else its profiles differ in."""
    try:
        from sumgate.backends.entailment import EntailmentVerifier
    except ImportError as error:
        raise SettingsError(f"{needs_extra('SUMGATE_VERIFIER: nli', 'verify')} ({error})") from None
    return EntailmentVerifier(model, encoder, timeout=timeout)


class NliForTheLanguage:
    """A small model for English, and a larger one for all else.

    The model for `language` is loaded at once, and the other when a text first needs it.
    """

    def __init__(self, load: Callable[[str], Verifier], language: str | None) -> None:
        self._load = load
        english = language is None or tags.same(language, "en")
        first = ENGLISH_NLI if english else MULTILINGUAL_NLI
        self._loaded = {first: load(first)}

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        english = _is_english(source) and _is_english(" ".join(claims))
        name = ENGLISH_NLI if english else MULTILINGUAL_NLI
        if name not in self._loaded:
            try:
                with _loading:
                    self._loaded[name] = self._load(name)
            except SettingsError as error:
                failed = CallFailed(Failure.MISCONFIGURED, str(error))
                failed.quotable = True
                raise failed from None
        return self._loaded[name].verify(source, claims)


def _is_english(text: str) -> bool:
    language = language_of(text)
    return tags.same(language, "en") if language else text.isascii()
