"""Settings in a form that workers can publish and compare, without their values."""

import json
from collections.abc import Collection
from hashlib import sha256
from typing import Any

from pydantic import SecretStr

from sumgate.models.work import JOB_QUEUES, Queue
from sumgate.settings.all import PROFILE_SETTINGS, Settings
from sumgate.settings.backends import PromptFile

# Enough to tell two values apart, and too little to confirm a guess at a key.
DIGITS = 4

# Each of these lists the beginnings of names.
_NOT_SHARED = (
    *("redis_", "sentinel_", "broker_", "min_replicas", "volatile_redis", "max_backlog"),
    *("sink_file", "translator_folder", "shutdown_seconds", "profiles", "http_token"),
)
_FOR_JUDGING = ("max_message_bytes", "max_source_chars")
_FOR_TRANSLATING = ("translator", "fallback_translator", "translation_template")
_FOR_VERIFYING = ("verifier_",)
_FOR_THE_MODEL = ("generator", "model", "fallback_model")
_FOR_DOCUMENTS = ("title_template", "max_document_points", "max_merge_chars")
_FOR_CALLS = ("max_concurrent_", "max_calls_", "max_tokens_", "outage_seconds", "backoff_seconds")
_UNORDERED = ("sinks", "log_metadata")


def fingerprints(settings: Settings, queues: Collection[Queue]) -> dict[str, str]:
    """Of the settings that bear on these queues. A profile's are named `PROFILE.setting`."""
    found = _of(settings, Settings.model_fields, queues)
    found["profiles"] = fingerprint(sorted(settings.profiles))
    for profile, own in settings.profiles.items():
        marks = _of(own, PROFILE_SETTINGS, queues)
        found |= {f"{profile}.{name}": mark for name, mark in marks.items()}
    return found


def fingerprint(value: object) -> str:
    text = json.dumps(_plain(value), sort_keys=True, default=str)
    return sha256(text.encode()).hexdigest()[:DIGITS]


def _of(settings: Settings, names: Collection[str], queues: Collection[Queue]) -> dict[str, str]:
    values = {n: getattr(settings, n) for n in names if set(queues) & set(_users(n, settings))}
    return {n: fingerprint(sorted(v) if n in _UNORDERED else v) for n, v in values.items()}


def _users(name: str, settings: Settings) -> Collection[Queue]:
    """The queues whose work a setting changes. One that is not listed is taken to change all."""
    translators = (settings.translator, settings.fallback_translator)
    model_users = [Queue.REGENERATE, Queue.FINALIZE]
    if "model" in translators:
        model_users.append(Queue.TRANSLATE)
    if settings.verifier == "model" and not settings.verifier_url:
        model_users.append(Queue.VERIFY)
    table: list[tuple[tuple[str, ...], Collection[Queue]]] = [
        (_NOT_SHARED, ()),
        (_FOR_JUDGING, [Queue.JUDGE]),
        (_FOR_TRANSLATING, [Queue.TRANSLATE]),
        (_FOR_VERIFYING, [Queue.VERIFY]),
        (_FOR_THE_MODEL, model_users),
        (_FOR_DOCUMENTS, [Queue.FINALIZE]),
        (_FOR_CALLS, JOB_QUEUES),
    ]
    return next((users for starts, users in table if name.startswith(starts)), list(Queue))


def _plain(value: Any) -> Any:
    match value:
        case SecretStr():
            return value.get_secret_value()
        case PromptFile():
            return value.text
        case float() if value.is_integer():
            # A default of 30 stays an int, while "30" in the environment becomes a float.
            return int(value)
        case dict():
            return {name: _plain(each) for name, each in value.items()}
    return value
