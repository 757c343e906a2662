"""The calls that a draft can need. Each asks a back end, judges the reply and brings back news.

They need no Redis and change no state, so a worker and `gate` make them alike.
"""

import json
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from sumgate import clock
from sumgate.backends.factory import Backends
from sumgate.language.detect import language_of
from sumgate.models.calls import NO_VERIFIER, CallFailed, ChatReply, Text, Translation, is_failure
from sumgate.models.chunk import Usage
from sumgate.models.records import TRANSLATIONS, AttemptKind, Cause
from sumgate.models.state import ChunkState, DocumentState, Health
from sumgate.models.verdict import Action, Finding, Reason, Severity, Verdict, as_json
from sumgate.models.work import Queue, ServerRole
from sumgate.policy import history, outages, requests
from sumgate.policy.choosing import Choice
from sumgate.policy.mending import REMEDY, Mending
from sumgate.policy.news import Facts, Failed, Judged, Probed, Stopped
from sumgate.policy.transitions import job_of
from sumgate.profiles import Profile
from sumgate.rules.case import Task, Translated, Written
from sumgate.rules.translation import MEANING_CHANGED, ways_back
from sumgate.rules.verdicts import judge
from sumgate.runtime.verifying import verify

# For the daily ceiling, when a server does not report usage.
CHARACTERS_A_TOKEN = 3

_State = ChunkState | DocumentState


class _Impossible(Exception):
    """There is nobody to call. Its argument is the `Cause`."""


class Call(ABC):
    """Planned first and made later, since a worker needs a place at the server of its `role`."""

    role: ServerRole

    def __init__(self, state: _State, profile: Profile) -> None:
        assert state.draft
        draft = self._draft = state.draft
        self._profile = profile
        self._shape = profile.rulebook.shape_for(draft.purpose)
        self._task = Task(draft.source, draft.language, state.metadata, draft.purpose)
        self._task.context = draft.context or ""
        if isinstance(state, DocumentState) and draft.parts:
            self._task.parts = draft.parts
            self._task.max_points = profile.settings.max_document_points
            self._task.waived = {(rule, "*") for rule in state.waived}
        self._started = time.monotonic()

    def make(self, health: Health) -> Judged | Failed | Probed:
        """`health` is what is known of the server's other calls."""
        probing = outages.wants_probe(self._draft, health)
        try:
            return Probed(_tokens(self._probe())) if probing else self._ask()
        except CallFailed as error:
            if probing and error.failure in outages.OWN:
                return Probed()
            facts, tokens = self._facts(error.usage), _tokens(error.usage)
            failed = Failed(error, health, facts, tokens, probing, chance=random.random())
        if outages.wants_comparison(self._draft, failed, clock.now(), self._profile.settings):
            with suppress(CallFailed):
                failed.tokens += _tokens(self._probe())
                failed.alone = True
        return failed

    @abstractmethod
    def _ask(self) -> Judged:
        """Raises `CallFailed`."""

    @abstractmethod
    def _probe(self) -> Usage | None:
        """Asks the same server for something trivial, and new to any cache in front of it."""

    def _facts(self, usage: Usage | None, model: str | None = None) -> Facts:
        duration = round((time.monotonic() - self._started) * 1000, 1)
        fallback = self.role in (ServerRole.FALLBACK_MODEL, ServerRole.FALLBACK_TRANSLATOR)
        return Facts(duration_ms=duration, fallback=fallback, usage=usage, model=model)


class _Generation(Call):
    def __init__(self, state: _State, profile: Profile, to: Backends) -> None:
        super().__init__(state, profile)
        if to.generator is None:
            raise _Impossible(Cause.NO_MODEL)
        request = requests.generation_request(self._draft, profile)
        generator = to.fallback_generator if request and request.fallback else to.generator
        if request is None or generator is None:
            raise _Impossible(Cause.REFUSED)
        self.role = ServerRole.FALLBACK_MODEL if request.fallback else ServerRole.MODEL
        self._generator, self._mending = generator, Mending.of(self._draft, self._shape)
        self._request = self._mending.request(request, self._draft) if self._mending else request

    def _ask(self) -> Judged:
        draft, profile = self._draft, self._profile
        is_needed = not self._mending or bool(self._mending.doubts)
        reply = self._generator.generate(self._request) if is_needed else ChatReply("{}", "stop")
        texts = [reply.text or "", *(message["content"] for message in self._request.messages)]
        reply, mends = self._mending.apply(reply) if self._mending else (reply, [])
        facts = self._facts(reply.usage, reply.model)
        facts["finish_reason"] = reply.finish_reason
        choice = Choice.of(draft, self._shape, profile.settings)
        text = self._shape.without_absent(choice.answer_in(reply.text) if choice else reply.text)
        task = requests.with_prompt(self._task, draft, profile)
        verdict = judge(task, Written(text, reply.finish_reason), profile.rulebook)
        verdict.warnings += mends
        if not is_needed:
            return Judged(AttemptKind.GENERATED, verdict, self._shape, text, Facts(remedy=REMEDY))
        tokens = _tokens(reply.usage) if reply.usage else sum(map(len, texts)) // CHARACTERS_A_TOKEN
        return Judged(AttemptKind.GENERATED, verdict, self._shape, text, facts, tokens)

    def _probe(self) -> Usage | None:
        question = {"role": "user", "content": f"Write {time.time_ns()} as JSON."}
        request = replace(self._request, messages=[question], max_tokens=16)
        return self._generator.generate(request).usage

    def _facts(self, usage: Usage | None, model: str | None = None) -> Facts:
        settings = self._profile.settings
        configured = settings.fallback_model if self._request.fallback else settings.model
        facts = super()._facts(usage, model or configured)
        facts["remedy"] = self._request.remedy
        return facts


class _TranslatorCall(Call):
    """Of the fields that have no translation yet; or, once all have one, of those back again."""

    def __init__(self, state: _State, profile: Profile, to: Backends) -> None:
        super().__init__(state, profile)
        draft = self._draft
        tried = history.counted(draft, *TRANSLATIONS)
        second = to.fallback_translator if tried else None
        # The way back is the same translator's, unless only the first one knows it.
        if second and draft.is_to_be_translated_back and (second.one_way or not tried[-1].fallback):
            second = None
        if (translator := second or to.translator) is None:
            raise _Impossible(Cause.NO_TRANSLATOR)
        same = (attempt for attempt in tried if attempt.fallback == bool(second))
        if any(is_failure(finding) for attempt in same for finding in attempt.findings):
            raise _Impossible(Cause.REFUSED)
        assert draft.language
        self.role = ServerRole.FALLBACK_TRANSLATOR if second else ServerRole.TRANSLATOR
        self._translator, self._target = translator, draft.language
        self._task.waived = {*self._task.waived, *history.waived(draft)}
        self._advice = {each.field: each.advice for last in tried[-1:] for each in last.findings}
        self._made = sum(attempt.kind is AttemptKind.TRANSLATED for attempt in draft.attempts)
        used = len(history.counted(draft, AttemptKind.TRANSLATED))
        used += not draft.is_to_be_translated_back
        # Nobody reviews a document's own drafts.
        self._is_last = isinstance(state, ChunkState) and used >= profile.settings.max_translations
        self._value = as_json(draft.summary)
        self._originals = self._shape.fields(self._value).prose

    def _ask(self) -> Judged:
        return self._ask_back() if self._draft.is_to_be_translated_back else self._ask_forward()

    def _ask_forward(self) -> Judged:
        draft = self._draft
        paths = [path for path in draft.untranslated if path not in draft.unconfirmed]
        asked = [self._text(path) for path in paths]
        reply = self._translator.translate(asked, self._target, self._made + 1)
        texts = dict(zip(paths, reply.texts, strict=True))
        so_far = draft.unconfirmed | texts
        judged = self._judged(AttemptKind.TRANSLATED, [reply], texts, so_far)
        verdict = judged.verdict
        failed = {each.field for each in verdict.findings if verdict.action is Action.TRANSLATE}
        passed = {path: text for path, text in so_far.items() if path not in failed}
        goes_back = draft.unconfirmed or (not self._translator.one_way and self._ways_back(passed))
        if goes_back and verdict.action is not Action.HOLD:
            judged.unconfirmed = passed
            # What passed is judged again on its way back, and its remarks are recorded then.
            verdict.warnings = []
            if not failed:
                judged.verdict = Verdict(action=Action.ACCEPT, reason=None, summary=None)
        return judged

    def _ask_back(self) -> Judged:
        texts = self._draft.unconfirmed
        ways, replies, back = self._ways_back(texts), [], dict[str, str]()
        for language in dict.fromkeys(ways.values()):
            paths = [path for path in ways if ways[path] == language]
            # Without instructions or advice, which could give the original away.
            asked = [Text(texts[path], self._target) for path in paths]
            replies.append(self._translator.translate_back(asked, language, self._made))
            back.update(zip(paths, replies[-1].texts, strict=False))
        return self._judged(AttemptKind.TRANSLATED_BACK, replies, back, texts, back)

    def _judged(
        self,
        kind: AttemptKind,
        replies: list[Translation],
        answer: dict[str, str],
        texts: dict[str, str],
        back: dict[str, str] | None = None,
    ) -> Judged:
        usage = Usage.total([reply.usage for reply in replies if reply.usage])
        facts = self._facts(usage, replies[0].model if replies else None)
        translated = Translated(self._value, texts, self._draft.support, back)
        verdict = judge(self._task, translated, self._profile.rulebook)
        if self._is_last and {each.rule for each in verdict.findings} == {MEANING_CHANGED}:
            verdict = self._held(translated) or verdict
        written = json.dumps(answer, ensure_ascii=False)
        return Judged(kind, verdict, self._shape, written, facts, _tokens(usage))

    def _held(self, translated: Translated) -> Verdict | None:
        """The rule also refuses some right translations, so a person decides if all else passes."""
        rulebook = self._profile.rulebook
        settings = rulebook.settings.with_severities({MEANING_CHANGED: Severity.HOLD})
        verdict = judge(self._task, translated, replace(rulebook, settings=settings))
        return verdict if verdict.action is Action.HOLD else None

    def _ways_back(self, texts: dict[str, str]) -> dict[str, str]:
        return ways_back(self._task, self._originals, texts, self._profile.rulebook)

    def _text(self, path: str) -> Text:
        text = self._originals[path]
        return Text(text, language_of(text), self._draft.instructions, self._advice.get(path))

    def _probe(self) -> Usage | None:
        number = Text(str(time.time_ns()), self._text(self._draft.untranslated[0]).language)
        return self._translator.translate([number], self._target, 1).usage


class _VerifierCall(Call):
    role = ServerRole.VERIFIER

    def __init__(self, state: _State, profile: Profile, to: Backends) -> None:
        super().__init__(state, profile)
        self._verifier = to.verifier

    def _ask(self) -> Judged:
        draft, rulebook = self._draft, self._profile.rulebook
        if self._verifier is None:
            # Another worker's settings asked for it.
            unverified = Verdict(
                action=Action.HOLD,
                reason=Reason.MODEL_FAILED,
                findings=[Finding(reason=Reason.MODEL_FAILED, rule=NO_VERIFIER)],
                shape=draft.shape,
                summary=draft.summary,
                support=draft.support,
            )
            return Judged(AttemptKind.VERIFIED, unverified, self._shape)
        verdict, reply = verify(self._task, draft.summary, draft.support, rulebook, self._verifier)
        facts, tokens = self._facts(reply.usage, reply.model), _tokens(reply.usage)
        return Judged(AttemptKind.VERIFIED, verdict, self._shape, None, facts, tokens)

    def _probe(self) -> Usage | None:
        assert self._verifier
        sentence = f"The number is {time.time_ns()}."
        return self._verifier.verify(f"{sentence} That is all.", [sentence]).usage


_CALLS: dict[Queue, Callable[[_State, Profile, Backends], Call]] = {
    Queue.REGENERATE: _Generation,
    Queue.TRANSLATE: _TranslatorCall,
    Queue.VERIFY: _VerifierCall,
}


def plan_call(state: _State, profile: Profile, backends: Backends) -> Call | Stopped:
    """The call that the state's draft needs, or why there can be none."""
    assert state.draft
    try:
        return _CALLS[job_of(state.draft)](state, profile, backends)
    except _Impossible as impossible:
        return Stopped(*impossible.args)


def _tokens(usage: Usage | None) -> int:
    return usage.total_tokens if usage else 0
