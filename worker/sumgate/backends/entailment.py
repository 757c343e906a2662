"""Verification in the worker's own process, by a model of natural language inference."""

import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from sumgate.backends import hub
from sumgate.errors import SettingsError, SumgateError
from sumgate.judging.language import tags
from sumgate.judging.language.detect import language_of
from sumgate.judging.text.passages import Passages, sentences_of
from sumgate.models.calls import CallFailed, Failure, Verification

_SETTING = "SUMGATE_VERIFIER_MODEL"
_MAX_TOKENS = 512
_BATCH = 8
_NEAREST = 4
# A claim that has this much support from one premise is not tried against the next.
_SETTLED = 0.3
# Support is bent, so that the cut which benchmarks/verifier.py chooses is a score of 0.5.
CUT = 0.17
_BEND = math.log(0.5) / math.log(CUT)
_BLOCK_CHARS = 400
_MOST_BLOCKS = 24


class Inference(NamedTuple):
    """Probabilities. The rest is that the premise does not decide the claim."""

    entailed: float
    contradicted: float


class _Premise(NamedTuple):
    text: str
    shared: float = 0
    """The share of the claim's terms that it has, where that says something."""


class EntailmentVerifier:
    def __init__(self, name_or_folder: str, *, timeout: float) -> None:
        folder = Path(name_or_folder).expanduser()
        logging.disable_progress_bar()
        try:
            if not folder.is_dir():
                folder = hub.download(name_or_folder)
            hub.model_files(folder, name_or_folder)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            # Some are stored in half precision, which is slow on a CPU.
            self._model = AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            ).eval()
        except (SumgateError, OSError, RuntimeError, ValueError, MemoryError) as error:
            cause = " ".join(str(error).split())[:400]
            raise SettingsError(f"{_SETTING}: cannot load it: {cause}") from None
        labels = {str(name).lower(): place for place, name in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise SettingsError(f"{_SETTING}: {name_or_folder} has no label `entailment`")
        self._entailed, self._contradicted = labels["entailment"], labels.get("contradiction")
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
        passages, whole = Passages(source), set(sentences_of(source))
        written, read = language_of(" ".join(claims)), language_of(source)
        foreign = bool(written and read and not tags.same(written, read))
        left = {c: _premises(c, source, passages, foreign) for c in claims if c not in whole}
        best = dict.fromkeys(left, 0.0)
        # In rounds, so that each batch is full and most claims need only their first premise.
        while pairs := [(premises.pop(0), claim) for claim, premises in left.items() if premises]:
            pairs.sort(key=lambda pair: len(pair[0].text) + len(pair[1]))
            for start in range(0, len(pairs), _BATCH):
                if time.monotonic() > deadline:
                    raise CallFailed(Failure.TIMEOUT, "not all claims scored before the deadline")
                batch = pairs[start : start + _BATCH]
                found = self.infer([(premise.text, claim) for premise, claim in batch])
                for (premise, claim), (entailed, contradicted) in zip(batch, found, strict=True):
                    # A small model leaves half of all true claims undecided. Then words count.
                    undecided = max(1 - entailed - contradicted, 0)
                    best[claim] = max(best[claim], entailed + undecided * premise.shared)
                    if best[claim] >= _SETTLED:
                        del left[claim]
        return [min(best.get(claim, 1), 1) ** _BEND for claim in claims]

    def infer(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """For each premise and claim."""
        premises, claims = map(list, zip(*pairs, strict=True))
        tokens = self._tokenizer(
            premises, claims, padding=True, truncation=True, max_length=_MAX_TOKENS,
            return_tensors="pt",
        )  # fmt: skip
        with torch.inference_mode():
            rows = self._model(**tokens).logits.softmax(-1).tolist()
        against = self._contradicted
        return [Inference(r[self._entailed], 0 if against is None else r[against]) for r in rows]


def _premises(claim: str, source: str, passages: Passages, foreign: bool) -> list[_Premise]:
    """The nearest passage. Given more, a small model finds support for false claims too.

    Across languages only names and numbers are shared, so the whole source follows, in blocks.
    """
    nearest = passages.nearest(claim, _NEAREST)
    texts = [source[span.start : span.end] for span in nearest]
    if foreign or not nearest:
        blocks = sorted(_blocks(source), key=lambda block: not any(t[:40] in block for t in texts))
        return list(map(_Premise, dict.fromkeys(texts[:1] + blocks[:_MOST_BLOCKS])))
    return [_Premise(texts[0], nearest[0].score)]


def _blocks(source: str) -> list[str]:
    blocks: list[str] = []
    for sentence in sentences_of(source):
        if blocks and len(blocks[-1]) + len(sentence) < _BLOCK_CHARS:
            blocks[-1] += f" {sentence}"
        else:
            blocks.append(sentence)
    return blocks
