"""A private Ollama that serves one model. It shares no port, store or key with the user's own."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sumgate.backends import hub
from sumgate.errors import SumgateError
from sumgate.local import cache, granite
from sumgate.local.processes import Child, running

# Ollama cuts a prompt that is over its context without a word, and its default is 4,096.
_CONTEXT_TOKENS = 8192
_LISTENING = re.compile(r"Listening on (127\.0\.0\.1:\d+)\D")


@dataclass(frozen=True)
class LocalModel:
    url: str
    """OpenAI-compatible, ending in /v1."""
    name: str
    server: Child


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
            return cls(name_or_folder, cache.entry_name(folder.name, repr(state)), folder)
        if not (parts := hub.HUB_NAME.fullmatch(name_or_folder)):
            raise SumgateError(
                f"the local model {name_or_folder!r} is neither a folder nor a Hugging Face name"
                " such as HuggingFaceTB/SmolLM2-360M-Instruct, with or without @REVISION"
            )
        label = f"{parts['model']} {(parts['revision'] or '')[:7]}"
        return cls(name_or_folder, cache.entry_name(label, name_or_folder), None)

    def place(self, destination: Path) -> None:
        """Puts real files there: Ollama refuses the links that Hugging Face's cache is made of."""
        if not self.folder:
            cache.require_extra("huggingface_hub", f"downloading {self.given}")
            cache.announce(f"downloading {self.given} from Hugging Face")
        for file in hub.model_files(self.folder or hub.download(self.given), self.given):
            try:
                os.link(file.resolve(), destination / file.name)
            except OSError:
                shutil.copyfile(file, destination / file.name)


@contextmanager
def private_model(name_or_folder: str) -> Iterator[LocalModel]:
    """Serves a Hugging Face model or a safetensors folder, which is imported on first use."""
    weights = Weights.named(name_or_folder)
    binary = cache.find_or_fetch("ollama", "ollama[build=cpu*]")
    store = cache.cache_folder() / "models" / weights.name
    marker = store.with_suffix(".done")
    cache.once(marker, lambda: _import(binary, weights, store), intact=store.is_dir)
    with _serving(binary, store) as (server, address):
        yield LocalModel(f"http://{address}/v1", weights.name, server)


def _import(binary: Path, weights: Weights, store: Path) -> None:
    shutil.rmtree(store, ignore_errors=True)
    staged = store / "staged"
    staged.mkdir(parents=True)
    try:
        weights.place(staged)
        cache.announce(f"importing {weights.given} into {store}; this is done once")
        modelfile = "FROM .\n"
        if granite.is_dense_granite(staged):
            granite.rewrite_as_llama(staged)
            modelfile += f'TEMPLATE """{granite.TEMPLATE}"""\n'
        (staged / "Modelfile").write_text(modelfile)
        create = ["create", weights.name, "-q", "q8_0", "-f", str(staged / "Modelfile")]
        with (
            _serving(binary, store) as (_, address),
            _ollama(
                f"Ollama's import of {weights.given}", [binary, *create], store, address
            ) as run,
        ):
            run.finish()
        _drop_unused_blobs(store)
    except BaseException:
        shutil.rmtree(store, ignore_errors=True)
        raise
    shutil.rmtree(staged)


def _drop_unused_blobs(store: Path) -> None:
    """An import leaves two more copies of the weights, each twice the size of the one in use."""
    manifests = [file.read_text() for file in (store / "manifests").rglob("*") if file.is_file()]
    for blob in (store / "blobs").glob("sha256-*"):
        if manifests and not any(blob.name.replace("-", ":") in text for text in manifests):
            blob.unlink()


@contextmanager
def _serving(binary: Path, store: Path) -> Iterator[tuple[Child, str]]:
    # Port 0: the kernel picks one, so the address is certain to be this server's.
    with _ollama("the private Ollama", [binary, "serve"], store, "127.0.0.1:0") as server:
        yield server, server.wait_for(lambda: _LISTENING.search(server.output()))[1]


def _ollama(
    name: str, command: list[str | Path], store: Path, address: str
) -> AbstractContextManager[Child]:
    env = {k: v for k, v in os.environ.items() if not re.match(r"OLLAMA_|(?i:.*_proxy$)", k)}
    env |= {
        "OLLAMA_HOST": address,
        "OLLAMA_MODELS": str(store),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # other runs may be using the store
        "OLLAMA_CONTEXT_LENGTH": str(_CONTEXT_TOKENS),
        "OLLAMA_KEEP_ALIVE": "-1",
    }
    return running(name, lambda _: command, environment=lambda it: env | {"HOME": str(it)}, grace=2)
