"""The report's events, priced and kept in a temporary SQLite file.

The file lets a log of any size be counted in constant memory, with each event counted once.
"""

import json
import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from sumgate.errors import SumgateError
from sumgate.models.chunk import Usage
from sumgate.models.records import AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Action, Reason
from sumgate.policy.routing import ROUTES, Step

NO_VALUE = "(none)"
TITLES = "(titles)"
_LABEL_CHARACTERS = 256
_KEYS_REMEMBERED = 10

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
CREATE TABLE events (id TEXT PRIMARY KEY, name TEXT, time REAL) WITHOUT ROWID;
CREATE TABLE endings (name, subject, time, revision, status);
-- generation is 0 unless it is an answer for a chunk. tokens and money are null if not known.
CREATE TABLE attempts (
    time, generation, translated, reason, rule, charged_to, tokens, money,
    model, language, profile, value
);
"""


# Only what the report needs, so that logs of other versions can be read.

_NUMBER = r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_PRICE = re.compile(rf"(?:(.+)=)?{_NUMBER}/{_NUMBER}")


class _Event(BaseModel):
    event: str
    event_id: str
    timestamp: AwareDatetime = Field(
        ge=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)
    )
    run_id: str | None = None


class _Ending(_Event):
    document_id: str
    chunk_index: int | None = None
    revision: int = Field(ge=0, lt=2**31)
    status: ChunkStatus | DocumentStatus


class _Finding(BaseModel):
    reason: str
    rule: str


class _Attempt(_Event):
    kind: AttemptKind
    generation: int = Field(ge=0, lt=2**31)
    reason: Reason | None
    purpose: str = "summary"
    findings: list[_Finding] = []
    model: str | None = None
    usage: Usage | None = None
    language: str | None = None
    profile: str | None = None
    action: Action | None = None
    metadata: dict[Any, Any] = {}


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


class Ledger:
    """`key` is the metadata key to group by. With a `run_id`, other runs' events are left out."""

    def __init__(self, prices: Prices, key: str | None, run_id: str | None) -> None:
        self.prices, self.key, self._run_id = prices, key, run_id
        self.repeated = self.damaged = self.of_other_runs = 0
        self.cached_tokens = self.reasoning_tokens = 0
        self.metadata_keys: set[str] = set()
        self.key_found = self.has_profiles = False
        # An empty name is a file that SQLite deletes as soon as it has opened it.
        self.database = sqlite3.connect("")
        self.database.executescript(_TABLES)

    def add(self, fields: dict[str, Any] | None) -> None:
        """None stands for an event that could not be read."""
        if fields is None:
            self.damaged += 1
        elif model := _MODELS.get(str(fields.get("event"))):
            try:
                self._add(model.model_validate(fields))
            except (ValidationError, UnicodeError):
                self.damaged += 1

    def _add(self, event: _Event) -> None:
        if self._run_id not in (None, event.run_id):
            self.of_other_runs += 1
            return
        time, write = event.timestamp.timestamp(), self.database.execute
        outage = isinstance(event, _Attempt) and event.kind is AttemptKind.OUTAGE
        row = (event.event_id, "outage" if outage else event.event, time)
        if not write("INSERT OR IGNORE INTO events VALUES (?, ?, ?)", row).rowcount:
            self.repeated += 1
        elif isinstance(event, _Ending):
            subject = ascii((event.run_id, event.document_id, event.chunk_index))
            ending = (event.event, subject, time, event.revision, event.status.value)
            write("INSERT INTO endings VALUES (?, ?, ?, ?, ?)", ending)
        elif isinstance(event, _Attempt) and not outage:
            write(
                "INSERT INTO attempts VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", (time, *self._row(event))
            )

    def _row(self, attempt: _Attempt) -> tuple[object, ...]:
        self.has_profiles |= attempt.profile is not None
        translated = attempt.kind is AttemptKind.TRANSLATED
        rule = next((f.rule for f in attempt.findings if f.reason == attempt.reason), None)
        return (
            attempt.generation if attempt.purpose == "summary" and not translated else 0,
            int(translated),
            attempt.reason and attempt.reason.value,
            rule and _label(rule),
            _charged_to(attempt),
            *self._spent(attempt),
            _label(attempt.model),
            _label(attempt.language),
            _label(attempt.profile),
            self._value(attempt),
        )

    def _spent(self, attempt: _Attempt) -> tuple[int | None, float | None]:
        if usage := attempt.usage:
            self.cached_tokens += usage.cached_tokens
            self.reasoning_tokens += usage.reasoning_tokens
            cost = self.prices.cost(attempt.model, usage.prompt_tokens, usage.completion_tokens)
            return usage.total_tokens, cost
        # A call that failed and reported nothing was not billed.
        return (0, 0) if attempt.reason is Reason.MODEL_FAILED else (None, None)

    def _value(self, attempt: _Attempt) -> str:
        for key in attempt.metadata:
            if len(self.metadata_keys) < _KEYS_REMEMBERED:
                self.metadata_keys.add(_label(key))
        self.key_found = self.key_found or self.key in attempt.metadata
        return _label(attempt.metadata.get(self.key)) if attempt.purpose == "summary" else TITLES


def _charged_to(attempt: _Attempt) -> str | None:
    """The reason to blame for this attempt's tokens, or None if they were well spent."""
    if attempt.kind is AttemptKind.TRANSLATED:
        failed = attempt.reason is Reason.TRANSLATION_FAILED
        return (Reason.TRANSLATION_FAILED if failed else Reason.WRONG_LANGUAGE).value
    # An answer that is translated or held is not thrown away.
    thrown_away = Step(attempt.action or ROUTES[attempt.reason]) is Step.REGENERATE
    return str(attempt.reason) if thrown_away else None


def _label(value: object) -> str:
    if value is None:
        return NO_VALUE
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    # A log may hold a lone surrogate as a JSON escape, and SQLite refuses one.
    return text[:_LABEL_CHARACTERS].encode(errors="backslashreplace").decode()
