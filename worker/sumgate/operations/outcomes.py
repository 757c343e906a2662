"""How a run's chunks ended, counted and put into words."""

from collections import Counter, defaultdict
from enum import StrEnum

from sumgate.models.records import (
    Attempt,
    AttemptKind,
    Cause,
    ChunkRecord,
    ChunkStatus,
    DocumentRecord,
    DocumentStatus,
)
from sumgate.models.verdict import Reason
from sumgate.operations.wording import counted, listed
from sumgate.policy.mending import CORRECTED, DROPPED
from sumgate.settings.all import Settings


class Outcome(StrEnum):
    AT_ONCE = "accepted at once"
    REGENERATED = "accepted after regeneration"
    TRANSLATED = "sent to translation, accepted"
    UNTRANSLATED = "sent to translation, failed"
    HELD = "held"
    FAILED = "failed"


_BY_USERS_RULES = (Reason.CUSTOM_RULE, Reason.UNSUPPORTED)
_SAY_ALL = (Cause.OUTAGE, Cause.NO_CONTENT)
_ADVICE = {
    Cause.NO_MODEL: "no model is configured; set SUMGATE_MODEL_URL and SUMGATE_MODEL,"
    " or pass --local-model",
    Cause.NO_TRANSLATOR: "no translator is configured; set SUMGATE_TRANSLATOR, or configure a"
    " model, which translates too",
    Cause.OUTAGE: "the {server} gave no answer for {seconds:g} s ({rule}); `sumgate doctor`"
    " checks it, and SUMGATE_OUTAGE_SECONDS sets the wait",
    Cause.REFUSED: "the {server} would not take the request ({rule})",
    Cause.CRASHED: "working on it crashed the worker's process",
}


def outcome_of(record: ChunkRecord) -> Outcome:
    translated = any(
        attempt.kind is AttemptKind.TRANSLATED or attempt.reason is Reason.TRANSLATION_FAILED
        for attempt in record.attempts
    )
    if record.status is ChunkStatus.HELD:
        return Outcome.HELD
    if record.status is ChunkStatus.FAILED:
        return Outcome.UNTRANSLATED if translated else Outcome.FAILED
    if translated:
        return Outcome.TRANSLATED
    return Outcome.REGENERATED if _rejections(record) else Outcome.AT_ONCE


def story_of(record: ChunkRecord) -> str:
    """Why each attempt was rejected, and what stopped a chunk before its attempts were spent."""
    made = [attempt for attempt in record.attempts if attempt.kind is not AttemptKind.RESTORED]
    story = ", ".join(_in_a_word(attempt) for attempt in made if attempt.reason)
    mends = [it for last in made[-1:] for it in last.warnings if it.rule in (CORRECTED, DROPPED)]
    story += "".join(f'; {it.rule.replace("_", " ")}: "{it.evidence}"' for it in mends)
    if record.cause in _ADVICE and record.cause is not Cause.OUTAGE:
        return f"{story} ({record.cause.replace('_', ' ')})".lstrip()
    return story


def _in_a_word(attempt: Attempt) -> str:
    if attempt.kind is AttemptKind.OUTAGE:
        return f"outage ({_rule(attempt)})"
    # The reason alone does not say which of a user's own rules or keys it was.
    own = (
        f
        for f in attempt.findings
        if f.reason is attempt.reason and (f.advice or f.reason in _BY_USERS_RULES)
    )
    named = "; ".join(dict.fromkeys(f.rule + (f" in {f.field}" if f.field else "") for f in own))
    return f"{attempt.reason} ({named})" if named else f"{attempt.reason}"


def _rejections(record: ChunkRecord) -> list[Reason]:
    return [a.reason for a in record.attempts if a.reason and a.kind is not AttemptKind.OUTAGE]


def _why(record: ChunkRecord) -> str | None:
    """The record's reason blames the model also when no answer came to be judged."""
    if record.cause and (record.cause in _SAY_ALL or not _rejections(record)):
        return record.cause.replace("_", " ")
    return record.reason or next(iter(_rejections(record)), None)


def _waited_for_verifier(record: ChunkRecord) -> bool:
    """Nothing else follows an attempt that has passed."""
    judged = [a for a in record.attempts if a.kind is not AttemptKind.OUTAGE]
    return bool(judged) and judged[-1].reason is None


def _rule(attempt: Attempt) -> str:
    return attempt.findings[-1].rule if attempt.findings else "unknown"


class Tally:
    def __init__(self, settings: Settings) -> None:
        self.chunks: Counter[Outcome] = Counter()
        self.reasons: defaultdict[Outcome, Counter[str]] = defaultdict(Counter)
        """For accepted chunks what was first wrong; for the others what was wrong last."""
        self.documents: Counter[str] = Counter()
        self._advice: Counter[str] = Counter()
        self._outage_seconds = settings.outage_seconds

    def add(self, record: ChunkRecord | DocumentRecord) -> None:
        if isinstance(record, DocumentRecord):
            self.documents[record.status] += 1
            return
        outcome = outcome_of(record)
        self.chunks[outcome] += 1
        if reason := _why(record):
            self.reasons[outcome][reason] += 1
        if record.cause in _ADVICE:
            server = "translator" if outcome is Outcome.UNTRANSLATED else "model"
            if _waited_for_verifier(record):
                server = "verifier"
            rule = _rule(record.attempts[-1]) if record.attempts else "unknown"
            advice = _ADVICE[record.cause]
            self._advice[advice.format(server=server, rule=rule, seconds=self._outage_seconds)] += 1

    def advice(self) -> list[str]:
        """A line for each cause of failure that is not the answers' fault."""
        return [f"{counted(n, 'chunk')} failed: {why}" for why, n in self._advice.most_common()]


def caveats(record: DocumentRecord) -> list[str]:
    """What the reader of a document's summary must know that it lacks."""
    if record.status is DocumentStatus.FAILED:
        return ["no summary" if record.missing else "it holds nothing to summarise"]
    found = [f"summarised {missing_chunks(record)}"] if record.missing else []
    if record.reason is Reason.UNSUPPORTED:
        found.append("it holds both a statement and its reversal")
    elif record.reason is Reason.MODEL_FAILED:
        found.append("it could not be checked against the shape and the house rules")
    elif record.reason:
        found.append(f"it breaks the shape or a house rule ({record.reason})")
    if record.merged == "code" and record.shape:
        found.append("its parts were joined, not merged, so it may hold repeats and outdated items")
    if record.conflicts:
        found.append(f"its parts disagree on {listed(record.conflicts, 8)}")
    for path, count in (record.left_out or {}).items():
        found.append(f"no room for {counted(count, 'more item')}" + f" in {path}" * bool(path))
    return found


def missing_chunks(record: DocumentRecord) -> str:
    return "without " + listed((f"#{index}" for index in record.missing), 8)
