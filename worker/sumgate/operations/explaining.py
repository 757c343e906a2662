"""Why an answer was held or has failed, for a reader who knows no rule's name."""

from sumgate.models.records import Cause
from sumgate.models.verdict import Observation, Reason
from sumgate.operations.wording import label
from sumgate.rules.table import RULES
from sumgate.shapes.values import keys_of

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
    Cause.REFUSED: "The server refused the request. `sumgate doctor` checks it.",
    Cause.OUTAGE: "A server gave no answer for too long. Retry once it is back.",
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
