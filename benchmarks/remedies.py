"""Do remedies beat asking again? Puts rejected English answers to a real model in both ways.

    python benchmarks/remedies.py FILE... [--sample N] [--local-model NAME] [--log FILE]

The files hold chunk results in the shape that the settings name. It asks their model, or else a
private Ollama. Asking again repeats the worker's first request, with a new seed each time.
Both ways go through `gate`, so they are judged alike and have two calls after the recorded answer.
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from sumgate import gate, judge
from sumgate.backends.factory import build_backends
from sumgate.local.ollama import private_model
from sumgate.models.calls import ChatReply, ChatRequest, Generator
from sumgate.settings.load import load_settings

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
WAYS = ("remedies", "asking again")
COLUMNS = ("chunks", "accepted", "held", "calls", "tokens", "claim_corrected", "claim_dropped")


def rejected_rows(files: list[Path], sample: int | None) -> list[dict]:
    """Each with its kind of `fault`."""
    rows, shape = [], load_settings().shape
    for line in (line for file in files for line in file.read_bytes().splitlines()):
        row = json.loads(line)
        if row.get("language") == "en":
            how = {"finish_reason": row.get("finish_reason"), "shape": shape}
            verdict = judge(row["source"], row["output"], **how)
            if verdict.action == "regenerate":
                rows.append(row | {"fault": "doubted claims" if verdict.doubted else "other"})
    return random.Random(0).sample(rows, min(sample or len(rows), len(rows)))


def retry(row: dict, way: str, model: Generator) -> dict:
    """What came of it, for the log."""
    replies = []

    def generate(request: ChatRequest) -> ChatReply:
        if way == "asking again":
            request = replace(request, sampling=request.sampling | {"seed": len(replies) + 1})
        replies.append(model.generate(request))
        return replies[-1]

    run = partial(gate, row["source"], generate=generate, language="en")
    if way == "remedies":
        record = run(output=row["output"], finish_reason=row.get("finish_reason"))
    # A gate with one attempt knows of no earlier answer, and mends nothing.
    elif (record := run(max_attempts=1)).status != "accepted":
        record = run(max_attempts=1)
    tokens = sum(reply.usage.total_tokens for reply in replies if reply.usage)
    mends = [warning.rule for warning in record.attempts[-1].warnings]
    return {
        "id": row["document_id"],
        "fault": row["fault"],
        "way": way,
        "counts": Counter(
            [record.status.value, *mends], chunks=1, calls=len(replies), tokens=tokens
        ),
        "answers": [reply.text for reply in replies],
        "summary": record.model_dump()["summary"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="so many of the rejected answers, seeded")
    parser.add_argument("--local-model", default=MODEL)
    parser.add_argument("--at-once", type=int, default=8, help="calls, for a server that batches")
    parser.add_argument("--way", choices=WAYS, help="only this one")
    parser.add_argument("--log", type=argparse.FileType("w"), help="every reply, as JSON lines")
    options = parser.parse_args()
    rows, totals = rejected_rows(options.files, options.sample), defaultdict(Counter)
    jobs = [(row, way) for row in rows for way in WAYS if options.way in (None, way)]
    with ExitStack() as stack:
        settings = load_settings()
        if not settings.has_generator:
            served = stack.enter_context(private_model(options.local_model))
            settings = load_settings(model_url=served.url, model=served.name)
        model = build_backends(settings).generator
        pool = stack.enter_context(ThreadPoolExecutor(options.at_once))
        for entry in pool.map(lambda job: retry(*job, model), jobs):
            totals[entry["fault"], entry["way"]].update(entry["counts"])
            if options.log:
                print(json.dumps(entry), file=options.log, flush=True)
    print("fault", "way", *COLUMNS, sep="\t")
    for (fault, way), counts in sorted(totals.items()):
        print(fault, way, *(counts[name] for name in COLUMNS), sep="\t")


if __name__ == "__main__":
    main()
