"""Cleaning: it never rejects, and never changes what a point says."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

import regex
from pydantic import Field

from sumgate.models.settings_group import Count, SettingsGroup
from sumgate.text.compacting import compact_lines, spaced
from sumgate.text.measuring import nfc
from sumgate.text.ordinals import Origin, without_list_numbers
from sumgate.text.sentences import sentences

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufeff]")
# Bullets and list numbers. One with a full stop may be an ordinal, and is left to `ordinals`.
MARKERS = re.compile(
    r"""(?x) (?:
        [•‣⁃◦▪▫●○■□◆◇▶►・] \ ?
      | [-*–—·] (?: \  | $ | (?=[\u3040-\u9fff\uac00-\ud7a3]) )
      | \(? \d{1,2} \) \ (?=\S)
      | (?: \d{1,2} [、．）] | （\d{1,2}） | [①-⑳] ) \ ? (?=[^\d\ ])
    )+"""
)
_NUMBER = re.compile(r"[-−+]?\d+(?:[.,:/]\d+)*")
# Signs that change what a point says: $5 and €5, ▲5% and ▼5%, C++ and C#, A+ and A-.
_SIGN = regex.compile(r"[\p{Sc}%<>≤≥≠±▲▼△▽↑↓]|(?<=\p{L})(?:[+#]+|-)(?![\p{L}\d])")
_GROUPING = re.compile(r",(?=\d{3}(?!\d))")
_INVISIBLE = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]*+")
_PLACEHOLDER = regex.compile(
    r"""(?ix) \s*+ (?:
        [\s\p{Cc}\p{Cf}\p{P}]++                            # ...  -  ?
      | (?: \[{1,2} [\p{L}\d _/.…-]{1,30} \]{1,2}          # [ID]  <headline>  {{title}}
          | < [\p{L}\d _/.…-]{1,30} >
          | \{{1,2} [\p{L}\d _/.…-]{1,30} \}{1,2}
          | n/a | string | headline | 제목 | 헤드라인 | (?: point | 요점 | 포인트 ) \s? \d
        ) [\s.…]*+
    )"""
)
# Clears nearly every text at once: it starts with a visible letter, and is longer than any
# placeholder that does.
_WORDS = re.compile(r"[^\W_\u115f\u1160\u3164\uffa0].{7,20}?\w")


class CleaningSettings(SettingsGroup):
    point_chars: Count = Field(300, description="A longer point is split at its sentence ends.")


def is_invisible(text: str) -> bool:
    return _INVISIBLE.fullmatch(text) is not None


def is_blank(text: str) -> bool:
    """It says nothing: it is invisible, or a placeholder such as `[ID]`."""
    if _WORDS.match(text):
        return False
    return is_invisible(text) or _PLACEHOLDER.fullmatch(text) is not None


def tidy_spaces(text: str) -> str:
    """One line, with single spaces and no control characters."""
    if not text.isprintable():
        text = _CONTROL.sub(" ", text)
    elif "  " not in text:
        return text.strip()
    return " ".join(text.split())


def tidy_lines(text: str) -> str:
    """Without control characters and needless white space. Paragraphs and indentation stay."""
    lines = (_CONTROL.sub(" ", line.expandtabs(4)).rstrip() for line in text.splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def without_marker(line: str) -> str:
    """Without a leading bullet or list number."""
    marker = not line[:1].isalpha() and MARKERS.match(line)
    return line[marker.end() :] if marker else line


def clean_points(
    points: Iterable[str],
    headline: str | None,
    rules: CleaningSettings,
    origin: Origin | None = None,
) -> list[str]:
    """Tidy and split the points; drop blank ones, duplicates and those equal to the headline.

    Points that come without their `origin` have been cleaned before, and keep their numbers.
    """
    texts = []
    for point in points:
        # Nearly every point is one tidy line that starts with a word.
        tidy = point.isprintable() and "  " not in point and not point.endswith(" ")
        if tidy and len(point) <= rules.point_chars and point[:1].isalpha() and _WORDS.match(point):
            texts.append(point)
        else:
            texts += pieces(point, rules)
    if origin and (bare := without_list_numbers(texts, origin)) is not texts:
        texts = [piece for text in bare for piece in _split(text, rules)]
    return distinct([tidy_spaces(headline), *texts])[1:] if headline else distinct(texts)


def distinct(texts: list[str]) -> list[str]:
    """The first of each, where case, spaces and punctuation make no difference."""
    keys = compact_lines(spaced("\n".join([text.replace("\n", " ") for text in texts])))
    if len(set(keys)) >= len(texts):
        return texts
    # Numbers and signs are read only where the letters and digits are the same.
    counts = Counter(keys)
    firsts: dict[tuple[str, ...], str] = {}
    for key, text in zip(keys, texts, strict=True):
        firsts.setdefault(_identity(key, text) if counts[key] > 1 else (key,), text)
    return list(firsts.values())


def pieces(point: str, rules: CleaningSettings) -> list[str]:
    """The tidy points that one raw point holds."""
    found = []
    for line in point.splitlines():
        found += _split(tidy_spaces(line), rules)
    return found


def _split(line: str, rules: CleaningSettings) -> list[str]:
    line = without_marker(line)
    is_long = len(line) > rules.point_chars and len(nfc(line)) > rules.point_chars
    parts = map(without_marker, sentences(line)) if is_long else [line]
    return [part for part in parts if not is_blank(part)]


def _identity(key: str, text: str) -> tuple[str, ...]:
    """1.5% and 15% have one compact form, and so have all texts without letters."""
    if not key:
        return (key, text)
    text = _GROUPING.sub("", normalize("NFKC", text))
    numbers = []
    for number in _NUMBER.finditer(text):
        hyphen = text[number.start() - 1 : number.start()].isalnum()
        numbers.append(number[0].lstrip("-−+" if hyphen else "+").replace("−", "-"))
    return (key, *numbers, *_SIGN.findall(text))
