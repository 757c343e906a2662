"""Where one field is at fault, only that is asked for, and the whole is then judged again."""

import json
from typing import Any, NamedTuple

from sumgate.models.records import ANSWERS, AttemptKind
from sumgate.models.state import Draft
from sumgate.models.verdict import Reason
from sumgate.rules.case import Task
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.verdicts import open_case
from sumgate.shapes.json_answers import parse_object
from sumgate.shapes.text_shape import unwrapped
from sumgate.text.reasoning import without_reasoning

REMEDY = "one_field"

# Faults that say nothing about the other fields. A loop or a refusal casts doubt on all of them.
_LOCAL_REASONS = (Reason.CUSTOM_RULE, Reason.UNSUPPORTED)
_LOCAL_RULES = ("headline_width", "broken_off")
_LONGEST_FIELD = 1000


class Patch(NamedTuple):
    """The last answer, and the field of it to be written again."""

    value: Any
    path: str
    text: str
    key: str
    """What the request calls it."""

    @property
    def wanted(self) -> str:
        old = json.dumps(self.text, ensure_ascii=False)
        return (
            f"only one part of a summary is wanted now. Rewrite this {self.key}: {old}\n"
            f'Answer with one JSON object with one key: "{self.key}", a string'
        )


def lone_fault(draft: Draft, rulebook: Rulebook) -> Patch | None:
    """None if the whole answer has to be made again."""
    last = next((each for each in reversed(draft.attempts) if each.kind in ANSWERS), None)
    # A field that has failed alone may need other neighbours.
    if last is None or draft.purpose == "title" or REMEDY in (last.remedy or ""):
        return None
    # The verifier's findings name fields of the final text, which may be a translation.
    if any(a.kind is AttemptKind.VERIFIED for a in draft.attempts[last.number - 1 :]):
        return None
    task = Task(draft.source, draft.language, purpose=draft.purpose, shown=[""])
    case, answer = open_case(
        task, last.answer, rulebook, finish_reason=last.finish_reason, error=None
    )
    # A fence around the answer is gone once the field is put in.
    faults = [each for each in last.findings if each.reason is not Reason.NOT_JSON]
    paths = {each.field for each in faults}
    local = all(each.reason in _LOCAL_REASONS or each.rule in _LOCAL_RULES for each in faults)
    if not (answer.usable and local and len(paths) == 1) or case.cut:
        return None

    shape, (path,) = case.shape, paths
    cleaned = shape.cleaned(case.value, case.rules, task)
    prose = shape.fields(cleaned).prose
    # Findings name fields from before and from after cleaning, so the two must line up.
    if path not in prose or len(prose) < 2 or prose.keys() != case.fields.prose.keys():
        return None
    key = "headline" if path in case.fields.headlines else "text"
    return Patch(cleaned, path, prose[path], key) if len(prose[path]) <= _LONGEST_FIELD else None


def whole_answer(draft: Draft, rulebook: Rulebook, reply: str | None) -> str | None:
    """The last answer with the new field in it. Any other reply is judged as it is."""
    if not reply or not (patch := lone_fault(draft, rulebook)):
        return reply
    found = parse_object(unwrapped(without_reasoning(reply).strip())[0]) or {}
    text = next(iter(found.values()), None)
    if len(found) != 1 or not isinstance(text, str):
        return reply
    value = rulebook.shape_for(draft.purpose).replaced(patch.value, {patch.path: text})
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
