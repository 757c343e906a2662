"""Overlong: a headline has to fit a screen's title."""

from sumgate.judging.text.cleaning import tidy_spaces
from sumgate.judging.text.measuring import excerpt, width
from sumgate.models.verdict import Finding, Reason
from sumgate.settings.rules import RuleSettings


def headline_width(headline: str) -> int:
    """The width of the headline as it would be published."""
    return width(tidy_spaces(headline))


def find_overlong(headline: str, rules: RuleSettings) -> list[Finding]:
    if len(headline) * (1 if headline.isascii() else 2) <= rules.headline_width:
        return []
    columns = headline_width(headline)
    if columns <= rules.headline_width:
        return []
    return [
        Finding(
            reason=Reason.OVERLONG,
            rule="headline_width",
            field="headline",
            measured=columns,
            limit=rules.headline_width,
            evidence=excerpt(headline),
        )
    ]
