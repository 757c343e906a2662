"""Builds the back ends that the settings name.

Each is imported only when it is built, so that judge processes never load an HTTP client.
"""

import threading
from collections import deque
from dataclasses import dataclass, replace
from functools import cache, partial

from pydantic import SecretStr

from sumgate.backends.contract import (
    OnlyTranslator,
    PluggedGenerator,
    PluggedTranslator,
    PluggedVerifier,
)
from sumgate.backends.dialect import Lessons
from sumgate.errors import SettingsError, needs_extra
from sumgate.models.calls import Generator, Translator, Verifier
from sumgate.profiles import in_profile
from sumgate.settings.all import Settings

# The settings that back ends go by begin with one of these.
_USED = (
    "generator",
    "model",
    "fallback",
    "translator",
    "verifier",
    "translation_template",
    "keep_terms",
)
_PLUGGABLE = ("generator", "translator", "fallback_translator", "verifier")
_MOST_SHARED = 32


@dataclass
class Backends:
    """Each is None when it is not configured."""

    generator: Generator | None = None
    fallback_generator: Generator | None = None
    translator: Translator | None = None
    fallback_translator: Translator | None = None
    verifier: Verifier | None = None


def build_backends(settings: Settings, lessons: Lessons | None = None) -> Backends:
    """Call it after the fork. It may fetch a model, but calls none. Raises `SettingsError`."""
    first, second = _first_model(settings, lessons), _fallback_model(settings, lessons)
    # When the first model has already tried a translation, the second one gets the retry.
    retrying = second if second and settings.translator == "model" else first
    translator = _translator("translator", first, settings)
    if translator and settings.fallback_translator in (None, settings.translator):
        translator = OnlyTranslator(translator)
    return Backends(
        generator=first if settings.has_generator else None,
        fallback_generator=second if settings.has_fallback_generator else None,
        translator=translator,
        fallback_translator=_translator("fallback_translator", retrying, settings),
        verifier=build_verifier(settings, lessons),
    )


class SharedBackends:
    """Settings that agree on their back ends share them, so that a local model is loaded once."""

    def __init__(self, lessons: Lessons | None = None) -> None:
        self._lessons = lessons or Lessons()
        self._built: deque[tuple[list[object], Backends]] = deque(maxlen=_MOST_SHARED)
        self._building = threading.Lock()

    def of(self, settings: Settings) -> Backends:
        kinds = (getattr(settings, name) for name in _PLUGGABLE)
        # A plug-in is given the settings, and may go by any of them.
        used = "" if any(":" in kind for kind in kinds if kind) else _USED
        key = [getattr(settings, name) for name in Settings.model_fields if name.startswith(used)]
        with self._building:
            backends = next((same for its_key, same in self._built if its_key == key), None)
            if backends is None:
                backends = build_backends(settings, self._lessons)
                self._built.append((key, backends))
        return backends


def build_for_profiles(
    settings: Settings, lessons: Lessons | None = None
) -> dict[str | None, Backends]:
    """For each profile's name."""
    shared, by_name = SharedBackends(lessons), dict[str | None, Backends]()
    for name in (None, *settings.profiles):
        with in_profile(name):
            by_name[name] = shared.of(settings.of(name))
    return by_name


def with_generator(backends: Backends, first: Generator, settings: Settings) -> Backends:
    """`first` in the place of the first model, in all that the settings have it do."""
    backends = replace(backends, generator=first)
    if settings.translator == "model":
        backends.translator = _translator("translator", first, settings)
    if settings.fallback_translator == "model" and not (
        settings.fallback_model and settings.translator == "model"
    ):
        backends.fallback_translator = _translator("fallback_translator", first, settings)
    return backends


def _first_model(settings: Settings, lessons: Lessons | None) -> Generator | None:
    if ":" in settings.generator:
        return PluggedGenerator("SUMGATE_GENERATOR", settings.generator, settings)
    return _chat_model(settings, lessons)


def _fallback_model(settings: Settings, lessons: Lessons | None) -> Generator | None:
    url, key = settings.fallback_model_url, settings.fallback_model_api_key
    return _chat_model(_for_model(settings.fallback_model, url, key, settings), lessons)


def _for_model(
    name: str | None, url: SecretStr | None, key: SecretStr | None, settings: Settings
) -> Settings:
    """Another model, on the first one's server unless it has its own."""
    own: dict[str, object] = {"model": name}
    if url:
        own |= {"model_url": url, "model_headers": {}, "model_body": {}}
    if url or key:
        own["model_api_key"] = key
    return settings.model_copy(update=own)


def _chat_model(settings: Settings, lessons: Lessons | None) -> Generator | None:
    if not (settings.model_url and settings.model):
        return None
    from sumgate.backends.chat import ChatGenerator

    return ChatGenerator(
        settings.model_url,
        settings.model,
        timeout=settings.model_timeout_seconds,
        key=settings.model_api_key,
        headers=settings.model_headers,
        body=settings.model_body,
        budget=settings.model_max_tokens,
        lessons=lessons,
    )


def _translator(setting: str, chat: Generator | None, settings: Settings) -> Translator | None:
    kind: str | None = getattr(settings, setting)
    timeout = settings.model_timeout_seconds
    if kind == "model" and chat:
        from sumgate.backends.translators import ChatTranslator

        return ChatTranslator(chat, settings)
    if kind == "libretranslate" and settings.translator_url:
        from sumgate.backends.translators import LibreTranslate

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


def build_verifier(settings: Settings, lessons: Lessons | None = None) -> Verifier | None:
    if settings.verifier == "nli":
        from sumgate.backends.nli_choice import NliForTheLanguage

        load = partial(
            _entailment, encoder=settings.verifier_encoder, timeout=settings.model_timeout_seconds
        )
        if settings.verifier_model:
            return load(settings.verifier_model)
        return NliForTheLanguage(load, settings.language)
    if settings.verifier == "model":
        from sumgate.backends.chat_verifier import ChatVerifier

        name = settings.verifier_model or settings.model
        own = _for_model(name, settings.verifier_url, settings.verifier_api_key, settings)
        chat = _chat_model(own, lessons)
        return ChatVerifier(chat, settings.model_max_tokens) if chat else None
    if settings.verifier:
        return PluggedVerifier("SUMGATE_VERIFIER", settings.verifier, settings)
    return None


@cache
def _entailment(model: str, encoder: str, timeout: float) -> Verifier:
    """Loaded once in a process, whatever else its profiles differ in."""
    try:
        from sumgate.backends.entailment import EntailmentVerifier
    except ImportError as error:
        raise SettingsError(f"{needs_extra('SUMGATE_VERIFIER: nli', 'verify')} ({error})") from None
    return EntailmentVerifier(model, encoder, timeout=timeout)
