"""What one meeting costs before the merge, in each kind of caption file, beside another release.

usage: python benchmarks/captions.py OTHER_SUMGATE [TRANSCRIPT]

It needs `pip install "tokenizers>=1"`. The transcript is lines of `Speaker: words`; by default the
example meeting, seven times. A scripted server spoils each answer and one attempt is allowed, so
there is one call for each chunk, and none for a merge.
"""

import sys
import tempfile
from pathlib import Path
from subprocess import run

from tokenizers import Tokenizer

from bench.transcripts import CAPTIONS, MEETING
from support.scripted import ScriptedServer, chat
from support.servers import environment

TOKENIZER = ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951")


def prompts(sumgate: str, file: Path) -> list[str]:
    with ScriptedServer(lambda _: chat("No.")) as server:
        settings = environment(model_url=f"{server.url}/v1", model="scripted", max_attempts=1)
        done = run([sumgate, "summarize", file], env=settings, cwd=file.parent, capture_output=True)
        assert server.requests, done.stderr
        return [request.text for request in server.requests]


def main(other: str, transcript: str | None = None) -> None:
    text = Path(transcript).read_text() if transcript else "\n".join([MEETING] * 7)
    tokenizer = Tokenizer.from_pretrained(*TOKENIZER).compile()
    print(f"{len(text.encode()):,} bytes of speech; calls and prompt tokens, there and here")
    with tempfile.TemporaryDirectory() as folder:
        for name, write in CAPTIONS.items():
            (file := Path(folder, name)).write_text(write(text))
            print(f"{name:14}{file.stat().st_size:9,} bytes", end="")
            for sumgate in (other, str(Path(sys.executable).with_name("sumgate"))):
                asked = prompts(sumgate, file)
                tokens = sum(len(tokenizer.encode(prompt)) for prompt in asked)
                print(f"{len(asked):8}{tokens:9,}", end="")
            print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
