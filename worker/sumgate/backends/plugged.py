"""Users' own back ends. A bug in one is only a failed call."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

from sumgate import plugins
from sumgate.backends.translators import aligned
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models import calls
from sumgate.models.calls import CallFailed, Failure, Text, Translation, Verification
from sumgate.settings.all import Settings

T = TypeVar("T")

# These say that a server is away for now, and nothing of the languages that it knows.
_PASSING = (Failure.UNREACHABLE, Failure.TIMEOUT, Failure.RATE_LIMITED, Failure.QUOTA_SPENT)


class PluggedGenerator:
    def __init__(self, setting: str, path: str, settings: Settings) -> None:
        self._generate = plugins.build(setting, path, settings, "generate").generate

    def generate(self, request: calls.ChatRequest) -> calls.ChatReply:
        return _call(calls.ChatReply, self._generate, request)


class PluggedTranslator:
    def __init__(self, setting: str, path: str, settings: Settings) -> None:
        plugged = plugins.build(setting, path, settings, "translate")
        self._translate, self.one_way = plugged.translate, bool(getattr(plugged, "one_way", False))

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        translation = _call(Translation, self._translate, texts, target, attempt)
        return replace(translation, texts=aligned(translation.texts, len(texts)))

    def translate_back(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        """One that lacks the direction may raise, leave a text blank or ignore the target."""
        try:
            back = self.translate(texts, target, attempt)
        except CallFailed as failed:
            if failed.failure in _PASSING or (failed.status or 0) >= 500:
                raise
            return Translation([], usage=failed.usage)
        language = language_of("\n".join(back.texts))
        knows = all(back.texts) and language and tags.same(language, target)
        return back if knows else replace(back, texts=[])


class PluggedVerifier:
    def __init__(self, setting: str, path: str, settings: Settings) -> None:
        self._verify = plugins.build(setting, path, settings, "verify").verify

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        found = _call(object, self._verify, source, list(claims))
        result = found if isinstance(found, Verification) else Verification(cast(Any, found))
        with suppress(TypeError, ValueError):
            scores = [float(score) for score in result.scores]
            if len(scores) == len(claims) and all(0 <= score <= 1 for score in scores):
                return replace(result, scores=scores)
        detail = "the plug-in did not return one score from 0 to 1 for each claim"
        raise CallFailed(Failure.MISCONFIGURED, detail)


def _call(expected: type[T], method: Callable[..., object], *arguments: object) -> T:
    try:
        result = method(*arguments)
    except CallFailed:
        raise
    except Exception as error:
        # Only its type: its message may hold a key that we know nothing of.
        detail = f"the plug-in raised {type(error).__name__}"
        down = isinstance(error, ConnectionError)
        raise CallFailed(Failure.UNREACHABLE if down else Failure.SERVER_ERROR, detail) from None
    if not isinstance(result, expected):
        detail = f"the plug-in returned {type(result).__name__}, not {expected.__name__}"
        raise CallFailed(Failure.MISCONFIGURED, detail)
    return result
