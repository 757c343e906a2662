"""A model's files, from a folder or from Hugging Face."""

import gc
import os
import re
from pathlib import Path

from sumgate.bridge import in_thread
from sumgate.errors import SumgateError

HUB_NAME = re.compile(r"\w[\w.-]*/(?P<model>\w[\w.-]*)(@(?P<revision>\w[\w./-]*))?", re.ASCII)
# Repositories often hold the weights in several other formats too.
_PATTERNS = ("*.safetensors", "*.json", "*.model", "*.jinja", "merges.txt", "vocab.txt")


def model_files(folder: Path, given: str) -> list[Path]:
    files = sorted(file for pattern in _PATTERNS for file in folder.glob(pattern) if file.is_file())
    if folder / "config.json" not in files or all(file.suffix != ".safetensors" for file in files):
        raise SumgateError(f"the local model {given} needs a config.json and .safetensors files")
    return files


def download(given: str) -> Path:
    """`given` is NAME or NAME@REVISION. Files that are in the cache are not fetched again."""
    name, _, revision = given.partition("@")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    def fetch() -> str:
        return snapshot_download(
            name, revision=revision or None, allow_patterns=list(_PATTERNS), ignore_patterns="*/*"
        )

    # In a thread, because the library finishes the file in hand before it lets Ctrl-C through.
    outcome = in_thread(fetch)
    failure = outcome.exception()
    gc.collect()  # the library's progress bars end their lines only when they are collected
    if failure:
        cause = " ".join(str(failure).split())[:300]
        raise SumgateError(f"{given} is not a folder, and Hugging Face did not give it: {cause}")
    return Path(outcome.result())
