"""Verification by a chat model, and the choice of a local model for `nli`."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from pydantic import BaseModel, TypeAdapter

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

_loading: dict[str, threading.Lock] = {}


class _Ruling(BaseModel):
    quotes: list[str] = []
    supported: bool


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
        answer = first_object(without_reasoning(reply.text or "", source))
        try:
            found = TypeAdapter(list[_Ruling]).validate_python(answer.get("claims"))
        except ValueError:
            found = []
        if len(found) != count:
            detail = f"the reply does not rule on each of {count} claims ({reply.finish_reason})"
            raise CallFailed(Failure.BAD_REQUEST, detail, usage=reply.usage)
        stands = quoted_in(source)
        scores = [
            ruling.supported
            and all(map(stands, ruling.quotes))
            # A single word stands in almost any source, and shows nothing.
            and count_terms(" ".join(ruling.quotes)) >= min(2, count_terms(claim))
            for ruling, claim in zip(found, claims, strict=True)
        ]
        return Verification(list(map(float, scores)), reply.model, reply.usage)


class NliVerifier:
    """The model that is set; or else a small one for English, and a larger one for all else.

    The one for the target language is loaded at once, and the other when a text first needs it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._model(english=tags.same(settings.language or "en", "en"))

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        try:
            model = self._model(english=_is_english(source) and _is_english(" ".join(claims)))
        except SettingsError as error:
            failed = CallFailed(Failure.MISCONFIGURED, str(error))
            failed.quotable = True
            raise failed from None
        return model.verify(source, claims)

    def _model(self, *, english: bool) -> Verifier:
        own = self._settings
        name = own.verifier_model or (ENGLISH_NLI if english else MULTILINGUAL_NLI)
        with _loading.setdefault(name, threading.Lock()):
            return load_nli(name, own.verifier_encoder, own.model_timeout_seconds)


@cache
def load_nli(model: str, encoder: str, timeout: float) -> Verifier:
    """Once in a process, whatever else its profiles differ in."""
    try:
        from sumgate.backends.entailment import EntailmentVerifier
    except ImportError as error:
        raise SettingsError(f"{needs_extra('SUMGATE_VERIFIER: nli', 'verify')} ({error})") from None
    return EntailmentVerifier(model, encoder, timeout=timeout)


def _is_english(text: str) -> bool:
    language = language_of(text)
    return tags.same(language, "en") if language else text.isascii()
