"""Verification in the worker's own process, by a model of natural language inference."""

import math
import re
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from sumgate.backends import hub
from sumgate.errors import SettingsError, SumgateError
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import CallFailed, Failure, Verification
from sumgate.text.passages import Passages, sentences_of

T = TypeVar("T")

_SETTING = "SUMGATE_VERIFIER_MODEL"
_MAX_TOKENS = 512
# The length that sentence encoders are trained on.
_ENCODER_TOKENS = 128
_BATCH = 8
# Models for one language have up to about half as many tokens, and those for many have more.
_MANY_LANGUAGES = 200_000
# Support is bent, so that the cut which benchmarks/verifier.py chooses is a score of 0.5.
CUT = 0.17
_BEND = math.log(0.5) / math.log(CUT)
# The cosines of a claim with a passage on another subject, and with its translation.
_UNLIKE, _ALIKE = 0.3, 0.8
_ENTAILED = re.compile(r"entail(ment|ed|s)?|supported|supports|consistent", re.IGNORECASE)
_UNDECIDED = re.compile(r"neutral|not.enough.info", re.IGNORECASE)


class Inference(NamedTuple):
    """Probabilities. The rest is that the premise does not decide the claim."""

    entailed: float
    contradicted: float


class _Premise(NamedTuple):
    text: str
    shared: float = 0
    """How much of the claim it has, from 0 to 1: of its terms, or if `aligned`, of its meaning."""
    aligned: bool = False

    def support(self, found: Inference) -> float:
        # A small model leaves half of all true claims undecided. Then what they share counts.
        undecided = max(1 - found.entailed - found.contradicted, 0)
        # Across languages it also finds unrelated claims entailed, so only its "no" is trusted.
        return found.entailed * (self.shared if self.aligned else 1) + undecided * self.shared


class EntailmentVerifier:
    def __init__(self, name_or_folder: str, encoder: str, *, timeout: float) -> None:
        self._tokenizer, self._model = _load(
            AutoModelForSequenceClassification, name_or_folder, _SETTING
        )
        labels = {place: str(name) for place, name in self._model.config.id2label.items()}
        entailed = [place for place, name in labels.items() if _ENTAILED.fullmatch(name)]
        if len(entailed) != 1 or len(labels) < 2:
            raise SettingsError(
                f"{_SETTING}: {name_or_folder} needs a label `entailment` and at least one other;"
                f" `id2label` in its config.json has {', '.join(labels.values())}"
            )
        self._entailed = entailed[0]
        # Of two labels, the other is the model's only way to say no, whatever its name.
        self._against = [
            place
            for place, name in labels.items()
            if place != self._entailed and (len(labels) == 2 or not _UNDECIDED.fullmatch(name))
        ]
        self._aligner = Aligner(encoder) if len(self._tokenizer) > _MANY_LANGUAGES else None
        self._name = name_or_folder
        self._timeout = timeout
        # The model uses every core for one batch.
        self._busy = threading.Lock()

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        deadline = time.monotonic() + self._timeout
        if not self._busy.acquire(timeout=self._timeout):
            raise CallFailed(Failure.TIMEOUT, "the model was busy until the deadline")
        try:
            return Verification(self._scores(source, claims, deadline), self._name)
        except (RuntimeError, ValueError) as error:
            raise CallFailed(Failure.SERVER_ERROR, str(error)[:200]) from None
        finally:
            self._busy.release()

    def _scores(self, source: str, claims: Sequence[str], deadline: float) -> list[float]:
        whole = set(sentences_of(source))
        asked = list(dict.fromkeys(claim for claim in claims if claim not in whole))
        pairs = list(zip(self._premises(source, asked, deadline), asked, strict=True))
        pairs.sort(key=lambda pair: len(pair[0].text) + len(pair[1]))
        support = {}
        for batch in _batches(pairs, deadline):
            found = self.infer([(premise.text, claim) for premise, claim in batch])
            for (premise, claim), inference in zip(batch, found, strict=True):
                support[claim] = premise.support(inference)
        return [min(support.get(claim, 1), 1) ** _BEND for claim in claims]

    def _premises(self, source: str, claims: Sequence[str], deadline: float) -> list[_Premise]:
        """One for each claim. Given more, a small model finds support for false claims too."""
        written, read = language_of(" ".join(claims)), language_of(source)
        if self._aligner and written and read and not tags.same(written, read):
            return [
                _Premise(text, min(max((cosine - _UNLIKE) / (_ALIKE - _UNLIKE), 0), 1), True)
                for text, cosine in self._aligner.nearest(source, claims, deadline)
            ]
        passages = Passages(source)
        nearest = (passages.nearest(claim, 1) for claim in claims)
        return [
            _Premise(source[spans[0].start : spans[0].end], spans[0].score)
            if spans
            else _Premise(source)
            for spans in nearest
        ]

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """For each premise and claim."""
        premises, claims = map(list, zip(*pairs, strict=True))
        tokens = self._tokenizer(
            premises, claims, padding=True, truncation=True, max_length=_MAX_TOKENS,
            return_tensors="pt",
        )  # fmt: skip
        with torch.inference_mode():
            rows = self._model(**tokens).logits.softmax(-1).tolist()
        return [Inference(row[self._entailed], sum(row[n] for n in self._against)) for row in rows]


class Aligner:
    """Finds the passage that a claim is about by its meaning, where the two share no words."""

    def __init__(self, name_or_folder: str) -> None:
        self._tokenizer, self._model = _load(AutoModel, name_or_folder, "SUMGATE_VERIFIER_ENCODER")

    def nearest(
        self, source: str, claims: Sequence[str], deadline: float
    ) -> list[tuple[str, float]]:
        """For each claim, a sentence or two neighbouring ones, and their cosine with it."""
        sentences = sentences_of(source) or [source]
        vectors = self._embed([*sentences, *claims], deadline)
        singles, asked = vectors[: len(sentences)], vectors[len(sentences) :]
        passages = [*sentences, *map(" ".join, pairwise(sentences))]
        candidates = torch.cat([singles, normalize(singles[:-1] + singles[1:])])
        cosines, places = (asked @ candidates.T).max(dim=1)
        return list(zip((passages[n] for n in places.tolist()), cosines.tolist(), strict=True))

    def _embed(self, texts: Sequence[str], deadline: float) -> torch.Tensor:
        """The mean of each text's tokens, at unit length."""
        sums = []
        for batch in _batches(texts, deadline):
            tokens = self._tokenizer(
                batch,
                padding=True,
                truncation=True,
                max_length=_ENCODER_TOKENS,
                return_tensors="pt",
            )
            with torch.inference_mode():
                states = self._model(**tokens).last_hidden_state
            sums.append((states * tokens["attention_mask"].unsqueeze(-1)).sum(dim=1))
        return normalize(torch.cat(sums))


def _load(kind: Any, name_or_folder: str, setting: str) -> tuple[Any, Any]:
    """The tokenizer and the model. `kind` is one of the library's `AutoModel` classes."""
    folder = Path(name_or_folder).expanduser()
    logging.disable_progress_bar()
    try:
        if not folder.is_dir():
            folder = hub.download(name_or_folder)
        hub.model_files(folder, name_or_folder)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Some are stored in half precision, which is slow on a CPU.
        model = kind.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
    except (SumgateError, OSError, RuntimeError, ValueError, MemoryError) as error:
        cause = " ".join(str(error).split())[:400]
        raise SettingsError(f"{setting}: cannot load it: {cause}") from None
    return tokenizer, model.eval()


def _batches(items: Sequence[T], deadline: float) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), _BATCH):
        if time.monotonic() > deadline:
            raise CallFailed(Failure.TIMEOUT, "not all claims scored before the deadline")
        yield items[start : start + _BATCH]
