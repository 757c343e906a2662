"""A report as one HTML page. It has no script and loads nothing."""

from importlib.resources import files
from math import ceil

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sumgate.cli.reporting import words
from sumgate.cli.terminal import plain
from sumgate.operations.report.figures import Report


def render_page(report: Report) -> str:
    environment = Environment(
        autoescape=True,
        # Markup is what the template's own macros return.
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    template = environment.from_string(_text("page.html"))
    return template.render(
        report=report,
        words=words,
        style=Markup(_text("page.css")),
        top=_axis_top(max(period.attempts for period in report.periods)),
    )


def _axis_top(highest: int) -> int:
    """A round number whose half is whole."""
    step: int = 2 * 10 ** max(len(str(highest)) - 2, 0)
    return max(ceil(highest / step), 1) * step


def _text(name: str) -> str:
    return files("sumgate.cli.reporting").joinpath(name).read_text(encoding="utf-8")
