"""Prints the table of rules from the rows that `sumgate rules` lists: `make docs`."""

from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.table import RULES

OPENING = """\
# Table of rules

<!-- Made by `make docs` from the rules' files in worker/sumgate/rules/. -->

Every built-in rule, family by family, with its default
[severity](customizing.md#severities) and [thresholds](settings.md). A rule
that is `always` cannot be changed. One whose threshold has no value is idle until you set it.
`sumgate rules` lists them as you have set them, and [Rules](rules.md) explains them.

| Rule | Severity | Reason | Fires when | Thresholds |
|---|---|---|---|---|"""


def threshold(name: str, value: object) -> str:
    return f"`{name}`" if value in ((), {}) else f"`{name}` = {value}"


if __name__ == "__main__":
    print(OPENING)
    for row in Rulebook(RuleSettings()).listed():
        thresholds = ", ".join(threshold(*each) for each in row["thresholds"].items())
        cells = f"`{row['rule']}`", row["severity"], f"`{row['reason']}`", row["meaning"]
        print("|", " | ".join([*cells, thresholds]), "|")
    print("\n## Thresholds\n\n| Setting | |\n|---|---|")
    for name in dict.fromkeys(name for rule in RULES.values() for name in rule.thresholds):
        print(f"| `{name}` | {RuleSettings.model_fields[name].description} |")
