"""The report's events, priced and kept in a temporary SQLite file.

The file lets a log of any size be counted in constant memory, with each event counted once.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from sumgate.decoding import encodable
from sumgate.errors import SumgateError
from sumgate.models.chunk import Usage
from sumgate.models.records import ANSWERS, TRANSLATIONS, AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Action, Reason, usual_action
from sumgate.operations.tuning.search import UNSUPPORTED

NO_VALUE = "(none)"
TITLES = "(titles)"
DOCUMENT = "document_id"
_LABEL_CHARACTERS = 256
_KEYS_REMEMBERED = 10

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE events (id TEXT PRIMARY KEY, name TEXT, time REAL) WITHOUT ROWID;
CREATE TABLE endings (ending INTEGER PRIMARY KEY, name, subject, time, revision, status);
CREATE TABLE warnings (rule);
-- A row for each finished chunk and key that is compared. What is not known is null.
CREATE TABLE chunks (
    ending, key, side, document,
    accepted, first_passed, warnings, unsupported, length, calls, tokens, money,
    PRIMARY KEY (ending, key)
) WITHOUT ROWID;
-- generation is 0 unless it is an answer for a chunk. A column is added for each key.
CREATE TABLE attempts (
    time, generation, translated, reason, rule, charged_to, tokens, money, warnings
);
"""

STANDING = """
SELECT * FROM (
    SELECT *, lead(revision, 1, 0) OVER (PARTITION BY name, subject ORDER BY time, revision) AS next
    FROM endings
) WHERE next <= revision
"""
"""The endings that count.

A higher revision, after a retry, replaces the one before it. The same revision again comes from
another run over the same input, and counts too.
"""


_NUMBER = r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_PRICE = re.compile(rf"(?:(.+)=)?{_NUMBER}/{_NUMBER}")


class _Event(BaseModel):
    """Only what the report needs, so that logs of other versions can be read."""

    event: str
    event_id: str
    timestamp: AwareDatetime = Field(
        ge=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)
    )
    run_id: str | None = None
    document_id: str | None = None
    language: str | None = None
    profile: str | None = None
    metadata: dict[Any, Any] = {}


class _Ending(_Event):
    document_id: str
    chunk_index: int | None = None
    revision: int = Field(ge=0, lt=2**31)
    status: ChunkStatus | DocumentStatus


class _Finding(BaseModel):
    reason: str | None = None
    rule: str


class _Step(BaseModel):
    """An entry of a history."""

    kind: AttemptKind
    generation: int = Field(ge=0, lt=2**31)
    reason: Reason | None
    purpose: str = "summary"
    findings: list[_Finding] = []
    warnings: list[_Finding] = []
    model: str | None = None
    usage: Usage | None = None
    action: Action | None = None


class _Attempt(_Step, _Event):
    pass


class _Chunk(_Ending):
    attempts: list[_Step] = []

    @property
    def model(self) -> str | None:
        """That of its first answer, whichever had to make up for that."""
        return next((step.model for step in self.attempts if step.kind in ANSWERS), None)


_MODELS: dict[str, type[_Event]] = {
    "attempt_recorded": _Attempt,
    "chunk_finished": _Ending,
    "document_finished": _Ending,
    "message_duplicate": _Event,
    "message_dead": _Event,
}


@dataclass(frozen=True)
class Prices:
    """Each model's price for a million prompt and completion tokens. None is any other model."""

    by_model: dict[str | None, tuple[float, float]]

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Prices":
        by_model = {}
        for text in texts:
            if not (found := _PRICE.fullmatch(text)):
                raise SumgateError(
                    f"--price {text}: write the prices of a million prompt and completion tokens "
                    "as 0.15/0.60, or MODEL=0.15/0.60"
                )
            by_model[found[1]] = float(found[2]), float(found[3])
        return cls(by_model)

    def cost(self, model: str | None, prompt: int, completion: int) -> float | None:
        price = self.by_model.get(model) or self.by_model.get(None)
        return (prompt * price[0] + completion * price[1]) / 1e6 if price else None


@dataclass(frozen=True)
class Scope:
    """Which events count, and how they are divided."""

    by: Sequence[str] = ()
    """Metadata keys, or `document_id`."""
    compare: Sequence[str] = ()
    """Each is one of `FIELDS`, or `metadata.KEY`."""
    runs: Sequence[str] = ()
    since: datetime | None = None
    until: datetime | None = None


FIELDS = {"model": "model", "language": "language", "profile": "profile", "run": "run_id"}
"""What can be compared besides metadata, and its name in an event."""


class Ledger:
    def __init__(self, prices: Prices, scope: Scope) -> None:
        self.prices, self.scope = prices, scope
        self.repeated = self.damaged = self.of_other_runs = self.of_other_times = 0
        self.cached_tokens = self.reasoning_tokens = 0
        self.metadata_keys: set[str] = set()
        self.keys_found = {"model", "language", DOCUMENT}
        # Histories take long to read, and only a comparison needs them.
        self._models = _MODELS | ({"chunk_finished": _Chunk} if scope.compare else {})
        # An empty name is a file that SQLite deletes as soon as it has opened it.
        self.database = sqlite3.connect("")
        self.database.executescript(_TABLES)
        asked = (key if key == DOCUMENT else f"metadata.{key}" for key in scope.by)
        keys = ["model", "language", "profile", *asked]
        self.columns = {key: f"value{n}" for n, key in enumerate(keys)}
        for column in self.columns.values():
            self.database.execute(f"ALTER TABLE attempts ADD {column}")

    def add(self, fields: dict[str, Any] | None) -> None:
        """None stands for an event that could not be read."""
        if fields is None:
            self.damaged += 1
        elif model := self._models.get(str(fields.get("event"))):
            try:
                self._add(model.model_validate(fields))
            except (ValidationError, UnicodeError):
                self.damaged += 1

    def _add(self, event: _Event) -> None:
        scope, at = self.scope, event.timestamp
        if scope.runs and event.run_id not in scope.runs:
            self.of_other_runs += 1
            return
        if (scope.since and at < scope.since) or (scope.until and at >= scope.until):
            self.of_other_times += 1
            return
        time, write = event.timestamp.timestamp(), self.database.execute
        outage = isinstance(event, _Attempt) and event.kind is AttemptKind.OUTAGE
        row = (event.event_id, "outage" if outage else event.event, time)
        if not write("INSERT OR IGNORE INTO events VALUES (?, ?, ?)", row).rowcount:
            self.repeated += 1
        elif isinstance(event, _Ending):
            subject = ascii((event.run_id, event.document_id, event.chunk_index))
            ending = (event.event, subject, time, event.revision, event.status.value)
            number = self._insert("endings", None, *ending)
            if isinstance(event, _Chunk):
                figures = (ascii(event.document_id), *self._figures(event))
                for key in scope.compare:
                    self._insert("chunks", number, key, _value(event, key), *figures)
        elif isinstance(event, _Attempt) and not outage:
            self._insert("attempts", time, *self._row(event))
            for warning in event.warnings:
                self._insert("warnings", _label(warning.rule))

    def _insert(self, table: str, *row: object) -> int | None:
        marks = ",".join("?" * len(row))
        return self.database.execute(f"INSERT INTO {table} VALUES ({marks})", row).lastrowid

    def _figures(self, chunk: _Chunk) -> tuple[object, ...]:
        steps = [step for step in chunk.attempts if step.kind is not AttemptKind.OUTAGE]
        answers = [n for n, step in enumerate(steps) if step.kind in ANSWERS]
        accepted = chunk.status.value == ChunkStatus.ACCEPTED
        # The last answer and what followed it. Earlier ones were thrown away.
        kept = steps[answers[-1] :] if answers else []
        usage = kept[0].usage if kept and accepted else None
        length = usage and max(usage.completion_tokens - usage.reasoning_tokens, 0)
        # Translators other than chat models have no tokens to report.
        spent = [self._spent(step) for step in steps if step.usage or step.kind in ANSWERS]
        return (
            accepted,
            steps[answers[0]].reason is None if answers else None,
            sum(seen.rule != UNSUPPORTED for step in kept for seen in step.warnings),
            sum(seen.rule == UNSUPPORTED for s in steps for seen in s.findings + s.warnings),
            length or None,
            len(steps),
            _total([tokens for tokens, _ in spent]),
            _total([money for _, money in spent]),
        )

    def _row(self, attempt: _Attempt) -> tuple[object, ...]:
        self.keys_found.update(
            f"metadata.{key}" for key in self.scope.by if key in attempt.metadata
        )
        if attempt.profile is not None:
            self.keys_found.add("profile")
        if len(self.metadata_keys) < _KEYS_REMEMBERED:
            self.metadata_keys.update(map(_label, islice(attempt.metadata, _KEYS_REMEMBERED)))
        if attempt.usage:
            self.cached_tokens += attempt.usage.cached_tokens
            self.reasoning_tokens += attempt.usage.reasoning_tokens
        translated = attempt.kind in TRANSLATIONS
        rule = next((f.rule for f in attempt.findings if f.reason == attempt.reason), None)
        return (
            attempt.generation if attempt.purpose == "summary" and attempt.kind in ANSWERS else 0,
            int(translated),
            attempt.reason and attempt.reason.value,
            rule and _label(rule),
            _charged_to(attempt),
            *self._spent(attempt),
            len(attempt.warnings),
            *(_value(attempt, key) for key in self.columns),
        )

    def _spent(self, attempt: _Step) -> tuple[int | None, float | None]:
        if usage := attempt.usage:
            cost = self.prices.cost(attempt.model, usage.prompt_tokens, usage.completion_tokens)
            return usage.total_tokens, cost
        # A call that failed and reported nothing was not billed.
        return (0, 0) if attempt.reason is Reason.MODEL_FAILED else (None, None)


def _value(event: _Attempt | _Chunk, key: str) -> str:
    if key in FIELDS or key == DOCUMENT:
        return _label(getattr(event, FIELDS.get(key, key)))
    if isinstance(event, _Attempt) and event.purpose != "summary":
        return TITLES
    return _label(event.metadata.get(key.removeprefix("metadata.")))


def _total(amounts: Sequence[float | None]) -> float | None:
    return None if None in amounts else sum(filter(None, amounts))


def _charged_to(attempt: _Attempt) -> str | None:
    """The reason to blame for this attempt's tokens, or None if they were well spent."""
    if attempt.kind in TRANSLATIONS:
        failed = attempt.reason is Reason.TRANSLATION_FAILED
        return (Reason.TRANSLATION_FAILED if failed else Reason.WRONG_LANGUAGE).value
    # An answer that is translated or held is not thrown away.
    thrown_away = (attempt.action or usual_action(attempt.reason)) == Action.REGENERATE
    return str(attempt.reason) if thrown_away else None


def _label(value: object) -> str:
    if value is None:
        return NO_VALUE
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    # A log may hold a lone surrogate as a JSON escape, and SQLite refuses one.
    return encodable(text[:_LABEL_CHARACTERS])
