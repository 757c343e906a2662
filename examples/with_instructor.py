"""The judgment as a validator in Instructor, which asks again with the reasons.

OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none \
    python examples/with_instructor.py your-model < examples/tram-report.md
"""

import sys

import instructor
from openai import OpenAI
from pydantic import BaseModel, ValidationInfo, model_validator

import sumgate


class Brief(BaseModel):
    topic: str
    facts: list[str]


# A subclass: `judge` runs its shape's validators, so the shape itself must not call `judge`.
class JudgedBrief(Brief):
    @model_validator(mode="after")
    def passes_sumgate(self, info: ValidationInfo) -> "JudgedBrief":
        verdict = sumgate.judge(info.context["source"], self, shape=Brief)
        if verdict.action != "accept":
            faults = (f"{f.reason} in {f.field or 'the answer'}" for f in verdict.findings)
            raise ValueError(f"Write it again. It was rejected: {', '.join(faults)}.")
        return self.model_copy(update=dict(Brief.model_validate(verdict.summary)))  # as cleaned


source = sys.stdin.read()
brief = instructor.from_openai(OpenAI(), mode=instructor.Mode.JSON).create(
    model=sys.argv[1],
    # Instructor reads a message as a template, so the source goes in as a value.
    messages=[{"role": "user", "content": "Summarise this text:\n\n{{ source }}"}],
    context={"source": source},
    response_model=JudgedBrief,
    max_retries=3,
)
print(brief.model_dump_json())
