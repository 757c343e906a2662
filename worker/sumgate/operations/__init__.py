"""What operators do: look at the fleet and its work, and step in."""

from sumgate.settings.load import load_settings
from sumgate.store.setups import follow_clock
from sumgate.store.store import Store


def open_store() -> Store:
    """The store that the settings name. Raises if a newer sumgate has written to it."""
    store = Store(load_settings())
    store.check_format()
    follow_clock(store.database)
    return store
