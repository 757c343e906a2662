"""One namespace on one Redis. The rest of sumgate reaches Redis through this class's parts."""

from collections.abc import Sequence

from sumgate.models.chunk import Priority
from sumgate.models.work import Change
from sumgate.settings.all import Settings
from sumgate.store.changes import commit
from sumgate.store.counting import Runs
from sumgate.store.database import Database
from sumgate.store.documents import Documents
from sumgate.store.fleet import Fleet
from sumgate.store.intake import Intake
from sumgate.store.jobs import Jobs
from sumgate.store.keys import lane
from sumgate.store.results import Results
from sumgate.store.server import RedisServer
from sumgate.store.streams import Events, Stream
from sumgate.store.upgrade import upgrade


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._database = database = Database(settings)
        self.server = RedisServer(database)
        self.fleet = Fleet(database)
        # In the order in which work meets them.
        self.intake = Intake(database)
        self.documents = Documents(database)
        self.runs = Runs(database)
        self.jobs = Jobs(database)
        self.requests = Stream(database, database.keys.requests)
        self.results = Results(database, database.keys.output)
        self.dead = Stream(database, database.keys.dead)
        self.events = Events(database, database.keys.events)

    def commit(self, changes: Sequence[Change], read_from: Priority = Priority.NORMAL) -> list[int]:
        """Returns the places of the changes that were overtaken and have to be decided again.

        `read_from` is the lane of the input that has their entries.
        """
        stream = lane(self._database.keys.input, read_from)
        return commit(self._database, changes, input=stream)[0]

    def published(self, name: str | None = None) -> list[Stream]:
        """The streams that groups read: all, or the one named, with or without its namespace."""
        streams = (self.results, self.dead, self.requests, self.events)
        return [s for s in streams if name in (None, s.name, s.name.rpartition(":")[2])]

    def upgrade(self) -> None:
        upgrade(self._database)

    def close(self) -> None:
        self._database.close()
