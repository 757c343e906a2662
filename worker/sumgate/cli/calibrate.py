"""`sumgate calibrate`: set the thresholds from one's own answers."""

import json
import math
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from sumgate.cli.options import Json, Sources
from sumgate.cli.terminal import complain, console, figures, fixed, plain, print_json, table
from sumgate.errors import SettingsError, SumgateError
from sumgate.files.reading import name_of
from sumgate.operations.intervals import wilson
from sumgate.operations.submissions import Flip, Row, Submission, Unreadable, read_lines
from sumgate.operations.tuning import labels
from sumgate.operations.tuning.calibration import flips, survey
from sumgate.operations.tuning.measures import SCALES
from sumgate.operations.wording import counted
from sumgate.rules.settings import RuleSettings
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings, variable

_BAR_COLUMNS = 22
_COUNTS = {
    "answers": "All",
    "good": "Good",
    "bad": "Bad",
    "false_rejections": "False",
    "misses": "Missed",
}


def calibrate(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Chunk results; - is standard input.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="List the verdicts that this would flip."),
    ] = None,
    as_json: Json = False,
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
    if rate is not None and not 1e-6 <= rate < 1:
        raise SumgateError(f"--false-alarms takes a share such as 0.05, not {rate:g}")
    if rate is not None and changes:
        raise SumgateError("choose one of --set and --false-alarms")
    if label_file == "-" and "-" in (file, sources):
        raise SumgateError("--labels: only one file can come from standard input")
    if any((file, label_file, sources)) if reviews else file is None:
        raise SumgateError("give either a FILE of chunk results or --reviews")
    settings = load_settings()
    unreadable: list[int] = []
    if file is None:
        answers = labels.from_reviews(settings, complain)
    elif label_file is None:
        answers = labels.from_metadata(_readable(file, sources, settings, unreadable))
    else:
        lines = _readable(file, sources, settings, unreadable)
        answers = labels.from_file(lines, label_file, settings, complain)
    if changes:
        _print_flips(flips(answers, settings, _parse(changes)), as_json=as_json)
    else:
        _print_survey(answers, rate, as_json=as_json, asked=any((rate, label_file, reviews)))
    if unreadable:
        raise typer.Exit(1)


def _readable(
    file: str, sources: str | None, settings: Settings, skipped: list[int]
) -> Iterator[Submission]:
    empty = True
    for line in read_lines(file, sources, settings, complain):
        if isinstance(line, Unreadable):
            skipped.append(line.number)
            complain(f"line {line.number} skipped: {line.error}")
        else:
            empty = False
            yield line
    if empty:
        raise SumgateError(f"{name_of(file)} has no chunk result")


def _parse(changes: list[str]) -> dict[str, str]:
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


def _print_flips(found: Iterable[tuple[Submission, Flip]], *, as_json: bool) -> None:
    totals: Counter[str] = Counter()
    for answer, flip in found:
        label = f", labelled {answer.label}" if answer.label else ""
        totals[f"{flip.before} → {flip.after}{label}"] += 1
        if as_json:
            verdicts = {"before": flip.before._asdict(), "after": flip.after._asdict()}
            print_json({"line": answer.number, **flip._asdict(), "label": answer.label} | verdicts)
        else:
            print(plain(f"line {answer.number}: {flip}{label}"))
    if not as_json:
        print(f"{counted(totals.total(), 'verdict')} would flip.")
        for change, count in totals.most_common():
            print(f"{count:7,}  {change}")


def _print_survey(
    answers: Iterable[Submission], rate: float | None, *, as_json: bool, asked: bool
) -> None:
    """Unless the rules' record was `asked` for, JSON leaves it out: each line then has one form."""
    measures, cards = survey(answers, rate)
    if asked and not cards:
        raise SumgateError("no answer is labelled good or bad; see --labels")
    if as_json:
        for row in measures + cards if asked else measures:
            print_json(row)
        return
    out = console()
    # The histograms' suggestions weigh both errors alike, and could contradict those for a rate.
    for block in _measures(measures, suggest=rate is None):
        out.print(block)
    for card in cards:
        for block in _scorecard(card):
            out.print(block, soft_wrap=isinstance(block, str))


def _where(row: Row) -> str:
    return f" in profile {row['profile']}" if "profile" in row else ""


def _measures(rows: list[Row], *, suggest: bool) -> Iterator[RenderableType]:
    for row in rows:
        meaning = SCALES[row["setting"]].meaning
        yield Text.assemble((row["setting"], "bold"), f"{_where(row)}: {meaning}")
        yield _histogram(row)
        if row["suggested"] and suggest:
            yield _suggestion(row)
        yield ""
    if not rows:
        yield "No answer had any text to measure."
    elif any(row["suggested"] for row in rows):
        yield "False and Missed: good answers rejected, and bad ones that no rule stops,"
        yield "if the limit stood at the start of that row."
    else:
        yield 'For suggestions, give both good and bad answers a "label" in their metadata.'


def _histogram(row: Row) -> Table:
    counts = list(_COUNTS) if "misses" in row["current"] else ["answers"]
    bins, rows = row["bins"], list[Iterable[object]]()
    most = max(entry["answers"] for entry in bins)
    fails = SCALES[row["setting"]].rejecting
    passes = {"≥": "<", ">": "≤", "<": "≥"}[fails]
    for entry in bins:
        limit = entry["limit"]
        if limit == row["current"]["limit"]:
            rows.append(("limit", Text(f"{limit:g} ".ljust(_BAR_COLUMNS, "─"), "yellow")))
        name = f"{passes} {bins[1]['limit']:g}" if limit is None else f"{fails} {limit:g}"
        rows.append((name, _bar(entry, most), *map(entry.get, counts)))
    columns = [fixed("Value"), fixed(width=_BAR_COLUMNS), *figures(*(_COUNTS[n] for n in counts))]
    return table(columns, rows)


def _bar(entry: Row, most: int) -> Text:
    """Rounded up, so that a single answer far from the rest still shows."""
    unlabelled = entry["answers"] - entry["good"] - entry["bad"]
    parts = [(entry["good"], "█", "green"), (entry["bad"], "▒", "red"), (unlabelled, "█", "")]
    room = _BAR_COLUMNS - len(parts) + 1
    return Text.assemble(*((sign * math.ceil(n / most * room), style) for n, sign, style in parts))


def _suggestion(row: Row) -> str:
    now, best = row["current"], row["suggested"]
    errors = "{false_rejections:,} false, {misses:,} missed".format_map
    if best == now:
        return f"Suggestion: keep {now['limit']:g} ({errors(now)}); no value errs less."
    change = " ".join(_assignments({row["setting"]: best["limit"]}, row.get("profile")))
    return f"Suggestion: {change} ({errors(best)}; now {errors(now)})."


def _scorecard(card: Row) -> Iterator[RenderableType]:
    answers = f"{card['good']:,} good and {card['bad']:,} bad answers"
    yield Text(f"\nRules{_where(card)}, on {answers}", "bold")
    columns = [fixed("Rule"), fixed("Severity"), *figures("Caught", "Alone", "Refused")]
    rows = [rule.values() for rule in card["rules"]]
    yield table(columns, rows) if rows else "No rule fired."
    yield "Caught: bad answers. Alone: those that no other rule stops. Refused: good ones."
    yield f"Now: {_outcome(card, card)}."
    if card["advice"]:
        yield from _advice(card["advice"], card)


def _outcome(counts: Row, row: Row) -> str:
    def part(count: int, whole: int, what: str) -> str:
        low, high = wilson(count / whole, whole) if whole else (0, 1)
        return f"{count:,} of {whole:,} {what} ({low:.0%} to {high:.0%})"

    caught = part(counts["caught"], row["bad"], "bad caught")
    return f"{caught}, {part(counts['refused'], row['good'], 'good refused')}"


def _advice(advice: Row, row: Row) -> Iterator[str]:
    aim = f"at most {100 * advice['false_alarms']:g}% false alarms"
    if needed := advice.get("labels_needed"):
        yield (
            f"Too few labels to tell: settings for {aim} need "
            f"{needed['good']:,} good and {needed['bad']:,} bad answers."
        )
        return
    if not advice["reached"]:
        yield f"No settings were found for {aim}. The nearest:"
    elif advice["settings"]:
        yield f"For {aim}:"
    else:
        yield f"For {aim}, keep your settings: no change is borne out by these labels."
        return
    yield from _assignments(advice["settings"], row.get("profile"))
    yield f"Then: {_outcome(advice, row)}."
    yield f"On answers left out of the choice: {_outcome(advice['unseen'], row)}."


def _assignments(settings: Row, profile: str | None) -> Iterator[str]:
    """For a shell or `.env`, or for a profile's table in sumgate.toml."""
    if profile:
        yield f"[profiles.{profile}]"
    for name, value in settings.items():
        if not profile:
            yield f"{variable(name)}={shlex.quote(json.dumps(value))}"
        elif isinstance(value, dict):
            yield f"{name} = {{ " + ", ".join(f'"{k}" = "{v}"' for k, v in value.items()) + " }"
        else:
            yield f"{name} = {value}"
