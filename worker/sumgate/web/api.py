"""The routes under /v1. They read their own bodies, so that errors are the client's."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StrictInt
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import FormData

from sumgate import jsontext
from sumgate.errors import InvalidChunk, NotHeld, WaitTimeout
from sumgate.models.chunk import Id
from sumgate.models.lenient import identifier
from sumgate.models.records import ChunkStatus, Decision, DocumentRecord
from sumgate.models.verdict import Reason, Verdict
from sumgate.operations.parked import held_page
from sumgate.operations.reviewing import HeldChunk, ShownChunk
from sumgate.policy.parsing import parse_fields, parse_json, text_of
from sumgate.web.service import Service, Shared, id_for


class _AnyText(PathConvertor):
    """An id may hold slashes, and line breaks too."""

    regex = r"[\s\S]+"


register_url_convertor("text", _AnyText())


class ErrorReply(BaseModel):
    """What was wrong. After a 429 or a 503, send the request again."""

    error: str
    field: str | None = None
    entry: int | None = Field(None, description="The message's place in an array, from 0.")
    verdict: Verdict | None = Field(None, description="Of an edit that is rejected.")
    record: DocumentRecord | None = Field(None, description="If any, beside a dead letter.")


class Sent(BaseModel):
    count: int


class Taken(BaseModel):
    """A document that is in work."""

    document_id: str | None = Field(None, description="Null for a table: each row has its own.")
    run_id: str | None = None
    document_ids: list[str] | None = Field(None, description="Those of a table's rows.")
    warnings: list[str] = Field([], description="Of unknown fields, and empty pages or rows.")


class HeldPage(BaseModel):
    items: list[HeldChunk]
    next: str | None = Field(description="Give it as `after`. Null on the last page.")


class ReviewRequest(BaseModel):
    document_id: Id
    chunk_index: StrictInt = Field(0, ge=0)
    run_id: Id | None = None
    revision: StrictInt = Field(description="The one that the reviewer saw. No other is decided.")
    decision: Decision
    by: str
    answer: str | dict[str, Any] | list[Any] | None = Field(None, description="For an edit.")
    note: str | None = None


class Reviewed(BaseModel):
    status: ChunkStatus | None = Field(description="Null while the workers have it.")


def _body(schema: dict[str, Any], **others: Any) -> dict[str, Any]:
    content = {"application/json": {"schema": schema}} | others
    return {"requestBody": {"required": True, "content": content}}


_FIELDS = ("document_id", "run_id", "language", "profile", "priority", "instructions", "context")
_FORM = {name: {"type": "string"} for name in (*_FIELDS, "metadata", "text_column", "id_column")}
_FILE = {"file": {"type": "string", "contentMediaType": "application/octet-stream"}}
_UPLOAD = {"multipart/form-data": {"schema": {"type": "object", "properties": _FORM | _FILE}}}
_MESSAGE = {"$ref": "#/components/schemas/ChunkResult"}
_OWN = {n: {"$ref": f"{_MESSAGE['$ref']}/properties/{n}"} for n in ("source", "metadata", *_FIELDS)}
_WHOLE = _body({"type": "object", "properties": _OWN, "required": ["source"]}, **_UPLOAD)
_MESSAGES = _body({"oneOf": [_MESSAGE, {"type": "array", "items": _MESSAGE}]})
_REVIEW = _body({"$ref": "#/components/schemas/ReviewRequest"})
_IN_WORK: dict[int | str, Any] = {202: {"model": Taken, "description": "It is in work"}}

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the record.")]
router = APIRouter(prefix="/v1", responses={"default": {"model": ErrorReply}})


def json_response(body: BaseModel, status: int = 200, headers: Any = None) -> Response:
    return Response(jsontext.dumps(body.model_dump()), status, headers, "application/json")


@router.post("/judge", response_model=Verdict, openapi_extra=_body(_MESSAGE))
async def judge(request: Request, service: Shared) -> Response:
    """A message's verdict. Nothing is stored, no model is called, and it needs no id."""
    return json_response(await service.judge(await request.body()))


@router.post("/chunks", status_code=202, response_model=Sent, openapi_extra=_MESSAGES)
async def send_chunks(request: Request, service: Shared) -> Response:
    """A message, or an array of them. If one is bad, none is taken."""
    sent = parse_json(text_of(await request.body()), service.settings)
    if isinstance(sent, dict):
        service.check_profile(sent)
        await service.client.submit(sent)
        return json_response(Sent(count=1), 202)
    if not isinstance(sent, list):
        raise InvalidChunk("the body must be a JSON object, or an array of them")
    for index, entry in enumerate(sent):
        try:
            if not isinstance(entry, dict):
                raise InvalidChunk("the message must be a JSON object")
            service.check_profile(entry)
        except InvalidChunk as error:
            raise InvalidChunk(f"entry {index}: {error}") from None
    return json_response(Sent(count=await service.client.submit_many(sent)), 202)


@router.post("/documents", response_model=DocumentRecord, responses=_IN_WORK, openapi_extra=_WHOLE)
async def send_document(request: Request, service: Shared, wait: Wait = 0) -> Response:
    """A whole text or a file to summarise. With no `document_id`, its content gives it one."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        async with request.form(max_files=1, max_fields=20) as form:
            taken = await _take_file(service, form)
    else:
        fields = parse_fields(text_of(await request.body()), service.settings) | {"split": True}
        if fields.get("document_id") is None:
            fields["document_id"] = id_for("text", fields)
        service.check_profile(fields)
        await service.client.submit(fields)
        run_id = None if fields.get("run_id") is None else identifier(fields["run_id"])
        taken = Taken(document_id=identifier(fields["document_id"]), run_id=run_id)
    return await _outcome(request, service, taken, wait) if wait else _in_work(taken)


async def _take_file(service: Service, form: FormData) -> Taken:
    file: Any = form.get("file")
    if not getattr(file, "filename", None) or str(form.get("source", "")).strip():
        raise InvalidChunk("file: give a file and no text, or send the text as JSON")
    fields: dict[str, Any] = {name: form[name] for name in _FORM if form.get(name)}
    service.check_profile(fields)
    try:
        if "metadata" in fields:
            fields["metadata"] = parse_fields(fields["metadata"], service.settings)
    except InvalidChunk:
        raise InvalidChunk("metadata: must be a JSON object") from None
    taken = Taken(run_id=fields.get("run_id"), **await service.submit_file(file, fields))
    unknown = sorted(form.keys() - {*_FORM, "file", "source"})
    taken.warnings += [f"{name[:40]} is no field, and was ignored" for name in unknown]
    return taken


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
    return json_response(HeldPage(items=items, next=page.next))


@router.post("/reviews", response_model=Reviewed, openapi_extra=_REVIEW)
async def review(request: Request, service: Shared) -> Response:
    """Decide about a held chunk. 409 if it has changed, and 422 if an edit is rejected."""
    it = ReviewRequest.model_validate(parse_fields(text_of(await request.body()), service.settings))
    if (it.answer is not None) != (it.decision is Decision.EDIT):
        raise InvalidChunk("answer: an edit needs one, and no other decision takes one")
    return json_response(Reviewed(status=await run_in_threadpool(_decide, service, it)))


def _decide(service: Service, it: ReviewRequest) -> ChunkStatus | None:
    shown = ShownChunk(it.run_id, it.document_id, it.chunk_index, it.revision)
    try:
        if it.answer is None:
            return service.reviews.decide(shown, it.decision, it.by, it.note)
        return service.reviews.edit(shown, it.answer, it.by, it.note)
    except NotHeld:
        if first := service.reviews.last(shown):
            raise NotHeld(f"{first.by} was first, and chose to {first.decision} it") from None
        raise


async def _outcome(request: Request, service: Service, taken: Taken, wait: float) -> Response:
    if taken.document_id is None:
        return _in_work(taken)
    client, ids = service.client, (taken.document_id, taken.run_id)
    record = await client.get(*ids)
    if wait and not record:
        # The wait ends when its caller hangs up, which the server would not see to.
        waiting = asyncio.create_task(client.wait(*ids, timeout=wait))
        watching = asyncio.create_task(_until_hung_up(request))
        try:
            await asyncio.wait([waiting, watching], return_when=asyncio.FIRST_COMPLETED)
            with suppress(WaitTimeout):
                record = waiting.result() if waiting.done() else None
        finally:
            waiting.cancel()
            watching.cancel()
    if record:
        # The record has no place for them, and a page that was not read must not go unsaid.
        said = {"Sumgate-Warnings": quote("; ".join(taken.warnings), " :;,")}
        return json_response(record, headers=said if taken.warnings else None)
    if not await client.has(*ids):
        raise HTTPException(404, "document_id: no such document is known; check its run_id too")
    return _in_work(taken)


async def _until_hung_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _in_work(taken: Taken) -> Response:
    query = f"?{urlencode({'run_id': taken.run_id})}" if taken.run_id else ""
    place = {"Location": f"/v1/documents/{quote(taken.document_id or '', '')}{query}"}
    return json_response(taken, 202, place if taken.document_id else None)
