"""The judgment as an output validator in pydantic-ai, which asks again with the reasons.

OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none \
    python examples/with_pydantic_ai.py your-model < examples/tram-report.md
"""

import sys

from pydantic import BaseModel
from pydantic_ai import Agent, ModelRetry, NativeOutput, RunContext

import sumgate


class Brief(BaseModel):
    topic: str
    facts: list[str]


agent = Agent(
    f"openai-chat:{sys.argv[1]}",
    instructions="Summarise the user's text.",
    deps_type=str,
    output_type=NativeOutput(Brief),
    retries=3,
)


@agent.output_validator
def passes_sumgate(run: RunContext[str], brief: Brief) -> Brief:
    verdict = sumgate.judge(run.deps, brief, shape=Brief)
    if verdict.action != "accept":
        faults = (f"{f.reason} in {f.field or 'the answer'}" for f in verdict.findings)
        raise ModelRetry(f"Write it again. It was rejected: {', '.join(faults)}.")
    return Brief.model_validate(verdict.summary)  # as cleaned


source = sys.stdin.read()
print(agent.run_sync(source, deps=source).output.model_dump_json())
