"""`sumgate calibrate`: set the thresholds from one's own answers."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sumgate.cli.judging.cases import Case, Unreadable, read_cases
from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import complain, print_json
from sumgate.errors import SettingsError, SumgateError

if TYPE_CHECKING:
    from sumgate.judging.calibration import Distribution, Label
    from sumgate.settings.all import Settings


def calibrate(
    file: File,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="List the verdicts that this would flip."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
    sources: Sources = None,
) -> None:
    """Show how each measure is spread over your answers, beside its threshold.

    With "label": "good" or "bad" in each chunk's metadata, it also counts the false rejections and
    misses at each value, and suggests one. No model is called.
    """
    from sumgate.cli.judging import calibrate_view as view
    from sumgate.intake.pieces import name_of
    from sumgate.settings.load import load_settings

    settings = load_settings()
    unreadable = 0

    def cases() -> Iterator[Case]:
        nonlocal unreadable
        empty = True
        for case in read_cases(file, sources, settings):
            if isinstance(case, Unreadable):
                unreadable += 1
                complain(f"line {case.line} skipped: {case.error}")
            else:
                empty = False
                yield case
        if empty:
            raise SumgateError(f"{name_of(file)} has no chunk result")

    if changes:
        rows = _flips(cases(), settings, load_settings(**_parse(changes)))
    else:
        rows = map(_describe, _distributions(cases(), settings))
    if as_json:
        for row in rows:
            print_json(row)
    else:
        (view.show_flips if changes else view.show_distributions)(rows)
    if unreadable:
        raise typer.Exit(1)


def _parse(changes: list[str]) -> dict[str, str]:
    from sumgate.settings.all import Settings
    from sumgate.settings.rules import RuleSettings

    values = {}
    for change in changes:
        name, equals, value = change.partition("=")
        name = name.strip().lower().replace("-", "_").removeprefix("sumgate_")
        if not equals:
            raise SettingsError(f"--set takes NAME=VALUE, such as copy_ratio=0.7, not {change!r}")
        if name in Settings.model_fields and name not in RuleSettings.model_fields:
            raise SettingsError(f"--set: {name} is not a setting of the rules")
        values[name] = value.strip()
    return values


def _label(metadata: dict[str, Any]) -> "Label":
    """`label`; else the action under `expect`, as evaluation data has it; else any such value."""
    expect = metadata.get("expect")
    action = expect.get("action") if isinstance(expect, dict) else None
    # A summary in another language is translated, so no threshold is meant to stop it.
    expected = action and ("bad" if action == "regenerate" else "good")
    for value in (metadata.get("label"), expected, *metadata.values()):
        if isinstance(value, str) and (word := value.strip().lower()) in ("good", "bad"):
            return "good" if word == "good" else "bad"
    return None


def _distributions(cases: Iterable[Case], settings: "Settings") -> Iterator["Distribution"]:
    from sumgate.judging.calibration import Distribution
    from sumgate.judging.measures import MEANINGS, NEVER, rejects

    found = {name: Distribution(name, getattr(settings, name)) for name in MEANINGS}
    without = {name: settings.model_copy(update={name: NEVER}) for name in MEANINGS}
    for case in cases:
        label = _label(case.chunk.metadata)
        stopped = label == "bad" and case.judge(settings).reason is not None
        for setting, value, limit in case.measures(settings):
            anyway = stopped
            if stopped and rejects(setting, value, limit):
                anyway = case.judge(without[setting]).reason is not None
            found[setting].add(value, label, stopped_anyway=anyway)
    return (distribution for distribution in found.values() if distribution.labels())


def _describe(distribution: "Distribution") -> dict[str, Any]:
    labels, suggestion = distribution.labels(), distribution.suggestion()
    labelled = labels["good"] or labels["bad"]

    def at(limit: float | None) -> dict[str, Any]:
        errors = distribution.errors(limit)._asdict() if labelled and limit is not None else {}
        return {"limit": limit, **errors}

    return {
        "setting": distribution.setting,
        "answers": labels.total(),
        "current": at(distribution.limit),
        "suggested": None if suggestion is None else at(suggestion),
        "bins": [
            at(limit) | {"answers": counts.total(), "good": counts["good"], "bad": counts["bad"]}
            for limit, counts in distribution.bins()
        ],
    }


def _flips(cases: Iterable[Case], now: "Settings", then: "Settings") -> Iterator[dict[str, Any]]:
    for case in cases:
        before, after = (
            case.judge(settings).model_dump(mode="json", include={"action", "reason"})
            for settings in (now, then)
        )
        if before != after:
            yield {
                "line": case.line,
                "document_id": case.chunk.document_id,
                "chunk_index": case.chunk.chunk_index,
                "label": _label(case.chunk.metadata),
                "before": before,
                "after": after,
            }
