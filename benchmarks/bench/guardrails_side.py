"""Runs in Guardrails AI's own environment: checks each line of answers that it is sent."""

import json
import sys
import time

from guardrails import Guard
from pydantic import BaseModel


class Summary(BaseModel):
    headline: str
    points: list[str]


if __name__ == "__main__":
    guard = Guard.for_pydantic(Summary)
    guard.configure(allow_metrics_collection=False)
    for line in sys.stdin:
        outputs = json.loads(line)
        start = time.process_time()
        passed = sum(guard.parse(output).validation_passed for output in outputs)
        print(json.dumps([time.process_time() - start, passed]), flush=True)
