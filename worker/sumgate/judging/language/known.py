"""The languages that can be audited."""

from typing import NamedTuple


class Language(NamedTuple):
    code: str
    name: str
    own_name: str
    scripts: tuple[str, ...]
    """ISO 15924 codes; the first is the usual one."""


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
    for script in dict.fromkeys(
        each for language in LANGUAGES.values() for each in language.scripts
    )
}
"""The languages of each script."""
