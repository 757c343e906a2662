"""What all requests share, and the work that is too large for the server's own process.

In a thread it would hold up every request: splitting a long text keeps Python's lock for seconds.
"""

import asyncio
import json
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from typing import Annotated, Any, cast

from anyio import to_process
from fastapi import Depends, Request, UploadFile

from sumgate.async_client import AsyncClient
from sumgate.client import Client
from sumgate.models.verdict import Verdict
from sumgate.operations.reviewing import Reviews
from sumgate.operations.submissions import judge_message
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

_LARGE_BYTES = 100_000
# How long a request waits for room in a full backlog.
_BACKLOG_SECONDS = 1


class Service:
    def __init__(self, settings: Settings, private: bool) -> None:
        self.settings = settings
        # Its Redis is its own, and no other command can reach that.
        self.private = private
        self.profiles = Profiles(settings)
        self.store = Store(settings)
        self.reviews = Reviews(self.store)
        self.client = AsyncClient(wait=_BACKLOG_SECONDS)
        # Large jobs have a queue of their own, so that small files pass them.
        self._large, self._small = asyncio.Lock(), asyncio.Lock()

    def check_profile(self, message: Mapping[str, Any]) -> None:
        """Now, since the worker could only make a dead letter of it."""
        if isinstance(name := message.get("profile"), str) and name:
            self.profiles[name]

    async def judge(self, message: bytes) -> Verdict:
        if len(message) <= _LARGE_BYTES:
            return await asyncio.to_thread(judge_message, message, self.profiles)
        async with self._large:
            return await to_process.run_sync(_judge, message, cancellable=True)

    async def submit_file(self, file: UploadFile, fields: dict[str, Any]) -> dict[str, Any]:
        """Returns its id or its rows' ids, and the warnings."""
        async with self._large if (file.size or 0) > _LARGE_BYTES else self._small:
            name, data = str(file.filename), await file.read()
            return await to_process.run_sync(_submit_file, name, data, fields, cancellable=True)


async def _service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


Shared = Annotated[Service, Depends(_service)]


def id_for(name: str, fields: dict[str, Any], data: bytes = b"") -> str:
    """The same request gives the same id, so sending it again costs nothing."""
    digest = sha256(data + json.dumps(fields, sort_keys=True).encode()).hexdigest()
    return f"{name[-200:]}-{digest[:12]}"


@cache
def _profiles() -> Profiles:
    return Profiles(load_settings())


def _judge(message: bytes) -> Verdict:
    return judge_message(message, _profiles())


def _submit_file(name: str, data: bytes, fields: dict[str, Any]) -> dict[str, Any]:
    fields, warnings = {"document_id": id_for(name, fields, data)} | fields, list[str]()
    with Client(wait=_BACKLOG_SECONDS) as client:
        ids = client.submit_file(name, data=data, warn=warnings.append, **fields)
    return {"document_id" if isinstance(ids, str) else "document_ids": ids, "warnings": warnings}
