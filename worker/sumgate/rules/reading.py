"""Faults that keep an answer from being read. They have no severity: it cannot be published."""

from collections.abc import Iterator

from pydantic import Field

from sumgate.models.lenient import Finish, finish_of, well_formed
from sumgate.models.settings_group import Count, NestingLimit
from sumgate.models.verdict import Finding, Observation, Reason
from sumgate.rules.case import Case, Task, Written
from sumgate.rules.remedies import MAKE_ROOM, RESAMPLE, RESTATE, VARIED, Remedy
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.shapes.json_answers import depth_of
from sumgate.shapes.shape import Answer, Shape
from sumgate.text.measuring import excerpt
from sumgate.text.reasoning import without_reasoning
from sumgate.text.silence import has_content

# Reasoning can spend the whole budget, and guided output can be white space up to the limit.
ANSWER_AT_ONCE = Remedy("answer_at_once", "Begin the $answer at once.", VARIED, more_tokens=4)
ASK_AGAIN = Remedy("ask_again", "")

_FAILED = {Finish.REFUSED: "refused", Finish.ABORTED: "aborted"}


class Thresholds(NestingLimit):
    max_answer_chars: Count = Field(200_000, description="A longer answer is rejected unread.")
    repair: bool = Field(
        False,
        description="Take the JSON out of a fence, a preamble or a reasoning block, and close "
        "JSON that the token limit cut, instead of rejecting the answer.",
    )


_ANSWER_LENGTH = Rule(
    "answer_length",
    Reason.OVERLONG,
    "The answer is too long to be read",
    RESAMPLE,
    ("max_answer_chars",),
)
READING = (
    Rule("no_text", Reason.MODEL_FAILED, "The answer is null or white space", ANSWER_AT_ONCE),
    Rule("call_failed", Reason.MODEL_FAILED, "The chunk has an `error`", ASK_AGAIN),
    Rule("refused", Reason.MODEL_FAILED, "`finish_reason` is `content_filter`", ANSWER_AT_ONCE),
    Rule("aborted", Reason.MODEL_FAILED, "`finish_reason` is `abort` or `error`", ASK_AGAIN),
    _ANSWER_LENGTH,
    Rule(
        "answer_depth",
        Reason.NOT_JSON,
        "The answer is nested too deeply",
        RESTATE,
        ("max_nesting",),
    ),
    Rule("cut_off_json", Reason.NOT_JSON, "The token limit cut the JSON", MAKE_ROOM),
    Rule("broken_json", Reason.NOT_JSON, "It starts like JSON, but is none", RESTATE),
    Rule(
        "reasoning",
        Reason.NOT_JSON,
        "It has reasoning, as in `<think>` or `<thought>` tags",
        RESTATE,
    ),
    Rule("fence", Reason.NOT_JSON, "It stands in a Markdown fence", RESTATE),
    Rule("preamble", Reason.NOT_JSON, "Other text stands around the JSON or the list", RESTATE),
    Rule("no_object", Reason.NOT_JSON, "It has no JSON object", RESTATE),
    Rule("missing_key", Reason.WRONG_KEYS, "A required key is missing", RESTATE),
    Rule("extra_key", Reason.WRONG_KEYS, "It has a key that the shape does not", RESTATE),
    Rule("doubled_key", Reason.WRONG_KEYS, "A key stands twice", RESTATE),
    Rule(
        "wrong_type",
        Reason.WRONG_KEYS,
        "A value, or the whole answer, is of the wrong type",
        RESTATE,
    ),
    Rule(
        "invalid_value",
        Reason.WRONG_KEYS,
        "A value breaks your schema or a validator of your model",
        RESTATE,
    ),
)
"""A shape finds those that `read` does not."""


def read(task: Task, written: Written, shape: Shape, rules: Thresholds) -> Answer:
    """As much of a raw answer as can be read."""
    text = well_formed(written.output or "").strip().strip("\ufeff").strip()
    if unread := _why_unread(text, written, rules):
        return Answer([unread])
    cut = finish_of(written.finish_reason) is Finish.CUT
    # A producer wants to know of a wrapper. For its own call, the worker would only pay again.
    repair = rules.repair or bool(task.shown)
    spoken = without_reasoning(text, task.source)
    answer = shape.read(spoken, cut=cut, repair=repair) if spoken else Answer(cut=cut)
    if spoken != text:
        finding = Finding(reason=Reason.NOT_JSON, rule="reasoning", evidence=excerpt(text))
        # The first finding is the reason, and reasoning that repair took off is none.
        answer.findings.insert(len(answer.findings) if repair else 0, finding)
        answer.usable &= repair
    return answer


def _why_unread(text: str, written: Written, rules: Thresholds) -> Finding | None:
    if error := written.error:
        return Finding(reason=Reason.MODEL_FAILED, rule="call_failed", evidence=excerpt(error))
    if (finish := finish_of(written.finish_reason)) in _FAILED:
        return Finding(reason=Reason.MODEL_FAILED, rule=_FAILED[finish])
    if not text:
        return Finding(reason=Reason.MODEL_FAILED, rule="no_text")
    if len(text) > (limit := rules.max_answer_chars):
        return Finding(
            reason=Reason.OVERLONG, rule="answer_length", measured=len(text), limit=limit
        )
    limit = rules.max_nesting
    if text.count("[") + text.count("{") > limit and (depth := depth_of(text)) > limit:
        return Finding(reason=Reason.NOT_JSON, rule="answer_depth", measured=depth, limit=limit)
    return None


@check(
    Stage.WRITTEN,
    On.SUMMARY,
    Rule("no_content", Reason.EMPTY, "The source has nothing in it: `[BLANK_AUDIO]`", ASK_AGAIN),
)
def find_empty_source(case: Case) -> Iterator[Observation]:
    if not has_content(case.task.captions or case.task.source):
        yield Observation(rule="no_content", evidence=excerpt(case.task.source) or None)


@check(Stage.WRITTEN, On.TRANSLATIONS, _ANSWER_LENGTH)
def find_long_translations(case: Case) -> Iterator[Observation]:
    limit = case.rules.max_answer_chars
    for path in case.originals:
        if len(text := case.fields.prose[path]) > limit:
            yield Observation(
                rule="answer_length",
                field=path,
                measured=len(text),
                limit=limit,
                evidence=excerpt(text),
            )
