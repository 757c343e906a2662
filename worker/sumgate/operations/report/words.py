"""A report's figures in words, for the terminal and the page alike."""

from math import floor, log10

from sumgate.operations.report.comparison import MIN_DOCUMENTS, Figure, Interval, Side, Standing
from sumgate.operations.report.costs import PassRate, ReasonCost, Report, Spend
from sumgate.operations.wording import counted, money, tally

_ORDINALS = ("First attempt", "Second attempt", "Third attempt", "Later attempts")
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))

FIGURES = {
    "first_pass": "First-try pass rate",
    "accepted": "Accepted in the end",
    "warnings": "Warnings per 100 chunks",
    "unsupported": "Unsupported claims per 100 chunks",
    "length": "Length in tokens",
    "calls": "Calls per accepted chunk",
    "tokens": "Tokens per accepted chunk",
    "money": "Cost per accepted chunk",
}
_SHARES = ("first_pass", "accepted")


def spent(spend: Spend) -> str:
    cost = "" if spend.money is None else f", costing {money(spend.money)}"
    return f"{spend.tokens:,} tokens{cost}"


def tokens_of(cost: ReasonCost) -> str:
    """A reason that has a share and no tokens was not free: its tokens are not known."""
    return "?" if cost.share and not cost.spend.tokens else f"{cost.spend.tokens:,}"


def money_of(cost: ReasonCost) -> str:
    unknown = cost.estimated_share or not cost.spend.tokens
    return "?" if cost.share and unknown and not cost.spend.money else money(cost.spend.money or 0)


def ordinal(rate: PassRate) -> str:
    return _ORDINALS[rate.generation - 1]


def span(report: Report) -> str:
    day = "" if report.start.date() == report.end.date() else f"{report.end:%Y-%m-%d} "
    repeats = f", not counting {report.repeated_events:,} repeats" if report.repeated_events else ""
    return (
        f"{report.start:%Y-%m-%d %H:%M} to {day}{report.end:%H:%M} UTC; "
        f"{report.events:,} events{repeats}"
    )


def period(report: Report) -> str:
    size, unit = next(pair for pair in _UNITS if report.period_seconds % pair[0] == 0)
    return counted(report.period_seconds // size, unit).removeprefix("1 ")


def clock(report: Report, start: str) -> str:
    """A period's start, as exact as its length needs."""
    if report.period_seconds >= 86400:
        return start[:10]
    day = "" if report.start.date() == report.end.date() else f"{start[5:10]} "
    return day + start[11 : 19 if report.period_seconds < 60 else 16]


def infrastructure(report: Report) -> str:
    return tally(
        {
            "outages met": report.outages,
            "dead letters": report.dead_letters,
            "duplicates": report.duplicates,
        }
    )


def size(side: Side) -> str:
    return f"{side.chunks:,} in {counted(side.documents, 'document')}"


def shared(side: Side) -> str:
    count = side.shared_documents
    return "" if count is None else f"{counted(count, 'document')} in both"


def number(name: str, value: float, sign: str = "") -> str:
    """A share is in percent, and a difference of shares in points."""
    if name == "money":
        places = max(2 - floor(log10(abs(value))), 2) if value else 2
    else:
        places = {"calls": 2, "tokens": 0}.get(name, 1)
    return f"{100 * value if name in _SHARES else value:{sign}z,.{places}f}"


def value(name: str, figure: Figure) -> str:
    return "?" if figure.value is None else number(name, figure.value) + "%" * (name in _SHARES)


def interval(name: str, figure: Interval, sign: str = "") -> str:
    if figure.low is None or figure.high is None:
        return ""
    return f"({number(name, figure.low, sign)} to {number(name, figure.high, sign)})"


def gap(name: str, figure: Figure) -> str:
    found = figure.difference
    if found is None or found.value is None:
        return ""
    return f"{number(name, found.value, '+')} {interval(name, found, '+')}"


def conclusion(first: Side, side: Side) -> str:
    start = f"{side.label} against {first.label}"
    if min(first.documents, side.documents) < MIN_DOCUMENTS:
        return f"{start}: too little data to tell; each needs {MIN_DOCUMENTS} documents."
    found = []
    for standing in (Standing.BETTER, Standing.WORSE):
        if names := [FIGURES[n] for n, it in side.figures.items() if it.standing is standing]:
            found.append(f"{standing} in {', '.join(names).lower()}")
    unclear = "too little data to tell which is better; any difference lies within the intervals"
    return f"{start}: {'; '.join(found) or unclear}."
