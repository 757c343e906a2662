"""A team's own kind of summary, and one house rule. sumgate.toml, beside this file, names both."""

import re

from pydantic import BaseModel, Field

from sumgate import Candidate, Problem


class ActionItem(BaseModel):
    owner: str = Field(description="The speaker who said so.")
    task: str = Field(description="What they said they will do, and by when.")


# The lists have no `max_length`: a small model would make things up to fill them.
class Notes(BaseModel):
    topic: str = Field(description="A few words.", json_schema_extra={"x-sumgate": "headline"})
    decisions: list[str] = Field(
        description="For each subject, what will or will not be done, as finally decided. "
        "Nothing about later."
    )
    action_items: list[ActionItem] = Field(
        description='One for each "I will". A speaker may have several.'
    )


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
