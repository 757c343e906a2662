"""The routes under /v1. They read their own bodies, so that errors are the client's."""

import asyncio
from collections.abc import Coroutine
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StrictInt
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import ClientDisconnect

from sumgate import jsontext
from sumgate.errors import InvalidChunk, WaitTimeout
from sumgate.models.chunk import ChunkResult, Id
from sumgate.models.records import ChunkStatus, Decision, DocumentRecord
from sumgate.models.verdict import Reason, Verdict
from sumgate.operations.parked import held_page
from sumgate.operations.reviewing import HeldChunk, ShownChunk
from sumgate.policy.parsing import parse_fields, parse_json, text_of
from sumgate.web.service import COLUMNS, FIELDS, Service, Shared, Taken


class _AnyText(PathConvertor):
    """An id may hold slashes, and line breaks too."""

    regex = r"[\s\S]+"


register_url_convertor("text", _AnyText())


class Problem(BaseModel):
    """What was wrong. After a 429 or a 503, send the request again."""

    error: str
    field: str | None = None
    entry: int | None = Field(None, description="The message's place in an array, from 0.")
    verdict: Verdict | None = Field(None, description="Of an edit that is rejected.")
    record: DocumentRecord | None = Field(None, description="If any, beside a dead letter.")


class Sent(BaseModel):
    count: int


class HeldPage(BaseModel):
    items: list[HeldChunk]
    next: str | None = Field(description="Give it as `after`. Null on the last page.")


class ReviewRequest(BaseModel):
    document_id: Id
    chunk_index: StrictInt = Field(0, ge=0)
    run_id: Id | None = None
    revision: StrictInt | None = Field(None, description="The one that the reviewer saw.")
    decision: Decision
    by: str
    answer: str | dict[str, Any] | list[Any] | None = Field(None, description="For an edit.")
    note: str | None = None


class Reviewed(BaseModel):
    status: ChunkStatus | None = Field(description="Null while the workers have it.")


BODIES = (ChunkResult, ReviewRequest)
"""The models that `_body` refers to."""


def _body(schema: dict[str, Any], **others: Any) -> dict[str, Any]:
    content = {"application/json": {"schema": schema}} | others
    return {"requestBody": {"required": True, "content": content}}


def _ref(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/{name}"}


_MESSAGE = _ref("ChunkResult")
_OWN = {name: _ref(f"ChunkResult/properties/{name}") for name in ("source", "metadata", *FIELDS)}
_WHOLE = {"type": "object", "properties": _OWN, "required": ["source"]}
_FORM = {name: {"type": "string"} for name in (*FIELDS, "metadata", *COLUMNS)}
_FORM["file"] = {"type": "string", "contentMediaType": "application/octet-stream"}
_UPLOAD = {"multipart/form-data": {"schema": {"type": "object", "properties": _FORM}}}
_IN_WORK: dict[int | str, Any] = {202: {"model": Taken, "description": "It is in work"}}

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the record.")]
router = APIRouter(prefix="/v1", responses={"default": {"model": Problem}})


def as_json(body: BaseModel, status: int = 200, headers: Any = None) -> Response:
    return Response(jsontext.dumps(body.model_dump()), status, headers, "application/json")


@router.post("/judge", response_model=Verdict, openapi_extra=_body(_MESSAGE))
async def judge(request: Request, service: Shared) -> Response:
    """A message's verdict. Nothing is stored, no model is called, and it needs no id."""
    return as_json(await service.judge(await request.body()))


@router.post(
    "/chunks",
    status_code=202,
    response_model=Sent,
    openapi_extra=_body({"oneOf": [_MESSAGE, {"type": "array", "items": _MESSAGE}]}),
)
async def send_chunks(request: Request, service: Shared) -> Response:
    """A message, or an array of them. If one is bad, none is taken."""
    sent = parse_json(text_of(await request.body()), service.settings)
    if isinstance(sent, dict):
        service.check_profile(sent)
        await service.client.submit(sent)
        return as_json(Sent(count=1), 202)
    if not isinstance(sent, list):
        raise InvalidChunk("the body must be a JSON object, or an array of them")
    for index, entry in enumerate(sent):
        try:
            if not isinstance(entry, dict):
                raise InvalidChunk("the message must be a JSON object")
            service.check_profile(entry)
        except InvalidChunk as error:
            raise InvalidChunk(f"entry {index}: {error}") from None
    return as_json(Sent(count=await service.client.submit_many(sent)), 202)


@router.post(
    "/documents",
    response_model=DocumentRecord,
    responses=_IN_WORK,
    openapi_extra=_body(_WHOLE, **_UPLOAD),
)
async def send_document(request: Request, service: Shared, wait: Wait = 0) -> Response:
    """A whole text or a file to summarise. With no `document_id`, its content gives it one."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        async with request.form(max_files=1, max_fields=20) as form:
            taken = await service.take_form(form)
    else:
        fields = parse_fields(text_of(await request.body()), service.settings)
        taken = await service.take_text(fields)
    return await _outcome(request, service, taken, wait) if wait else _in_work(taken)


@router.get("/documents/{document_id:text}", response_model=DocumentRecord, responses=_IN_WORK)
async def get_document(
    request: Request, service: Shared, document_id: str, run_id: str = "", wait: Wait = 0
) -> Response:
    """Its record. 404 if it is unknown, and 422 if one of its messages is a dead letter."""
    taken = Taken(document_id=document_id, run_id=run_id or None)
    return await _outcome(request, service, taken, wait)


@router.delete("/documents/{document_id:text}", status_code=204)
async def forget_document(service: Shared, document_id: str, run_id: str = "") -> None:
    """Erase it from every run, or from one, and tell consumers to do the same."""
    await service.client.forget(document_id, run_id or None)


@router.get("/held", response_model=HeldPage)
def list_held(
    service: Shared,
    after: str = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    profile: str = "",
    reason: Reason | None = None,
    document_id: str = "",
    run_id: str = "",
) -> Response:
    """The chunks that wait for a review, oldest first."""
    among = {"profile": profile, "document_id": document_id, "run_id": run_id}
    given = {name: value or None for name, value in among.items()}
    page = held_page(service.store, limit, after, reason=reason, **given)
    items = [HeldChunk.of(state) for _, state in page.chunks]
    return as_json(HeldPage(items=items, next=page.next))


@router.post("/reviews", response_model=Reviewed, openapi_extra=_body(_ref("ReviewRequest")))
async def review(request: Request, service: Shared) -> Response:
    """Decide about a held chunk. 409 if it has changed, and 422 if an edit is rejected."""
    fields = parse_fields(text_of(await request.body()), service.settings)
    asked, reviews = ReviewRequest.model_validate(fields), service.reviews
    place = ShownChunk(asked.run_id, asked.document_id, asked.chunk_index, asked.revision)
    if (asked.answer is not None) != (asked.decision is Decision.EDIT):
        raise InvalidChunk("answer: an edit needs one, and no other decision takes one")
    if asked.decision is Decision.EDIT:
        status = await run_in_threadpool(reviews.edit, place, asked.answer, asked.by, asked.note)
    else:
        decided = place, asked.decision, asked.by, asked.note
        status = await run_in_threadpool(reviews.decide, *decided)
    return as_json(Reviewed(status=status))


async def _outcome(request: Request, service: Service, taken: Taken, wait: float) -> Response:
    if taken.document_id is None:
        return _in_work(taken)
    client, ids = service.client, (taken.document_id, taken.run_id)
    record = await client.get(*ids)
    if wait and not record:
        record = await _while_connected(request, client.wait(*ids, timeout=wait))
    if record:
        # The record has no place for them, and a page that was not read must not go unsaid.
        said = {"Sumgate-Warnings": quote("; ".join(taken.warnings), " :;,")}
        return as_json(record, headers=said if taken.warnings else None)
    if not await client.has(*ids):
        raise HTTPException(404, "document_id: no such document is known; check its run_id too")
    return _in_work(taken)


async def _while_connected(
    request: Request, wait: Coroutine[Any, Any, DocumentRecord]
) -> DocumentRecord | None:
    """The wait ends when its caller hangs up, which the server would not see to."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    waiting, watching = asyncio.create_task(wait), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([waiting, watching], return_when=asyncio.FIRST_COMPLETED)
        if not waiting.done():
            raise ClientDisconnect
        return waiting.result()
    except WaitTimeout:
        return None
    finally:
        waiting.cancel()
        watching.cancel()


def _in_work(taken: Taken) -> Response:
    if taken.document_id is None:
        return as_json(taken, 202)
    query = f"?{urlencode({'run_id': taken.run_id})}" if taken.run_id else ""
    return as_json(taken, 202, {"Location": f"/v1/documents/{quote(taken.document_id, '')}{query}"})
