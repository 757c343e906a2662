"""`sumgate calibrate`: set the thresholds from one's own answers."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from sumgate.cli import labels, scorecard
from sumgate.cli.cases import Line, Unreadable, read_lines
from sumgate.cli.labels import Labelled
from sumgate.cli.options import Sources
from sumgate.cli.scorecard import Scorecard
from sumgate.cli.terminal import complain, console, plain, print_json
from sumgate.errors import SettingsError, SumgateError
from sumgate.files.reading import name_of
from sumgate.operations.calibration import Distribution
from sumgate.operations.measures import LOWER_LIMITS, MEANINGS, NEVER, measure, rejects
from sumgate.operations.wording import counted
from sumgate.profiles import Profile, Profiles
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings, variable
from sumgate.settings.rules import RuleSettings

_BAR_COLUMNS = 22

Row = dict[str, Any]


def calibrate(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Chunk results; - is standard input.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="List the verdicts that this would flip."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON lines.")] = False,
    sources: Sources = None,
    label_file: Annotated[
        str | None,
        typer.Option(
            "--labels",
            metavar="FILE",
            help="Your verdicts: JSON lines or .csv with document_id, chunk_index and label.",
        ),
    ] = None,
    reviews: Annotated[
        bool, typer.Option("--reviews", help="Take the reviewed chunks in Redis, not a file.")
    ] = False,
    rate: Annotated[
        float | None,
        typer.Option(
            "--false-alarms",
            metavar="SHARE",
            help="Print the settings that refuse at most this share of good answers, such as 0.05.",
        ),
    ] = None,
) -> None:
    """Show how each measure is spread over your answers, beside its threshold.

    With answers labelled good or bad, in their metadata by --labels or by --reviews, it also counts
    what each rule and each value would catch and wrongly refuse. No model is called.
    """
    _check_options(rate, changes, label_file, (file, sources))
    if any((file, label_file, sources)) if reviews else file is None:
        raise SumgateError("give either a FILE of chunk results or --reviews")
    settings = load_settings()
    unreadable = 0

    def lines(file: str) -> Iterator[Line]:
        nonlocal unreadable
        empty = True
        for line in read_lines(file, sources, settings):
            if isinstance(line, Unreadable):
                unreadable += 1
                complain(f"line {line.number} skipped: {line.error}")
            else:
                empty = False
                yield line
        if empty:
            raise SumgateError(f"{name_of(file)} has no chunk result")

    answers = _answers(None if file is None else lines(file), label_file, settings)
    if not changes:
        _survey(answers, rate, as_json=as_json, asked=any((rate, label_file, reviews)))
    elif as_json:
        for row in _flips(answers, settings, _parse(changes)):
            print_json(row)
    else:
        _show_flips(_flips(answers, settings, _parse(changes)))
    if unreadable:
        raise typer.Exit(1)


def _check_options(
    rate: float | None,
    changes: list[str] | None,
    label_file: str | None,
    files: Iterable[str | None],
) -> None:
    if rate is not None and not 1e-6 <= rate < 1:
        raise SumgateError(f"--false-alarms takes a share such as 0.05, not {rate:g}")
    if rate is not None and changes:
        raise SumgateError("choose one of --set and --false-alarms")
    if label_file == "-" and "-" in files:
        raise SumgateError("--labels: only one file can come from standard input")


def _answers(
    lines: Iterable[Line] | None, label_file: str | None, settings: Settings
) -> Iterator[Labelled]:
    if lines is None:
        return labels.from_reviews(settings)
    if label_file is None:
        return labels.from_metadata(lines)
    return labels.from_file(lines, label_file, settings)


def _parse(changes: list[str]) -> dict[str, str]:
    values = {}
    for change in changes:
        name, equals, value = change.partition("=")
        name = name.strip().lower().replace("-", "_").removeprefix("sumgate_")
        if not equals:
            raise SettingsError(f"--set takes NAME=VALUE, such as copy_ratio=0.7, not {change!r}")
        if name in Settings.model_fields and name not in RuleSettings.model_fields:
            raise SettingsError(f"--set: {name} is not a setting of the rules")
        if name in values:
            complain(f"--set {name} is given more than once; only the last counts")
        values[name] = value.strip()
    return values


def _survey(answers: Iterable[Labelled], rate: float | None, *, as_json: bool, asked: bool) -> None:
    """Unless the rules' record was `asked` for, JSON leaves it out: each line then has one form."""
    cards: dict[str | None, Scorecard] = {}

    def scored() -> Iterator[Labelled]:
        for answer in answers:
            if answer.label:
                profile = answer.submission.profile
                card = cards.setdefault(profile.name, Scorecard(profile, rate))
                card.add(answer, answer.submission.verdict())
            yield answer

    rows = [_describe(*each) for each in _distributions(scored())]
    if asked and not cards:
        raise SumgateError("no answer is labelled good or bad; see --labels")
    if as_json:
        for row in rows + [card.row() for card in cards.values() if asked]:
            print_json(row)
        return
    # The histograms' suggestions weigh both errors alike, and could contradict those for a rate.
    _show_distributions(rows, suggest=rate is None)
    for card in cards.values():
        console().print()
        scorecard.show(console(), card.row())


def _distributions(lines: Iterable[Labelled]) -> Iterator[tuple[str | None, Distribution]]:
    """Each profile's apart, since each has its own limits."""
    found: dict[str | None, dict[str, Distribution]] = {}
    for _, submission, label, _ in lines:
        profile = submission.profile
        if profile.name not in found:
            found[profile.name] = {
                n: Distribution(n, getattr(profile.settings, n)) for n in MEANINGS
            }
        stopped = label == "bad" and submission.verdict().reason is not None
        for setting, value, limit in measure(submission.read()):
            anyway = stopped
            if stopped and rejects(setting, value, limit):
                never = 0 if setting in LOWER_LIMITS else NEVER
                without = profile.settings.model_copy(update={setting: never})
                lenient = replace(profile, rulebook=replace(profile.rulebook, settings=without))
                anyway = replace(submission, profile=lenient).verdict().reason is not None
            found[profile.name][setting].add(value, label, stopped_anyway=anyway)
    for name, distributions in found.items():
        yield from ((name, each) for each in distributions.values() if each.labels())


def _describe(profile: str | None, distribution: Distribution) -> dict[str, Any]:
    seen, suggestion = distribution.labels(), distribution.suggestion()
    labelled = seen["good"] or seen["bad"]

    def at(limit: float | None) -> dict[str, Any]:
        errors = distribution.errors(limit)._asdict() if labelled and limit is not None else {}
        return {"limit": limit, **errors}

    return {
        **({"profile": profile} if profile else {}),
        "setting": distribution.setting,
        "answers": seen.total(),
        "current": at(distribution.limit),
        "suggested": None if suggestion is None else at(suggestion),
        "bins": [
            at(limit) | {"answers": counts.total(), "good": counts["good"], "bad": counts["bad"]}
            for limit, counts in distribution.bins()
        ],
    }


def _flips(lines: Iterable[Labelled], settings: Settings, values: dict[str, str]) -> Iterator[Row]:
    outside = load_settings(**values).model_copy(update={"profiles": settings.profiles})

    # Only the profiles that the file uses: a path in one shape means nothing in another.
    @cache
    def changed(name: str | None) -> Profile:
        return Profiles(load_settings(profiles={name: values}) if name else outside)[name]

    for number, submission, label, _ in lines:
        before, after = (
            each.verdict().model_dump(mode="json", include={"action", "reason"})
            for each in (submission, replace(submission, profile=changed(submission.profile.name)))
        )
        if before != after:
            yield {
                "line": number,
                "document_id": submission.chunk.document_id,
                "chunk_index": submission.chunk.chunk_index,
                "label": label,
                "before": before,
                "after": after,
            }


def _show_distributions(distributions: Iterable[Row], *, suggest: bool) -> None:
    out = console()
    shown = suggested = False
    for row in distributions:
        setting = row["setting"]
        where = f" in profile {row['profile']}" if "profile" in row else ""
        out.print(Text.assemble((setting, "bold"), f"{where}: {MEANINGS[setting]}"))
        out.print(_histogram(row))
        if row["suggested"] and suggest:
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
    passes, fails = ("<", "≥") if rejects(row["setting"], 1, 1) else ("≤", ">")
    if row["setting"] in LOWER_LIMITS:
        passes, fails = "≥", "<"
    for entry in bins:
        if entry["limit"] is None:
            name = f"{passes} {bins[1]['limit']:g}"
        else:
            name = f"{fails} {entry['limit']:g}"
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
    name = (
        f"[profiles.{row['profile']}] {row['setting']}"
        if "profile" in row
        else variable(row["setting"])
    )
    change = f"{name}={best['limit']:g}"
    return f"Suggestion: {change} ({errors(best)}; now {errors(now)})."


def _show_flips(flips: Iterable[Row]) -> None:
    out = console()
    totals: Counter[str] = Counter()
    for flip in flips:
        before, after = (flip[key]["reason"] or flip[key]["action"] for key in ("before", "after"))
        if before == after:
            before, after = [f"{flip[key]['action']} ({after})" for key in ("before", "after")]
        change = f"{before} → {after}" + (f" ({flip['label']})" if flip["label"] else "")
        totals[change] += 1
        place = f"line {flip['line']}: {flip['document_id']} #{flip['chunk_index']}"
        out.print(f"{plain(place)}  {change}", soft_wrap=True)
    out.print(f"{counted(totals.total(), 'verdict')} would flip.", style="bold")
    for change, count in totals.most_common():
        out.print(f"{count:7,}  {change}")
