"""Prints the settings page from the settings' own descriptions: `make docs`."""

from pydantic import SecretStr

from sumgate.rules.settings import RuleSettings
from sumgate.settings.all import Settings
from sumgate.settings.backends import BackendSettings
from sumgate.settings.load import variable
from sumgate.settings.worker import IntakeSettings, SinkSettings, WorkerSettings

GROUPS = {
    "The worker": WorkerSettings,
    "Messages": IntakeSettings,
    "Models and translators": BackendSettings,
    "Events": SinkSettings,
    "Rules and the language audit": RuleSettings,
    "Profiles": Settings,
}
OPENING = """\
# Settings

<!-- Made by `make docs` from the descriptions in worker/sumgate/settings/. -->

The environment wins over `.env`, which wins over `sumgate.toml`; both files are read from the
working folder, and `SUMGATE_CONFIG` names another TOML file. In TOML, `SUMGATE_MAX_ATTEMPTS` is
`max_attempts`. In the environment a list has commas, and an empty value means the default.
A [profile](profiles.md) has other values for the messages that name it.

Settings are checked at start, with a message that names the wrong one. Each worker enforces the
fleet's limits as it has them, so give all workers the same values."""


def shown(default: object) -> str:
    if isinstance(default, SecretStr):
        default = default.get_secret_value()
    if isinstance(default, tuple):
        default = ",".join(default)
    if isinstance(default, bool):
        default = str(default).lower()
    return "" if default in (None, "", {}) else f"`{default}`"


if __name__ == "__main__":
    print(OPENING)
    listed: set[str] = set()
    for title, group in GROUPS.items():
        print(f"\n## {title}\n\n| Variable | Default | |\n|---|---|---|")
        for name, field in group.model_fields.items():
            if name not in listed:
                default = field.get_default(call_default_factory=True)
                print(f"| `{variable(name)}` | {shown(default)} | {field.description} |")
            listed.add(name)
