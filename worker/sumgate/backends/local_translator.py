"""Translation in the worker's own process, by CTranslate2.

Each family of models (T5, Marian, M2M100, NLLB) is told the languages in its own way: its `Cue`.
"""

import json
import re
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import ctranslate2
from langcodes import Language
from sentencepiece import SentencePieceProcessor

from sumgate.backends.translators import LanguageMissing, by_language
from sumgate.errors import SettingsError
from sumgate.language.tags import language_in
from sumgate.models.calls import CallFailed, Failure, Text, Translation
from sumgate.text.sentences import sentences

_MAX_TOKENS = 512
_SETTING = "SUMGATE_TRANSLATOR_FOLDER"


@dataclass(frozen=True)
class Cue:
    """Text and tokens before the source, and tokens that the translation must start with."""

    text: str = ""
    source: list[str] = field(default_factory=list)
    target: list[str] = field(default_factory=list)


# From the source language, the target language and the model's language tokens to its cue.
Family = Callable[[str | None, str, Collection[str]], Cue]


@dataclass(frozen=True)
class _Tokens:
    family: Family
    source: SentencePieceProcessor
    target: SentencePieceProcessor
    cues: frozenset[str]


class LocalTranslator:
    def __init__(self, folder: str, *, timeout: float) -> None:
        path = Path(folder).expanduser().resolve()
        if not (path / "model.bin").is_file():
            raise SettingsError(
                f"{_SETTING}: {folder} has no model.bin; make one with ct2-transformers-converter"
            )
        try:
            self._tokens = _tokens_in(path)
            self._model = ctranslate2.Translator(str(path))
        except (OSError, RuntimeError, ValueError, MemoryError) as error:
            raise SettingsError(f"{_SETTING}: cannot load {folder}: {error}") from None
        self.one_way = self._tokens.family in (t5, marian)
        self._name = path.name
        self._timeout = timeout
        # The model uses every core for one batch. Callers wait for it only to their deadline.
        self._runner = ThreadPoolExecutor(1, "sumgate-translate")

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        deadline = time.monotonic() + self._timeout

        def ask(group: list[str], language: str | None) -> list[str]:
            cue = self._tokens.family(language, target, self._tokens.cues)
            # These models were trained on single sentences, and drop all but one of several.
            split = [sentences(text) for text in group]
            job = self._runner.submit(
                self._run, [s for parts in split for s in parts], cue, attempt
            )
            try:
                results = iter(job.result(deadline - time.monotonic()))
            except TimeoutError:
                job.cancel()
                raise CallFailed(Failure.TIMEOUT, "no translation before the deadline") from None
            except (RuntimeError, ValueError) as error:
                raise CallFailed(Failure.SERVER_ERROR, str(error)[:200]) from None
            gap = "" if target.startswith(("ja", "zh")) else " "
            joined = [[next(results) for _ in parts] for parts in split]
            return [gap.join(parts) if all(parts) else "" for parts in joined]

        return Translation(by_language(texts, ask), self._name)

    def translate_back(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        try:
            return self.translate(texts, target, attempt)
        except LanguageMissing:
            return Translation([], self._name)

    def _run(self, sentences: list[str], cue: Cue, attempt: int) -> list[str]:
        """Blank for a sentence that the model can't read or write whole."""
        encode = self._tokens.source.encode
        batch = [[*cue.source, *encode(cue.text + s, out_type=str), "</s>"] for s in sentences]
        results = self._model.translate_batch(
            batch,
            target_prefix=[cue.target] * len(batch) if cue.target else None,
            max_batch_size=16,
            max_input_length=_MAX_TOKENS,
            max_decoding_length=min(_MAX_TOKENS, 16 + 3 * max(map(len, batch), default=0)),
            return_end_token=True,
            disable_unk=True,
            # The search is deterministic, so a retry must search differently.
            beam_size=2 * attempt,
            no_repeat_ngram_size=0 if attempt == 1 else 4,
        )
        written = [result.hypotheses[0][len(cue.target) :] for result in results]
        return [
            # A piece that the tokenizer lacks comes back with its word mark still on.
            self._tokens.target.decode(pieces[:-1]).replace("▁", " ").strip()
            if pieces[-1:] == ["</s>"] and len(read) <= _MAX_TOKENS
            else ""
            for read, pieces in zip(batch, written, strict=True)
        ]


def _tokens_in(folder: Path) -> _Tokens:
    """The family shows in the names of the tokenizer's files, and in the vocabulary."""
    cues = frozenset(token for token in _vocabulary(folder) if CUE.fullmatch(token))
    multilingual = nllb if "eng_Latn" in cues else m2m100
    layouts: list[tuple[Family, str, str]] = [
        (marian, "source.spm", "target.spm"),
        (multilingual, "sentencepiece.bpe.model", "sentencepiece.bpe.model"),
        (t5, "spiece.model", "spiece.model"),
    ]
    for family, source, target in layouts:
        if (folder / source).is_file():
            loaded = {name: SentencePieceProcessor(str(folder / name)) for name in {source, target}}
            return _Tokens(family, loaded[source], loaded[target], cues)
    raise ValueError(
        "copy the tokenizer into it: spiece.model (T5), source.spm and target.spm (Marian), "
        "or sentencepiece.bpe.model (M2M100, NLLB)"
    )


def _vocabulary(folder: Path) -> list[str]:
    for path in sorted(folder.glob("s*_vocabulary.*")):  # shared or source
        text = path.read_text(encoding="utf-8")
        tokens: list[str] = json.loads(text) if path.suffix == ".json" else text.splitlines()
        return tokens
    raise ValueError("it has no vocabulary file")


# The tokens of a vocabulary that name languages.
CUE = re.compile(r">>\w+<<|__\w+__|[a-z]{3}_[A-Z][a-z]{3}")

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
    raise LanguageMissing(Failure.BAD_REQUEST, f"the model does not know the language {tag}")


def _code(tag: str) -> str:
    return tag.partition("-")[0]


def _alpha3(tag: str) -> str:
    return Language.get(_code(tag), normalize=False).to_alpha3()


def _script(tag: str) -> str:
    return Language.get(tag).maximize().script or ""
