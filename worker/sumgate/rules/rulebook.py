"""Everything that decides a verdict, put together: a shape, the checks, and their severities."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Any

from sumgate.errors import SettingsError
from sumgate.models.verdict import Purpose, Severity
from sumgate.rules.house import EVERY_LIST, TOTAL, names
from sumgate.rules.phrasebook import Phrasebook, built_in
from sumgate.rules.rule import Check, On, Rule, Stage
from sumgate.rules.settings import RuleSettings
from sumgate.rules.table import CHECKS, READING, RULES
from sumgate.rules.user_checks import UserCheck, as_check
from sumgate.shapes.shape import Shape
from sumgate.shapes.summary import SUMMARY, TITLE

_ANY_RULE_TAKES = (Severity.OFF, Severity.WARN, Severity.HOLD, Severity.REGENERATE)

Stages = Mapping[Stage, tuple[Check, ...]]


@dataclass(frozen=True)
class Rulebook:
    settings: RuleSettings
    shape: Shape = SUMMARY
    user_checks: Mapping[str, UserCheck] = field(default_factory=dict)
    phrases: Phrasebook = field(default_factory=built_in)

    def shape_for(self, purpose: Purpose) -> Shape:
        return TITLE if purpose == "title" else self.shape

    def stages(self, on: On) -> Stages:
        """The checks for this kind of text, without those whose rules are all off."""
        stages = _built_in(on, self._off)
        if not self.user_checks:
            return stages
        own = (check for name, check in self._own.items() if name not in self._off)
        return {**stages, Stage.CLEANED: (*stages[Stage.CLEANED], *own)}

    @cached_property
    def _off(self) -> frozenset[str]:
        return frozenset(filter(self.settings.is_off, self.settings.severity))

    @cached_property
    def _own(self) -> dict[str, Check]:
        return {name: as_check(name, function) for name, function in self.user_checks.items()}

    def rule(self, name: str) -> Rule:
        return RULES.get(name) or self._own[name].rules[0]

    def severity(self, name: str) -> Severity:
        return self.settings.severity.get(name) or self.rule(name).severity

    def listed(self) -> list[dict[str, Any]]:
        """Each rule as it is set here, for `sumgate rules` and the manual."""
        rows = []
        for rule in map(self.rule, [*RULES, *self.user_checks]):
            thresholds = {name: getattr(self.settings, name) for name in rule.thresholds}
            rows.append(
                {
                    "rule": rule.name,
                    "severity": "always" if rule in READING else self.severity(rule.name).value,
                    "reason": rule.reason.value,
                    "thresholds": thresholds,
                    "meaning": rule.meaning,
                }
            )
        return rows

    def verify(self, checks_elsewhere: Collection[str] = ()) -> None:
        """Raises `SettingsError` for a setting that names nothing, and so would do nothing.

        A severity may be meant for one of another profile's checks.
        """
        for name, severity in self.settings.severity.items():
            if name in RULES or name in self.user_checks:
                self._verify_severity(self.rule(name), severity)
            elif name not in checks_elsewhere:
                close = get_close_matches(name, [*RULES, *self.user_checks], 1)
                hint = f"did you mean {close[0]!r}?" if close else "`sumgate rules` lists them"
                raise SettingsError(f"SUMGATE_SEVERITY: there is no rule {name!r}; {hint}")
        paths = self.shape.paths
        lists = [path for path in paths if paths[path] == "array"]
        self._verify_paths("min_items", "list", lists, EVERY_LIST)
        self._verify_paths("max_items", "list", lists, EVERY_LIST)
        self._verify_paths("max_chars", "field", list(paths), TOTAL)

    def _verify_severity(self, rule: Rule, severity: Severity) -> None:
        if severity is rule.severity:
            return
        if rule in READING:
            problem = "has no severity: an answer that cannot be read is always rejected"
        elif severity not in _ANY_RULE_TAKES:
            problem = f"cannot be {severity}; choose among {', '.join(_ANY_RULE_TAKES)}"
        else:
            return
        raise SettingsError(f"SUMGATE_SEVERITY: {rule.name} {problem}")

    def _verify_paths(self, setting: str, noun: str, known: list[str], default: str) -> None:
        for pattern in getattr(self.settings, setting):
            if pattern != default and not any(names(pattern, path) for path in known):
                listed = ", ".join(filter(None, known))
                hint = f"it has {listed}" if listed else "give a number alone"
                raise SettingsError(
                    f"SUMGATE_{setting.upper()}: the shape has no {noun} {pattern!r}; {hint}"
                )


@lru_cache(maxsize=64)
def _built_in(on: On, off: frozenset[str]) -> Stages:
    wanted = [it for it in CHECKS if on in it.on and any(rule.name not in off for rule in it.rules)]
    return {stage: tuple(it for it in wanted if it.stage is stage) for stage in Stage}
