"""Runs in Guardrails AI's own environment: prints its CPU milliseconds for each schema check."""

import json
import sys
import time

from guardrails import Guard
from pydantic import BaseModel


class Summary(BaseModel):
    headline: str
    points: list[str]


if __name__ == "__main__":
    outputs = json.load(sys.stdin)
    guard = Guard.for_pydantic(Summary)
    guard.configure(allow_metrics_collection=False)
    for output in outputs[:20]:
        guard.parse(output)
    start = time.process_time()
    passed = sum(guard.parse(output).validation_passed for output in outputs)
    print(json.dumps([(time.process_time() - start) * 1000 / len(outputs), passed]))
