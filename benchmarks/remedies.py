"""Do remedies beat asking again? Puts rejected English answers to a real model in three ways.

    python benchmarks/remedies.py DATA_FOLDER [--local-model NAME] [--log FILE]

It asks the model that the settings name, or else a private Ollama.
The two baselines repeat the worker's own first request: its schema, worked example and budget.
All three are judged alike, and have the default cap of two calls after the recorded answer.
"""

import argparse
import json
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from sumgate.backends.factory import build_backends
from sumgate.judgment import judge
from sumgate.local.ollama import private_model
from sumgate.models.calls import ChatReply, Generator
from sumgate.models.records import AttemptKind, StoredAttempt
from sumgate.models.state import Draft
from sumgate.models.verdict import Action, Verdict
from sumgate.policy.requests import answer_in, generation_request, with_prompt
from sumgate.profiles import Profiles
from sumgate.rules import verdicts
from sumgate.rules.case import Task
from sumgate.rules.verdicts import Written
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
# The temperature of an unchanged request; None for the remedies.
WAYS = {"remedies": None, "unchanged, 0": 0.0, "unchanged, 0.7": 0.7}
HEADER = (
    "| Source | Way | Chunks | Accepted | To translate or hold | Calls each | Tokens each "
    "| Completion tokens each | Invented numbers |\n" + "|---" * 9 + "|"
)


def rejected_rows(folder: Path) -> list[tuple[dict, Verdict]]:
    lines = (folder / "model-answers.jsonl").read_text(encoding="utf-8").splitlines()
    judged = [
        (
            row,
            judge(row["source"], row["output"], language="en", finish_reason=row["finish_reason"]),
        )
        for row in map(json.loads, lines)
        if row["language"] == "en"
    ]
    rejected = [pair for pair in judged if pair[1].action is Action.REGENERATE]
    # By source, so that the server can reuse what it has read.
    return sorted(rejected, key=lambda pair: (not is_english(pair[0]), pair[0]["source"]))


def is_english(row: dict) -> bool:
    return row["metadata"]["source_language"] == "en"


def attempt(number: int, answer: str | None, verdict: Verdict, **facts: Any) -> StoredAttempt:
    return StoredAttempt(
        number=number,
        generation=number,
        kind=AttemptKind.SUBMITTED if number == 1 else AttemptKind.GENERATED,
        reason=verdict.reason,
        findings=verdict.findings,
        time="",
        answer=answer,
        **facts,
    )


def retry(
    row: dict, verdict: Verdict, temperature: float | None, model: Generator, settings: Settings
) -> tuple[Verdict, list[ChatReply]]:
    history, replies = [attempt(1, row["output"], verdict, finish_reason=row["finish_reason"])], []
    profile = Profiles(settings)[None]
    while verdict.action is Action.REGENERATE and len(history) < settings.max_attempts:
        attempts = history if temperature is None else []
        draft = Draft(source=row["source"], language="en", attempts=attempts)
        request = generation_request(draft, profile)
        if temperature is not None:
            request = replace(request, sampling={"temperature": temperature})
        reply = model.generate(request)  # an outage ends the run: it is no way's fault
        task = with_prompt(Task(draft.source, "en"), draft, profile)
        text = answer_in(reply, request, draft, profile)
        verdict = verdicts.judge(task, Written(text, reply.finish_reason), profile.rulebook)
        facts = {"remedy": request.remedy, "finish_reason": reply.finish_reason}
        history.append(attempt(len(history) + 1, text, verdict, **facts))
        replies.append(reply)
    return verdict, replies


def tally(verdict: Verdict, replies: list[ChatReply]) -> Counter:
    accepted = verdict.action is Action.ACCEPT
    return Counter(
        chunks=1,
        accepted=int(accepted),
        language=int(verdict.action in (Action.TRANSLATE, Action.HOLD)),
        calls=len(replies),
        tokens=sum(reply.usage.total_tokens for reply in replies if reply.usage),
        written=sum(reply.usage.completion_tokens for reply in replies if reply.usage),
        invented=int(
            accepted and any(warning.rule == "new_number" for warning in verdict.warnings)
        ),
    )


def line(source: str, way: str, counts: Counter) -> str:
    """Costs are all calls and tokens, wasted ones too, for each accepted chunk."""
    accepted = counts["accepted"]
    costs = [
        f"{counts[name] / accepted:.{digits}f}" if accepted else "-"
        for name, digits in (("calls", 2), ("tokens", 0), ("written", 0))
    ]
    share = f"{accepted} ({accepted / counts['chunks']:.0%})"
    cells = [source, way, counts["chunks"], share, counts["language"], *costs, counts["invented"]]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds model-answers.jsonl")
    parser.add_argument("--local-model", default=MODEL)
    parser.add_argument("--log", type=argparse.FileType("w"), help="every reply, as JSON lines")
    options = parser.parse_args()
    rows = rejected_rows(options.folder)
    print(f"{len(rows)} rejected answers to {len({row['source'] for row, _ in rows})} sources")
    totals = defaultdict(Counter)
    with ExitStack() as stack:
        settings = load_settings()
        if not settings.has_generator:
            served = stack.enter_context(private_model(options.local_model))
            settings = load_settings(model_url=served.url, model=served.name)
        model = build_backends(settings).generator
        # An unchanged request is the same for all rows of a source, so it is made once.
        unchanged = {}
        for row, first in rows:
            for way, temperature in WAYS.items():
                known, key = {} if temperature is None else unchanged, (way, row["source"])
                if key not in known:
                    known[key] = retry(row, first, temperature, model, settings)
                verdict, replies = known[key]
                for source in ("English" if is_english(row) else "other", "all"):
                    totals[source, way].update(tally(verdict, replies))
                if options.log:
                    entry = {"id": row["document_id"], "way": way, "first": first.reason}
                    entry["rules"] = [finding.rule for finding in first.findings]
                    entry |= {"last": verdict.reason, "answers": [reply.text for reply in replies]}
                    print(json.dumps(entry | tally(verdict, replies)), file=options.log, flush=True)
    print(HEADER)
    for source, way in sorted(totals):
        print(line(source, way, totals[source, way]))


if __name__ == "__main__":
    main()
