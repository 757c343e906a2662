"""The report's events: found in logs, priced, and kept in a temporary SQLite file.

The file lets a log of any size be counted in constant memory, with each event counted once.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import itemgetter
from types import MappingProxyType
from typing import Annotated, Any, NamedTuple

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from sumgate.decoding import encodable
from sumgate.errors import SumgateError
from sumgate.files.reading import read_pieces
from sumgate.models.chunk import Usage
from sumgate.models.lenient import well_formed
from sumgate.models.records import ANSWERS, TRANSLATIONS, AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Action, Reason, usual_action
from sumgate.operations.wording import Row

NO_VALUE = "(none)"
# What events can be divided by besides `metadata.KEY`, and its name in an event.
_FIELDS = {"model": "model", "language": "language", "profile": "profile", "run": "run_id"}
# 64 Mi characters: an event with its source fits, and a file that is one line is not held whole.
_MAX_PIECES = 1024
_EVENT_START = re.compile(r'\{\s*"event"\s*:')
_NUMBER = r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE events (
    id PRIMARY KEY, name, time, document, tokens, money, warnings,
    -- Of an attempt. The generation is 0 unless it is an answer for a chunk.
    generation, translated, reason, rule, charged_to,
    -- Of a chunk's or a document's end, and for a comparison what a chunk's history comes to.
    subject, revision, status, accepted, first_passed, unsupported, length, calls,
    -- The label for each key by which events are divided.
    {}
);
CREATE VIEW attempts AS SELECT * FROM events WHERE name = 'attempt_recorded';
-- A higher revision, after a retry, replaces the one before it. The same revision again comes
-- from another run over the same input, and counts too.
CREATE VIEW endings AS SELECT * FROM (
    SELECT *, lead(revision, 1, 0) OVER (PARTITION BY subject ORDER BY time, revision) AS next
    FROM events WHERE subject NOT NULL
) WHERE next <= revision;
"""

Prices = Mapping[str | None, tuple[float, float]]
"""Each model's, for a million prompt and completion tokens. None is any other model."""


class Scope(NamedTuple):
    """The report's options."""

    by: Sequence[str] = ()
    compare: Sequence[str] = ()
    prices: Prices = MappingProxyType({})
    runs: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None


def parse_prices(texts: Iterable[str]) -> Prices:
    prices = {}
    for text in texts:
        if not (found := re.fullmatch(rf"(?:(.+)=)?{_NUMBER}/{_NUMBER}", text)):
            raise SumgateError(f"--price {text}: write it as 0.15/0.60, or MODEL=0.15/0.60")
        prices[found[1]] = float(found[2]), float(found[3])
    return prices


def events_in(path: str, warn: Callable[[str], None]) -> Iterator[Row | None]:
    """Each event of a log, among other output, and None for each that is damaged."""
    line = None
    try:
        for _, pieces in groupby(read_pieces(path), itemgetter(0)):
            line = "".join(piece for _, piece in islice(pieces, _MAX_PIECES))
            if "event_id" in line:
                yield from _events_on(well_formed(line))
    except SumgateError as error:
        # A compressed log that is still being written ends early.
        if line is None:
            raise
        warn(f"{error}; the events before that are counted")


def _events_on(line: str) -> Iterator[Row | None]:
    """A line may have a prefix, such as a container's name, or several events run together."""
    # Each failure costs a pass over the line, so only a few are allowed.
    at, failures_left = line.find("{"), 8
    while at >= 0 and failures_left:
        end = at + 1
        try:
            found, after = json.JSONDecoder().raw_decode(line, at)
        except (ValueError, RecursionError):
            failures_left -= 1
            if _EVENT_START.match(line, at):
                yield None
        else:
            if "event_id" in found:
                end = after
                yield found
            elif isinstance(found.get("log"), str):  # as Docker wraps each line
                yield from _events_on(found["log"])
        following = _EVENT_START.search(line, end)
        at = following.start() if following else -1


_Count = Annotated[int, Field(ge=0, lt=2**31)]


class _LoggedFinding(BaseModel):
    reason: str | None = None
    rule: str


class _LoggedAttempt(BaseModel):
    kind: AttemptKind
    generation: _Count
    reason: Reason | None
    action: Action | None = None
    purpose: str = "summary"
    findings: list[_LoggedFinding] = []
    warnings: list[_LoggedFinding] = []
    model: str | None = None
    usage: Usage | None = None


class _LoggedEvent(BaseModel):
    """Only what the report needs, so that logs of other versions can be read."""

    event_id: str
    timestamp: AwareDatetime = Field(
        ge=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)
    )
    metadata: dict[Any, Any] = {}
    revision: _Count = 0
    status: ChunkStatus | DocumentStatus | None = None
    attempts: list[_LoggedAttempt] = []


class Ledger:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.counts, self.warnings = Counter[str](), Counter[str]()
        asked = (key if key == "document_id" else f"metadata.{key}" for key in scope.by)
        self.by = list(dict.fromkeys(["model", "language", "profile", *asked]))
        self.compared = list(dict.fromkeys(map(_comparable, scope.compare)))
        self.columns = {key: f"label{n}" for n, key in enumerate({*self.by, *self.compared})}
        # An empty name is a file that SQLite deletes as soon as it has opened it.
        self.database = sqlite3.connect("")
        self.database.executescript(_SCHEMA.format(", ".join(self.columns.values())))

    def ask(self, query: str, *values: object) -> sqlite3.Cursor:
        return self.database.execute(query, values)

    def add(self, fields: Row | None) -> None:
        """None stands for an event that could not be read."""
        read = ("attempt_recorded", "chunk_finished", "document_finished")
        try:
            if fields is None:
                self.counts["damaged"] += 1
            elif fields.get("event") in (*read, "message_dead", "message_duplicate"):
                self._add(_LoggedEvent.model_validate(fields), fields)
        except (ValidationError, UnicodeError):
            self.counts["damaged"] += 1

    def _add(self, event: _LoggedEvent, fields: Row) -> None:
        scope, at, name = self.scope, event.timestamp, fields["event"]
        in_time = (scope.since or at) <= at and not (scope.until and at >= scope.until)
        if not in_time or (scope.runs and fields.get("run_id") not in scope.runs):
            self.counts["out_of_scope"] += 1
            return
        row: Row = {"id": event.event_id, "name": name, "time": at.timestamp()}
        row["document"] = _label(fields.get("document_id"))
        attempt = _LoggedAttempt.model_validate(fields) if name == "attempt_recorded" else None
        if attempt and attempt.kind is AttemptKind.OUTAGE:
            row["name"], attempt = "outage", None
        elif attempt:
            row |= self._of_attempt(attempt) | self._labels(self.by, fields)
        elif event.status:
            subject = ascii([fields.get(key) for key in ("run_id", "document_id", "chunk_index")])
            row |= {"subject": subject, "revision": event.revision, "status": event.status.value}
            if self.compared:
                # A chunk's model is that of its first answer, whichever had to make up for that.
                model = next((it.model for it in event.attempts if it.kind in ANSWERS), None)
                labels = self._labels(self.compared, fields | {"model": model})
                row |= self._of_chunk(event) | labels
        insert = f"INSERT OR IGNORE INTO events ({','.join(row)}) VALUES (?{',?' * (len(row) - 1)})"
        if not self.ask(insert, *row.values()).rowcount:
            self.counts["repeated"] += 1
        elif attempt:
            self.warnings.update(_label(warning.rule) for warning in attempt.warnings)
            if attempt.usage:
                self.counts["cached_tokens"] += attempt.usage.cached_tokens
                self.counts["reasoning_tokens"] += attempt.usage.reasoning_tokens

    def _labels(self, keys: list[str], event: Row) -> Row:
        def label(key: str) -> str:
            if not key.startswith("metadata."):
                return _label(event.get(_FIELDS.get(key, key)))
            if event.get("purpose", "summary") != "summary":
                return "(titles)"
            return _label(event.get("metadata", {}).get(key.removeprefix("metadata.")))

        return {self.columns[key]: label(key) for key in keys}

    def _of_attempt(self, attempt: _LoggedAttempt) -> Row:
        reason, translated = attempt.reason, attempt.kind in TRANSLATIONS
        # The reason to blame for its tokens. An answer that is translated or held is not wasted.
        charged_to = reason if (attempt.action or usual_action(reason)) == "regenerate" else None
        if translated:
            charged_to = reason if reason is Reason.TRANSLATION_FAILED else Reason.WRONG_LANGUAGE
        is_answer = attempt.purpose == "summary" and attempt.kind in ANSWERS
        return self._spent([attempt]) | {
            "generation": attempt.generation if is_answer else 0,
            "translated": translated,
            "reason": reason,
            "rule": next((_label(it.rule) for it in attempt.findings if it.reason == reason), None),
            "charged_to": charged_to,
            "warnings": len(attempt.warnings),
        }

    def _of_chunk(self, chunk: _LoggedEvent) -> Row:
        steps = [step for step in chunk.attempts if step.kind is not AttemptKind.OUTAGE]
        answers = [n for n, step in enumerate(steps) if step.kind in ANSWERS]
        # The last answer and what followed it. Earlier ones were thrown away.
        kept = steps[answers[-1] :] if answers else []
        accepted = chunk.status is ChunkStatus.ACCEPTED
        usage = kept[0].usage if kept and accepted else None
        # Translators other than chat models have no tokens to report.
        return self._spent(step for step in steps if step.usage or step.kind in ANSWERS) | {
            "accepted": accepted,
            "first_passed": steps[answers[0]].reason is None if answers else None,
            "warnings": sum(it.rule != "unsupported" for step in kept for it in step.warnings),
            "unsupported": sum(
                it.rule == "unsupported" for s in steps for it in s.findings + s.warnings
            ),
            "length": (usage and max(usage.completion_tokens - usage.reasoning_tokens, 0)) or None,
            "calls": len(steps),
        }

    def _spent(self, attempts: Iterable[_LoggedAttempt]) -> Row:
        """Null where one attempt's part is not known."""
        tokens, money, priced = 0, 0.0, True
        for attempt in attempts:
            if usage := attempt.usage:
                tokens += usage.total_tokens
                if price := self.scope.prices.get(attempt.model) or self.scope.prices.get(None):
                    money += usage.prompt_tokens * price[0] + usage.completion_tokens * price[1]
                priced = priced and price is not None
            # A call that failed and reported nothing was not billed.
            elif attempt.reason is not Reason.MODEL_FAILED:
                return {}
        return {"tokens": tokens, "money": money / 1e6 if priced else None}


def _comparable(key: str) -> str:
    """Any name but a field's is a metadata key, as it is for --by."""
    key = "run" if key == "run_id" else encodable(key)
    return key if key in _FIELDS or key.startswith("metadata.") else f"metadata.{key}"


def _label(value: object) -> str:
    if value is None:
        return NO_VALUE
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    # A log may hold a lone surrogate as a JSON escape, and SQLite refuses one.
    return encodable(text[:1024])
