"""The default `nli` verifier: a small model for English, and a larger one for all else."""

import threading
from collections.abc import Callable, Sequence

from sumgate.errors import SettingsError
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import CallFailed, Failure, Verification, Verifier
from sumgate.settings.backends import ENGLISH_NLI, MULTILINGUAL_NLI

_loading = threading.Lock()


class NliForTheLanguage:
    """The model for `language` is loaded at once, and the other when a text first needs it."""

    def __init__(self, load: Callable[[str], Verifier], language: str | None) -> None:
        self._load = load
        english = language is None or tags.same(language, "en")
        first = ENGLISH_NLI if english else MULTILINGUAL_NLI
        self._loaded = {first: load(first)}

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        english = _is_english(source) and _is_english(" ".join(claims))
        name = ENGLISH_NLI if english else MULTILINGUAL_NLI
        if name not in self._loaded:
            try:
                with _loading:
                    self._loaded[name] = self._load(name)
            except SettingsError as error:
                failed = CallFailed(Failure.MISCONFIGURED, str(error))
                failed.quotable = True
                raise failed from None
        return self._loaded[name].verify(source, claims)


def _is_english(text: str) -> bool:
    language = language_of(text)
    return tags.same(language, "en") if language else text.isascii()
