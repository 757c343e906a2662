"""Translation by a LibreTranslate server."""

import html
import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from langcodes import Language
from pydantic import SecretStr

from sumgate.backends.failures import failure_of
from sumgate.backends.http import Endpoint
from sumgate.backends.translators import LanguageMissing, aligned, by_language
from sumgate.models.calls import (
    Failure,
    Text,
    Translation,
)
from sumgate.policy.outages import OWN

_CODES = {"no": "nb", "fil": "tl"}
# Servers that have Brazilian Portuguese list it under one of these, by their version.
_BRAZILIAN = ("pb", "pt-BR")
_MISSING = re.compile(r"[\w-]+ is not supported|.{1,60} is not available as a target language.*")
_ENTITY = re.compile("&(?:amp|lt|gt);")


class LibreTranslate:
    one_way = False

    def __init__(self, url: SecretStr, *, timeout: float, key: SecretStr | None = None) -> None:
        self._login = {"api_key": key.get_secret_value()} if key else {}
        self._endpoint = Endpoint(url, "/translate", secrets=self._login.values())
        self._timeout = timeout
        self._listed: set[str] | None = None

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        deadline = time.monotonic() + self._timeout
        code = _code(target)
        if code == "pt" and Language.get(target).territory == "BR":
            listed = self._languages(deadline)
            code = next((own for own in _BRAZILIAN if own in listed), code)

        def ask(group: list[str], language: str | None) -> object:
            # The same request would get the same text, so a retry lets the server detect.
            source = _code(language) if language and attempt == 1 else "auto"
            return self._ask(group, "auto" if source == _code(target) else source, code, deadline)

        return Translation(by_language(texts, ask), "libretranslate")

    def translate_back(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        try:
            return self.translate(texts, target, attempt)
        except LanguageMissing:
            return Translation([], "libretranslate")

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

    def _languages(self, deadline: float) -> set[str]:
        """The server's codes, asked for until it has given them once."""
        if self._listed is None:
            response = self._endpoint.get_beside("languages", deadline)
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                self._listed = {language["code"] for language in json.loads(response.text)} or None
        return self._listed or set()


def _unescaped(translated: str, original: str) -> str:
    """Newer servers have undone the escaping, so an entity that the text itself has must stay."""
    return _ENTITY.sub(lambda e: e[0] if e[0] in original else html.unescape(e[0]), translated)


def _code(tag: str) -> str:
    language = Language.get(tag)
    if language.language == "zh":
        return "zt" if language.maximize().script == "Hant" else "zh"
    return _CODES.get(str(language.language), str(language.language))
