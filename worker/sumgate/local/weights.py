"""A local model's name in the cache, and its files for Ollama."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from sumgate.backends import hub
from sumgate.errors import SumgateError
from sumgate.local.cache import announce, entry_name, require_extra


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
            files = hub.model_files(folder, name_or_folder)
            state = [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
            return cls(name_or_folder, entry_name(folder.name, repr(state)), folder)
        if not (parts := hub.HUB_NAME.fullmatch(name_or_folder)):
            raise SumgateError(
                f"the local model {name_or_folder!r} is neither a folder nor a Hugging Face name"
                " such as HuggingFaceTB/SmolLM2-360M-Instruct, with or without @REVISION"
            )
        label = f"{parts['model']} {(parts['revision'] or '')[:7]}"
        return cls(name_or_folder, entry_name(label, name_or_folder), None)

    def place(self, destination: Path) -> None:
        """Puts real files there: Ollama refuses the links that Hugging Face's cache is made of."""
        if not self.folder:
            require_extra("huggingface_hub", f"downloading {self.given}")
            announce(f"downloading {self.given} from Hugging Face")
        for file in hub.model_files(self.folder or hub.download(self.given), self.given):
            try:
                os.link(file.resolve(), destination / file.name)
            except OSError:
                shutil.copyfile(file, destination / file.name)
