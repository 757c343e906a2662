"""Finds the URLs and e-mail addresses of a text, and tells whether a source has them."""

import re
from itertools import accumulate

_HOST = r"[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,6}"
# The rarer endings count only before a path, since code has dots too.
_ENDING = (
    r"com|org|net|gov|edu|io|uk|kr|jp"
    r"|(?:ai|app|au|be|ca|cloud|co|de|dev|eu|example|fr|gle|ly|me|nl|so|tech|us|xyz)(?=/)"
)
_REST = r"[!#-&*-;=?-Z_a-z~]"
_LINK = re.compile(
    rf"""(?xia) (?<![\w.@/+-]) (?:
        (?: https?:// | www\. ) {_REST}{{1,2000}}
        | [\w.+-]{{1,64}} @ {_HOST} \.[a-z]{{2,24}}
        | {_HOST} \. (?-i: {_ENDING} ) \b (?: / {_REST}{{0,2000}} )?
    )"""
)
_SIGN = re.compile(rf"[.@:](?:(?<=@)|//|(?<=www.)|{_ENDING})")
_START = re.compile(r"^(?:https?://)?(?:www\.)?")
_SPOKEN = ((" dot ", "."), (" at ", "@"), (" slash ", "/"), ("&amp;", "&"))


def links_in(text: str) -> list[str]:
    if not _SIGN.search(text):
        return []
    return [link.rstrip(".,;:!?*_") for link in _LINK.findall(text)]


def has_link(source: str, link: str) -> bool:
    """With or without its scheme, as the start of a longer path, or as it is spoken."""
    bare = re.escape(_START.sub("", link.lower()).rstrip("/"))
    whole = re.compile(rf"{bare}(?<![a-z0-9-]{bare})(?![a-z0-9-]|\.[a-z0-9])")
    source = source.lower()
    spellings = accumulate(_SPOKEN, lambda text, pair: text.replace(*pair), initial=source)
    return any(map(whole.search, spellings))
