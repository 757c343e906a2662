"""What all translators share, and translation by a chat model.

Each text gets exactly one translation, which is blank if there is none.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from string import Template

from sumgate.models.calls import CallFailed, Failure, Generator, Text, Translation
from sumgate.models.lenient import well_formed
from sumgate.policy.requests import translation_request
from sumgate.settings.all import Settings
from sumgate.shapes.json_answers import first_object
from sumgate.text.reasoning import without_reasoning


def aligned(found: object, count: int) -> list[str]:
    """Exactly `count` texts: all blank if `found` has another length, as they can't be paired."""
    if not isinstance(found, list) or len(found) != count:
        return [""] * count
    return [well_formed(t) if isinstance(t, str) else "" for t in found]


class LanguageMissing(CallFailed):
    """A `BAD_REQUEST` whose `detail` names a language that the translator lacks."""


class MachineTranslator(ABC):
    """Translates from one language at a time, and may lack a language altogether.

    With no other translator to ask, a missing language pauses calls, lest every chunk fail. A lone
    such chunk among others that pass does fail, so that it can't hold them up.
    """

    one_way = False

    def __init__(self, name: str, settings: Settings) -> None:
        self._name = name
        self._timeout = settings.model_timeout_seconds
        self._is_alone = settings.fallback_translator in (None, settings.translator)
        self._served_the_last = False

    @abstractmethod
    def translate_group(
        self, texts: list[str], source: str | None, target: str, attempt: int, deadline: float
    ) -> list[str]: ...

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        try:
            translation = self._by_language(texts, target, attempt)
        except LanguageMissing as missing:
            is_lone, self._served_the_last = self._served_the_last, False
            if is_lone or not self._is_alone:
                raise
            detail = f"{missing.detail}; install it, or set SUMGATE_FALLBACK_TRANSLATOR"
            failed = CallFailed(Failure.MISCONFIGURED, detail, status=missing.status)
            failed.quotable = True
            raise failed from None
        self._served_the_last = True
        return translation

    def translate_back(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        try:
            return self._by_language(texts, target, attempt)
        except LanguageMissing:
            return Translation([], self._name)

    def _by_language(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        """A group that is refused stays blank, unless all are."""
        deadline = time.monotonic() + self._timeout
        groups: dict[str | int, list[int]] = {}
        for place, text in enumerate(texts):
            # A text of unknown language goes alone: a translator guesses once for a whole list.
            groups.setdefault(text.language or place, []).append(place)
        results, refused = dict.fromkeys(range(len(texts)), ""), 0
        for places in groups.values():
            group, source = [texts[place].text for place in places], texts[places[0]].language
            try:
                found = self.translate_group(group, source, target, attempt, deadline)
                results.update(zip(places, found, strict=True))
            except CallFailed as failed:
                refused += 1
                if failed.failure is not Failure.BAD_REQUEST or refused == len(groups):
                    raise
        return Translation(list(results.values()), self._name)


@dataclass
class ChatTranslator:
    """All texts go in one call: a chat model copes with a mix of languages."""

    _generator: Generator
    _settings: Settings = field(compare=False, repr=False)

    @property
    def one_way(self) -> bool:
        """A user's prompt without the placeholder has its one target written into it."""
        prompt = self._settings.translation_template
        return prompt is not None and "language" not in Template(prompt.text).get_identifiers()

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        request = translation_request(texts, target, attempt, self._settings)
        reply = self._generator.generate(request)
        answer = without_reasoning(reply.text or "", "\n".join(each.text for each in texts))
        listed = first_object(answer).get("translations")
        return Translation(aligned(listed, len(texts)), reply.model, reply.usage)

    translate_back = translate
