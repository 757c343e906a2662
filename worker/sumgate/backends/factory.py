"""Builds the back ends that the settings name.

Each is imported only when it is built, so that judge processes never load an HTTP client.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sumgate.backends.plugged import PluggedGenerator, PluggedTranslator, PluggedVerifier
from sumgate.backends.translators import ChatTranslator
from sumgate.backends.verifiers import ChatVerifier, NliVerifier
from sumgate.errors import SettingsError, needs_extra
from sumgate.models.calls import Generator, Verifier, WorkersTranslator
from sumgate.models.work import ServerRole
from sumgate.profiles import in_profile
from sumgate.settings.all import Settings
from sumgate.settings.backends import BackendSpec

# Is told a model's name, and the parts of a request that it was found to refuse.
OnAdapted = Callable[[str, list[str]], None]

_CALLERS_OWN = "caller:generate"
# The settings that each kind is built by, besides its spec.
_BUILT_BY = {
    "model": ("model_timeout_seconds", "model_max_tokens"),
    "libretranslate": ("model_timeout_seconds", "translator", "fallback_translator"),
    "ctranslate2": ("model_timeout_seconds", "translator", "fallback_translator"),
    "nli": ("model_timeout_seconds", "verifier_encoder", "language"),
}


@dataclass
class Backends:
    """One for each `ServerRole`, in its order. None where none is set."""

    generator: Generator | None = None
    fallback_generator: Generator | None = None
    translator: WorkersTranslator | None = None
    fallback_translator: WorkersTranslator | None = None
    verifier: Verifier | None = None


class SharedBackends:
    """Builds each back end once, so that it keeps its local model and what it has learnt."""

    def __init__(self, on_adapted: OnAdapted | None = None) -> None:
        self._on_adapted = on_adapted
        self._built: deque[tuple[object, object]] = deque(maxlen=64)
        self._building = threading.Lock()

    def of(self, settings: Settings, generator: Generator | None = None) -> Backends:
        """Call it after the fork. It may fetch a model, but calls none. Raises `SettingsError`.

        `generator` takes the first model's place, in all that the settings have it do.
        """
        if generator:
            settings = settings.model_copy(update={"generator": _CALLERS_OWN})
        return Backends(*(self.for_role(role, settings, generator) for role in ServerRole))

    def for_role(
        self, role: ServerRole, settings: Settings, generator: Generator | None = None
    ) -> Any:
        if not (spec := settings.spec_of(role)):
            return None
        built = generator if spec.kind == _CALLERS_OWN else self._once(spec, role, settings)
        if not spec.is_chat or role in (ServerRole.MODEL, ServerRole.FALLBACK_MODEL):
            return built
        assert built
        return (ChatVerifier if role is ServerRole.VERIFIER else ChatTranslator)(built, settings)

    def _once(self, spec: BackendSpec, role: ServerRole, settings: Settings) -> Any:
        # A plug-in may go by any setting.
        names = Settings.model_fields if ":" in spec.kind else _BUILT_BY[spec.kind]
        key = [
            spec,
            spec.is_chat or role is ServerRole.VERIFIER,
            *(getattr(settings, n) for n in names),
        ]
        with self._building:
            for its_key, built in self._built:
                if its_key == key:
                    return built
            self._built.append((key, built := self._build(spec, role, settings)))
            return built

    def _build(self, spec: BackendSpec, role: ServerRole, settings: Settings) -> object:
        timeout, setting = settings.model_timeout_seconds, f"SUMGATE_{role.upper()}"
        match spec.kind:
            case "model":
                from sumgate.backends.chat import ChatGenerator

                return ChatGenerator(spec, timeout, settings.model_max_tokens, self._on_adapted)
            case "libretranslate":
                from sumgate.backends.libretranslate import LibreTranslate

                return LibreTranslate(settings)
            case "ctranslate2":
                try:
                    from sumgate.backends.local_translator import LocalTranslator
                except ImportError as error:
                    problem = needs_extra(f"{setting}: ctranslate2", "translate")
                    raise SettingsError(f"{problem} ({error})") from None
                return LocalTranslator(settings)
            case "nli":
                return NliVerifier(settings)
        if spec.is_chat:
            return PluggedGenerator("SUMGATE_GENERATOR", spec.kind, settings)
        plugged = PluggedVerifier if role is ServerRole.VERIFIER else PluggedTranslator
        return plugged(setting, spec.kind, settings)


def build_backends(settings: Settings) -> Backends:
    return SharedBackends().of(settings)


def build_verifier(settings: Settings) -> Verifier | None:
    verifier: Verifier | None = SharedBackends().for_role(ServerRole.VERIFIER, settings)
    return verifier


def build_for_profiles(
    settings: Settings, on_adapted: OnAdapted | None = None
) -> dict[str | None, Backends]:
    """For each profile's name."""
    shared, by_name = SharedBackends(on_adapted), dict[str | None, Backends]()
    for name in (None, *settings.profiles):
        with in_profile(name):
            by_name[name] = shared.of(settings.of(name))
    return by_name
