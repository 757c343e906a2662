"""`workload.tally` for a run of any length: it remembers only what has not ended yet."""

from collections import Counter

from support.workload import has_gap, outcome


class Accounts:
    def __init__(self):
        self.chunks, self.documents, self.unreadable = {}, {}, Counter()
        self.sent = Counter()
        self._wrong = Counter()

    def expect(self, work):
        self.chunks |= work.chunks
        self.documents |= work.documents
        self.unreadable.update(work.unreadable)
        self.sent.update(
            chunks=len(work.chunks),
            documents=len(work.documents),
            duplicates=work.duplicates,
            dead_letters=len(work.unreadable),
        )

    def settle(self, record):
        self._wrong["gaps"] += has_gap(record)
        if record["type"] == "document":
            missing = self.documents.pop(record["document_id"], None)
            self._wrong["documents doubled"] += missing is None
            self._wrong["wrong documents"] += missing not in (None, record["missing"])
        else:
            expected = self.chunks.pop((record["document_id"], record["chunk_index"]), None)
            self._wrong["chunks doubled"] += expected is None
            self._wrong["wrong histories"] += expected not in (None, outcome(record))

    def bury(self, data):
        self._wrong["wrong dead letters"] += data not in self.unreadable
        self.unreadable -= Counter([data])

    def left(self):
        return len(self.chunks) + len(self.documents) + self.unreadable.total()

    def wrong(self):
        """At the end of a run, it should be empty."""
        lost = {
            "chunks lost": len(self.chunks),
            "documents lost": len(self.documents),
            "dead letters lost": self.unreadable.total(),
        }
        return dict(self._wrong + Counter(lost))
