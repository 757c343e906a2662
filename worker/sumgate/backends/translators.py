"""Translation over HTTP: by a chat model, or by a LibreTranslate server."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress

from langcodes import Language
from pydantic import SecretStr

from sumgate.backends.contract import aligned, by_language
from sumgate.backends.failures import failure_of
from sumgate.backends.http import Endpoint
from sumgate.models.calls import Generator, Text, Translation
from sumgate.prompting.requests import translation_request
from sumgate.settings.all import Settings


class ChatTranslator:
    """All texts go in one call: a chat model copes with a mix of languages."""

    def __init__(self, generator: Generator, settings: Settings) -> None:
        self._generator = generator
        self._settings = settings

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        request = translation_request(texts, target, attempt, self._settings)
        reply = self._generator.generate(request)
        return Translation(aligned(_listed(reply.text or ""), len(texts)), reply.model, reply.usage)


def _listed(answer: str) -> object:
    try:
        # An unguided model may put a fence or a remark around the object.
        return json.JSONDecoder().raw_decode(answer, answer.index("{"))[0].get("translations")
    except (ValueError, RecursionError):
        return None


_CODES = {"no": "nb", "fil": "tl"}
# Servers that have Brazilian Portuguese list it under one of these, by their version.
_BRAZILIAN = ("pb", "pt-BR")


class LibreTranslate:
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
            body = {
                "q": group,
                "source": "auto" if source == _code(target) else source,
                "target": code,
                "format": "text",
            }
            response = self._endpoint.post(body | self._login, deadline)
            found = response.json().get("translatedText")
            if response.status != 200 or found is None:
                raise failure_of(response, self._endpoint)
            return [found] if isinstance(found, str) else found

        return Translation(by_language(texts, ask), "libretranslate")

    def _languages(self, deadline: float) -> set[str]:
        """The server's codes, asked for until it has given them once."""
        if self._listed is None:
            response = self._endpoint.get_beside("languages", deadline)
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                self._listed = {language["code"] for language in json.loads(response.text)} or None
        return self._listed or set()


def _code(tag: str) -> str:
    language = Language.get(tag)
    if language.language == "zh":
        return "zt" if language.maximize().script == "Hant" else "zh"
    return _CODES.get(str(language.language), str(language.language))
