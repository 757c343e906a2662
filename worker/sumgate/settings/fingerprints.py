"""Settings in a form that workers can publish and compare, without their values."""

import json
from collections.abc import Collection
from hashlib import sha256
from typing import Any

from pydantic import SecretStr

from sumgate.models.work import JOB_QUEUES, Queue
from sumgate.settings.all import PROFILE_SETTINGS, Settings
from sumgate.settings.backends import PromptFile

# The beginnings of the names of settings in which workers may well differ.
_NOT_SHARED = (
    *("redis_", "sentinel_", "broker_", "min_replicas", "volatile_redis", "max_backlog"),
    *("sink_file", "translator_folder", "shutdown_seconds", "profiles", "http_token"),
)
# The beginnings of other names, and the queues whose work they change. The rest change all.
_USERS: dict[tuple[str, ...], Collection[Queue]] = {
    _NOT_SHARED: (),
    ("max_message_bytes", "max_source_chars"): [Queue.JUDGE],
    ("translator", "fallback_translator", "translation_template"): [Queue.TRANSLATE],
    ("verifier_",): [Queue.VERIFY],
    ("title_template", "max_document_points", "max_merge_chars"): [Queue.FINALIZE],
    ("max_concurrent_", "max_calls_", "max_tokens_", "outage_", "backoff_"): JOB_QUEUES,
}


def fingerprints(settings: Settings, queues: Collection[Queue]) -> dict[str, str]:
    """Of the settings that bear on these queues. A profile's are named `PROFILE.setting`."""
    found = {"profiles": fingerprint(sorted(settings.profiles))}
    for profile, own in (("", settings), *settings.profiles.items()):
        callers = [Queue.REGENERATE, Queue.FINALIZE]
        callers += [Queue.TRANSLATE] if "model" in (own.translator, own.fallback_translator) else []
        callers += [Queue.VERIFY] if own.verifier == "model" and not own.verifier_url else []
        users = _USERS | {("generator", "model", "fallback_model"): callers}
        for name in PROFILE_SETTINGS if profile else Settings.model_fields:
            using = next((it for starts, it in users.items() if name.startswith(starts)), queues)
            if any(queue in queues for queue in using):
                found[f"{profile}.{name}" if profile else name] = fingerprint(getattr(own, name))
    return found


def fingerprint(value: object) -> str:
    """Enough to tell two values apart, and too little to confirm a guess at a key."""
    return sha256(json.dumps(_plain(value), sort_keys=True, default=str).encode()).hexdigest()[:4]


def _plain(value: Any) -> Any:
    match value:
        case SecretStr():
            return value.get_secret_value()
        case PromptFile():
            return value.text
        case float() if value.is_integer():
            # A default of 30 stays an int, while "30" in the environment becomes a float.
            return int(value)
        case tuple():
            return sorted(value, key=str)
        case dict():
            return {name: _plain(each) for name, each in value.items()}
    return value
