"""The producers' side of Redis. Every message that the client sends goes through here."""

from collections.abc import Sequence

from sumgate.models.work import seconds_of
from sumgate.store.database import milliseconds
from sumgate.store.store import Store


def send(store: Store, messages: Sequence[bytes], document: str | None = None) -> list[str]:
    """Sends as many as the backlog has room for, and returns their ids.

    `document` is the name of the one that they all belong to, if that is known.
    """
    return _submit(store, messages, limit=store.settings.max_backlog, document=document)


def send_answer(store: Store, message: bytes, document: str, request_id: str) -> None:
    """Sends nothing if the document has been erased since the request."""
    asked = milliseconds(seconds_of(request_id))
    _submit(store, [message], document=document, asked=asked)


def _submit(store: Store, messages: Sequence[bytes], **arguments: object) -> list[str]:
    retention = milliseconds(store.settings.retention_seconds)
    ids = store.database.script("submit", messages=messages, retention=retention, **arguments)
    return [name.decode() for name in ids]
