"""Builds the back ends that the settings name.

Each is imported only when it is built, so that judge processes never load an HTTP client.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from pydantic import SecretStr

from sumgate.backends.plugged import PluggedGenerator, PluggedTranslator, PluggedVerifier
from sumgate.backends.translators import ChatTranslator, OnlyTranslator
from sumgate.errors import SettingsError, needs_extra
from sumgate.models.calls import Generator, Verifier, WorkersTranslator
from sumgate.profiles import in_profile
from sumgate.settings.all import Settings
from sumgate.settings.backends import BackendSettings

OnAdapted = Callable[[str, list[str]], None]

_NOT_FOR_BUILDING = {"system_template", "summary_template", "title_template", "verify_share"}
_FOR_BUILDING = [*BackendSettings.model_fields.keys() - _NOT_FOR_BUILDING, "keep_terms"]
_MOST_SHARED = 32


@dataclass
class Backends:
    """Each is None when it is not configured."""

    generator: Generator | None = None
    fallback_generator: Generator | None = None
    translator: WorkersTranslator | None = None
    fallback_translator: WorkersTranslator | None = None
    verifier: Verifier | None = None


def build_backends(settings: Settings, on_adapted: OnAdapted | None = None) -> Backends:
    """Call it after the fork. It may fetch a model, but calls none. Raises `SettingsError`."""
    chat = partial(_chat_model, settings, on_adapted)
    first = chat(settings.model)
    if ":" in settings.generator:
        first = PluggedGenerator("SUMGATE_GENERATOR", settings.generator, settings)
    second = chat(
        settings.fallback_model, settings.fallback_model_url, settings.fallback_model_api_key
    )
    translator = _translator("translator", first, settings)
    if translator and settings.fallback_translator in (None, settings.translator):
        translator = OnlyTranslator(translator)
    retrying = second if _second_model_retranslates(settings) else first
    return Backends(
        generator=first if settings.has_generator else None,
        fallback_generator=second if settings.has_fallback_generator else None,
        translator=translator,
        fallback_translator=_translator("fallback_translator", retrying, settings),
        verifier=build_verifier(settings, on_adapted),
    )


class SharedBackends:
    """Settings that agree on their back ends share them, so that a local model is loaded once."""

    def __init__(self, on_adapted: OnAdapted | None = None) -> None:
        self._on_adapted = on_adapted
        self._built: deque[tuple[list[object], Backends]] = deque(maxlen=_MOST_SHARED)
        self._building = threading.Lock()

    def of(self, settings: Settings) -> Backends:
        # A plug-in is given the settings, and may go by any of them.
        names = Settings.model_fields if settings.has_plugged_backend else _FOR_BUILDING
        key = [getattr(settings, name) for name in names]
        with self._building:
            backends = next((same for its_key, same in self._built if its_key == key), None)
            if backends is None:
                backends = build_backends(settings, self._on_adapted)
                self._built.append((key, backends))
        return backends


def build_for_profiles(
    settings: Settings, on_adapted: OnAdapted | None = None
) -> dict[str | None, Backends]:
    """For each profile's name."""
    shared, by_name = SharedBackends(on_adapted), dict[str | None, Backends]()
    for name in (None, *settings.profiles):
        with in_profile(name):
            by_name[name] = shared.of(settings.of(name))
    return by_name


def with_generator(backends: Backends, first: Generator, settings: Settings) -> Backends:
    """`first` in the place of the first model, in all that the settings have it do."""
    backends = replace(backends, generator=first)
    if settings.translator == "model":
        backends.translator = _translator("translator", first, settings)
    if settings.fallback_translator == "model" and not _second_model_retranslates(settings):
        backends.fallback_translator = _translator("fallback_translator", first, settings)
    return backends


def build_verifier(settings: Settings, on_adapted: OnAdapted | None = None) -> Verifier | None:
    if not settings.verifier:
        return None
    from sumgate.backends.verifiers import ChatVerifier, nli_verifier

    if settings.verifier == "nli":
        return nli_verifier(settings)
    if settings.verifier == "model":
        name = settings.verifier_model or settings.model
        url, key = settings.verifier_url, settings.verifier_api_key
        chat = _chat_model(settings, on_adapted, name, url, key)
        return ChatVerifier(chat, settings.model_max_tokens) if chat else None
    return PluggedVerifier("SUMGATE_VERIFIER", settings.verifier, settings)


def _second_model_retranslates(settings: Settings) -> bool:
    """The first model has had its try at a translation by then."""
    return bool(settings.fallback_model) and settings.translator == "model"


def _chat_model(
    settings: Settings,
    on_adapted: OnAdapted | None,
    name: str | None,
    own_url: SecretStr | None = None,
    own_key: SecretStr | None = None,
) -> Generator | None:
    """A model with a server of its own gets none of the first server's key and extras."""
    url = own_url or settings.model_url
    if not (name and url):
        return None
    from sumgate.backends.chat import ChatGenerator

    return ChatGenerator(
        url,
        name,
        timeout=settings.model_timeout_seconds,
        key=own_key if own_url or own_key else settings.model_api_key,
        headers=None if own_url else settings.model_headers,
        body=None if own_url else settings.model_body,
        budget=settings.model_max_tokens,
        on_adapted=on_adapted,
    )


def _translator(
    setting: str, chat: Generator | None, settings: Settings
) -> WorkersTranslator | None:
    kind: str | None = getattr(settings, setting)
    timeout = settings.model_timeout_seconds
    if kind == "model" and chat:
        return ChatTranslator(chat, settings)
    if kind == "libretranslate" and settings.translator_url:
        from sumgate.backends.libretranslate import LibreTranslate

        key = settings.translator_api_key
        return LibreTranslate(settings.translator_url, timeout=timeout, key=key)
    if kind == "ctranslate2" and settings.translator_folder:
        try:
            from sumgate.backends.local_translator import LocalTranslator
        except ImportError as error:
            problem = needs_extra(f"SUMGATE_{setting.upper()}: ctranslate2", "translate")
            raise SettingsError(f"{problem} ({error})") from None
        return LocalTranslator(settings.translator_folder, timeout=timeout)
    if kind and ":" in kind:
        return PluggedTranslator(f"SUMGATE_{setting.upper()}", kind, settings)
    return None
