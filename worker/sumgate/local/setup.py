"""The settings of a private run: the user's, but for what must differ."""

import json
import os
from dataclasses import dataclass

from sumgate.errors import SettingsError
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings, profile_tables, variable

_MONTH = str(30 * 86400)
# Stands in for the private servers' addresses while the settings are checked. It is never called.
_NOT_YET = "127.0.0.1:1"


@dataclass
class Setup:
    """`overrides` is laid over the user's settings, both here and in the worker."""

    local_model: str | None
    # The folder in which the work is kept.
    state: str | None
    overrides: dict[str, str]

    @classmethod
    def checked(cls, local_model: str | None, state: str | None = None, **defaults: str) -> "Setup":
        """Raises `SettingsError` now, before anything is downloaded or started."""
        always = {
            # The input is the user's own file, so what the private Redis loses can be run again.
            "volatile_redis": "true",
            # What was paid for must still be there, however late the run is resumed.
            "retention_seconds": str(10 * 365 * 86400),
            # The private Redis goes with the worker, so there is no work worth handing back.
            "shutdown_seconds": "0",
        }
        setup = cls(local_model, state, always)
        setup.use_redis(f"redis://{_NOT_YET}")
        # A person is waiting, and only the end of the input shows that a chunk is not coming.
        defaults |= {"outage_seconds": "30", "document_timeout_seconds": _MONTH}
        if state is not None:
            # A resumed run waits this long for what the interrupted one had in hand.
            defaults["lease_seconds"] = "10"
        if local_model is not None:
            setup.use_model(f"http://{_NOT_YET}/v1", "local")
            # Ollama answers one call at a time, and a call that queues there spends its deadline.
            defaults |= {"max_concurrent_calls": "1", "model_timeout_seconds": "300"}
        settings = setup.settings()
        if any(profile.settings.generator == "producer" for profile in Profiles(settings)):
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
        first = {"model_url": url, "model": name, "model_api_key": "no-key-needed"}
        second = {f"fallback_{setting}": value for setting, value in first.items()}
        first |= {"generator": "model", "model_headers": "{}", "model_body": "{}"}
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
