"""Lays out what `sumgate calibrate` shows."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rich.table import Table
from rich.text import Text

from sumgate.cli.terminal import console, plain
from sumgate.cli.words import counted
from sumgate.judging.measures import MEANINGS, rejects
from sumgate.settings.load import variable

_BAR_COLUMNS = 22

Row = dict[str, Any]


def show_distributions(distributions: Iterable[Row]) -> None:
    out = console()
    shown = suggested = False
    for row in distributions:
        setting = row["setting"]
        out.print(Text.assemble((setting, "bold"), f": {MEANINGS[setting]}"))
        out.print(_histogram(row))
        if row["suggested"]:
            out.print(_suggestion(row))
        out.print()
        shown, suggested = True, suggested or bool(row["suggested"])
    if not shown:
        out.print("No answer had any text to measure.")
    elif suggested:
        out.print("False and Missed: good answers rejected, and bad ones that no rule stops,")
        out.print("if the limit stood at the start of that row.")
    else:
        out.print('For suggestions, give both good and bad answers a "label" in their metadata.')


def _histogram(row: Row) -> Table:
    labelled = "misses" in row["current"]
    counts = ["answers", "good", "bad", "false_rejections", "misses"] if labelled else ["answers"]
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Value", no_wrap=True)
    table.add_column("", width=_BAR_COLUMNS, no_wrap=True)
    for heading, _ in zip(["All", "Good", "Bad", "False", "Missed"], counts, strict=False):
        table.add_column(heading, justify="right")

    bins = row["bins"]
    most = max(entry["answers"] for entry in bins)
    at_limit = rejects(row["setting"], 1, 1)
    for entry in bins:
        if entry["limit"] is None:
            name = f"{'<' if at_limit else '≤'} {bins[1]['limit']:g}"
        else:
            name = f"{'≥' if at_limit else '>'} {entry['limit']:g}"
        if entry["limit"] == row["current"]["limit"]:
            table.add_row("limit", f"{entry['limit']:g} ".ljust(_BAR_COLUMNS, "─"), style="yellow")
        figures = (f"{entry[key]:,}" if key in entry else "" for key in counts)
        table.add_row(name, _bar(entry, most), *figures)
    return table


def _bar(entry: Row, most: int) -> Text:
    """Rounded up, so that a single answer far from the rest still shows."""
    unlabelled = entry["answers"] - entry["good"] - entry["bad"]
    parts = [(entry["good"], "█", "green"), (entry["bad"], "▒", "red"), (unlabelled, "█", "")]
    room = _BAR_COLUMNS - len(parts) + 1
    return Text.assemble(*((sign * math.ceil(n / most * room), style) for n, sign, style in parts))


def _suggestion(row: Row) -> str:
    def errors(at: Row) -> str:
        return f"{at['false_rejections']:,} false, {at['misses']:,} missed"

    now, best = row["current"], row["suggested"]
    if best == now:
        return f"Suggestion: keep {now['limit']:g} ({errors(now)}); no value errs less."
    change = f"{variable(row['setting'])}={best['limit']:g}"
    return f"Suggestion: {change} ({errors(best)}; now {errors(now)})."


def show_flips(flips: Iterable[Row]) -> None:
    out = console()
    totals: Counter[str] = Counter()
    for flip in flips:
        before, after = (flip[key]["reason"] or flip[key]["action"] for key in ("before", "after"))
        change = f"{before} → {after}" + (f" ({flip['label']})" if flip["label"] else "")
        totals[change] += 1
        place = f"line {flip['line']}: {flip['document_id']} #{flip['chunk_index']}"
        out.print(f"{plain(place)}  {change}", soft_wrap=True)
    out.print(f"{counted(totals.total(), 'verdict')} would flip.", style="bold")
    for change, count in totals.most_common():
        out.print(f"{count:7,}  {change}")
