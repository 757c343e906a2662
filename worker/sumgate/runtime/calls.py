"""The two kinds of call that a draft can need: a generation and a translation."""

import json
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

from sumgate.backends.factory import Backends
from sumgate.judging.language.detect import language_of
from sumgate.models.calls import ChatRequest, Failure, Generator, Text, Translator
from sumgate.models.chunk import Usage
from sumgate.models.records import AttemptKind, Cause, StoredAttempt
from sumgate.models.state import Draft
from sumgate.models.verdict import Reason
from sumgate.policy import history
from sumgate.policy.routing import counted
from sumgate.prompting import remedies, replies
from sumgate.rechecking import recheck, recheck_title
from sumgate.settings.all import Settings

# For the daily ceiling, when a server does not report usage.
CHARACTERS_A_TOKEN = 3


class Call(ABC):
    def __init__(self, draft: Draft, settings: Settings, *, fallback: bool) -> None:
        self.fallback = fallback
        self._draft = draft
        self._settings = settings
        self._started = time.monotonic()

    @abstractmethod
    def make(self) -> int:
        """Call, judge and record. Returns the tokens spent; raises `CallFailed`."""

    @abstractmethod
    def probe(self) -> int:
        """Ask the same server for something trivial, and new to any cache in front of it."""

    def facts(self, usage: Usage | None, model: str | None = None) -> dict[str, Any]:
        duration = round((time.monotonic() - self._started) * 1000, 1)
        return {"duration_ms": duration, "fallback": self.fallback, "usage": usage, "model": model}


class GenerationCall(Call):
    def __init__(
        self, draft: Draft, settings: Settings, generator: Generator, request: ChatRequest
    ) -> None:
        super().__init__(draft, settings, fallback=request.fallback)
        self._generator = generator
        self._request = request

    def make(self) -> int:
        draft, settings = self._draft, self._settings
        reply = self._generator.generate(self._request)
        facts = self.facts(reply.usage, reply.model) | {"finish_reason": reply.finish_reason}
        if draft.purpose == "title":
            title = replies.judge_title_reply(
                reply, source=draft.source, target=draft.language, settings=settings
            )
            verdict = history.as_summary(title)
        else:
            verdict = replies.judge_reply(
                draft.source, reply, target=draft.language, settings=settings
            )
        history.record_verdict(
            draft, AttemptKind.GENERATED, verdict, reply.text, time.time(), **facts
        )
        if reply.usage:
            return reply.usage.total_tokens
        texts = [reply.text or "", *(message["content"] for message in self._request.messages)]
        return sum(map(len, texts)) // CHARACTERS_A_TOKEN

    def probe(self) -> int:
        question = {"role": "user", "content": f"Write {time.time_ns()} as JSON."}
        request = replace(self._request, messages=[question], max_tokens=16)
        usage = self._generator.generate(request).usage
        return usage.total_tokens if usage else 0

    def facts(self, usage: Usage | None, model: str | None = None) -> dict[str, Any]:
        configured = self._settings.fallback_model if self.fallback else self._settings.model
        return super().facts(usage, model or configured) | {"remedy": self._request.remedy}


class TranslationCall(Call):
    def __init__(
        self, draft: Draft, settings: Settings, translator: Translator, *, fallback: bool
    ) -> None:
        super().__init__(draft, settings, fallback=fallback)
        assert draft.summary and draft.language
        self._translator = translator
        self._summary, self._target = draft.summary, draft.language
        fields = draft.summary.fields()
        self._texts = [Text(fields[name], language_of(fields[name])) for name in draft.untranslated]

    def make(self) -> int:
        draft, rules, target = self._draft, self._settings, self._target
        number = 1 + sum(attempt.kind is AttemptKind.TRANSLATED for attempt in draft.attempts)
        reply = self._translator.translate(self._texts, target, number)
        facts = self.facts(reply.usage, reply.model)
        texts = dict(zip(draft.untranslated, reply.texts, strict=True))
        if draft.purpose == "title":
            title = recheck_title(
                self._summary.headline,
                reply.texts[0],
                source=draft.source,
                target=target,
                rules=rules,
            )
            verdict = history.as_summary(title)
            verdict.summary = verdict.summary or self._summary
        else:
            verdict = recheck(draft.source, self._summary, texts, target=target, rules=rules)
        answer = json.dumps(texts, ensure_ascii=False)
        history.record_verdict(draft, AttemptKind.TRANSLATED, verdict, answer, time.time(), **facts)
        return reply.usage.total_tokens if reply.usage else 0

    def probe(self) -> int:
        number = Text(str(time.time_ns()), self._texts[0].language)
        usage = self._translator.translate([number], self._target, 1).usage
        return usage.total_tokens if usage else 0


def plan_call(draft: Draft, backends: Backends, settings: Settings) -> Call | Cause:
    """The call that the draft needs, or why there can be none."""
    if draft.untranslated:
        return _plan_translation(draft, backends, settings)
    if backends.generator is None:
        return Cause.NO_MODEL
    # After an operator's retry, a model that refused before is asked again.
    earlier = [a for a in draft.attempts[: draft.counted_from] if a.reason != Reason.MODEL_FAILED]
    attempts = earlier + draft.attempts[draft.counted_from :]
    if draft.purpose == "title":
        request = remedies.title_request(
            draft.source.split("\n"), language=draft.language, attempts=attempts, settings=settings
        )
    else:
        request = remedies.summary_request(
            draft.source,
            language=draft.language,
            instructions=draft.instructions,
            attempts=attempts,
            settings=settings,
        )
    generator = backends.fallback_generator if request and request.fallback else backends.generator
    if request is None or generator is None:
        return Cause.REFUSED
    return GenerationCall(draft, settings, generator, request)


def _plan_translation(draft: Draft, backends: Backends, settings: Settings) -> Call | Cause:
    tried = counted(draft, AttemptKind.TRANSLATED)
    second = backends.fallback_translator if tried else None
    translator = second or backends.translator
    if translator is None:
        return Cause.NO_TRANSLATOR
    if any(_refused(attempt) and attempt.fallback == bool(second) for attempt in tried):
        return Cause.REFUSED
    return TranslationCall(draft, settings, translator, fallback=bool(second))


def _refused(attempt: StoredAttempt) -> bool:
    return any(finding.rule in tuple(Failure) for finding in attempt.findings)
