"""Holds users' own back ends to the contract, so that a bug in one is a failed call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from sumgate import plugins
from sumgate.backends.texts import aligned
from sumgate.errors import SettingsError
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure, Text, Translation
from sumgate.settings.all import Settings

T = TypeVar("T")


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
