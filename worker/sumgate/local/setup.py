"""The settings of a private run: the user's, but for what must differ."""

import json
import os
from dataclasses import dataclass, field

from sumgate.errors import SettingsError
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings, profile_tables, variable

_MONTH = str(30 * 86400)
# Stands in for the private servers' addresses while the settings are checked. It is never called.
_NOT_YET = "127.0.0.1:1"

_ALWAYS = {
    # The input is the user's own file, so what the private Redis loses can be run again.
    "volatile_redis": "true",
    # Results must last until they are read, and duplicates be known for the whole input.
    "retention_seconds": _MONTH,
    # The private Redis goes with the worker, so there is no work worth handing back.
    "shutdown_seconds": "0",
}
_UNLESS_SET = {
    # A person is waiting for this command, so give up on a dead server soon.
    "outage_seconds": "30",
    # Only the end of the input shows that a chunk is not coming.
    "document_timeout_seconds": _MONTH,
}
# What was paid for must still be there, however late the run is resumed.
_STATE_ALWAYS = {"retention_seconds": str(10 * 365 * 86400)}
# A resumed run waits this long for what the interrupted one had in hand.
_STATE_UNLESS_SET = {"lease_seconds": "10"}
_LOCAL_MODEL_UNLESS_SET = {
    # Ollama answers one call at a time, and a call that queues there spends its deadline.
    "max_concurrent_calls": "1",
    "model_timeout_seconds": "300",
}


@dataclass
class Setup:
    """`overrides` is laid over the user's settings, both here and in the worker."""

    local_model: str | None
    overrides: dict[str, str] = field(default_factory=dict)
    # The folder in which the work is kept.
    state: str | None = None

    @classmethod
    def checked(cls, local_model: str | None, state: str | None = None, **defaults: str) -> "Setup":
        """Raises `SettingsError` now, before anything is downloaded or started."""
        setup = cls(local_model, dict(_ALWAYS), state)
        setup.use_redis(f"redis://{_NOT_YET}")
        defaults |= _UNLESS_SET
        if state is not None:
            setup.overrides |= _STATE_ALWAYS
            defaults |= _STATE_UNLESS_SET
        if local_model is not None:
            setup.use_model(f"http://{_NOT_YET}/v1", "local")
            defaults |= _LOCAL_MODEL_UNLESS_SET
        settings = setup.settings()
        Profiles(settings)
        if any(each.generator == "producer" for each in (settings, *settings.profiles.values())):
            raise SettingsError(
                "SUMGATE_GENERATOR is `producer`, but no producer can reach a private Redis;"
                " set it to `model`, or use `sumgate worker` and `sumgate submit`"
            )
        setup.overrides |= {k: v for k, v in defaults.items() if k not in settings.model_fields_set}
        return setup

    def use_redis(self, url: str) -> None:
        self.overrides |= {"redis_url": url, "broker_url": url, "min_replicas": "0"}

    def use_model(self, url: str, name: str) -> None:
        """Replaces the user's model server, along with its key, headers and fallback model."""
        first = {
            "generator": "model",
            "model_url": url,
            "model": name,
            "model_api_key": "no-key-needed",
            "model_headers": "{}",
            "model_body": "{}",
        }
        second = {
            "fallback_model_url": url,
            "fallback_model": name,
            "fallback_model_api_key": "no-key-needed",
        }
        self.overrides |= first
        if tables := profile_tables():
            local = {
                profile: table | first | (second if table.get("fallback_model") else {})
                for profile, table in tables.items()
            }
            self.overrides["profiles"] = json.dumps(local, default=str)
        # An override can replace a setting but not remove it.
        if self.settings().fallback_model:
            self.overrides |= second

    def settings(self) -> Settings:
        return load_settings(**self.overrides)

    def export(self) -> None:
        """Puts the overrides in the environment, where the client and the worker read them."""
        os.environ.update({variable(name): value for name, value in self.overrides.items()})
