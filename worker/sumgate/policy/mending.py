"""Mends doubted claims: asks about them with their passages alone, and puts the answers in place.

The result is a new answer like any other: it uses an attempt, and the whole of it is judged.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import ChatReply, ChatRequest
from sumgate.models.records import AttemptKind
from sumgate.models.state import Draft
from sumgate.models.verdict import Finding, Observation, as_answer, as_json
from sumgate.policy import prompts
from sumgate.shapes.json_answers import JsonShape, first_object
from sumgate.shapes.schema_shape import SchemaShape
from sumgate.shapes.shape import Shape, claims_of
from sumgate.shapes.summary import strict_object
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import parts, with_parts
from sumgate.text.captions import speech_of
from sumgate.text.compacting import compact
from sumgate.text.measuring import excerpt
from sumgate.text.passages import Passages
from sumgate.text.sentences import Span, ends_sentence, sentences

REMEDY = "mend_claim"
CORRECTED, DROPPED = "claim_corrected", "claim_dropped"

_GAP = "___"
_STOPS = (".", "。")
_MOST_CLAIMS = 3
# A longer object is a section, with claims of its own that nobody doubts.
_LONGEST_CLAIM = 600
# The nearest may lack what belongs in the gap, or a meeting may change its mind in the next.
_PASSAGES_A_CLAIM = 3
# A passage begins with its line if that is so near, and starts with a name: "I" is then that one.
_LONGEST_LEAD, _LONGEST_NAME = 300, 60
# What models write where they were asked for null.
_NOT_SAID = re.compile(
    r"(?i)\W*(?:(?:null|none|n/a)?\W*\Z|the (?:text|source|passage) does(?: not|n['’]t) )"
)


class Doubt(NamedTuple):
    """A claim, with all the findings against it."""

    path: str
    span: Span | None
    """Of a sentence, in its field. Any other claim is all that is at `path`."""
    claim: Any
    findings: list[Finding]

    @property
    def text(self) -> str:
        claim = self.claim
        return claim if isinstance(claim, str) else json.dumps(claim, ensure_ascii=False)

    @property
    def passages(self) -> list[Span]:
        """In the source; for a caption file, in its speech."""
        return [(it.passage.start, it.passage.end) for it in self.findings if it.passage]

    @property
    def draft(self) -> Any:
        """The claim with gaps for its doubted words: a small model that sees them repeats them."""
        doubted = "|".join(_as_written(it.evidence) for it in self.findings if it.evidence)
        word = rf"(?<![a-z\d])(?:{doubted or _GAP})(?![a-z\d])"
        pattern = re.compile(f"(?i){word}(?: {word})*")
        values = {path: str(it) for path, it in _leaves(self.claim).items()}
        gaps = {path: pattern.sub(_GAP, it) for path, it in values.items() if pattern.search(it)}
        return with_parts(self.claim, gaps)


def doubts_in(value: Any, findings: Iterable[Finding]) -> list[Doubt]:
    known = parts_of(value)
    found: dict[tuple[str, Span | None], Doubt] = {}
    for finding in findings:
        if (place := finding.claim) and place.path in known:
            span = None if place.end is None else (place.start or 0, place.end)
            claim = known[place.path][slice(*span)] if span else known[place.path]
            doubt = found.setdefault((place.path, span), Doubt(place.path, span, claim, []))
            doubt.findings.append(finding)
    return list(found.values())


def parts_of(value: Any) -> dict[str, Any]:
    """A summary of any shape, by the paths that findings name."""
    return dict(TEXT.fields(value).prose if isinstance(value, str) else parts(value))


def with_speaker(source: str, passage: Span) -> Span:
    start, end = passage
    line = source.rfind("\n", 0, start) + 1
    is_near = start - line <= _LONGEST_LEAD
    return (line, end) if is_near and ":" in source[line:start][:_LONGEST_NAME] else passage


@dataclass(frozen=True)
class Mending:
    shape: Shape
    value: Any
    doubts: dict[str, Doubt]
    """By their keys in the request and in its reply. Without any, no call is needed."""
    made_up: list[Doubt]
    """Dropped without asking: they have no passage, and a model would put filler in their place."""
    passages: str
    context: str | None
    language: str | None

    @classmethod
    def of(cls, draft: Draft, shape: Shape) -> Self | None:
        """None if it is better to ask for the whole again."""
        tried = [a for a in draft.attempts[draft.counted_from :] if a.kind != AttemptKind.OUTAGE]
        best, last = draft.best, tried[-1] if tried else None
        if not (best and last and best.verified_in == last.number and best.shape == shape.kind):
            return None
        if last.kind is AttemptKind.VERIFIED or last.remedy == REMEDY or draft.purpose == "title":
            return None
        value, source = as_json(best.summary), speech_of(draft.source)
        doubts = doubts_in(value, last.findings)
        # Passages are found by their words, so in another language the right one would be missed.
        language, written = language_of(source), language_of(_words_in(value))
        if language and written and not tags.same(language, written):
            return None
        if _are_too_much(doubts, value, shape):
            return None
        made_up = [it for it in doubts if any(f.rule == "new_topic" for f in it.findings)]
        asked = [it for it in doubts if it not in made_up]
        keyed = {f"claim_{number}": doubt for number, doubt in enumerate(asked, 1)}
        made = cls(shape, value, keyed, made_up, _passages(asked, source), draft.context, language)
        return made if (made.passages or not asked) and all(map(made._can_drop, made_up)) else None

    def request(self, whole: ChatRequest, draft: Draft) -> ChatRequest:
        """In place of the request for a `whole` answer, to the same model."""
        topics = {key: topic for key, it in self.doubts.items() if (topic := self._topic(it))}
        drafts = {key: doubt.draft for key, doubt in self.doubts.items() if key not in topics}
        without_gap = (doubt for doubt in self.doubts.values() if doubt.draft == doubt.claim)
        messages = prompts.mending_messages(
            topics,
            drafts,
            source=prompts.as_data(self.passages, self.context),
            language=prompts.language_name(self.language),
            instructions=draft.instructions or "",
            remedy=" ".join(it.advice or "" for doubt in without_gap for it in doubt.findings),
        )
        asked: dict[str, dict[str, Any]] = {}
        for key, doubt in self.doubts.items():
            own = self.shape.schema_at(self.value, doubt.path)
            asked[key] = {"anyOf": [own, {"type": "null"}]} if self._can_drop(doubt) else own
        schema = strict_object(**asked)
        if whole.schema and "$ref" in str(asked):
            schema["$defs"] = whole.schema.get("$defs", {})
        return replace(whole, messages=messages, schema=schema, remedy=REMEDY)

    def apply(self, reply: ChatReply) -> tuple[ChatReply, list[Observation]]:
        """The whole answer, and what was done to it."""
        answers = first_object(reply.text or "")
        if answers.keys().isdisjoint(self.doubts) and self._is_whole(reply.text or ""):
            return reply, []
        changes: list[tuple[Doubt, Any]] = [(doubt, None) for doubt in self.made_up]
        for key, doubt in self.doubts.items():
            answer = answers.get(key, doubt.claim)
            if isinstance(answer, dict) and isinstance(doubt.claim, dict):
                # Nobody asked for what the object left open, and a model would guess it.
                answer |= {name: None for name, it in doubt.claim.items() if it is None}
            if _is_not_said(answer, doubt):
                changes += [(doubt, None)] if self._can_drop(doubt) else []
            elif self._is_correction(answer, doubt):
                changes.append((doubt, answer))
        done = [
            Observation(rule=DROPPED if new is None else CORRECTED, evidence=excerpt(doubt.text))
            for doubt, new in changes
        ]
        return replace(reply, text=as_answer(self._with(changes)), finish_reason="stop"), done

    def _is_whole(self, text: str) -> bool:
        """A caller's own function may answer any request with a whole summary."""
        if isinstance(self.value, str) and "{" not in text:
            first = next(iter(self.doubts.values()))
            if first.claim == self.value:
                return self._is_correction(text, first)
        is_long = 2 * len(text) >= len(_words_in(self.value))
        return is_long and ("{" in text or len(sentences(text)) > len(self.doubts))

    def _topic(self, doubt: Doubt) -> str:
        """Of a statement, those words that the passages have, for the model to write a new one.

        Shown the sentence, a small model keeps its other errors and forces anything into the gap.
        A headline, an object, a label or a question has no topic, since it must keep its form.
        """
        if doubt.span is None or doubt.path in self.shape.fields(self.value).headlines:
            return ""
        if isinstance(self.shape, SchemaShape) and not doubt.claim.endswith(_STOPS):
            return ""
        passages, words = Passages(self.passages), doubt.draft.replace(_GAP, " ").split()
        return " ".join(word.strip(".,;:") for word in words if passages.nearest(word))

    def _is_correction(self, answer: Any, doubt: Doubt) -> bool:
        """A remark, or anything else that is about neither the claim nor its passage, is none."""
        if answer == doubt.claim or isinstance(answer, str) != isinstance(doubt.claim, str):
            return False
        known, words = Passages(f"{self.passages}\n{_words_in(doubt.claim)}"), _words_in(answer)
        is_echo = compact(words) == compact(self._topic(doubt))
        return not (is_echo or _is_unfilled(words, doubt)) and known.support(words) is not None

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
    at_stake = sum(doubt.path not in shape.fields(value).headlines for doubt in doubts)
    # A lone claim can still be corrected.
    return at_stake > 1 and 2 * at_stake > _count_claims(value, shape)


def _count_claims(value: Any, shape: Shape) -> int:
    fields = shape.fields(value)
    return sum(claim.path not in fields.headlines for claim in claims_of(value, fields))


def _leaves(claim: Any) -> dict[str, Any]:
    return {path: it for path, it in parts(claim) if not isinstance(it, dict | list | bool | None)}


def _words_in(claim: Any) -> str:
    """Its values without its keys, which the source does not have."""
    return " ".join(map(str, _leaves(claim).values()))


def _is_not_said(answer: Any, doubt: Doubt) -> bool:
    if not isinstance(answer, str) or answer == doubt.claim:
        return answer is None
    return bool(_NOT_SAID.match(answer)) or _is_unfilled(answer, doubt)


def _is_unfilled(answer: str, doubt: Doubt) -> bool:
    before = _words_in(doubt.claim)
    return any(mark not in before for mark in re.findall(r"__|\bnull\b", answer))


def _as_written(evidence: str) -> str:
    """A pattern: "not tailored" may stand for "cannot be tailored" or "isn't tailored"."""
    # A date keeps its year, which a passage seldom has.
    evidence = re.sub(r"^\d{4}-(?=\d\d-\d\d)", "", evidence)
    words = (r"\w*n[o'’]t" if word == "not" else re.escape(word) for word in evidence.split())
    return ".{0,20}?".join(words)


def _passages(doubts: list[Doubt], source: str) -> str:
    """In the source's order, so that a later word still overrules an earlier one."""
    index, spans = Passages(source), []
    for doubt in doubts:
        nearest = index.nearest(_words_in(doubt.draft), _PASSAGES_A_CLAIM)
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
    if text[end - 1] in _STOPS and not ends_sentence(sentence):
        sentence += text[end - 1]
    return text[:start] + sentence + text[end:]
