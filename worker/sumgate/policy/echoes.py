"""Small models sometimes answer with the prompt's example, or with its instructions."""

from sumgate.models.verdict import Finding, Reason, Summary
from sumgate.policy import remedy_table
from sumgate.policy.prompts import EXAMPLE_NAME
from sumgate.rules.compacting import compact
from sumgate.rules.text import excerpt

# A shorter field could be in a prompt by chance.
MIN_ECHO = 12


def find_echoes(summary: Summary, shown: str, source: str) -> list[Finding]:
    """Fields that come from what the model was `shown` or told, and not from the source."""
    prompt = [compact(text) for text in (shown, *(remedy.say for remedy in remedy_table.ALL))]

    def is_echo(text: str) -> bool:
        if EXAMPLE_NAME in text and EXAMPLE_NAME not in source:
            return True
        bare = compact(text)
        prompted = len(bare) >= MIN_ECHO and any(bare in part for part in prompt)
        return prompted and bare not in compact(source)

    rule = remedy_table.EXAMPLE_RULE
    return [
        Finding(reason=Reason.EMPTY, rule=rule, field=field, evidence=excerpt(text))
        for field, text in summary.fields().items()
        if is_echo(text)
    ]
