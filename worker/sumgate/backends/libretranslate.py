"""Translation by a LibreTranslate server."""

import html
import json
import re
from contextlib import suppress

from langcodes import Language

from sumgate.backends.failures import failure_of
from sumgate.backends.http import Endpoint
from sumgate.backends.translators import LanguageMissing, MachineTranslator, aligned
from sumgate.models.calls import Failure
from sumgate.policy.outages import OWN
from sumgate.settings.all import Settings

_CODES = {"no": "nb", "fil": "tl"}
# Servers that have Brazilian Portuguese list it under one of these, by their version.
_BRAZILIAN = ("pb", "pt-BR")
_MISSING = re.compile(r"[\w-]+ is not supported|.{1,60} is not available as a target language.*")
_ENTITY = re.compile("&(?:amp|lt|gt);")


class LibreTranslate(MachineTranslator):
    def __init__(self, settings: Settings) -> None:
        super().__init__("libretranslate", settings)
        assert settings.translator_url
        key = settings.translator_api_key
        self._login = {"api_key": key.get_secret_value()} if key else {}
        self._endpoint = Endpoint(settings.translator_url, "/translate", {}, self._login.values())

    def translate_group(
        self, texts: list[str], source: str | None, target: str, attempt: int, deadline: float
    ) -> list[str]:
        # The same request would get the same text, so a retry lets the server detect.
        known = _code(source) if source and attempt == 1 else "auto"
        code = _code(target)
        known = "auto" if known == code else known
        if code == "pt" and Language.get(target).territory == "BR":
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                listed = json.loads(self._endpoint.get_beside("languages", deadline).text)
                code = next((it["code"] for it in listed if it["code"] in _BRAZILIAN), code)
        return self._ask(texts, known, code, deadline)

    def _ask(self, texts: list[str], source: str, target: str, deadline: float) -> list[str]:
        # As `text`, the server copies the letter case: all capitals, for Korean with "AI" in it.
        escaped = [html.escape(text, quote=False) for text in texts]
        body = {"q": escaped, "source": source, "target": target, "format": "html"}
        response = self._endpoint.post(body | self._login, deadline)
        found = response.json().get("translatedText")
        if response.status == 200 and found is not None:
            found = aligned([found] if isinstance(found, str) else found, len(texts))
            return list(map(_unescaped, found, texts))
        failed = failure_of(response, self._endpoint)
        if failed.failure is Failure.BAD_REQUEST and _MISSING.fullmatch(failed.detail):
            raise LanguageMissing(failed.failure, failed.detail, status=failed.status)
        if len(texts) == 1 or failed.failure not in OWN:
            raise failed
        # A server can cap the length of a list, and does not say so beforehand.
        halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
        return [each for half in halves for each in self._ask(half, source, target, deadline)]


def _unescaped(translated: str, original: str) -> str:
    """Newer servers have undone the escaping, so an entity that the text itself has must stay."""
    return _ENTITY.sub(lambda e: e[0] if e[0] in original else html.unescape(e[0]), translated)


def _code(tag: str) -> str:
    language = Language.get(tag)
    if language.language == "zh":
        return "zt" if language.maximize().script == "Hant" else "zh"
    return _CODES.get(str(language.language), str(language.language))
