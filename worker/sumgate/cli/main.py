"""The `sumgate` command.

A command's module is imported only when that command is invoked. So `sumgate judge` never imports
Redis, Celery or aiohttp. To keep `--help` quick, this module imports all else late too.
"""

import atexit
import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sumgate.errors import SumgateError

# What a user wants to do, and its commands. Each has the module of this package with the function
# of that name, and its line in --help, with which that function's docstring begins.
GROUPS = {
    "Try it on a file": {
        "judge": ("judge", "Judge a file of chunk results, with no Redis and no model."),
        "run": ("run", "Run a file through the whole pipeline, on a private Redis and worker."),
        "summarize": ("summarize", "Summarise documents with the model."),
    },
    "Understand and tune the rules": {
        "explain": ("judge", "Show why a chunk gets its verdict."),
        "rules": ("judge", "List each rule with its severity, thresholds and meaning."),
        "calibrate": ("calibrate", "Show how each measure is spread over your answers."),
        "report": ("report", "Say what the rejections cost, and what to look at first."),
        "export": ("documents", "Print failed chunks with their last answers."),
    },
    "Run the service": {
        "worker": ("services", "Run the worker in the foreground."),
        "serve": ("services", "Serve the HTTP API, and a page to review held chunks."),
        "metrics": ("services", "Serve the whole fleet's figures to Prometheus."),
        "health": ("services", "Exit with 0 if a worker on this host is alive."),
        "doctor": ("services", "Check Redis, the workers and every back end."),
    },
    "Send work and get results": {
        "submit": ("messages", "Put a file's chunk results on the input."),
        "results": ("messages", "Print the output's records as JSON lines."),
        "wait": ("status", "Wait until a run has ended, and print its counts."),
        "cancel": ("status", "Stop spending on a run."),
        "schemas": ("messages", "Write JSON Schemas."),
    },
    "See what is happening": {
        "status": ("status", "Show the backlog, rate, outcomes, top reasons and workers."),
        "show": ("documents", "Show each attempt at a document's chunks."),
        "dead": ("messages", "List, export or purge dead letters."),
        "groups": ("status", "List the consumer groups, or remove one that was abandoned."),
    },
    "Step in": {
        "retry": ("documents", "Drive failed and held chunks again, with their attempts anew."),
        "review": ("review", "Go through held chunks: accept, edit, regenerate or reject each."),
        "release": ("documents", "Accept held chunks as they are."),
        "pause": ("status", "Stop every worker from taking work from a queue."),
        "resume": ("status", "Let a queue go on."),
        "forget": ("documents", "Erase a document's text from Redis."),
    },
}
COMMANDS = {name: row for group in GROUPS.values() for name, row in group.items()}


def load_command(name: str) -> Any:
    """Imports the command's module and returns it as a Click command."""
    module, _ = COMMANDS[name]
    single = typer.Typer(add_completion=False, rich_markup_mode=None)
    single.command(name)(getattr(import_module(f"sumgate.cli.{module}"), name))
    return typer.main.get_command(single)


class _LazyGroup(TyperGroup):
    """Lists a placeholder for each command, and swaps in the real one when it is invoked."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, load_command(name) if name else None, rest

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, group in GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in group.items()])


app = typer.Typer(
    cls=_LazyGroup,
    help="A quality gate for LLM summaries.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _name, (_, _help) in COMMANDS.items():
    app.command(_name, help=_help)(lambda: None)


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


def main() -> None:
    # Much of a short command's time went to looking for garbage, among its imports and at its exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        # Users' text may be in a script that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="sumgate")
    except SumgateError as error:
        from sumgate.cli.terminal import complain

        complain(str(error))
        sys.exit(2)
