"""The languages that can be audited, and their tags: from how people write them to BCP 47."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from sumgate.errors import InvalidChunk


class Language(NamedTuple):
    code: str
    name: str
    own_name: str
    scripts: tuple[str, ...]
    """ISO 15924 codes."""


class Target(NamedTuple):
    """What a tag asks of a text."""

    code: str
    name: str
    scripts: tuple[str, ...]
    variant: str | None
    """The script that was asked for, in a language that is written in either of two."""
    detected_as: tuple[str, ...]
    own_script: bool
    """No other known language is written in it."""
    is_han: bool


_TABLE = """
am  Amharic     አማርኛ             Ethi
ar  Arabic      العربية          Arab
az  Azerbaijani azərbaycanca     Latn
be  Belarusian  беларуская       Cyrl
bg  Bulgarian   български        Cyrl
bn  Bengali     বাংলা            Beng
bs  Bosnian     bosanski         Latn
ca  Catalan     català           Latn
ckb Sorani      کوردی            Arab
cs  Czech       čeština          Latn
da  Danish      dansk            Latn
de  German      deutsch          Latn
el  Greek       ελληνικά         Grek
en  English     english          Latn
es  Spanish     español          Latn
et  Estonian    eesti            Latn
eu  Basque      euskara          Latn
fa  Persian     فارسی            Arab
fi  Finnish     suomi            Latn
fil Filipino    tagalog          Latn
fr  French      français         Latn
gu  Gujarati    ગુજરાતી          Gujr
he  Hebrew      עברית            Hebr
hi  Hindi       हिन्दी           Deva
hr  Croatian    hrvatski         Latn
hu  Hungarian   magyar           Latn
hy  Armenian    հայերեն          Armn
id  Indonesian  indonesia        Latn
is  Icelandic   íslenska         Latn
it  Italian     italiano         Latn
ja  Japanese    日本語           Kana Hani
ka  Georgian    ქართული          Geor
kn  Kannada     ಕನ್ನಡ            Knda
ko  Korean      한국어           Hang
lo  Lao         ລາວ              Laoo
lt  Lithuanian  lietuvių         Latn
lv  Latvian     latviešu         Latn
ml  Malayalam   മലയാളം           Mlym
mr  Marathi     मराठी            Deva
ms  Malay       melayu           Latn
nl  Dutch       nederlands       Latn
no  Norwegian   norsk            Latn
or  Odia        ଓଡ଼ିଆ            Orya
pa  Punjabi     ਪੰਜਾਬੀ           Guru
pl  Polish      polski           Latn
pt  Portuguese  português        Latn
ro  Romanian    română           Latn
ru  Russian     русский          Cyrl
sk  Slovak      slovenčina       Latn
sl  Slovenian   slovenščina      Latn
sq  Albanian    shqip            Latn
sr  Serbian     српски           Cyrl Latn
sv  Swedish     svenska          Latn
ta  Tamil       தமிழ்            Taml
te  Telugu      తెలుగు           Telu
th  Thai        ไทย              Thai
tr  Turkish     türkçe           Latn
uk  Ukrainian   українська       Cyrl
ur  Urdu        اردو             Arab
vi  Vietnamese  việt             Latn
yo  Yoruba      yorùbá           Latn
zh  Chinese     中文             Hani
"""

LANGUAGES = {
    code: Language(code, name, own_name, tuple(scripts))
    for code, name, own_name, *scripts in map(str.split, _TABLE.strip().splitlines())
}
LANGUAGES["nb"] = Language("no", "Norwegian Bokmål", "bokmål", ("Latn",))
LANGUAGES["nn"] = Language("no", "Norwegian Nynorsk", "nynorsk", ("Latn",))
WRITTEN_IN = {
    script: [code for code, language in LANGUAGES.items() if script in language.scripts]
    for each in LANGUAGES.values()
    for script in each.scripts
}

# Languages that the detector cannot tell from a neighbour, and what it calls them.
_DETECTED_AS = {"ms": ("id",), "bs": ("hr",), "sr": ("sr", "hr")}
_CHINESE_IN = {"CN": "Hans", "SG": "Hans", "MY": "Hans", "TW": "Hant", "HK": "Hant", "MO": "Hant"}
# Script subtags that stand for a mix or a variant of the scripts in the table.
_COMPOSITE_SCRIPTS = {"ja": ("Jpan",), "ko": ("Kore",), "zh": ("Hans", "Hant")}
_NAMES = {
    name.casefold(): code
    for code, language in LANGUAGES.items()
    for name in (language.name, language.own_name)
} | {
    "bahasa indonesia": "id",
    "bahasa melayu": "ms",
    "bangla": "bn",
    "farsi": "fa",
    "flemish": "nl-BE",
    "mandarin": "zh",
    "chinese mandarin": "zh",
    "oriya": "or",
    "slovene": "sl",
    "tiếng việt": "vi",
    "हिंदी": "hi",
    "简体中文": "zh-Hans",
    "繁體中文": "zh-Hant",
    # As Windows and .NET spell them.
    "zh chs": "zh-Hans",
    "zh cht": "zh-Hant",
}
# For each subtag: how a prompt says it, then the other words that people use for it.
_VARIETIES = {
    "Hans": ("Simplified",),
    "Hant": ("Traditional",),
    "Latn": ("Latin",),
    "Cyrl": ("Cyrillic",),
    "BR": ("Brazilian", "Brazil", "Brasil"),
    "PT": ("European", "Portugal"),
    "US": ("American", "US"),
    "GB": ("British", "UK"),
    "CA": ("Canadian", "Canada"),
    "MX": ("Mexican", "Mexico"),
}
_SUBTAGS = {word.casefold(): subtag for subtag, words in _VARIETIES.items() for word in words}
_NAMED_IN_PROMPTS = {"pt-BR", "pt-PT", "en-GB", "fr-CA", "es-MX"}


@lru_cache(maxsize=512)
def resolve(tag: str) -> str:
    """`KO`, `kor` and `Korean` are `ko`; `ko_KR` is `ko-KR`."""
    found = tag if tag in LANGUAGES else _by_name(tag[:64]) or _by_code(tag[:64])
    if found is None:
        raise InvalidChunk("language: is not a language tag or a known name")
    code, script, _ = _parts(found)
    language = LANGUAGES.get(code)
    if not language or script not in (None, *language.scripts, *_COMPOSITE_SCRIPTS.get(code, ())):
        raise InvalidChunk("language: is not a language that can be audited")
    return found


@lru_cache(maxsize=512)
def target_of(tag: str) -> Target:
    written, script, region = _parts(tag)
    code, name, _, scripts = LANGUAGES[written]
    variant = None
    if code == "zh":
        variant = script if script in ("Hans", "Hant") else _CHINESE_IN.get(region or "")
    elif code == "sr" and script:
        variant, scripts = script, (script,)
    own_script = all(len(WRITTEN_IN[each]) == 1 for each in scripts)
    detected_as = _DETECTED_AS.get(code, (code,))
    return Target(code, name, scripts, variant, detected_as, own_script, "Hani" in scripts)


def same(a: str, b: str) -> bool:
    """Whether two resolved tags are one target. Scripts count if both imply one; regions never."""
    first, second = target_of(a), target_of(b)
    return first.code == second.code and len({first.variant, second.variant} - {None}) < 2


def english_name(tag: str) -> str:
    """What a prompt calls the language of a resolved tag."""
    code, _, region = _parts(tag)
    target = target_of(tag)
    name = "Sorani Kurdish" if code == "ckb" else target.name
    if target.variant:
        word = _VARIETIES[target.variant][0]
        return f"{word} {name}" if code == "zh" else f"{name} in {word} script"
    if region and f"{code}-{region}" in _NAMED_IN_PROMPTS:
        return f"{_VARIETIES[region][0]} {name}"
    return name


def _parts(tag: str) -> tuple[str, str | None, str | None]:
    """The language, script and region of a resolved tag."""
    code, *rest = tag.split("-")
    script = rest.pop(0) if rest and len(rest[0]) == 4 else None
    return code, script, rest[0] if rest else None


def _by_name(written: str) -> str | None:
    words = re.findall(r"[^\s(),_-]+", unicodedata.normalize("NFC", written).casefold())
    if tag := _NAMES.get(" ".join(words)):
        return tag
    subtags = [_SUBTAGS[word] for word in words if word in _SUBTAGS]
    tag = _NAMES.get(" ".join(word for word in words if word not in _SUBTAGS))
    return f"{tag}-{subtags[0]}" if tag in LANGUAGES and len(subtags) == 1 else None


def _by_code(written: str) -> str | None:
    # Imported here: it takes 30 ms to load, and the usual tags do not need it.
    import langcodes

    # A POSIX locale may end in an encoding, as in ko_KR.UTF-8.
    written = written.strip().partition(".")[0]
    try:
        parsed = langcodes.Language.get(written).prefer_macrolanguage()
    except (ValueError, LookupError):
        return None
    if not parsed.language or len(parsed.language) > 3:
        return None
    code = "ckb" if (parsed.language, parsed.script) == ("ku", "Arab") else parsed.language
    return "-".join(filter(None, (code, parsed.script, parsed.territory)))
