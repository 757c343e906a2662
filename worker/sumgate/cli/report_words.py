"""A report's figures in words, for the terminal and the page alike."""

from sumgate.operations.report_figures import PassRate, ReasonCost, Report, Spend

_ORDINALS = ("First attempt", "Second attempt", "Third attempt", "Later attempts")
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def percent(part: float, whole: float = 1) -> str:
    """Rounding never turns some into none, or most into all."""
    if not whole:
        return "-"
    text = f"{part / whole:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < part < whole else text


def money(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<0.0001"
    return f"{amount:,.2f}" if amount >= 1 or not amount else f"{amount:.4f}"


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


def counts(by_name: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in by_name.items())


def span(report: Report) -> str:
    day = "" if report.start.date() == report.end.date() else f"{report.end:%Y-%m-%d} "
    repeats = f", not counting {report.repeated_events:,} repeats" if report.repeated_events else ""
    return (
        f"{report.start:%Y-%m-%d %H:%M} to {day}{report.end:%H:%M} UTC; "
        f"{report.events:,} events{repeats}"
    )


def period(report: Report) -> str:
    size, unit = next(pair for pair in _UNITS if report.period_seconds % pair[0] == 0)
    count = report.period_seconds // size
    return unit if count == 1 else f"{count} {unit}s"


def clock(report: Report, start: str) -> str:
    """A period's start, as exact as its length needs."""
    if report.period_seconds >= 86400:
        return start[:10]
    day = "" if report.start.date() == report.end.date() else f"{start[5:10]} "
    return day + start[11 : 19 if report.period_seconds < 60 else 16]


def infrastructure(report: Report) -> str:
    return counts(
        {
            "outages met": report.outages,
            "dead letters": report.dead_letters,
            "duplicates": report.duplicates,
        }
    )
