"""Holds back ends to their contract, whatever they return.

Each text gets exactly one translation, and a bug in a user's plug-in is only a failed call.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

from sumgate import plugins
from sumgate.errors import SettingsError
from sumgate.models.calls import (
    CallFailed,
    ChatReply,
    ChatRequest,
    Failure,
    Text,
    Translation,
    Translator,
    Verification,
)
from sumgate.models.lenient import well_formed
from sumgate.settings.all import Settings

T = TypeVar("T")


def aligned(found: object, count: int) -> list[str]:
    """Exactly `count` texts: all blank if `found` has another length, as they can't be paired."""
    if not isinstance(found, list) or len(found) != count:
        return [""] * count
    return [well_formed(t) if isinstance(t, str) else "" for t in found]


def by_language(
    texts: Sequence[Text], translate: Callable[[list[str], str | None], object]
) -> list[str]:
    """Call `translate` once for each source language, and put the results back in order.

    A text of unknown language goes alone, because a translator guesses once for a whole list.
    A group that is refused stays blank, unless all are.
    """
    groups: dict[str | int, list[int]] = {}
    for place, text in enumerate(texts):
        groups.setdefault(text.language or place, []).append(place)
    results = [""] * len(texts)
    refused = 0
    for places in groups.values():
        try:
            found = translate([texts[place].text for place in places], texts[places[0]].language)
        except CallFailed as failed:
            refused += 1
            if failed.failure is not Failure.BAD_REQUEST or refused == len(groups):
                raise
            continue
        for place, result in zip(places, aligned(found, len(places)), strict=True):
            results[place] = result
    return results


class LanguageMissing(CallFailed):
    """A `BAD_REQUEST` whose `detail` names a language that the translator lacks."""


class OnlyTranslator:
    """With no other translator to ask, a missing language pauses calls, lest every chunk fail.

    A lone such chunk among others that pass does fail, so that it can't hold them up.
    """

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._served_the_last = False

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        try:
            translation = self._translator.translate(texts, target, attempt)
        except LanguageMissing as missing:
            alone, self._served_the_last = self._served_the_last, False
            if alone:
                raise
            detail = f"{missing.detail}; install it, or set SUMGATE_FALLBACK_TRANSLATOR"
            failed = CallFailed(Failure.MISCONFIGURED, detail, status=missing.status)
            failed.quotable = True
            raise failed from None
        self._served_the_last = True
        return translation


class PluggedGenerator:
    def __init__(self, setting: str, path: str, settings: Settings) -> None:
        self._generate = _method("generate", setting, path, settings)

    def generate(self, request: ChatRequest) -> ChatReply:
        return _call(ChatReply, self._generate, request)


class PluggedTranslator:
    def __init__(self, setting: str, path: str, settings: Settings) -> None:
        self._translate = _method("translate", setting, path, settings)

    def translate(self, texts: Sequence[Text], target: str, attempt: int) -> Translation:
        translation = _call(Translation, self._translate, texts, target, attempt)
        return replace(translation, texts=aligned(translation.texts, len(texts)))


class PluggedVerifier:
    def __init__(self, setting: str, path: str, settings: Settings) -> None:
        self._verify = _method("verify", setting, path, settings)

    def verify(self, source: str, claims: Sequence[str]) -> Verification:
        found = _call(object, self._verify, source, list(claims))
        result = found if isinstance(found, Verification) else Verification(cast(Any, found))
        with suppress(TypeError, ValueError):
            scores = [float(score) for score in result.scores]
            if len(scores) == len(claims) and all(0 <= score <= 1 for score in scores):
                return replace(result, scores=scores)
        detail = "the plug-in did not return one score from 0 to 1 for each claim"
        raise CallFailed(Failure.MISCONFIGURED, detail)


def _method(name: str, setting: str, path: str, settings: Settings) -> Callable[..., object]:
    method: Callable[..., object] | None = getattr(
        plugins.build(setting, path, settings), name, None
    )
    if not callable(method):
        raise SettingsError(f"{setting}: what {path!r} returned has no method {name}()")
    return method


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
