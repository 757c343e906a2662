"""A team's own kind of summary, and one house rule. sumgate.toml, beside this file, names both."""

import re

from pydantic import BaseModel, Field

from sumgate import Candidate, Problem


class ActionItem(BaseModel):
    owner: str = Field(description="The speaker who took the task on.")
    task: str = Field(description="What they will do, and by when.")


class Notes(BaseModel):
    tldr: str = Field(description="The meeting in one sentence.")
    decisions: list[str] = Field(
        description="What was agreed. If it was changed later, only the final decision.",
        max_length=6,
    )
    action_items: list[ActionItem] = Field(max_length=6)


def owner_was_there(candidate: Candidate) -> list[Problem]:
    """Each action item belongs to someone who spoke."""
    if candidate.purpose != "summary":
        return []  # a merge's source is the chunks' notes, in which nobody speaks
    speakers = sorted(set(re.findall(r"^([\w ]+):", candidate.source, re.MULTILINE)))
    return [
        Problem(f"action_items.{number}.owner", f"Each owner is one of: {', '.join(speakers)}.")
        for number, item in enumerate(candidate.value["action_items"])
        if item["owner"] not in speakers
    ]
