"""Loading a transformer for the CPU, and running it in batches that heed a deadline."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from transformers import AutoTokenizer
from transformers.utils import logging

from sumgate.backends import hub
from sumgate.errors import SettingsError, SumgateError
from sumgate.models.calls import CallFailed, Failure

T = TypeVar("T")

_BATCH = 8


def load(kind: Any, name_or_folder: str, setting: str) -> tuple[Any, Any]:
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


def batches(items: Sequence[T], deadline: float) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), _BATCH):
        if time.monotonic() > deadline:
            raise CallFailed(Failure.TIMEOUT, "not all claims scored before the deadline")
        yield items[start : start + _BATCH]
