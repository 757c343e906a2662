"""Prints rules.md for `make docs`, with its tables of rules and thresholds made anew."""

from pathlib import Path

from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings

MARK = "<!-- `make docs` writes the rest, from the rules' own files. -->"
RULES_HEAD = """
## Every rule

`sumgate rules` lists these with the [severities](customizing.md#severities) that you have set.

| Rule | Severity | Reason | Fires when |
|---|---|---|---|"""
THRESHOLDS_HEAD = """
## Thresholds

These are [settings](settings.md): `copy_ratio` is `SUMGATE_COPY_RATIO`.

| Setting | Of the rules | |
|---|---|---|"""


if __name__ == "__main__":
    page = Path(__file__).with_name("rules.md").read_text(encoding="utf-8")
    print(page[: page.index(MARK)] + MARK)
    rows = Rulebook(RuleSettings()).listed()
    print(RULES_HEAD)
    for row in rows:
        print(f"| `{row['rule']}` | {row['severity']} | `{row['reason']}` | {row['meaning']} |")
    print(THRESHOLDS_HEAD)
    for name, value in {k: v for row in rows for k, v in row["thresholds"].items()}.items():
        setting = name if value in ((), {}) else f"{name}={value}"
        rules = ", ".join(f"`{row['rule']}`" for row in rows if name in row["thresholds"])
        print(f"| `{setting}` | {rules} | {RuleSettings.model_fields[name].description} |")
