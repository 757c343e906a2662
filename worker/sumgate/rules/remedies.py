"""What changes in the next request after a fault. Here are those that several families share."""

from dataclasses import dataclass, field

from sumgate.models.verdict import Reason


@dataclass(frozen=True, eq=False)
class Remedy:
    """`say` is added to the prompt, after the policy has filled in its placeholders."""

    name: str
    say: str
    sampling: dict[str, float] = field(default_factory=dict)
    # These two last for the rest of the chunk's attempts, and add up.
    more_tokens: int = 1
    fewer_points: bool = False


VARIED = {"temperature": 0.8, "top_p": 0.95}

COMPRESS = Remedy(
    "compress",
    "Do not copy sentences$quote. Keep only the main facts, in your own words, "
    "in at most 12 words a $piece.",
    fewer_points=True,
)
MAKE_ROOM = Remedy(
    "make_room", "Be brief, and finish every sentence.", more_tokens=2, fewer_points=True
)
RESAMPLE = Remedy("resample", "Say each thing once.", VARIED | {"frequency_penalty": 0.5})
RESTATE = Remedy("restate_schema", "Write only $shape, with no $extra, fence or remark.")
FILL_IN = Remedy("fill_in", "Leave nothing blank, and use no placeholders.")
DROP_EXAMPLE = Remedy("drop_example", "Use only facts from the text above.")
# Such findings bring their own words, as `advice`.
FOLLOW_RULES = Remedy("follow_rules", "")
VARY = Remedy("vary", "Choose new wording.", VARIED)

LOOK_AT: dict[Reason, str] = {
    Reason.NOT_JSON: "whether the server enforces the schema, and the token budget if it was cut",
    Reason.WRONG_KEYS: "the schema",
    Reason.EMPTY: "the instructions",
    Reason.INCOMPLETE: "the token budget",
    Reason.OVERLONG: "the prompt's guidance on headline length",
    Reason.COPIED_SOURCE: "the instruction to compress",
    Reason.REPEATED: "the temperature and the token budget",
    Reason.MODEL_FAILED: "the model's endpoint",
    Reason.WRONG_LANGUAGE: "how the prompt names the language",
    Reason.LANGUAGE_INDETERMINATE: "the answer itself",
    Reason.TRANSLATION_FAILED: "the translator",
    Reason.CUSTOM_RULE: "whether the prompt states your rule",
    Reason.UNSUPPORTED: "the instruction to keep to the source",
}
"""What an operator should look at, for each reason."""
