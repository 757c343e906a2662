"""A model's files, from a folder or from Hugging Face."""

import gc
import os
import re
import shutil
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from sumgate.errors import SumgateError
from sumgate.runtime.private.cache import announce, entry_name, require_extra

# What an import reads. Repositories often hold the weights in several other formats too.
_PATTERNS = ("*.safetensors", "*.json", "*.model", "*.jinja", "merges.txt")
_HUB_NAME = re.compile(r"\w[\w.-]*/(?P<model>\w[\w.-]*)(@(?P<revision>\w[\w./-]*))?", re.ASCII)


@dataclass(frozen=True)
class Weights:
    given: str
    """A folder, or a Hugging Face NAME or NAME@REVISION."""
    name: str
    """The name in the cache. A folder's changes with its files, so that they are imported anew."""
    folder: Path | None

    @classmethod
    def named(cls, name_or_folder: str) -> "Weights":
        folder = Path(name_or_folder).resolve()
        if name_or_folder and folder.is_dir():
            files = _model_files(folder, name_or_folder)
            state = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
            return cls(name_or_folder, entry_name(folder.name, repr(state)), folder)
        if not (parts := _HUB_NAME.fullmatch(name_or_folder)):
            raise SumgateError(
                f"the local model {name_or_folder!r} is neither a folder nor a Hugging Face name"
                " such as HuggingFaceTB/SmolLM2-360M-Instruct, with or without @REVISION"
            )
        label = f"{parts['model']} {(parts['revision'] or '')[:7]}"
        return cls(name_or_folder, entry_name(label, name_or_folder), None)

    def place(self, destination: Path) -> None:
        """Puts real files there: Ollama refuses the links that Hugging Face's cache is made of."""
        for file in _model_files(self.folder or _download(self.given), self.given):
            try:
                os.link(file.resolve(), destination / file.name)
            except OSError:
                shutil.copyfile(file, destination / file.name)


def _model_files(folder: Path, given: str) -> list[Path]:
    files = sorted(file for pattern in _PATTERNS for file in folder.glob(pattern) if file.is_file())
    if folder / "config.json" not in files or all(file.suffix != ".safetensors" for file in files):
        raise SumgateError(f"the local model {given} needs a config.json and .safetensors files")
    return files


def _download(given: str) -> Path:
    name, _, revision = given.partition("@")
    require_extra("huggingface_hub", f"downloading {given}")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    announce(f"downloading {given} from Hugging Face")
    outcome: Future[str] = Future()

    def download() -> None:
        try:
            folder = snapshot_download(
                name,
                revision=revision or None,
                allow_patterns=list(_PATTERNS),
                ignore_patterns="*/*",
            )
            outcome.set_result(folder)
        except Exception as error:
            outcome.set_exception(error)

    # In a thread, because the library finishes the file in hand before it lets Ctrl-C through.
    threading.Thread(target=download, daemon=True).start()
    failure = outcome.exception()
    gc.collect()  # the library's progress bars end their lines only when they are collected
    if failure:
        cause = " ".join(str(failure).split())[:300]
        raise SumgateError(f"{given} is not a folder, and Hugging Face did not give it: {cause}")
    return Path(outcome.result())
