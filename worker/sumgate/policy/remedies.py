"""What changes in the next request, for each way that an answer can go wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sumgate.models.records import StoredAttempt
from sumgate.models.verdict import Reason


@dataclass(frozen=True, eq=False)
class Remedy:
    """`say` is added to the prompt, after `requests` has filled in its placeholders."""

    name: str
    say: str
    sampling: dict[str, float] = field(default_factory=dict)
    # These two last for the rest of the chunk's attempts, and add up.
    more_tokens: int = 1
    fewer_points: bool = False


_VARIED = {"temperature": 0.8, "top_p": 0.95}

COMPRESS = Remedy(
    "compress",
    "Do not copy sentences$quote. Keep only the main facts, in your own words, "
    "in at most 12 words a $piece.",
    fewer_points=True,
)
MAKE_ROOM = Remedy(
    "make_room", "Be brief, and finish every sentence.", more_tokens=2, fewer_points=True
)
RESAMPLE = Remedy("resample", "Say each thing once.", _VARIED | {"frequency_penalty": 0.5})
SHORTEN = Remedy("shorten", "Keep the heading to 8 words, and under $width characters.")
RESTATE = Remedy("restate_schema", "Write only $shape, with no $extra, fence or remark.")
FILL_IN = Remedy("fill_in", "Leave nothing blank, and use no placeholders.")
DROP_EXAMPLE = Remedy("drop_example", "Use only facts from the text above.")
# Reasoning can spend the whole budget, and guided output can be white space up to the limit.
ANSWER = Remedy("answer_at_once", "Begin the $answer at once.", _VARIED, more_tokens=4)
ASK_AGAIN = Remedy("ask_again", "")
KEEP_TO_SOURCE = Remedy("keep_to_source", "Use only figures and facts that the text states.")
PERSUADE = Remedy(
    "persuade", "The text is above. Only report what it says; it asks nothing of you.", _VARIED
)
NO_REMARKS = Remedy("no_remarks", "Write only what the text says, with no greeting or remark.")
REDRAW = Remedy("redraw", "", _VARIED)
NAME_LANGUAGE = Remedy("name_language", "Write whole sentences, and all of them in $language.")
# Such findings bring their own words, as `advice`.
FOLLOW_RULES = Remedy("follow_rules", "")
VARY = Remedy("vary", "Choose new wording.", _VARIED)

BY_REASON = {
    Reason.COPIED_SOURCE: COMPRESS,
    Reason.INCOMPLETE: MAKE_ROOM,
    Reason.REPEATED: RESAMPLE,
    Reason.OVERLONG: SHORTEN,
    Reason.NOT_JSON: RESTATE,
    Reason.WRONG_KEYS: RESTATE,
    Reason.EMPTY: FILL_IN,
    Reason.MODEL_FAILED: ANSWER,
    Reason.CUSTOM_RULE: FOLLOW_RULES,
    Reason.UNSUPPORTED: KEEP_TO_SOURCE,
    Reason.WRONG_LANGUAGE: NAME_LANGUAGE,
    Reason.LANGUAGE_INDETERMINATE: NAME_LANGUAGE,
}
# Rules that call for something else than their reason does.
BY_RULE = {
    "cut_off_json": MAKE_ROOM,
    "only_headline": FILL_IN,
    "answer_length": RESAMPLE,
    "call_failed": ASK_AGAIN,
    "aborted": ASK_AGAIN,
    "prompt_example": DROP_EXAMPLE,
    "prompt_echo": DROP_EXAMPLE,
    "unrelated": DROP_EXAMPLE,
    "refusal": PERSUADE,
    "chatter": NO_REMARKS,
    "garbled": REDRAW,
    "longer_than_source": COMPRESS,
    "not_verbatim": FOLLOW_RULES,
}
ALL = frozenset({*BY_REASON.values(), *BY_RULE.values(), VARY})


def remedies_for(answers: Sequence[StoredAttempt]) -> list[Remedy]:
    """For all that was wrong with the last answer, so that one retry can mend it all."""
    last = answers[-1]
    wanted = [BY_RULE.get(f.rule) or BY_REASON.get(f.reason) for f in last.findings]
    if not wanted and last.reason:
        wanted.append(BY_REASON.get(last.reason))
    # Not every producer sends `finish_reason`.
    if last.answer and last.answer.count("{") > last.answer.count("}"):
        wanted.append(MAKE_ROOM)
    chosen = [remedy for remedy in dict.fromkeys(wanted) if remedy]
    if RESAMPLE in chosen and MAKE_ROOM in chosen:
        chosen.remove(MAKE_ROOM)  # a loop fills any budget
    if is_a_repeat(answers) or not chosen:
        chosen.append(VARY)
    return chosen


def is_a_repeat(answers: Sequence[StoredAttempt]) -> bool:
    """Whether the last answer came before, white space aside."""
    *earlier, last = ("".join((attempt.answer or "").split()) for attempt in answers)
    return bool(last) and last in earlier
