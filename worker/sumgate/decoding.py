"""From bytes to text. Nothing else in sumgate chooses an encoding."""

import json
import os
from pathlib import Path

UNREADABLE = "not UTF-8; save it as UTF-8"

# UTF-8, UTF-16 or UTF-32, with or without a byte order mark, by the first four bytes. A code page
# is refused by line: detectors misread English with one foreign name, and "Dvoøák" would be cited.
encoding_of = json.detect_encoding


class NotText(ValueError):
    """Its message names the line, and goes after the file's name."""


def read_file(path: str | os.PathLike[str]) -> str:
    """Raises `OSError` or `NotText`."""
    return decode(Path(path).expanduser().read_bytes())


def decode(data: bytes) -> str:
    """The content of a user's file, with LF at its lines' ends. Raises `NotText`."""
    try:
        return data.decode(encoding_of(data)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotText(f"line {line}: {UNREADABLE}") from None


def reply_text(data: bytes | bytearray) -> str:
    """A server's reply. A bad byte becomes U+FFFD, which leaves JSON whole for the rules to see."""
    return data.decode("utf-8-sig", errors="replace")


def shown(data: bytes) -> str:
    """Bytes from another program, for a person to read. One that is not UTF-8 shows as `\\xe9`."""
    return data.decode(errors="backslashreplace")


def encodable(text: str) -> str:
    """Half of a surrogate pair, which UTF-8 lacks, shows as `\\ud83d`."""
    return text.encode(errors="backslashreplace").decode()
