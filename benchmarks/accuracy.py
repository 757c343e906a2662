"""How often the judgment is right on labelled data. Exits with 1 below a target.

usage: python benchmarks/accuracy.py FOLDER [--misses]

FOLDER holds summaries.jsonl, languages.jsonl, substance.jsonl, written.jsonl, edits.jsonl and
faithfulness.jsonl: chunk results with `metadata.kind` and `metadata.expect`. If it has
model-answers.jsonl too, the calls that repair saves are counted.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sumgate import Action, Reason, RuleSettings, Verdict, judge
from sumgate.models.verdict import CLAIM_RULES
from sumgate.shapes.values import strings
from sumgate.text.compacting import compact

Case = dict[str, Any]

# The first prefix that a group's name has gives its target.
TARGETS = {
    "good": 0.995,
    "language-right": 0.99,
    "language-latin-heavy": 0.99,
    "cut-off-real": 0.80,
    "other-source": 0.80,
    "refusal-real": 0.95,
    "name-changed": 0.90,
    "written": 1.0,
    "number-changed": 0.97,
    "edit-false": 0.30,
    "edit-true": 0.97,
    "faithful": 0.96,
    "unfaithful": 0.25,
    "all in": 0.99,
    "": 0.98,
}
FORM_SETS = ("summaries", "languages")
CLAIM_SETS = ("substance", "edits", "faithfulness")
SETS = (*FORM_SETS, "written", *CLAIM_SETS)
LANGUAGES_ALONE = ("en", "ko")
WARNINGS = (*sorted(CLAIM_RULES), "longer_than_source")
# The other sets label only form and language: a published summary often adds a year or a name.
FORM_ONLY = dict.fromkeys(CLAIM_RULES, "warn")
ENDING_CHARS = 12


def read(path: Path) -> Iterator[Case]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def verdict_on(case: Case, rules: RuleSettings) -> Verdict:
    options = {name: case.get(name) for name in ("language", "finish_reason", "error")}
    return judge(case["source"], case["output"], rules=rules, **options)


def is_right(case: Case, verdict: Verdict) -> bool:
    expected = case["metadata"]["expect"]
    fired = {seen.rule for seen in (*verdict.findings, *verdict.warnings)}
    observers = {
        "warns": lambda: [rule for rule in expected["warns"] if rule in fired],
        "suspect": lambda: verdict.action is not Action.ACCEPT,
        "action": lambda: verdict.action,
        "reason": lambda: verdict.reason,
        "points": lambda: verdict.summary and verdict.summary.points,
        "fields": lambda: mismatched_fields(case, verdict),
        "last_point": lambda: fate_of_last_point(case, verdict),
    }
    # `marked` tells where an unsupported span stands. A finding anywhere in the answer counts.
    return all(observers[key]() == value for key, value in expected.items() if key in observers)


def mismatched_fields(case: Case, verdict: Verdict) -> list[str | None]:
    """Under the names that they had before cleaning renumbered the points."""
    if verdict.summary is None:
        return []
    cleaned = strings(verdict.summary.model_dump())
    sent = {f"points.{n}": compact(p) for n, p in enumerate(json.loads(case["output"])["points"])}
    names = []
    for finding in verdict.findings:
        if finding.reason is Reason.WRONG_LANGUAGE:
            text = compact(cleaned[finding.field or ""])
            origins = (name for name, point in sent.items() if text in point)
            names.append("headline" if finding.field == "headline" else next(origins, None))
    return names


def fate_of_last_point(case: Case, verdict: Verdict) -> str | None:
    if verdict.summary is None:
        return None
    ending = compact(json.loads(case["output"])["points"][-1])[-ENDING_CHARS:]
    if any(finding.reason is Reason.INCOMPLETE for finding in verdict.findings):
        return "kept" if compact(verdict.summary.points[-1]).endswith(ending) else "dropped"
    return (
        "kept"
        if ending in compact("".join(strings(verdict.summary.model_dump()).values()))
        else "lost"
    )


def report_accuracy(folder: Path, *, misses: bool) -> bool:
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    warned: Counter[str] = Counter()
    for name in SETS:
        rules = RuleSettings(severity={} if name in CLAIM_SETS else FORM_ONLY)
        for case in read(folder / f"{name}.jsonl"):
            verdict, kind = verdict_on(case, rules), case["metadata"]["kind"]
            right = is_right(case, verdict)
            outcomes[name if name == "written" else kind].append(right)
            if name in FORM_SETS and case.get("language") in LANGUAGES_ALONE:
                outcomes[f"all in {case['language']}"].append(right)
            if kind == "good":
                warned.update({warning.rule for warning in verdict.warnings})
            if misses and not right:
                fired = [finding.rule for finding in verdict.findings]
                print("miss:", case["document_id"], verdict.action, *fired)

    met = bool(outcomes)
    print(f"{'kind':26}{'right':>6}{'of':>6}{'share':>8}{'target':>8}")
    for group, results in sorted(outcomes.items()):
        target = next(share for prefix, share in TARGETS.items() if group.startswith(prefix))
        share = sum(results) / len(results)
        met &= share >= target
        note = "" if share >= target else "  below target"
        print(f"{group:26}{sum(results):6}{len(results):6}{share:8.1%}{target:8.1%}{note}")
    if good := len(outcomes.get("good", ())):
        for rule in WARNINGS:
            print(f"{rule} warns on {warned[rule]} of {good} good ({warned[rule] / good:.1%})")
    return met


def report_repair(path: Path) -> None:
    cases = list(read(path))
    sides = (RuleSettings(repair=repair, severity=FORM_ONLY) for repair in (False, True))
    plain, repaired = ([verdict_on(case, rules) for case in cases] for rules in sides)
    before, after = (sum(v.action is Action.REGENERATE for v in side) for side in (plain, repaired))
    for rule in WARNINGS:
        warned = sum(any(w.rule == rule for w in verdict.warnings) for verdict in plain)
        print(f"{rule} warns on {warned} of the {len(cases) - before} recorded answers that pass")
    print(f"repair saves {before - after} of {before} calls on {len(cases)} recorded answers")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the cases judged wrongly")
    arguments = parser.parse_args()
    try:
        met = report_accuracy(arguments.folder, misses=arguments.misses)
    except OSError as error:
        parser.error(str(error))
    if (recorded := arguments.folder / "model-answers.jsonl").is_file():
        report_repair(recorded)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
