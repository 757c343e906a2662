"""Repetition: a character or phrase loops within one line. Repeats across points are cleaned."""

from sumgate.judging.text.loops import find_loop
from sumgate.judging.text.measuring import excerpt
from sumgate.models.verdict import Finding, Reason
from sumgate.settings.rules import RuleSettings


def find_repetition(field: str | None, text: str, rules: RuleSettings) -> list[Finding]:
    """The first loop in a field, if it has one."""
    for line in text.splitlines():
        if loop := find_loop(line, rules):
            single = loop.rule == "character_loop"
            return [
                Finding(
                    reason=Reason.REPEATED,
                    rule=loop.rule,
                    field=field,
                    measured=loop.repeats,
                    limit=rules.loop_characters if single else rules.loop_repeats,
                    evidence=excerpt(loop.phrase),
                )
            ]
    return []
