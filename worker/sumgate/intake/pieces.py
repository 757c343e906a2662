"""A file's text as UTF-8, whatever it was saved as, in pieces of bounded size."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sumgate.errors import SumgateError

_PIECE_CHARS = 2**16
_GZIP = b"\x1f\x8b"

Piece = tuple[int, bytes]
"""A line's number and all or part of it. A line's last piece ends in a line feed."""


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def read_pieces(path: str) -> Iterator[Piece]:
    line, ended = 1, True
    try:
        with ExitStack() as stack:
            text = _open(path, stack)
            while piece := text.readline(_PIECE_CHARS):
                if len(piece) < _PIECE_CHARS and not piece.endswith("\n"):
                    piece += "\n"
                if ended:
                    # Files joined with `cat` have a byte order mark at each joint.
                    piece = piece.removeprefix("\ufeff")
                # Bytes that are not UTF-8 go on as they were, and spoil only their own record.
                yield line, piece.encode(errors=text.errors or "strict")
                ended = piece.endswith("\n")
                line += ended
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise SumgateError(
            f"{name_of(path)}: the gzip data is cut off or damaged near line {line}"
        ) from None
    except UnicodeError:
        raise SumgateError(
            f"{name_of(path)}: the {text.encoding.upper()} text is cut off or damaged "
            f"at or after line {line}"
        ) from None
    except OSError as error:
        raise SumgateError(f"cannot read {name_of(path)}: {error.strerror}") from None
    if not ended:
        yield line, b"\n"


def _open(path: str, stack: ExitStack) -> io.TextIOWrapper:
    file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    if not hasattr(file, "peek"):
        file = io.BufferedReader(file)
    if file.peek(2).startswith(_GZIP):
        file = stack.enter_context(gzip.GzipFile(fileobj=file))
    encoding = json.detect_encoding(file.peek(4)[:4])
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    text = io.TextIOWrapper(file, encoding.removesuffix("-sig"), errors)
    # Closing the wrapper would close standard input.
    stack.callback(text.detach)
    return text
