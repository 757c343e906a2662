"""A web service that summarises texts. It needs FastAPI, and a `sumgate worker` with a model.

Serve it with `uvicorn web_app:app`.
"""

from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from sumgate import AsyncClient, DocumentRecord
from sumgate.errors import (
    BacklogFull,
    DeadLettered,
    DocumentForgotten,
    InvalidChunk,
    StoreUnavailable,
    WaitTimeout,
)

STATUSES = {
    InvalidChunk: 422,
    DeadLettered: 422,
    DocumentForgotten: 410,
    BacklogFull: 503,
    StoreUnavailable: 503,
}


@asynccontextmanager
async def lifespan(app: FastAPI):
    # One client serves every request.
    async with AsyncClient(wait=1) as app.state.gate:
        yield


def refuse(_request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, STATUSES[type(error)])


app = FastAPI(lifespan=lifespan, exception_handlers=dict.fromkeys(STATUSES, refuse))


class Text(BaseModel):
    text: str
    language: str | None = None


@app.post("/summaries")
async def summarise(body: Text, patience: float = 20) -> DocumentRecord:
    """The summary, or 202 with the address at which it will be."""
    document_id = await app.state.gate.submit_document(body.text, language=body.language)
    try:
        return await app.state.gate.wait(document_id, timeout=min(patience, 60))
    except WaitTimeout:
        place = {"Location": f"/summaries/{document_id}"}
        return JSONResponse({"document_id": document_id}, 202, place)


@app.get("/summaries/{document_id}")
async def look_up(document_id: str) -> DocumentRecord:
    if record := await app.state.gate.get(document_id):
        return record
    raise HTTPException(404, "no such summary, or not yet")


@app.delete("/summaries/{document_id}", status_code=204)
async def erase(document_id: str) -> None:
    await app.state.gate.forget(document_id)
