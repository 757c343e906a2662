"""The review page: one held chunk at a time, and on to the next after each decision."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from sumgate.errors import EditRejected, NotHeld, SumgateError
from sumgate.models.records import ChunkStatus, Decision
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Reason, as_json
from sumgate.operations.evidence import locate, marks_in_summary, passages_in
from sumgate.operations.parked import Page, held_page
from sumgate.operations.reviewing import ShownChunk
from sumgate.shapes.schema_shape import SchemaShape
from sumgate.web.forms import form_of, value_of
from sumgate.web.rendering import link, redirect, render
from sumgate.web.service import Service, Shared, text_in

_UP_NEXT = 5
_MOST_FIELDS = 20_000
_DONE = {
    Decision.ACCEPT: "accepted",
    Decision.EDIT: "edited",
    Decision.REGENERATE: "sent back",
    Decision.REJECT: "rejected",
}

router = APIRouter()


@dataclass(frozen=True)
class Spot:
    """Where a reviewer is: the filters, the place in the queue, and perhaps one certain chunk."""

    profile: str = ""
    reason: str = ""
    document: str = ""
    after: str = ""
    document_id: str = ""
    run_id: str = ""
    chunk_index: int | None = None
    revision: int | None = None

    @property
    def place(self) -> ShownChunk:
        return ShownChunk(
            self.run_id or None, self.document_id, self.chunk_index or 0, self.revision
        )

    @property
    def address(self) -> str:
        return link("/review", **asdict(self))

    def going_on(self, after: str) -> "Spot":
        return Spot(self.profile, self.reason, self.document, after)

    def at(self, state: ChunkState, after: str) -> "Spot":
        ids = state.document_id, state.run_id or "", state.chunk_index, state.revision
        return Spot(self.profile, self.reason, self.document, after, *ids)


Here = Annotated[Spot, Depends()]


@router.get("/review")
def show(request: Request, service: Shared, spot: Here) -> Response:
    if spot.document_id:
        try:
            state = service.reviews.find(spot.place._replace(revision=None)).state
        except NotHeld:
            return _overtaken(service, spot)
        return _render(request, service, spot.at(state, spot.after), state)
    # At the end of the queue it starts again, with those that were skipped.
    first = _queue(service, spot, 1).chunks or _queue(service, spot.going_on(""), 1).chunks
    if not first:
        waiting = service.store.documents.count_held()
        return render(request, "review", spot=spot, waiting=waiting, settings=service.settings)
    [(cursor, state)] = first
    return _render(request, service, spot.at(state, cursor), state)


@router.post("/review")
async def decide(request: Request, service: Shared, spot: Here) -> Response:
    most = service.settings.max_message_bytes
    async with request.form(max_files=0, max_fields=_MOST_FIELDS, max_part_size=most) as form:
        try:
            return await run_in_threadpool(_decide, request, service, spot, form)
        except NotHeld:
            return await run_in_threadpool(_overtaken, service, spot)


def _decide(request: Request, service: Service, spot: Spot, form: FormData) -> Response:
    reviews, by = service.reviews, text_in(form, "by")
    if text_in(form, "decision") not in tuple(Decision):
        raise SumgateError(f"decision: choose among {', '.join(Decision)}")
    decision = Decision(text_in(form, "decision"))
    if decision is Decision.EDIT:
        typed = value_of(form.multi_items())
        try:
            status = reviews.edit(spot.place, typed, by)
        except EditRejected as rejected:
            state = reviews.find(spot.place).state
            return _render(request, service, spot, state, typed, rejected)
    else:
        status = reviews.decide(spot.place, decision, by, text_in(form, "note"))
    if status is ChunkStatus.HELD:
        return redirect(spot.address, "Saved. One more thing here needs your decision.", "warning")
    done = f"{_DONE[decision].capitalize()}: {spot.document_id}"
    return redirect(spot.going_on(spot.after).address, done)


def _overtaken(service: Service, spot: Spot) -> Response:
    review = service.reviews.last(spot.place)
    what = f"{review.by} has already {_DONE[review.decision]}" if review else "Someone has changed"
    notice = f"{what} that summary, so you changed nothing. It was of {spot.document_id}."
    return redirect(spot.going_on(spot.after).address, notice, "warning")


def _queue(service: Service, spot: Spot, limit: int) -> Page:
    if spot.reason and spot.reason not in tuple(Reason):
        raise SumgateError(f"reason: choose among {', '.join(Reason)}")
    return held_page(
        service.store,
        limit,
        spot.after,
        reason=Reason(spot.reason) if spot.reason else None,
        document_id=spot.document or None,
        profile=spot.profile or None,
    )


def _render(
    request: Request,
    service: Service,
    spot: Spot,
    state: ChunkState,
    typed: Any = None,
    rejected: EditRejected | None = None,
) -> Response:
    held, summary = state.attempts[-1], as_json(state.summary)
    faults = rejected.verdict.findings if rejected else []
    passage_of = passages_in(state.source, state.support)
    passages = map(passage_of, (*held.findings, *faults))
    in_source = dict.fromkeys(locate(held.findings, {"": state.source}).get("", ()), "fault")
    profile = service.profiles[state.profile if state.profile in service.profiles else None]
    shape = profile.rulebook.shape
    tree = shape.tree if isinstance(shape, SchemaShape) and state.shape == shape.kind else None
    return render(
        request,
        "review",
        422 if rejected else 200,
        spot=spot,
        settings=service.settings,
        waiting=service.store.documents.count_held(),
        chunk=state,
        held=held,
        summary=summary,
        marks=marks_in_summary(summary, held.findings),
        source_marks=in_source | dict.fromkeys(filter(None, passages), "passage"),
        form=form_of(typed if rejected else summary, tree),
        faults=faults,
        passage_of=passage_of,
        up_next=_queue(service, spot, _UP_NEXT).chunks,
    )
