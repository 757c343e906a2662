"""The pages. Their forms go to the API, or to the few actions here, and are answered in JSON.

Templates escape everything, and nothing is marked as safe.
"""

import json
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Body, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Environment, PackageLoader

from sumgate.errors import DeadLettered, NotHeld, StoreError, SumgateError
from sumgate.models.records import Cause, ChunkStatus, DocumentRecord
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Observation, Reason, as_json
from sumgate.operations import evidence, inspection, outcomes, parked, wording
from sumgate.operations.fleet import describe, problems
from sumgate.operations.markdown import as_markdown
from sumgate.operations.reviewing import ShownChunk
from sumgate.operations.waiting import record_at
from sumgate.shapes.schema_shape import SchemaShape
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import below
from sumgate.store import document_name
from sumgate.web.forms import form_of
from sumgate.web.guard import COOKIE, SESSION_SECONDS
from sumgate.web.service import Service, Shared

_PAGE = 25

router = APIRouter()


@router.get("/static/{name}")
async def static(name: Literal["style.css", "page.js"]) -> Response:
    return FileResponse(Path(__file__).with_name("static") / name)


@router.post("/signin")
async def sign_in(
    request: Request, response: Response, token: Annotated[str, Body(embed=True)]
) -> None:
    if not request.app.state.token.matches(token.strip().encode(errors="replace")):
        raise HTTPException(401, "That is not the token. A restart may have made a new one.")
    session, secure = request.app.state.token.new_session(), request.url.scheme == "https"
    response.set_cookie(
        COOKIE, session, SESSION_SECONDS, httponly=True, secure=secure, samesite="lax"
    )


@router.post("/signout")
async def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE)


@router.get("/")
def overview(service: Shared) -> Response:
    now, hours = service.store.fleet.overview(), service.store.fleet.hourly()
    status = describe(now, now, service.settings, private=service.private)
    peak = max(sum(hour.values()) for hour in hours)
    return _page(service, "overview", status=status, hours=hours, peak=peak)


@router.get("/review")
def review(
    service: Shared,
    profile: str = "",
    reason: Reason | Literal[""] = "",
    document: str = "",
    after: str = "",
    stay: Annotated[tuple[str, str, int] | None, Query()] = None,
) -> Response:
    """The oldest held chunk `after` a place in the queue, or that to `stay` with, by its ids."""
    among = {"profile": profile, "reason": reason, "document": document}

    def oldest(after: str) -> list[tuple[str, ChunkState]]:
        given: Any = {"profile": profile, "reason": reason, "document_id": document}
        given = {name: value or None for name, value in given.items()}
        return parked.held_page(service.store, 1, after, **given).chunks

    # At the end of the queue it starts again, with those that were skipped.
    if not (found := oldest(after) or oldest("")):
        return _page(service, "review", among=among)
    [(cursor, chunk)] = found
    with suppress(NotHeld):
        if stay:
            cursor, chunk = (
                after,
                service.reviews.find(ShownChunk(stay[0] or None, *stay[1:])).state,
            )
    findings, summary = chunk.attempts[-1].findings, as_json(chunk.summary)
    passages = list(map(evidence.passages_in(chunk.source, chunk.support), findings))
    faults = evidence.locate(findings, {"": chunk.source}).get("", ())
    own = service.profiles[chunk.profile if chunk.profile in service.profiles else None]
    shape = own.rulebook.shape
    tree = shape.tree if isinstance(shape, SchemaShape) and chunk.shape == shape.kind else None
    shown = {
        "summary": summary,
        "form": form_of(summary, tree),
        "passages": passages,
        "marks": evidence.marks_in_summary(summary, findings),
        "source_marks": dict.fromkeys(faults, "fault") | {it: "passage" for it in passages if it},
    }
    return _page(service, "review", among=among, cursor=cursor, chunk=chunk, **shown)


@router.get("/documents")
def documents(service: Shared) -> Response:
    newest: dict[tuple[str | None, str], DocumentRecord] = {}
    for record in service.store.results.newest_documents():
        newest.setdefault((record.run_id, record.document_id), record)
        if len(newest) == _PAGE:
            break
    return _page(service, "documents", records=newest.values())


@router.get("/document")
def document(
    service: Shared,
    document_id: Annotated[str, Query(alias="id")],
    run_id: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
    mine: bool = False,
) -> Response:
    """A look does not count as reading the result, unless it is `mine`: sent from this page."""
    store, run = service.store, run_id or None
    shown: dict[str, Any] = {"document_id": document_id, "following": start + _PAGE}
    try:
        history = inspection.History(store, document_id, run)
        shown["row"], order = history.document(), history.by_attention()
        run = shown["row"]["run_id"]
        shown["chunks"] = list(history.chunks(sorted(order[start : start + _PAGE])))
    except StoreError:
        raise
    except SumgateError:
        pass  # it may still be in the input, be a dead letter, or have only its record left
    name = document_name(run, document_id)
    try:
        record = record_at(store.results, name, *store.results.endings([name]))
    except DeadLettered as dead:
        record, shown["dead"] = dead.record, dead.error
    if record:
        shown["markdown"] = "\n".join(as_markdown(record))
        if mine:
            store.results.mark_returned(name, record.revision)
    elif "dead" in shown or store.documents.has(name):
        now = store.fleet.overview()
        shown["problems"] = problems(now, service.settings, private=service.private)
    else:
        raise HTTPException(404, "No such document is kept. Check its id, and its run.")
    return _page(service, "document", record=record, run_id=run, **shown)


@router.get("/failed")
def failed(service: Shared, after: str = "", letters: str = "") -> Response:
    page = parked.failed_page(service.store, _PAGE, after)
    dead = list(islice(inspection.dead_letters_after(service.store, letters), _PAGE))
    return _page(service, "failed", page=page, letters=dead, more_letters=len(dead) == _PAGE)


@router.post("/retry")
def retry(
    service: Shared,
    document_id: str | None = None,
    run_id: str = "",
    chunk_index: int | None = None,
) -> dict[str, str]:
    """One chunk, or all. Only the first overrules a reviewer."""
    if chunk_index is not None and document_id is None:
        raise SumgateError("document_id: a chunk_index needs it")
    causes = frozenset(Cause if chunk_index is not None else ())
    where = run_id or None, document_id, chunk_index
    selection = parked.Selection([ChunkStatus.FAILED], *where, causes=causes)
    _, chunks = parked.retry(service.store, selection, dry_run=False)
    return {"notice": f"Retrying {wording.counted(sum(not it.skipped for it in chunks), 'chunk')}."}


@router.post("/dead/retry")
def resend(service: Shared, letter: str) -> dict[str, str]:
    inspection.resend_dead_letter(service.store, letter)
    return {"notice": "Sent again. If it is still refused, it comes back here."}


@router.post("/dead/delete")
def purge(service: Shared, letter: str) -> dict[str, str]:
    inspection.purge_dead_letters(service.store, [letter])
    return {"notice": "Deleted."}


def render(view: str, code: int = 200, **values: Any) -> Response:
    page = _TEMPLATES.get_template(f"{view}.html").render(view=view, code=code, **values)
    return HTMLResponse(page.encode(errors="replace"), code)


def _page(service: Service, view: str, **values: Any) -> Response:
    waiting = service.store.documents.count_held()
    return render(view, waiting=waiting, settings=service.settings, **values)


def _link(path: str, **query: object) -> str:
    """Ids go in the query, where neither a slash nor `..` means anything."""
    return f"{path}?{urlencode({k: v for k, v in query.items() if v not in (None, '')}, True)}"


def _pieces(text: str, marks: Mapping[evidence.Span, str]) -> Iterator[tuple[int, str, str]]:
    """The text cut where a mark starts or ends: each piece's start, text and kinds of marks."""
    cuts = sorted({0, len(text), *(min(at, len(text)) for span in marks for at in span)})
    kinds: dict[int, set[str]] = {cut: set() for cut in cuts}
    for (first, last), kind in marks.items():
        for cut in cuts[bisect_left(cuts, first) : bisect_left(cuts, last)]:
            kinds[cut].add(kind)
    for start, end in pairwise(cuts):
        yield start, text[start:end], " ".join(sorted(kinds[start]))


def _paragraphs(text: str) -> Iterator[tuple[str, str, str]]:
    """All of a `text` summary: each field's path, what stands before it, and the field."""
    end = 0
    for path, words in TEXT.fields(text).prose.items():
        start = text.index(words, end)
        yield path, text[end:start].lstrip("\r\n"), words
        end = start + len(words)
    if rest := text[end:].strip():
        yield "", rest, ""


def _spoken(value: Any) -> str:
    """A value that is neither an object nor a list."""
    if value is None or isinstance(value, bool):
        return {None: "", True: "Yes", False: "No"}[value]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_TEMPLATES = Environment(loader=PackageLoader("sumgate.web"), autoescape=True, trim_blocks=True)
_TEMPLATES.globals |= {"link": _link, "below": below, "pieces": _pieces, "paragraphs": _paragraphs}
_TEMPLATES.globals |= {"REASONS": outcomes.REASONS, "CAUSES": outcomes.CAUSES}
_TEMPLATES.filters |= {
    "spoken": _spoken,
    "json": json.dumps,
    "plainly": lambda seen: outcomes.in_plain_words(Observation.model_validate(seen)),
    "field": outcomes.field_in_words,
    "label": wording.label,
    "counted": wording.counted,
    "span": wording.span,
    "clock_time": wording.clock_time,
}
