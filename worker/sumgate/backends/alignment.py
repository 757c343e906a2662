"""Finding the passage that a claim is about by its meaning, where the two share no words."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch.nn.functional import normalize
from transformers import AutoModel

from sumgate.backends.pretrained import batches, load
from sumgate.text.passages import sentences_of

# The length that sentence encoders are trained on.
_MAX_TOKENS = 128


class Aligner:
    def __init__(self, name_or_folder: str) -> None:
        self._tokenizer, self._model = load(AutoModel, name_or_folder, "SUMGATE_VERIFIER_ENCODER")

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
        for batch in batches(texts, deadline):
            tokens = self._tokenizer(
                batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
            )
            with torch.inference_mode():
                states = self._model(**tokens).last_hidden_state
            sums.append((states * tokens["attention_mask"].unsqueeze(-1)).sum(dim=1))
        return normalize(torch.cat(sums))
