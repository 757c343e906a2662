"""How a run's chunks ended, counted and put into words."""

from collections import Counter, defaultdict

from sumgate.models.records import (
    TRANSLATIONS,
    Attempt,
    AttemptKind,
    Cause,
    ChunkRecord,
    DocumentRecord,
    DocumentStatus,
    Record,
)
from sumgate.models.verdict import Reason
from sumgate.operations.explaining import CAUSES
from sumgate.operations.wording import counted, joined, listed
from sumgate.policy.mending import CORRECTED, DROPPED

# Failures that are not the answers' fault.
_TO_MEND = (Cause.NO_MODEL, Cause.NO_TRANSLATOR, Cause.OUTAGE, Cause.REFUSED, Cause.CRASHED)


def outcome_of(record: ChunkRecord) -> str:
    if record.status != "accepted":
        return record.status
    if any(attempt.kind in TRANSLATIONS for attempt in record.attempts):
        return "accepted after translation"
    return "accepted after regeneration" if _rejections(record) else "accepted at once"


def story_of(record: ChunkRecord) -> str:
    """Why each attempt was rejected, what was mended, and what stopped a chunk early."""
    made = [attempt for attempt in record.attempts if attempt.kind is not AttemptKind.RESTORED]
    mends = [it for last in made[-1:] for it in last.warnings if it.rule in (CORRECTED, DROPPED)]
    return joined(
        *(_in_a_word(attempt) for attempt in made if attempt.reason),
        *(f'{it.rule.replace("_", " ")}: "{it.evidence}"' for it in mends),
        record.cause in _TO_MEND and f"then {record.cause}",
    )


def _in_a_word(attempt: Attempt) -> str:
    rules = dict.fromkeys(it.rule for it in attempt.findings if it.reason is attempt.reason)
    return f"{attempt.reason} ({joined(*rules)})" if rules else f"{attempt.reason}"


def _rejections(record: ChunkRecord) -> list[Reason]:
    return [it.reason for it in record.attempts if it.reason and it.kind is not AttemptKind.OUTAGE]


class Tally:
    def __init__(self) -> None:
        self.chunks, self.documents, self._advice = Counter[str](), Counter[str](), Counter[str]()
        # By outcome: what was first wrong with an accepted chunk, and what ended any other.
        self.reasons: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, record: Record) -> None:
        if record.type == "document":
            self.documents[record.status] += 1
        elif record.type == "chunk":
            self.chunks[outcome := outcome_of(record)] += 1
            cause = None if record.cause is Cause.ATTEMPTS_SPENT else record.cause
            if why := cause or record.reason or next(iter(_rejections(record)), None):
                self.reasons[outcome][why] += 1
            if record.cause in _TO_MEND:
                called = record.cause in (Cause.OUTAGE, Cause.REFUSED)
                rules = [it.rule for last in record.attempts[-1:] for it in last.findings if called]
                self._advice[f"({joined(record.cause, *rules[-1:])}). {CAUSES[record.cause]}"] += 1

    def advice(self) -> list[str]:
        """A line for each cause of failure that is not the answers' fault."""
        return [f"{counted(n, 'chunk')} failed {why}" for why, n in self._advice.most_common()]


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
