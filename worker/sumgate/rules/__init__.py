"""The rules, a family to a file, and the engine that makes one verdict of them.

The engine, in reading order: rule.py declares a rule, case.py is what it sees, table.py lists the
families, rulebook.py adds the settings, findings.py runs the checks, and verdicts.py has `judge`.
"""
