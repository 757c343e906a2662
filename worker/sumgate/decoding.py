"""From bytes to text. Nothing else in sumgate chooses an encoding."""

import json
import os
from pathlib import Path

# Those that Windows saves text in, by the country that it is set up for.
_CODE_PAGES = ("cp874", "cp932", "cp949", "gb18030", "big5", *(f"cp{n}" for n in range(1250, 1259)))
# How far the likeliest reading must be ahead of any that gives other text.
_LEAD = 1.3
# From this confidence on, the words outside ASCII need no support from the text around them.
_CONFIDENT = 0.3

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
    """A code page only if it is certain. Else Unicode, so that a byte in doubt is an error."""
    unicode = json.detect_encoding(data)
    if unicode != "utf-8" or _is_mostly_utf8(data):
        return unicode
    return _code_page(data) or unicode


def _is_mostly_utf8(data: bytes) -> bool:
    """For one bad byte chardet would take UTF-8 for a code page, and garble every accent."""
    good = data.decode(errors="ignore")
    characters = len(good) - len(good.encode("ascii", "ignore"))
    return 2 * characters >= len(data) - len(good.encode())


def _code_page(data: bytes) -> str | None:
    """By the whole text alone, English with one Polish name would be read as Western European."""
    import chardet  # It takes 0.2 s to load, and few files need it.

    words = b" ".join(dict.fromkeys(word for word in data.split() if not word.isascii()))
    found = chardet.detect_all(words, ignore_threshold=True, include_encodings=_CODE_PAGES)
    best = found[0]
    likely = [each for each in found if each["confidence"] * _LEAD >= best["confidence"]]
    if best["confidence"] < _CONFIDENT:
        likely.append(chardet.detect(data, include_encodings=_CODE_PAGES))
    readings = {words.decode(each["encoding"] or "ascii", "replace") for each in likely}
    return best["encoding"] if len(readings) == 1 else None


def reply_text(data: bytes | bytearray) -> str:
    """A server's reply. A bad byte becomes U+FFFD, which leaves JSON whole for the rules to see."""
    return data.decode("utf-8-sig", errors="replace")


def shown(data: bytes) -> str:
    """Bytes from another program, for a person to read. One that is not UTF-8 shows as `\\xe9`."""
    return data.decode(errors="backslashreplace")


def encodable(text: str) -> str:
    """Half of a surrogate pair, which UTF-8 lacks, shows as `\\ud83d`."""
    return text.encode(errors="backslashreplace").decode()
