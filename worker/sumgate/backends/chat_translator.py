"""Translation by a chat model."""

import json
from collections.abc import Sequence

from sumgate.backends.contract import aligned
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
