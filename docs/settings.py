"""Prints the settings page for `make docs`."""

from pydantic import SecretStr

from sumgate.rules.table import RULES
from sumgate.settings.all import PROFILE_SETTINGS, Settings
from sumgate.settings.load import variable

# What an operator chooses. Every other setting is a rule's threshold, or is listed as rare.
CHOSEN = {
    "Start with these": """
        redis_url model_url model model_api_key language shape max_attempts severity
        max_concurrent_calls sinks""",
    "What a summary must be": "max_items max_chars forbidden checks repair max_document_points",
    "The model": """
        generator model_max_tokens model_max_points model_timeout_seconds model_body
        fallback_model system_template summary_template""",
    "Translating and verifying": """
        translator translator_url translator_api_key keep_terms verifier verifier_model
        verify_share""",
    "Ceilings": "max_calls_per_minute max_tokens_per_minute max_tokens_per_day max_backlog",
    "Running workers": """
        namespace redis_master retention_seconds outage_seconds document_timeout_seconds profiles
        http_token sink_file log_text log_metadata""",
}
OPENING = """\
# Settings

<!-- Made by `make docs`, from docs/settings.py and the settings' own descriptions. -->

Each of these wins over the one before it:

1. `sumgate.toml`, where `SUMGATE_MAX_ATTEMPTS` is `max_attempts`. `SUMGATE_CONFIG` names another.
2. `.env`. Both files are read from the working folder.
3. The environment. Here and in `.env` a list has commas, and an empty value sets nothing.
4. The profile that a message names. It may set all but those marked †.
5. Arguments to `gate` or `Client`.

A wrong value stops the start with a message that names the setting, and so does a name that is no
setting. Only the variables that Kubernetes makes for a service named sumgate are passed
over. The rules' [thresholds](rules.md#thresholds) are settings too."""


def shown(default: object) -> str:
    if isinstance(default, SecretStr):
        default = default.get_secret_value()
    if isinstance(default, tuple):
        default = ",".join(default)
    if isinstance(default, bool):
        default = str(default).lower()
    return "" if default in (None, "", {}) else f"`{default}`"


def print_table(title: str, names: list[str]) -> None:
    print(f"\n## {title}\n\n| Variable | Default | |\n|---|---|---|")
    for name in names:
        field = Settings.model_fields[name]
        default = shown(field.get_default(call_default_factory=True))
        mark = "" if name in PROFILE_SETTINGS else " †"
        print(f"| `{variable(name)}` | {default} | {field.description}{mark} |")


if __name__ == "__main__":
    print(OPENING)
    for title, names in CHOSEN.items():
        print_table(title, names.split())
    listed = {name for rule in RULES.values() for name in rule.thresholds}
    listed.update(*(names.split() for names in CHOSEN.values()))
    print_table("Rarely needed", [name for name in Settings.model_fields if name not in listed])
