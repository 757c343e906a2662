"""Every built-in rule, gathered from its family's file. `rule.py` says how to add one."""

from statistics import mode

from sumgate.models.verdict import Reason
from sumgate.rules import (
    blanks,
    chatter,
    claims,
    completeness,
    copying,
    damage,
    debris,
    echoes,
    house,
    languages,
    loops,
    merging,
    reading,
    refusals,
    relatedness,
    support,
    translation,
)
from sumgate.rules.reading import READING as READING
from sumgate.rules.remedies import VARY, Remedy
from sumgate.rules.rule import Check, Gauge

# Within a stage, checks run in this order, and the first finding gives a verdict its reason.
FAMILIES = (
    reading,
    copying,
    damage,
    debris,
    refusals,
    blanks,
    chatter,
    loops,
    completeness,
    echoes,
    house,
    relatedness,
    translation,
    languages,
    support,
    claims,
    merging,
)

CHECKS = tuple(it for family in FAMILIES for it in vars(family).values() if isinstance(it, Check))
GAUGES = tuple(it for family in FAMILIES for it in vars(family).values() if isinstance(it, Gauge))
RULES = {rule.name: rule for rule in (*READING, *(r for check in CHECKS for r in check.rules))}
REMEDIES = (*dict.fromkeys(rule.remedy for rule in RULES.values() if rule.remedy), VARY)


def remedy_for(rule: str | None, reason: Reason) -> Remedy | None:
    """A rule that is not built in gets the remedy that most rules with its reason have."""
    if rule in RULES:
        return RULES[rule].remedy
    return mode([it.remedy for it in RULES.values() if it.reason is reason])
