"""The `sumgate` command.

Command modules import the rest of sumgate inside their functions, so that `--help` is quick.
"""

import sys
from typing import Annotated

import typer

from sumgate.cli import doctor, metrics, schemas, streams, worker
from sumgate.cli.judging import calibrate, explain, judge
from sumgate.cli.operating import batches, dead, forget, groups, queues, retry, show, status
from sumgate.cli.reporting import report
from sumgate.cli.running import run, summarize
from sumgate.cli.terminal import complain
from sumgate.errors import SumgateError

app = typer.Typer(
    help="A quality gate for LLM summaries.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("sumgate", version("sumgate"))
        raise typer.Exit


@app.callback()
def _commands(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Settings come from SUMGATE_* variables, .env or sumgate.toml."""


app.command()(judge.judge)
app.command()(run.run)
app.command()(summarize.summarize)
app.command()(explain.explain)
app.command()(calibrate.calibrate)
app.command()(worker.worker)
app.command()(worker.health)
app.command()(doctor.doctor)
app.command()(streams.submit)
app.command()(streams.results)
app.command()(status.status)
app.command()(show.show)
app.command()(dead.dead)
app.command()(retry.retry)
app.command()(retry.release)
app.command()(retry.export)
app.command()(queues.pause)
app.command()(queues.resume)
app.command()(batches.wait)
app.command()(batches.cancel)
app.command()(forget.forget)
app.command()(groups.groups)
app.command()(report.report)
app.command()(metrics.metrics)
app.command()(schemas.schemas)


def main() -> None:
    try:
        app(prog_name="sumgate")
    except SumgateError as error:
        complain(str(error))
        sys.exit(2)
