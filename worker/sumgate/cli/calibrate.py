"""`sumgate calibrate`: set the thresholds from one's own answers."""

import json
import math
import shlex
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from sumgate.cli.options import Json, Sources, Word, Words, argument, option
from sumgate.cli.terminal import complain, display, print_rows, say
from sumgate.errors import SumgateError
from sumgate.files.reading import name_of
from sumgate.operations import labels
from sumgate.operations.calibration import SCALES, flips, survey
from sumgate.operations.comparison import wilson
from sumgate.operations.search import Scorecard
from sumgate.operations.submissions import Submission, read_lines
from sumgate.operations.wording import Row, counted, flipped, joined
from sumgate.settings.load import load_settings, variable

_BAR_COLUMNS = 20


def calibrate(
    file: Annotated[Word, argument("[FILE]", "Chunk results; - is standard input.")] = None,
    changes: Annotated[Words, option("--set NAME=VALUE", "List the verdicts it flips.")] = None,
    label_file: Annotated[
        Word, option("--labels FILE", "JSON lines or .csv with document_id, chunk_index and label.")
    ] = None,
    reviews: Annotated[bool, option("--reviews", "Take the reviewed chunks in Redis.")] = False,
    rate: Annotated[
        float | None,
        option("--false-alarms SHARE", "Find settings that refuse at most this share of the good."),
    ] = None,
    sources: Sources = None,
    as_json: Json = False,
) -> None:
    """Show how each measure is spread over your answers, beside its threshold.

    With answers labelled good or bad, in their metadata, by --labels or by --reviews, it also
    counts what each rule and each value would catch and wrongly refuse. No model is called.
    """
    if rate is not None and (changes or not 1e-6 <= rate < 1):
        raise SumgateError("--false-alarms takes a share such as 0.05, and no --set")
    if any((file, label_file, sources)) if reviews else file is None:
        raise SumgateError("give either a FILE of chunk results or --reviews")
    settings, unreadable = load_settings(), []

    def readable(file: str) -> Iterator[Submission]:
        has_any = False
        for line in read_lines(file, sources, settings, complain):
            if isinstance(line, Submission):
                has_any = True
                yield line
            else:
                unreadable.append(line["line"])
                complain("line {line} skipped: {error}".format_map(line))
        if not has_any:
            raise SumgateError(f"{name_of(file)} has no chunk result")

    if file is None:
        answers = labels.from_reviews(settings, complain)
    else:
        answers = labels.labelled(readable(file), label_file, settings, complain)
    if changes:
        _print_flips(flips(answers, settings, changes), as_json)
    else:
        _print_survey(answers, rate, as_json, asked=any((rate, label_file, reviews)))
    raise typer.Exit(1 if unreadable else 0)


def _print_flips(found: Iterable[Row], as_json: bool) -> None:
    count = 0
    for flip in found:
        label = flip["label"] and f"labelled {flip['label']}"
        say(as_json, flip, joined(f"line {flip['line']}: {flipped(flip)}", label))
        count += 1
    if not as_json:
        print(f"{counted(count, 'verdict')} would flip.")


def _print_survey(
    answers: Iterable[Submission], rate: float | None, as_json: bool, *, asked: bool
) -> None:
    """Unless the rules' record was `asked` for, JSON leaves it out: each line then has one form."""
    scorecards: dict[str | None, Scorecard] = {}

    def scored(answer: Submission) -> Submission:
        if answer.label:
            scorecards.setdefault(answer.profile.name, Scorecard(answer.profile, rate)).add(answer)
        return answer

    measures, cards = survey(map(scored, answers)), [card.row() for card in scorecards.values()]
    if asked and not cards:
        raise SumgateError("no answer is labelled good or bad; see --labels")
    if as_json:
        print_rows(as_json, measures + cards if asked else measures)
        return
    for row in measures:
        display(_histogram(row), f"{row['setting']}{_where(row)}: {SCALES[row['setting']].meaning}")
        # These suggestions weigh both errors alike, and could contradict those for a rate.
        if row["suggested"] and rate is None:
            print(f"  Suggestion: {_suggestion(row)}")
    for card in cards:
        display(card["rules"], f"Rules{_where(card)}: bad answers caught, and good ones refused")
        print(f"Now: {_outcome(card, card)}.", *_advice(card), sep="\n")


def _where(row: Row) -> str:
    return f" in profile {row['profile']}" if "profile" in row else ""


def _histogram(row: Row) -> list[Row]:
    """A row's errors are those that there would be with the limit at its value."""
    rows, most = [], max(entry["answers"] for entry in row["bins"])
    counts = ["answers", "good", "bad", "false_rejections", "misses"]
    for entry in row["bins"]:
        limit = entry["limit"]
        value = "passes all" if limit is None else f"{SCALES[row['setting']].rejecting} {limit:g}"
        rows.append(
            {
                "value": value + (" (the limit)" if limit == row["current"]["limit"] else ""),
                # Rounded up, so that a single answer far from the rest still shows.
                "spread": "█" * math.ceil(entry["answers"] / most * _BAR_COLUMNS),
                **{name: entry.get(name) for name in counts[: 5 if row["suggested"] else 1]},
            }
        )
    return rows


def _suggestion(row: Row) -> str:
    now, best = row["current"], row["suggested"]
    errors = "{false_rejections:,} false, {misses:,} missed".format_map
    if best == now:
        return f"keep {now['limit']:g} ({errors(now)}); no value errs less."
    change = " ".join(_assignments({row["setting"]: best["limit"]}, row.get("profile")))
    return f"{change} ({errors(best)}; now {errors(now)})."


def _outcome(counts: Row, card: Row) -> str:
    def part(count: int, whole: int, what: str) -> str:
        low, high = wilson(count / whole, whole) if whole else (0, 1)
        return f"{count:,} of {whole:,} {what} ({low:.0%} to {high:.0%})"

    caught = part(counts["caught"], card["bad"], "bad caught")
    return f"{caught}, {part(counts['refused'], card['good'], 'good refused')}"


def _advice(card: Row) -> Iterator[str]:
    if not (advice := card["advice"]):
        return
    if needed := advice.get("labels_needed"):
        yield "Too few labels to tell: that needs {good:,} good and {bad:,} bad.".format(**needed)
        return
    yield "For that rate:" if advice["reached"] else "No settings reach that rate. The nearest:"
    yield from _assignments(advice["settings"], card.get("profile")) or ["keep your settings"]
    yield f"Then: {_outcome(advice, card)}."
    yield f"On answers left out of the choice: {_outcome(advice['unseen'], card)}."


def _assignments(settings: Row, profile: str | None) -> list[str]:
    """For a shell or `.env`, or for a profile's table in sumgate.toml."""
    if not profile:
        return [f"{variable(name)}={shlex.quote(json.dumps(it))}" for name, it in settings.items()]
    # A flat JSON object with = for its colons is a TOML table.
    lines = [
        f"{name} = {json.dumps(it, separators=(', ', ' = '))}" for name, it in settings.items()
    ]
    return [f"[profiles.{profile}]", *lines] if lines else []
