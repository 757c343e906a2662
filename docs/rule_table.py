"""Prints the table of rules from the rows that `sumgate rules` lists: `make docs`."""

from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings

OPENING = """\
# Table of rules

<!-- Made by `make docs` from worker/sumgate/rules/table.py. -->

Every built-in rule, in the order in which it is checked, with its default
[severity](checks.md#severities) and [thresholds](settings.md). A rule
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
