"""How each family of translation models is told the source and target language."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from langcodes import Language

from sumgate.judging.language.tags import language_in
from sumgate.models.calls import CallFailed, Failure


@dataclass(frozen=True)
class Cue:
    """Text and tokens before the source, and tokens that the translation must start with."""

    text: str = ""
    source: list[str] = field(default_factory=list)
    target: list[str] = field(default_factory=list)


# The tokens of a vocabulary that name languages. A family is given those that its model has.
CUE = re.compile(r">>\w+<<|__\w+__|[a-z]{3}_[A-Z][a-z]{3}")
Family = Callable[[str | None, str, Collection[str]], Cue]

# NLLB names the standard variety where a tag names the whole family of them.
_NLLB_CODES = {
    "ar": "arb",
    "az": "azj",
    "fa": "pes",
    "fil": "tgl",
    "ku": "kmr",
    "lv": "lvs",
    "mn": "khk",
    "ms": "zsm",
    "ne": "npi",
    "no": "nob",
    "or": "ory",
    "sq": "als",
    "sw": "swh",
    "uz": "uzn",
}
_M2M100_CODES = {"nb": "no", "fil": "tl"}


def t5(source: str | None, target: str, cues: Collection[str]) -> Cue:
    # The original T5 models were trained to translate from English only.
    return Cue(f"translate {language_in(source or 'en').name} to {language_in(target).name}: ")


def marian(source: str | None, target: str, cues: Collection[str]) -> Cue:
    """A model for one pair needs no cue; one with several targets has a token for each."""
    if not any(token.startswith(">>") for token in cues):
        return Cue()
    code = "cmn" if _code(target) == "zh" else _alpha3(target)
    names = (f"{code}_{_script(target)}", code, _code(target))
    return Cue(source=[_first(cues, target, *(f">>{name}<<" for name in names))])


def m2m100(source: str | None, target: str, cues: Collection[str]) -> Cue:
    def token(tag: str) -> str:
        return _first(cues, tag, f"__{_M2M100_CODES.get(_code(tag), _code(tag))}__")

    return Cue(source=[token(source or "en")], target=[token(target)])


def nllb(source: str | None, target: str, cues: Collection[str]) -> Cue:
    def token(tag: str) -> str:
        code = _NLLB_CODES.get(_code(tag)) or _alpha3(tag)
        return _first(cues, tag, f"{code}_{_script(tag).replace('Kore', 'Hang')}")

    return Cue(source=[token(source or "en")], target=[token(target)])


def _first(cues: Collection[str], tag: str, *tokens: str) -> str:
    for token in tokens:
        if token in cues:
            return token
    raise CallFailed(Failure.BAD_REQUEST, f"the model does not know the language {tag}")


def _code(tag: str) -> str:
    return tag.partition("-")[0]


def _alpha3(tag: str) -> str:
    return Language.get(_code(tag), normalize=False).to_alpha3()


def _script(tag: str) -> str:
    return Language.get(tag).maximize().script or ""
