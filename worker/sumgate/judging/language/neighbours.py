"""Signs that settle it between close languages, where the detector's lead stays small."""

import re


def _words(listed: str) -> str:
    return rf"(?<!\S)(?:{listed.replace(' ', '|')})(?!\S)"


# For each target: letters, words and endings that its neighbours have and it has not.
_NEVER_IN = {
    "ru": "[іїєґўјљњђћџ]|ъ[бвгджзклмнпрстфхцчш]",
    "uk": "[ыэъёўјљњђћџ]|" + _words("и что как с из это он она"),
    "be": "[ищъїєјљњђћџ]",
    "bg": "[ыэёіїєґўјљњђћџ]|ь(?!о)",
    "sr": "[йщъыьэюяёіїєґў]",
    "hi": "ळ|च्या|" + _words("आहे आहेत आणि नाही यांनी केले त्यांनी मध्ये मी हे व तर काय साठी"),
    "mr": _words("है हैं में के ने से और नहीं था थे लिए यह कि"),
    "ar": "[پچژگٹڈڑںےھ]",
    "fa": "[ةٹڈڑںے]",
    "cs": "[ľĺŕôä]|" + _words("sa pre ako nie sú"),
    "sk": "[řěů]|" + _words("se pro jako není jsou"),
    "sl": "[ćđ]",
    "da": "[äö]|" + _words("av ble etter mot noe ut opp å och att inte"),
    "no": "[äö]|" + _words("af blev efter mod noget ud op mig sig och att inte"),
    "sv": "[æø]|" + _words("og ikke til"),
    "es": "[ãõçàèò]",
    "pt": "[ñ¿¡]",
}
_SIGNS = {code: re.compile(signs) for code, signs in _NEVER_IN.items()}


def rules_out(code: str, words: str) -> bool:
    """`words` are in lower case, with spaces between them, and hold no names."""
    return code in _SIGNS and bool(_SIGNS[code].search(words))
