"""Translation in the worker's own process, by CTranslate2 with T5, Marian, M2M100 or NLLB."""

import json
import re
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
from langcodes import Language, tag_distance, tag_is_valid
from sentencepiece import SentencePieceProcessor

from sumgate.backends.translators import LanguageMissing, MachineTranslator
from sumgate.errors import SettingsError
from sumgate.language.tags import target_of
from sumgate.models.calls import CallFailed, Failure
from sumgate.settings.all import Settings
from sumgate.text.sentences import sentences

_MAX_TOKENS = 512
# The family shows in the names of its tokenizers' files, for the source and the target.
_T5, _MARIAN = ("spiece.model", "spiece.model"), ("source.spm", "target.spm")
_MULTILINGUAL = ("sentencepiece.bpe.model", "sentencepiece.bpe.model")
# How Marian names a language in its vocabulary, and how M2M100 and NLLB do.
_MARIAN_TOKEN, _MULTILINGUAL_TOKEN = r">>\w+<<", r"__\w+__|[a-z]{3}_[A-Z][a-z]{3}"


class LocalTranslator(MachineTranslator):
    def __init__(self, settings: Settings) -> None:
        folder = Path(str(settings.translator_folder)).expanduser().resolve()
        super().__init__(folder.name, settings)
        try:
            self._load(folder)
        except (OSError, RuntimeError, ValueError, MemoryError) as error:
            raise SettingsError(
                f"SUMGATE_TRANSLATOR_FOLDER: cannot load {folder}: {error}"
            ) from None
        self.one_way = self._family != _MULTILINGUAL
        # The model uses every core for one batch. Callers wait for it only to their deadline.
        self._runner = ThreadPoolExecutor(1, "sumgate-translate")

    def _load(self, folder: Path) -> None:
        vocabulary = min(folder.glob("s*_vocabulary.*"), default=None)  # shared or source
        if not (vocabulary and (folder / "model.bin").is_file()):
            raise ValueError("it holds no model; make one with ct2-transformers-converter")
        families = [it for it in (_MARIAN, _MULTILINGUAL, _T5) if (folder / it[0]).is_file()]
        if not families:
            raise ValueError(
                "copy the tokenizer into it: spiece.model (T5), source.spm and target.spm (Marian),"
                " or sentencepiece.bpe.model (M2M100, NLLB)"
            )
        self._family, text = families[0], vocabulary.read_text(encoding="utf-8")
        tokens = json.loads(text) if vocabulary.suffix == ".json" else text.splitlines()
        form = re.compile(_MARIAN_TOKEN if self._family == _MARIAN else _MULTILINGUAL_TOKEN)
        self._languages = list(filter(form.fullmatch, tokens))
        self._reader, self._writer = (SentencePieceProcessor(str(folder / n)) for n in self._family)
        self._model = ctranslate2.Translator(str(folder))

    def translate_group(
        self, texts: list[str], source: str | None, target: str, attempt: int, deadline: float
    ) -> list[str]:
        # These models were trained on single sentences, and drop all but one of several.
        split = [sentences(text) for text in texts]
        every = [sentence for parts in split for sentence in parts]
        job = self._runner.submit(self._run, every, source or "en", target, attempt)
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

    def _run(self, texts: list[str], source: str, target: str, attempt: int) -> list[str]:
        """Blank for a sentence that the model can't read or write whole."""
        # Text and tokens before the source, and tokens that the translation must start with.
        task, before, start = "", [], []
        if self._family == _T5:
            task = f"translate {target_of(source).name} to {target_of(target).name}: "
        elif self._family == _MULTILINGUAL:
            before = [token_for(source, self._languages)]
            start = [token_for(target, self._languages)]
        elif self._languages:  # a Marian model for one pair has none
            before = [token_for(target, self._languages)]
        batch = [[*before, *self._reader.encode(task + it, out_type=str), "</s>"] for it in texts]
        results = self._model.translate_batch(
            batch,
            target_prefix=[start] * len(batch) if start else None,
            max_batch_size=16,
            max_input_length=_MAX_TOKENS,
            max_decoding_length=min(_MAX_TOKENS, 16 + 3 * max(map(len, batch), default=0)),
            return_end_token=True,
            disable_unk=True,
            # The search is deterministic, so a retry must search differently.
            beam_size=2 * attempt,
            no_repeat_ngram_size=0 if attempt == 1 else 4,
        )
        written = [result.hypotheses[0][len(start) :] for result in results]
        return [
            # A piece that the tokenizer lacks comes back with its word mark still on.
            self._writer.decode(pieces[:-1]).replace("▁", " ").strip()
            if pieces[-1:] == ["</s>"] and len(read) <= _MAX_TOKENS
            else ""
            for read, pieces in zip(batch, written, strict=True)
        ]


def token_for(tag: str, tokens: Collection[str]) -> str:
    """Of a model's tokens for the language, that with the nearest script and region."""

    def standard(code: str) -> Language:
        """`arb` is `ar`, and `nob` is `no`."""
        return Language.get(re.sub(r"^(nob|nb)(?![a-z])", "no", code)).prefer_macrolanguage()

    wanted = standard(tag)
    named = {it: standard(it.strip("<>_")) for it in tokens if tag_is_valid(it.strip("<>_"))}
    same = [token for token in named if named[token].language == wanted.language]
    if not same:
        raise LanguageMissing(Failure.BAD_REQUEST, f"the model does not know the language {tag}")
    return min(same, key=lambda token: tag_distance(wanted, named[token]))
