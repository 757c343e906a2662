"""A stored chunk as the chunk result that `judge`, `explain` and `calibrate` read."""

from typing import Any

from sumgate.models.state import ChunkState
from sumgate.policy.routing import ANSWERS


def as_input(state: ChunkState) -> dict[str, Any]:
    """With the last answer that the model gave. A failed call is none, unless all were."""
    fields = state.model_dump(
        include={"run_id", "document_id", "chunk_index", "chunk_count"}
        | {"source", "language", "instructions", "metadata"}
    )
    answers = [attempt for attempt in state.attempts if attempt.kind in ANSWERS]
    if not answers:
        return fields
    last = next((attempt for attempt in reversed(answers) if attempt.answer), answers[-1])
    fields["output"] = last.answer
    fields |= last.model_dump(include={"finish_reason", "model", "usage"}, exclude_none=True)
    for finding in last.findings:
        if finding.rule == "call_failed":
            fields["error"] = finding.evidence or finding.rule
    return fields
