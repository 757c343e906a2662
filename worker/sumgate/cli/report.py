"""`sumgate report`: what the rejections cost, as the same tables in a terminal and on a page."""

import re
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from jinja2 import Environment, PackageLoader

from sumgate.cli.options import Json, Word, Words, argument, option
from sumgate.cli.terminal import complain, in_a_line, print_json, print_rows
from sumgate.errors import SumgateError
from sumgate.models.verdict import Reason
from sumgate.operations.comparison import MEASURES
from sumgate.operations.ledger import Scope, events_in, parse_prices
from sumgate.operations.report import build_report
from sumgate.operations.wording import Row, label, money, percent, plain, span, tally
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

_AGE = re.compile(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_ORDINALS = ("First attempt", "Second attempt", "Third attempt", "Later attempts")


def report(
    logs: Annotated[
        Words, argument("[LOG]...", "Log files or -. With none, Redis is read.")
    ] = None,
    by: Annotated[Words, option("--by KEY", "Break down by document_id or a metadata key.")] = None,
    compare: Annotated[
        Words,
        option(
            "--compare KEY", "Say which is better: metadata.KEY, model, profile, run, language."
        ),
    ] = None,
    price: Annotated[
        Words, option("--price [MODEL=]IN/OUT", "Of a million prompt and completion tokens.")
    ] = None,
    run: Annotated[Words, option("--run ID", "Only this run.")] = None,
    since: Annotated[Word, option("--since TIME", "From 2026-03-14T09:30, in UTC, or 2h.")] = None,
    until: Annotated[Word, option("--until TIME", "Before this time.")] = None,
    html: Annotated[Path | None, option("--html FILE", "Also write a page with charts.")] = None,
    as_json: Json = False,
) -> None:
    """Say what the rejections cost, and what to look at first.

    --by, --compare, --price and --run may be repeated.
    """
    if html and html.resolve() in (Path(log).resolve() for log in logs or ()):
        raise SumgateError(f"--html {html} would overwrite the log")
    times = _time("--since", since), _time("--until", until)
    scope = Scope(by or (), compare or (), parse_prices(price or ()), run or (), *times)
    logged = chain.from_iterable(events_in(log, complain) for log in logs or ())
    figures = build_report(logged if logs else Store(load_settings()).events.retained(), scope)
    if as_json:
        print_json(figures)
    else:
        _print(figures)
    if html:
        try:
            html.write_text(_page(figures), encoding="utf-8")
        except OSError as error:
            raise SumgateError(f"cannot write {html}: {error.strerror}") from None


def _time(name: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if age := _AGE.fullmatch(text):
            return datetime.now(UTC) - timedelta(seconds=float(age[1]) * _SECONDS[age[2]])
        time = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        forms = "write a time as 2026-03-14 or 2026-03-14T09:30, or an age as 30m, 2h or 7d"
        raise SumgateError(f"{name} {text}: {forms}") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _print(report: Row) -> None:
    for title, rows in _tables(report).items():
        print_rows(False, (row | {"bar": None} for row in rows), title)
    print("", *map(plain, _notes(report)), sep="\n")


def _page(report: Row) -> str:
    """One file, which has no script and loads nothing."""
    environment = Environment(loader=PackageLoader("sumgate.cli", "."), autoescape=True)
    environment.filters |= {"label": label, "span": span, "words": lambda it: plain(in_a_line(it))}
    values = {"tables": _tables(report), "notes": _notes(report), "reasons": Reason}
    return environment.get_template("report.html").render(report=report, **values)


def _notes(report: Row) -> list[str]:
    compared = (note for comparison in report["comparisons"] for note in comparison["notes"])
    return list(dict.fromkeys([*report["notes"], *compared]))


def _tables(report: Row) -> dict[str, list[Row]]:
    """By title. A row's `bar` is drawn on the page: the share of each colour, in order."""
    period = f"{report['start'][:16]} to {report['end'][:16]} UTC".replace("T", " ", 2)
    tables = {f"{report['events']:,} events, {period}": _totals(report)}
    tables[f"What to fix first, ranked by {report['ranked_by']}"] = [
        _reason(cost) for cost in report["reasons"]
    ]
    for grouping in report["groupings"]:
        tables[f"By {grouping['by']}"] = [_slice(one) for one in grouping["slices"]]
    for comparison in report["comparisons"]:
        tables[f"Compared by {comparison['by']}"] = _sides(comparison["sides"])
    return tables


def _totals(report: Row) -> list[Row]:
    def row(what: str, words: str, part: int = 0, whole: int = 0) -> Row:
        share = {"share": percent(part, whole), "bar": {"accent": part / whole}} if whole else {}
        return {"what": what, "count": words, **share}

    def spent(spend: Row) -> str:
        cost = "" if spend["money"] is None else f", costing {money(spend['money'])}"
        return f"{spend['tokens']:,} tokens{cost}" if spend["tokens"] else "no usage is known"

    rows = []
    for name, good in ("chunks", "accepted"), ("documents", "complete"):
        counts = report[name]
        rows.append(row(label(name), tally(counts), counts[good], sum(counts.values())))
    for rate in report["pass_rates"]:
        passed = "{passed:,} of {answers:,} passed".format_map(rate)
        rows.append(row(_ORDINALS[rate["generation"] - 1], passed, rate["passed"], rate["answers"]))
    rows += [row("Warnings", tally(report["warnings"])), row("Spent", spent(report["spent"]))]
    for name in ("rejected", "translations", "cached", "reasoning"):
        part = report.get(name) or {"tokens": report[f"{name}_tokens"], "money": None}
        if part["tokens"]:
            rows.append(
                row(f"of that, {name}", spent(part), part["tokens"], report["spent"]["tokens"])
            )
    apart = {it.replace("_", " "): report[it] for it in ("outages", "dead_letters", "duplicates")}
    return [*rows, row("Infrastructure", tally(apart))]


def _reason(cost: Row) -> Row:
    reason, spend, estimated = cost["reason"], cost["spend"], cost["estimated_share"]
    # One that has a share was not free: its attempts lack usage, or their models a price.
    unpriced = cost["share"] and spend["money"] == 0 and (estimated or not spend["tokens"])
    return {
        "reason": reason,
        "share": ("~" if estimated else "") + percent(cost["share"]),
        "bar": {reason: cost["share"] - estimated, f"{reason} estimated": estimated},
        "times": cost["count"],
        "tokens": "?" if cost["share"] and not spend["tokens"] else spend["tokens"],
        "money": "?" if unpriced else spend["money"] and money(spend["money"]),
        "look_at": cost["look_at"] + (f" ({tally(cost['rules'])})" if cost["rules"] else ""),
    }


def _slice(one: Row) -> Row:
    return {
        "name": one["label"],
        "status": one.get("status"),
        "first_pass": percent(one["first_passed"], one["first_answers"]),
        **{name: one[name] for name in ("attempts", "warnings", "tokens")},
        "money": one["money"] and money(one["money"]),
        "bar": {reason: count / one["attempts"] for reason, count in one["reasons"].items()},
        "commonest_reasons": dict(islice(one["reasons"].items(), 3)),
    }


def _sides(sides: list[Row]) -> list[Row]:
    """Each figure of each side, and its difference from the first side's."""
    rows: list[Row] = []
    for side in sides:
        size = f"{side['chunks']:,} in {side['documents']:,} documents"
        rows.append({"figure": "" if rows else "Chunks", "side": side["label"], "value": size})
    for name in sides[0]["figures"] if sides else ():
        measure, most = MEASURES[name], max(side["figures"][name]["high"] or 0 for side in sides)
        for side in sides:
            figure = side["figures"][name]
            low, high = (figure[end] / most if figure[end] else 0 for end in ("low", "high"))
            row = {"figure": measure.title if side is sides[0] else "", "side": side["label"]}
            drawn = {
                "value": _interval(figure, measure.form),
                "bar": {"": low, "accent": high - low},
            }
            gap = figure["difference"] and _interval(figure["difference"], "+" + measure.form)
            rows.append(row | drawn | {"difference": gap, "standing": figure["standing"]})
    return rows


def _interval(figure: Row, form: str) -> str:
    if figure["low"] is None:
        return "?" if figure["value"] is None else format(figure["value"], form)
    return f"{figure['value']:{form}} ({figure['low']:{form}} to {figure['high']:{form}})"
