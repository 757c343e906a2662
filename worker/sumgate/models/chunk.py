"""What producers send."""

from typing import Any

from pydantic import BaseModel


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0


class ChunkResult(BaseModel):
    """A piece of source text and the model's raw answer."""

    document_id: str
    run_id: str | None = None
    chunk_index: int = 0
    chunk_count: int = 1
    source: str
    output: str | None = None
    language: str | None = None
    instructions: str | None = None
    finish_reason: str | None = None
    model: str | None = None
    usage: Usage | None = None
    error: str | None = None
    generation: int = 1
    metadata: dict[str, Any] = {}

    @property
    def answered(self) -> bool:
        """False when the producer leaves the first attempt to the worker."""
        return "output" in self.model_fields_set or self.error is not None
