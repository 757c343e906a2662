from importlib import import_module
from pkgutil import iter_modules

from sumgate import RuleSettings, rules
from sumgate.rules.rule import Check
from sumgate.rules.table import CHECKS, FAMILIES, RULES


def test_every_check_is_in_the_table_once():
    files = [import_module(f"sumgate.rules.{it.name}") for it in iter_modules(rules.__path__)]
    declared = [it for file in files for it in vars(file).values() if isinstance(it, Check)]
    assert sorted(set(map(id, declared))) == sorted(map(id, CHECKS))


def test_no_two_rules_have_one_name():
    assert all(RULES[rule.name] is rule for check in CHECKS for rule in check.rules)


def test_every_threshold_is_a_setting_and_is_shown_with_a_rule():
    owners = [family.Thresholds for family in FAMILIES if hasattr(family, "Thresholds")]
    assert all(issubclass(RuleSettings, owner) for owner in owners)
    shown = {name for rule in RULES.values() for name in rule.thresholds}
    assert shown <= RuleSettings.model_fields.keys()
    assert {name for owner in owners for name in owner.model_fields} - shown == {"repair"}
