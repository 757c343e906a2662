"""Mends doubted claims: asks about them with their passages alone, and puts the answers in place.

The result is a new answer like any other: it uses an attempt, and the whole of it is judged.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import ChatReply, ChatRequest
from sumgate.models.records import AttemptKind
from sumgate.models.state import Draft
from sumgate.models.verdict import Observation, as_answer, as_json
from sumgate.policy import prompts
from sumgate.policy.doubts import Doubt, doubts_in, parts_of, with_speaker
from sumgate.shapes.claims import claims_of
from sumgate.shapes.json_answers import first_object
from sumgate.shapes.shape import JsonShape, Shape
from sumgate.shapes.strict import part_at
from sumgate.shapes.summary import strict_object
from sumgate.shapes.values import parts, with_parts
from sumgate.text.captions import speech_of
from sumgate.text.cleaning import without_marker
from sumgate.text.measuring import excerpt
from sumgate.text.passages import Passages
from sumgate.text.sentences import ends_sentence, sentences

REMEDY = "mend_claim"
CORRECTED, DROPPED = "claim_corrected", "claim_dropped"

_MOST_CLAIMS = 3
# A longer object is a section, with claims of its own that nobody doubts.
_LONGEST_CLAIM = 600
# The rules name one passage. The next may be where a meeting changes its mind.
_PASSAGES_A_CLAIM = 2
# What models write where they were asked for null.
_NOT_SAID = re.compile(
    r"(?i)\W*(?:(?:null|none|n/a)?\W*\Z|the (?:text|source|passage) does(?: not|n['’]t) )"
)


@dataclass(frozen=True)
class Mending:
    shape: Shape
    value: Any
    doubts: dict[str, Doubt]
    """By their keys in the request and in its reply."""
    passages: str
    language: str | None

    @classmethod
    def of(cls, draft: Draft, shape: Shape) -> Self | None:
        """None if it is better to ask for the whole again."""
        tried = [a for a in draft.attempts[draft.counted_from :] if a.kind != AttemptKind.OUTAGE]
        best, last = draft.best, tried[-1] if tried else None
        if not (best and last and best.verified_in == last.number):
            return None
        if last.kind is AttemptKind.VERIFIED:
            return None
        if last.remedy == REMEDY or draft.purpose == "title" or best.shape != shape.kind:
            return None
        value, source = as_json(best.summary), speech_of(draft.source)
        doubts = doubts_in(value, last.findings)
        # Passages are found by their words, so in another language the right one would be missed.
        language, written = language_of(source), language_of(_words_in(value))
        if language and written and not tags.same(language, written):
            return None
        if _are_too_much(doubts, value, shape) or not (passages := _passages(doubts, source)):
            return None
        keyed = {f"claim_{number}": doubt for number, doubt in enumerate(doubts, 1)}
        return cls(shape, value, keyed, passages, language)

    def request(self, whole: ChatRequest, draft: Draft) -> ChatRequest:
        """In place of the request for a `whole` answer, to the same model."""
        claims = {key: doubt.claim for key, doubt in self.doubts.items()}
        advice = (f.advice for doubt in self.doubts.values() for f in doubt.findings if f.advice)
        messages = prompts.mending_messages(
            self.passages,
            claims,
            language=self.language,
            context=draft.context,
            instructions=draft.instructions or "",
            remedy=" ".join(dict.fromkeys(advice)),
        )
        asked: dict[str, dict[str, Any]] = {}
        for key, doubt in self.doubts.items():
            own = {"type": "string"}
            if whole.custom and whole.schema:
                own = part_at(whole.schema, self.value, doubt.path)
            asked[key] = {"anyOf": [own, {"type": "null"}]} if self._can_drop(doubt) else own
        schema = strict_object(**asked)
        if whole.schema and "$ref" in str(asked):
            schema["$defs"] = whole.schema.get("$defs", {})
        return replace(whole, messages=messages, schema=schema, remedy=REMEDY)

    def apply(self, reply: ChatReply) -> tuple[ChatReply, list[Observation]]:
        """The whole answer, and what was done to it.

        A caller's own function may answer any request with a whole summary. That is left as it is.
        """
        if (answers := self._answers_in(reply.text or "")) is None:
            if not self._is_only_about_the_passages(reply.text or ""):
                return reply, []
            answers = {}
        changes: list[tuple[Doubt, Any]] = []
        for key, doubt in self.doubts.items():
            answer = answers.get(key, doubt.claim)
            if answer is None or (isinstance(answer, str) and _NOT_SAID.match(answer)):
                changes += [(doubt, None)] if self._can_drop(doubt) else []
            elif self._is_correction(answer, doubt):
                changes.append((doubt, answer))
        done = [
            Observation(rule=DROPPED if new is None else CORRECTED, evidence=excerpt(doubt.text))
            for doubt, new in changes
        ]
        return replace(reply, text=as_answer(self._with(changes)), finish_reason="stop"), done

    def _answers_in(self, text: str) -> Mapping[str, Any] | None:
        if "{" in text:
            found = first_object(text)
            return found if found.keys() & self.doubts.keys() else None
        # Bare sentences must not pass for a whole summary in prose.
        said = [without_marker(sentence) for sentence in sentences(text)]
        if isinstance(self.value, str) and 0 < len(said) <= len(self.doubts):
            is_list = text.lstrip().startswith("[")
            if is_list or len(said) < len(self.doubts):
                return {}
            return dict(zip(self.doubts, said, strict=True))
        return None

    def _is_only_about_the_passages(self, text: str) -> bool:
        """Such a reply may have the shape, but as the whole answer it would lose the rest."""
        is_short = 2 * len(text) < len(_words_in(self.value))
        return is_short and bool(Passages(self.passages).nearest(text))

    def _is_correction(self, answer: Any, doubt: Doubt) -> bool:
        """A remark, or anything else that is about neither the claim nor its passage, is none."""
        if answer == doubt.claim or isinstance(answer, str) != isinstance(doubt.claim, str):
            return False
        topic = Passages(f"{self.passages}\n{_words_in(doubt.claim)}")
        return topic.support(_words_in(answer)) is not None

    def _can_drop(self, doubt: Doubt) -> bool:
        rest, shape = self._with([(doubt, None)]), self.shape
        if isinstance(shape, JsonShape) and isinstance(rest, dict) and not shape.take(rest).usable:
            return False
        return _count_claims(rest, shape) > 0

    def _with(self, changes: list[tuple[Doubt, Any]]) -> Any:
        """The value with these answers in their claims' places. None drops one."""
        known = parts_of(self.value)
        new: dict[str, Any] = {}
        # From a field's end, so that the spans before it hold.
        for doubt, answer in sorted(changes, key=lambda it: it[0].span or (), reverse=True):
            path, span = doubt.path, doubt.span
            new[path] = _spliced(new.get(path) or known[path], *span, answer) if span else answer
        if isinstance(self.value, str):
            return self.shape.replaced(self.value, {path: it or "" for path, it in new.items()})
        return with_parts(self.value, new)


def _are_too_much(doubts: list[Doubt], value: Any, shape: Shape) -> bool:
    """Too many to trust the rest, or so many that dropping them would leave less than half."""
    if not 0 < len(doubts) <= _MOST_CLAIMS or any(len(it.text) > _LONGEST_CLAIM for it in doubts):
        return True
    headlines = shape.fields(value).headlines
    at_stake = sum(doubt.path not in headlines for doubt in doubts)
    # A lone claim can still be corrected.
    return at_stake > 1 and 2 * at_stake > _count_claims(value, shape)


def _count_claims(value: Any, shape: Shape) -> int:
    fields = shape.fields(value)
    return sum(claim.path not in fields.headlines for claim in claims_of(value, fields))


def _words_in(claim: Any) -> str:
    """Its values without its keys, which the source does not have."""
    leaves = (part for _, part in parts(claim) if not isinstance(part, dict | list | bool | None))
    return " ".join(map(str, leaves))


def _passages(doubts: list[Doubt], source: str) -> str:
    """In the source's order, so that a later word still overrules an earlier one."""
    index, spans = Passages(source), []
    for doubt in doubts:
        nearest = index.nearest(_words_in(doubt.claim), _PASSAGES_A_CLAIM)
        spans += [*doubt.passages, *((it.start, it.end) for it in nearest)]
    pieces, at = [], 0
    for start, end in sorted(with_speaker(source, span) for span in spans):
        pieces.append(source[max(start, at) : end].strip())
        at = max(at, end)
    return "\n".join(filter(None, pieces))


def _spliced(text: str, start: int, end: int, sentence: str | None) -> str | None:
    if sentence is None:
        return (text[:start] + text[end:].lstrip()).strip() or None
    sentence = sentence.strip()
    if text[end - 1] in ".。" and not ends_sentence(sentence):
        sentence += text[end - 1]
    return text[:start] + sentence + text[end:]
