"""How far each sink is behind."""

from sumgate.store.database import pairs
from sumgate.store.keys import SINK_GROUP_PREFIX
from sumgate.store.store import Store


def sink_lags(store: Store, now: float) -> dict[str, float]:
    """For each sink, the age in seconds of the oldest event that it has not shipped."""
    call, stream = store.database.call, store.keys.events
    lags = {}
    for group in map(pairs, call("XINFO", "GROUPS", stream) if call("EXISTS", stream) else []):
        name = group[b"name"].decode(errors="replace")
        if not name.startswith(SINK_GROUP_PREFIX):
            continue
        oldest = call("XPENDING", stream, group[b"name"])[1]
        if not oldest:
            unread = call("XRANGE", stream, b"(" + group[b"last-delivered-id"], "+", "COUNT", 1)
            oldest = unread and unread[0][0]
        since = int(oldest.partition(b"-")[0]) / 1000 if oldest else now
        lags[name.removeprefix(SINK_GROUP_PREFIX)] = max(now - since, 0)
    return lags
