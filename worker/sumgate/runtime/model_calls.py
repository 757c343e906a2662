"""The calls that a draft can need: a generation, a translation or a verification."""

import json
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

from sumgate import clock
from sumgate.backends.factory import Backends
from sumgate.language.detect import language_of
from sumgate.models.calls import (
    NO_VERIFIER,
    ChatRequest,
    Generator,
    Text,
    Translator,
    Verifier,
    is_failure,
)
from sumgate.models.chunk import Usage
from sumgate.models.records import AttemptKind, Cause, StoredAttempt
from sumgate.models.state import Draft
from sumgate.models.verdict import Finding, Reason, as_json
from sumgate.models.work import Role
from sumgate.policy import history, requests
from sumgate.policy.routing import counted
from sumgate.profiles import Profile
from sumgate.rules.case import Task
from sumgate.rules.verdicts import Translated, Written, judge
from sumgate.runtime.verifying import verify

# For the daily ceiling, when a server does not report usage.
CHARACTERS_A_TOKEN = 3


class Work(NamedTuple):
    """A draft, with all that a call on its behalf needs."""

    draft: Draft
    metadata: dict[Any, Any]
    profile: Profile
    backends: Backends


class Call(ABC):
    def __init__(self, work: Work, role: Role) -> None:
        draft = self._draft = work.draft
        self.role = role
        self.fallback = role in (Role.FALLBACK_MODEL, Role.FALLBACK_TRANSLATOR)
        self._profile = work.profile
        self._shape = work.profile.rulebook.shape_for(draft.purpose)
        self._task = Task(draft.source, draft.language, work.metadata, draft.purpose)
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
    def __init__(self, work: Work, generator: Generator, request: ChatRequest) -> None:
        super().__init__(work, Role.FALLBACK_MODEL if request.fallback else Role.MODEL)
        self._generator = generator
        self._request = request

    def make(self) -> int:
        draft, profile = self._draft, self._profile
        reply = self._generator.generate(self._request)
        facts = self.facts(reply.usage, reply.model) | {"finish_reason": reply.finish_reason}
        task = requests.with_prompt(self._task, draft, profile)
        text = requests.answer_in(reply, self._request, draft, profile)
        verdict = judge(task, Written(text, reply.finish_reason), profile.rulebook)
        history.record_verdict(
            draft, AttemptKind.GENERATED, verdict, self._shape, text, clock.now(), **facts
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
        settings = self._profile.settings
        configured = settings.fallback_model if self.fallback else settings.model
        return super().facts(usage, model or configured) | {"remedy": self._request.remedy}


class TranslationCall(Call):
    def __init__(self, work: Work, translator: Translator, *, fallback: bool) -> None:
        super().__init__(work, Role.FALLBACK_TRANSLATOR if fallback else Role.TRANSLATOR)
        draft = work.draft
        assert draft.language
        self._translator = translator
        self._value, self._target = as_json(draft.summary), draft.language
        prose = self._shape.fields(self._value).prose
        tried = counted(draft, AttemptKind.TRANSLATED)
        advice = {each.field: each.advice for last in tried[-1:] for each in last.findings}
        self._texts = [
            Text(prose[path], language_of(prose[path]), draft.instructions, advice.get(path))
            for path in draft.untranslated
        ]

    def make(self) -> int:
        draft, target = self._draft, self._target
        number = 1 + sum(attempt.kind is AttemptKind.TRANSLATED for attempt in draft.attempts)
        reply = self._translator.translate(self._texts, target, number)
        facts = self.facts(reply.usage, reply.model)
        texts = dict(zip(draft.untranslated, reply.texts, strict=True))
        task = replace(self._task, waived=history.waived(draft))
        verdict = judge(task, Translated(self._value, texts, draft.support), self._profile.rulebook)
        answer = json.dumps(texts, ensure_ascii=False)
        history.record_verdict(
            draft, AttemptKind.TRANSLATED, verdict, self._shape, answer, clock.now(), **facts
        )
        return reply.usage.total_tokens if reply.usage else 0

    def probe(self) -> int:
        number = Text(str(time.time_ns()), self._texts[0].language)
        usage = self._translator.translate([number], self._target, 1).usage
        return usage.total_tokens if usage else 0


class VerificationCall(Call):
    def __init__(self, work: Work, verifier: Verifier | None) -> None:
        super().__init__(work, Role.VERIFIER)
        self._verifier = verifier

    def make(self) -> int:
        draft, rulebook = self._draft, self._profile.rulebook
        if self._verifier is None:
            # Another worker's settings asked for it.
            missing = Finding(reason=Reason.MODEL_FAILED, rule=NO_VERIFIER)
            history.record_unverifiable(draft, missing, clock.now())
            return 0
        verdict, reply = verify(self._task, draft.summary, draft.support, rulebook, self._verifier)
        facts = self.facts(reply.usage, reply.model)
        history.record_verification(draft, verdict, self._shape, clock.now(), **facts)
        return reply.usage.total_tokens if reply.usage else 0

    def probe(self) -> int:
        assert self._verifier
        sentence = f"The number is {time.time_ns()}."
        usage = self._verifier.verify(f"{sentence} That is all.", [sentence]).usage
        return usage.total_tokens if usage else 0


def plan_call(work: Work) -> Call | Cause:
    """The call that the draft needs, or why there can be none."""
    backends = work.backends
    if work.draft.unverified:
        return VerificationCall(work, backends.verifier)
    if work.draft.untranslated:
        return _plan_translation(work)
    if backends.generator is None:
        return Cause.NO_MODEL
    request = requests.generation_request(work.draft, work.profile)
    generator = backends.fallback_generator if request and request.fallback else backends.generator
    if request is None or generator is None:
        return Cause.REFUSED
    return GenerationCall(work, generator, request)


def _plan_translation(work: Work) -> Call | Cause:
    draft, backends = work.draft, work.backends
    tried = counted(draft, AttemptKind.TRANSLATED)
    second = backends.fallback_translator if tried else None
    translator = second or backends.translator
    if translator is None:
        return Cause.NO_TRANSLATOR
    if any(_refused(attempt) and attempt.fallback == bool(second) for attempt in tried):
        return Cause.REFUSED
    return TranslationCall(work, translator, fallback=bool(second))


def _refused(attempt: StoredAttempt) -> bool:
    return any(map(is_failure, attempt.findings))
