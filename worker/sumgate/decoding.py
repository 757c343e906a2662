"""From bytes to text. Nothing else in sumgate chooses an encoding, or a stand-in for a bad byte."""

import json
import os
from pathlib import Path

# What editors, shells and spreadsheets write: Unicode, and the code pages of Windows.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs", *(f"cp{n}" for n in range(1250, 1259))),
)
# How far the likeliest reading must be ahead of any that gives other text.
_LEAD = 1.1

UNREADABLE = "not UTF-8, and its encoding cannot be told for sure; save it as UTF-8"


class NotText(ValueError):
    """Its message names the line, and goes after the file's name."""


def read_file(path: str | os.PathLike[str]) -> str:
    """A user's file, however it was saved. Raises `OSError` or `NotText`."""
    return decode(Path(path).expanduser().read_bytes())


def decode(data: bytes) -> str:
    """The content of a user's file, with LF at its lines' ends. Raises `NotText`."""
    try:
        return data.decode(encoding_of(data)).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotText(f"line {line}: {UNREADABLE}") from None


def encoding_of(data: bytes) -> str:
    """A code page if chardet is sure. Otherwise Unicode, so that a byte in doubt is an error."""
    import chardet  # It takes 60 ms to load, and most workers read no file.

    found = chardet.detect_all(data, include_encodings=_ENCODINGS, compat_names=False)
    best = found[0]["confidence"]
    likely = [each["encoding"] or "utf-8" for each in found if each["confidence"] * _LEAD >= best]
    readings = {data.decode(name, "replace") for name in likely}
    sure = best > chardet.MINIMUM_THRESHOLD and len(readings) == 1
    if likely[0].startswith("utf") or not sure or _is_damaged_utf8(data):
        return json.detect_encoding(data)
    return likely[0]


def _is_damaged_utf8(data: bytes) -> bool:
    """One bad byte makes chardet take UTF-8 for a code page, and every accent would be garbled."""
    good = data.decode(errors="ignore")
    characters = len(good) - len(good.encode("ascii", "ignore"))
    return characters > 0 and 2 * characters >= len(data) - len(good.encode())


def shown(data: bytes) -> str:
    """Bytes from another program, for a person to read. One that is not UTF-8 shows as `\\xe9`."""
    return data.decode(errors="backslashreplace")
