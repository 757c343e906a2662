"""What Redis keeps of a run: its counts and its cancellation."""

from sumgate.store.database import Database, pages, pairs
from sumgate.store.keys import document_name, run_name

# Two of a run's counts, which only operators' commands change.
CANCELLED = "cancelled"
FORGOTTEN_UNREAD = "forgotten_unread"


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._keys = database.keys

    def counts(self, run_id: str) -> dict[str, int]:
        """Empty for a run that Redis does not know."""
        fields = pairs(self._database.call("HGETALL", self._keys.run + run_name(run_id)))
        return {field.decode(): int(count) for field, count in fields.items() if field != b"id"}

    def mark(self, run_id: str, field: str) -> None:
        """Adds one to a count of the run. One that was not known expires like any other."""
        change = {"run": run_name(run_id), "run_counts": {field: 1}}
        self._database.script("commit", changes=[change])

    def lift_cancellation(self, run_id: str) -> None:
        self._database.call("HDEL", self._keys.run + run_name(run_id), CANCELLED)

    def having(self, document_id: str) -> set[str]:
        """The ids of the runs that have this document."""
        keys, call_all, found = self._keys, self._database.call_all, set()
        for names in pages(self._database.names_under(keys.run)):
            ids = [
                it.decode() for it in call_all(("HGET", keys.run + n, "id") for n in names) if it
            ]
            stored = call_all(
                ("EXISTS", keys.document + document_name(i, document_id)) for i in ids
            )
            found |= {run_id for run_id, there in zip(ids, stored, strict=True) if there}
        return found
