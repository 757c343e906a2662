"""What all requests share, and taking in a document, which the API and the page both do."""

import asyncio
import json
from collections.abc import Mapping
from functools import partial
from hashlib import file_digest, sha256
from typing import Annotated, Any, cast

import anyio
from anyio import to_process
from fastapi import Depends, Request
from pydantic import BaseModel, Field
from starlette.datastructures import FormData, UploadFile

from sumgate.async_client import AsyncClient
from sumgate.errors import InvalidChunk
from sumgate.models.lenient import identifier
from sumgate.models.verdict import Verdict
from sumgate.operations.reviewing import Reviews
from sumgate.operations.submissions import judge_message
from sumgate.policy.parsing import parse_fields
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from sumgate.web import apart

# A form's fields that each chunk gets, and those that say how to read a table.
FIELDS = ("document_id", "run_id", "language", "profile", "priority", "instructions", "context")
COLUMNS = ("text_column", "id_column")
_LARGE_BYTES = 100_000


class Taken(BaseModel):
    """A document that is in work."""

    document_id: str | None = Field(description="Null for a table, which has one for each row.")
    run_id: str | None = None
    document_ids: list[str] | None = Field(None, description="Those of a table's rows.")
    warnings: list[str] = Field([], description="Of unknown fields, and empty pages or rows.")


class Service:
    def __init__(self, settings: Settings, private: bool) -> None:
        self.settings = settings
        # Its Redis is its own, and no other command can reach that.
        self.private = private
        self.profiles = Profiles(settings)
        self.store = Store(settings)
        self.reviews = Reviews(self.store)
        self.client = AsyncClient(wait=apart.BACKLOG_SECONDS)
        # Large jobs have a queue of their own, so that small files pass them.
        self._large, self._small = asyncio.Semaphore(1), asyncio.Semaphore(1)
        processes = anyio.CapacityLimiter(2)
        self._apart = partial(to_process.run_sync, cancellable=True, limiter=processes)

    async def judge(self, message: bytes) -> Verdict:
        if len(message) <= _LARGE_BYTES:
            return await asyncio.to_thread(judge_message, message, self.profiles)
        async with self._large:
            return cast(Verdict, await self._apart(apart.judge, message))

    def check_profile(self, fields: Mapping[str, Any]) -> None:
        """Now, since the worker could only make a dead letter of it."""
        if isinstance(name := fields.get("profile"), str) and name:
            self.profiles[name]

    async def take_text(self, fields: dict[str, Any]) -> Taken:
        self.check_profile(fields)
        fields = fields | {"split": True}
        if fields.get("document_id") is None:
            fields["document_id"] = _id_for("text", fields)
        await self.client.submit(fields)
        run = fields.get("run_id")
        run_id = None if run is None else identifier(run)
        return Taken(document_id=identifier(fields["document_id"]), run_id=run_id)

    async def take_form(self, form: FormData) -> Taken:
        """Its `file`, or else its `source`."""
        fields: dict[str, Any] = {name: text_in(form, name) for name in FIELDS if form.get(name)}
        if metadata := text_in(form, "metadata"):
            try:
                fields["metadata"] = parse_fields(metadata, self.settings)
            except InvalidChunk:
                raise InvalidChunk("metadata: must be a JSON object") from None
        file, source = form.get("file"), text_in(form, "source")
        if isinstance(file, UploadFile) and file.filename:
            if source.strip():
                raise InvalidChunk("file: give either a file or a text, not both")
            columns = {name: text_in(form, name) for name in COLUMNS if form.get(name)}
            taken = await self._take_file(file, file.filename, fields | columns)
        elif source.strip():
            taken = await self.take_text(fields | {"source": source.replace("\r\n", "\n")})
        else:
            raise InvalidChunk("file: give a file, or a text to summarise")
        unknown = form.keys() - {*FIELDS, *COLUMNS, "metadata", "file", "source"}
        taken.warnings += [f"{name[:40]} is no field, and was ignored" for name in sorted(unknown)]
        return taken

    async def close(self) -> None:
        await self.client.close()
        self.store.close()

    async def _take_file(self, file: UploadFile, name: str, fields: dict[str, Any]) -> Taken:
        self.check_profile(fields)
        async with self._large if (file.size or 0) > _LARGE_BYTES else self._small:
            if "document_id" not in fields:
                content = await asyncio.to_thread(file_digest, cast(Any, file.file), "sha256")
                fields["document_id"] = _id_for(name, [content.hexdigest(), fields])
                await file.seek(0)
            ids, warnings = await self._apart(apart.submit_file, name, await file.read(), fields)
        one, several = (ids, None) if isinstance(ids, str) else (None, ids)
        run_id = fields.get("run_id")
        return Taken(document_id=one, document_ids=several, run_id=run_id, warnings=warnings)


def text_in(form: FormData, name: str) -> str:
    if not isinstance(value := form.get(name, ""), str):
        raise InvalidChunk(f"{name}: must be text, not a file")
    return value


def _id_for(name: str, content: object) -> str:
    """The same request gives the same id, so sending it again costs nothing."""
    digest = sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    return f"{name[-200:]}-{digest[:12]}"


async def _service(request: Request) -> Service:
    return cast(Service, request.app.state.service)


Shared = Annotated[Service, Depends(_service)]
