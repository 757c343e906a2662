"""Why an answer was held or has failed, for a reader who knows no rule's name."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sumgate.models.records import Cause
from sumgate.models.verdict import Observation, Reason, Support
from sumgate.operations.evidence import Span, locate
from sumgate.operations.wording import label
from sumgate.policy.doubts import parts_of
from sumgate.rules.table import RULES
from sumgate.shapes.values import keys_of
from sumgate.text.caption_places import CaptionPlaces
from sumgate.text.captions import speech_of

REASONS = {
    Reason.UNSUPPORTED: "Not backed by the source",
    Reason.CUSTOM_RULE: "Breaks a house rule",
    Reason.LANGUAGE_INDETERMINATE: "Language unclear",
    Reason.WRONG_LANGUAGE: "Wrong language",
    Reason.TRANSLATION_FAILED: "Bad translation",
    Reason.COPIED_SOURCE: "Copies the source",
    Reason.REPEATED: "Repeats itself",
    Reason.INCOMPLETE: "Unfinished",
    Reason.OVERLONG: "Too long",
    Reason.EMPTY: "Says nothing",
    Reason.WRONG_KEYS: "Fields missing or wrong",
    Reason.NOT_JSON: "Unreadable answer",
    Reason.MODEL_FAILED: "No usable answer",
}
CAUSES = {
    Cause.ATTEMPTS_SPENT: "No answer passed. A retry gives the model new attempts.",
    Cause.NO_CONTENT: "There is nothing in it to summarise.",
    Cause.NO_MODEL: "No model is set up. Start sumgate with SUMGATE_MODEL_URL and SUMGATE_MODEL, or"
    " with --local-model, and then retry.",
    Cause.NO_TRANSLATOR: "No translator is set up. Set SUMGATE_TRANSLATOR, and then retry.",
    Cause.REFUSED: "The model's server refused the request. `sumgate doctor` checks it.",
    Cause.OUTAGE: "The model's server was down for too long. Retry once it is back.",
    Cause.PRODUCER_SILENT: "The program that sent it was asked for another answer, and gave none.",
    Cause.CANCELLED: "Its run was cancelled. A retry lifts that.",
    Cause.REJECTED: "A reviewer rejected it.",
    Cause.CRASHED: "Working on it crashed a worker. The worker's log has more.",
    Cause.UNKNOWN_PROFILE: "Its profile is no longer set up. Put it back, and then retry.",
}
# `{}` stands for the evidence.
_RULES = {
    "new_number": "The source does not give the figure or date “{}”.",
    "new_name": "The source does not mention “{}”.",
    "new_link": "The source does not give the address “{}”.",
    "misplaced": "The source has “{}”, but about something else.",
    "contradiction": "The source seems to say the opposite: look at “{}”.",
    "unsupported": "The fact checker found no support for this in the source.",
    "not_verbatim": "The source does not have this quotation word for word.",
    "unrelated": "The summary does not seem to be about this source.",
    "no_language": "Its language could not be told. Check that it is the right one.",
    "blank": "This must not be empty.",
    "missing_key": "“{}” must be filled in.",
}


def in_plain_words(seen: Observation) -> str:
    if seen.rule in _RULES:
        return _RULES[seen.rule].format(seen.evidence or "")
    if seen.rule not in RULES:
        # A user's own check says it best.
        return seen.advice or f"{label(seen.rule)}."
    limit = f" ({seen.measured}, limit {seen.limit})" if isinstance(seen.limit, int) else ""
    return f"{RULES[seen.rule].meaning.replace('`', '')}{limit}. {seen.advice or ''}".strip()


def field_in_words(path: str | None) -> str:
    """Such as "Action items › 2 › Owner" for `action_items.1.owner`."""
    keys = (int(key) if key.isdecimal() else key.strip('"') for key in keys_of(path or ""))
    return " › ".join(map(label, keys))


def passages_in(
    source: str, support: Mapping[str, Support] | None
) -> Callable[[Observation], Span | None]:
    """Gives for a finding the part of the source to compare with."""
    # A finding's passage is in a caption file's speech, but `support` in the file itself.
    places = None if speech_of(source) is source else CaptionPlaces(source)

    def passage_of(seen: Observation) -> Span | None:
        if seen.passage and places:
            return places.span(seen.passage.start, seen.passage.end)
        found = seen.passage or (support or {}).get(seen.field or "")
        return (found.start, found.end) if found else None

    return passage_of


def marks_in_summary(value: Any, findings: Iterable[Observation]) -> dict[str, dict[Span, str]]:
    """By path, the spans of each doubted "claim", and of the "fault" within it.

    The span of an object, or of anything else that is no text, is empty.
    """
    texts = {path: part if isinstance(part, str) else "" for path, part in parts_of(value).items()}
    marks: dict[str, dict[Span, str]] = {}
    for seen in findings:
        path = seen.claim.path if seen.claim else seen.field
        start, end = 0, len(texts.get(path or "", ""))
        if seen.claim and seen.claim.end:
            start, end = seen.claim.start or 0, seen.claim.end
        if path:
            marks.setdefault(path, {}).setdefault((start, end), "claim")
        own = {seen.field: texts[seen.field]} if seen.field in texts else texts
        for at, spans in locate([seen], own).items():
            inside = (it for it in spans if at != path or start <= it[0] < end)
            marks.setdefault(at, {}).update(dict.fromkeys(inside, "fault"))
    return marks
