"""The pages other than the review: signing in, the overview, documents, and what has failed."""

from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Query, Request, Response

from sumgate.errors import DeadLettered, StoreError, SumgateError
from sumgate.models.records import Cause, ChunkStatus, DocumentRecord
from sumgate.operations import inspection, parked
from sumgate.operations.fleet import describe, problems
from sumgate.operations.markdown import as_markdown
from sumgate.operations.waiting import record_at
from sumgate.operations.wording import counted
from sumgate.store import document_name
from sumgate.web.guard import COOKIE, SESSION_SECONDS
from sumgate.web.rendering import STATIC, link, redirect, render
from sumgate.web.service import Service, Shared

_PAGE = 25
_UNKNOWN = "no such document is kept. Check its id, and give its run if it is in several"
_FAILED = frozenset({ChunkStatus.FAILED})

router = APIRouter()


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in STATIC:
        raise HTTPException(404)
    data, kind = STATIC[name]
    return Response(data, headers={"Cache-Control": "max-age=31536000"}, media_type=kind)


@router.get("/signin")
async def sign_in_page(request: Request) -> Response:
    return render(request, "signin")


@router.post("/signin")
async def sign_in(
    request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    if not request.app.state.token.matches(token.strip().encode()):
        return render(request, "signin", 401, wrong=True, then=then)
    path, _, query = then.partition("?")
    # Only to our own pages.
    known = path in ("/review", "/documents", "/document", "/failed")
    response = redirect(f"{path}?{query}".removesuffix("?") if known else "/")
    session, secure = request.app.state.token.new_session(), request.url.scheme == "https"
    response.set_cookie(
        COOKIE, session, SESSION_SECONDS, httponly=True, samesite="lax", secure=secure
    )
    return response


@router.post("/signout")
async def sign_out() -> Response:
    response = redirect("/signin")
    response.delete_cookie(COOKIE)
    return response


@router.get("/")
def overview(request: Request, service: Shared) -> Response:
    now = service.store.fleet.overview()
    status = describe(now, now, service.settings, private=service.private)
    hours = service.store.fleet.hourly()
    return render(request, "overview", status=status, hours=hours, waiting=now.held.total)


@router.get("/documents")
def documents(request: Request, service: Shared) -> Response:
    newest: dict[tuple[str | None, str], DocumentRecord] = {}
    for record in service.store.results.newest_documents():
        newest.setdefault((record.run_id, record.document_id), record)
        if len(newest) == _PAGE:
            break
    return _render(request, service, "documents", records=newest.values())


@router.post("/documents")
async def add_document(request: Request, service: Shared) -> Response:
    most = service.settings.max_message_bytes
    async with request.form(max_files=1, max_fields=20, max_part_size=most) as form:
        taken = await service.take_form(form)
    warned = "; ".join(taken.warnings)
    if taken.document_ids:
        rows = counted(len(taken.document_ids), "row")
        return redirect("/documents", f"{rows} taken. Each appears below when it is done. {warned}")
    address = link("/document", id=taken.document_id, run_id=taken.run_id, mine=1)
    return redirect(address, warned, "warning")


@router.get("/document")
def document(
    request: Request,
    service: Shared,
    document_id: Annotated[str, Query(alias="id")],
    run_id: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
    mine: bool = False,
) -> Response:
    """A look does not count as reading the result, unless it is `mine`: sent from this page."""
    store, run = service.store, run_id or None
    shown: dict[str, Any] = {"document_id": document_id, "start": start, "page": _PAGE}
    try:
        history = inspection.History(store, document_id, run)
    except StoreError:
        raise
    except SumgateError:
        pass  # it may still be in the input, be a dead letter, or have only its record left
    else:
        shown["row"], order = history.document(), history.by_attention()
        run = shown["row"]["run_id"]
        shown["chunks"] = list(history.chunks(sorted(order[start : start + _PAGE])))
    name, record = document_name(run, document_id), None
    try:
        record = record_at(store.results, name, *store.results.endings([name]))
    except DeadLettered as dead:
        record, shown["dead"] = dead.record, dead.error
    if record:
        shown["markdown"] = "\n".join(as_markdown(record))
        if mine:
            store.results.mark_returned(name, record.revision)
    elif "dead" not in shown and not store.documents.has(name):
        raise HTTPException(404, _UNKNOWN)
    else:
        shown["problems"] = problems(
            store.fleet.overview(), service.settings, private=service.private
        )
    return _render(request, service, "document", record=record, run_id=run, **shown)


@router.get("/failed")
def failed(request: Request, service: Shared, after: str = "", letters: str = "") -> Response:
    page = parked.failed_page(service.store, _PAGE, after)
    dead = list(islice(inspection.dead_letters_after(service.store, letters), _PAGE + 1))
    more = dead[-2].id if len(dead) > _PAGE else None
    return _render(request, service, "failed", page=page, letters=dead[:_PAGE], more_letters=more)


@router.post("/retry")
def retry(
    service: Shared, document_id: str = "", run_id: str = "", chunk_index: int | None = None
) -> Response:
    """One chunk, a document's, or all. Only the first overrules a reviewer."""
    causes = frozenset(Cause if chunk_index is not None else ())
    where = run_id or None, document_id or None, chunk_index
    selection = parked.Selection(_FAILED, *where, causes=causes)
    lifted, chunks = parked.retry(service.store, selection, dry_run=False)
    notice = f"Retrying {counted(sum(not chunk.skipped for chunk in chunks), 'chunk')}."
    notice += " The run is no longer cancelled." * lifted
    whole = document_id and chunk_index is None
    return redirect(
        link("/document", id=document_id, run_id=run_id) if whole else "/failed", notice
    )


@router.post("/dead/retry")
def resend(service: Shared, letter: str) -> Response:
    inspection.resend_dead_letter(service.store, letter)
    return redirect("/failed", "Sent again. If it is still refused, it comes back here.")


@router.post("/dead/delete")
def purge(service: Shared, letter: str) -> Response:
    inspection.purge_dead_letters(service.store, [letter])
    return redirect("/failed", "Deleted.")


def _render(request: Request, service: Service, template: str, **values: Any) -> Response:
    waiting = service.store.documents.count_held()
    return render(request, template, waiting=waiting, settings=service.settings, **values)
