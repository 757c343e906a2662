"""What makes `sumgate judge` fail a build: too few passes, or worse verdicts than before."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sumgate.cli.terminal import complain
from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.reading import name_of, read_records
from sumgate.models.verdict import Action
from sumgate.operations.wording import counted, tally
from sumgate.settings.all import Settings

FAILED = 3
"""The exit status. 1 and 2 stand for bad input."""

Row = dict[str, Any]
Place = tuple[str, int]


class Outcome(NamedTuple):
    action: str
    reason: str | None

    def __str__(self) -> str:
        return f"{self.action} ({self.reason})" if self.reason else self.action


_MISSING = Outcome("missing", None)


def enough_pass(counts: Counter[str], least: float) -> bool:
    accepted, judged = counts[Action.ACCEPT], counts.total() - counts["invalid"]
    enough = accepted / judged >= least
    # Rounded down, so that a near miss does not read as the limit itself.
    share = accepted * 10_000 // judged / 100
    complain(
        f"{accepted:,} of {judged:,} accepted ({share:g}%), "
        f"which {'meets' if enough else 'is below'} --min-pass {least:g}"
    )
    return enough


class Baseline:
    """An earlier output of `judge`. Lines with the same id and index are paired in order."""

    def __init__(self, path: str, settings: Settings) -> None:
        self._name = name_of(path)
        self._unpaired: defaultdict[Place, deque[Outcome]] = defaultdict(deque)
        self._changes: list[tuple[Place, Outcome, Outcome]] = []
        self._paired = self._new = 0
        for message in read_records(path, settings):
            try:
                self._add(message.fields(settings))
            except InvalidChunk as error:
                raise SumgateError(
                    f"--baseline: {self._name}, line {message.line}: {error}"
                ) from None
        if not self._unpaired:
            raise SumgateError(f"--baseline: {self._name} holds no verdicts")

    def _add(self, row: Row) -> None:
        match row:
            case {"action": "invalid"}:
                pass
            case {"document_id": str(id), "chunk_index": int(index), "action": action} if (
                action in tuple(Action)
            ):
                self._unpaired[id, index].append(Outcome(action, row.get("reason")))
            case _:
                raise InvalidChunk(
                    "this is no verdict; make a baseline with `sumgate judge FILE > OLD`"
                )

    def compare(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The same rows. One whose verdict changed has the old one under `was`."""
        for row in rows:
            if row["action"] != "invalid":
                place = row["document_id"], row["chunk_index"]
                if earlier := self._unpaired.get(place):
                    self._paired += 1
                    was, now = earlier.popleft(), Outcome(row["action"], row["reason"])
                    if was != now:
                        self._changes.append((place, was, now))
                        row["was"] = was._asdict()
                else:
                    self._new += 1
            yield row

    def holds(self) -> bool:
        """Lists the changes. False if a chunk that was accepted is rejected now, or missing."""
        if not self._paired:
            raise SumgateError(
                f"--baseline: {self._name} has none of these chunks; "
                "they are matched by document_id and chunk_index"
            )
        gone = [(place, was, _MISSING) for place, left in self._unpaired.items() for was in left]
        kinds: Counter[str] = Counter()
        for (document, index), was, now in self._changes + gone:
            complain(f"{document} #{index}  {was} → {now}")
            kinds[_kind(was, now)] += 1
        unchanged = self._paired - len(self._changes)
        totals = tally({**kinds, "unchanged": unchanged, "new": self._new})
        complain(f"{counted(len(self._changes), 'verdict')} changed since {self._name}: {totals}")
        return not kinds["no longer accepted"]


def _kind(was: Outcome, now: Outcome) -> str:
    if was.action == Action.ACCEPT:
        return "no longer accepted"
    if now.action == Action.ACCEPT:
        return "newly accepted"
    return "missing" if now == _MISSING else "rejected otherwise"
