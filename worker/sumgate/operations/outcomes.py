"""How chunks and documents ended, and why, for a reader who knows no rule's name."""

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
from sumgate.models.verdict import Observation, Reason
from sumgate.operations.wording import counted, joined, label, listed
from sumgate.policy.mending import CORRECTED, DROPPED
from sumgate.rules.table import RULES
from sumgate.shapes.values import keys_of

REASONS = {
    Reason.UNSUPPORTED: "Not backed by the source",
    Reason.CUSTOM_RULE: "Breaks a house rule",
    Reason.LANGUAGE_INDETERMINATE: "Language unclear",
    Reason.WRONG_LANGUAGE: "Wrong language",
    Reason.TRANSLATION_FAILED: "Bad translation",
    Reason.COPIED_SOURCE: "Copies the source",
    Reason.REPEATED: "Repeats itself",
    Reason.INCOMPLETE: "Unfinished",
    Reason.OVERLONG: "Too long",
    Reason.EMPTY: "Says nothing",
    Reason.WRONG_KEYS: "Fields missing or wrong",
    Reason.NOT_JSON: "Unreadable answer",
    Reason.MODEL_FAILED: "No usable answer",
}
CAUSES = {
    Cause.ATTEMPTS_SPENT: "No answer passed. A retry gives the model new attempts.",
    Cause.NO_CONTENT: "There is nothing in it to summarise.",
    Cause.NO_MODEL: "No model is set up. Start sumgate with SUMGATE_MODEL_URL and SUMGATE_MODEL, or"
    " with --local-model, and then retry.",
    Cause.NO_TRANSLATOR: "No translator is set up. Set SUMGATE_TRANSLATOR, and then retry.",
    Cause.REFUSED: "The server refused the request. `sumgate doctor` checks it.",
    Cause.OUTAGE: "A server gave no answer for too long. Retry once it is back.",
    Cause.PRODUCER_SILENT: "The program that sent it was asked for another answer, and gave none.",
    Cause.CANCELLED: "Its run was cancelled. A retry lifts that.",
    Cause.REJECTED: "A reviewer rejected it.",
    Cause.CRASHED: "Working on it crashed a worker. The worker's log has more.",
    Cause.UNKNOWN_PROFILE: "Its profile is no longer set up. Put it back, and then retry.",
}
# `{}` stands for the evidence.
_RULES = {
    "new_number": "The source does not give the figure or date “{}”.",
    "new_name": "The source does not mention “{}”.",
    "new_link": "The source does not give the address “{}”.",
    "misplaced": "The source has “{}”, but about something else.",
    "new_topic": "The source says nothing like this.",
    "contradiction": "The source seems to say the opposite: look at “{}”.",
    "unsupported": "The fact checker found no support for this in the source.",
    "not_verbatim": "The source does not have this quotation word for word.",
    "unrelated": "The summary does not seem to be about this source.",
    "no_language": "Its language could not be told. Check that it is the right one.",
    "blank": "This must not be empty.",
    "missing_key": "“{}” must be filled in.",
}


def in_plain_words(seen: Observation) -> str:
    if seen.rule in _RULES:
        return _RULES[seen.rule].format(seen.evidence or "")
    if seen.rule not in RULES:
        # A user's own check says it best.
        return seen.advice or f"{label(seen.rule)}."
    limit = f" ({seen.measured}, limit {seen.limit})" if isinstance(seen.limit, int) else ""
    return f"{RULES[seen.rule].meaning.replace('`', '')}{limit}. {seen.advice or ''}".strip()


def field_in_words(path: str | None) -> str:
    """Such as "Action items › 2 › Owner" for `action_items.1.owner`."""
    keys = (int(key) if key.isdecimal() else key.strip('"') for key in keys_of(path or ""))
    return " › ".join(map(label, keys))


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
    missing = listed((f"#{index}" for index in record.missing), 8)
    found = [f"summarised without {missing}"] if missing else []
    if record.reason is Reason.UNSUPPORTED:
        found.append("it holds an item that a later one takes back or answers")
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
