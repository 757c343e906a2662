"""What an operator should look at, for each reason."""

from sumgate.models.verdict import Reason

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
}
