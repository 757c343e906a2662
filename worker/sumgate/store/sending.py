"""The producers' side of Redis. Every message that the client sends goes through here."""

from collections.abc import Sequence
from typing import Any

from sumgate.models.work import seconds_of
from sumgate.store.database import milliseconds
from sumgate.store.store import Store


def send(store: Store, messages: Sequence[bytes], document: str | None = None) -> list[str]:
    """Sends as many as the backlog has room for, and returns their ids.

    `document` is the name of the one that they all belong to, if that is known.
    """
    limit = store.settings.max_backlog
    return _submit(store, messages, even_if_full=False, limit=limit, document=document)


def send_answer(store: Store, message: bytes, document: str, request_id: str) -> None:
    """Sends nothing if the document has been erased since the request.

    An answer finishes work that Redis already has, so a full Redis takes it.
    """
    asked = milliseconds(seconds_of(request_id))
    _submit(store, [message], even_if_full=True, document=document, asked=asked)


def _submit(store: Store, messages: Sequence[bytes], **arguments: Any) -> list[str]:
    ids = store.database.offer(
        "submit",
        replicas=store.settings.min_replicas,
        messages=messages,
        retention=milliseconds(store.settings.retention_seconds),
        **arguments,
    )
    return [name.decode() for name in ids]
