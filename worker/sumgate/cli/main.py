"""The `sumgate` command.

A command's module is imported only when that command is invoked. So `sumgate judge` never imports
Redis, Celery or aiohttp. To keep `--help` quick, this module imports all else late too.
"""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sumgate.errors import SumgateError

# Each command: the module of this package with the function of that name, and its line in --help.
COMMANDS = {
    "judge": ("judge", "Judge a file of chunk results, with no Redis and no model."),
    "run": ("run", "Run a file through the whole pipeline, on a private Redis and worker."),
    "summarize": ("summarize", "Summarise documents with the model, through the whole pipeline."),
    "explain": (
        "explain",
        "Show why a chunk gets its verdict, with what the rules saw marked in the text.",
    ),
    "calibrate": (
        "calibrate",
        "Show how each measure is spread over your answers, beside its threshold.",
    ),
    "rules": ("rule_list", "List each rule with its severity, thresholds and meaning."),
    "worker": ("services", "Run the worker in the foreground, with JSON logs on standard output."),
    "health": (
        "services",
        "Exit with 0 if a worker on this host is alive and in touch with Redis, else with 1.",
    ),
    "doctor": ("doctor", "Check Redis, the workers, the model and the translator."),
    "submit": ("messages", "Put a file's chunk results on the input."),
    "results": ("messages", "Print the output's records as JSON lines."),
    "status": ("status", "Show the backlog, rate, outcomes, top reasons, workers and breakers."),
    "show": ("show", "Show each attempt at a document's chunks, with its answer and findings."),
    "dead": ("dead", "List, export or purge dead letters."),
    "retry": ("retry", "Drive failed and held chunks again, with their attempts anew."),
    "release": ("retry", "Accept held chunks as they are."),
    "export": (
        "retry",
        "Print failed chunks with their last answers, as input for judge, explain and calibrate.",
    ),
    "pause": ("flow", "Stop every worker from taking work from a queue."),
    "resume": ("flow", "Let a queue go on."),
    "wait": ("batches", "Wait until a run has ended, and print its counts."),
    "cancel": (
        "batches",
        "Stop spending on a run: its chunks that need a call fail, and its documents are published",
    ),
    "forget": (
        "forget",
        "Erase a document's text from Redis: its state, records, requests, dead letters and input.",
    ),
    "groups": ("flow", "List the consumer groups, or remove one that was abandoned."),
    "report": ("report", "Say what the rejections cost, and what to look at first."),
    "metrics": ("services", "Serve the whole fleet's figures to Prometheus."),
    "schemas": (
        "messages",
        "Write JSON Schemas for input, results, regeneration requests and events.",
    ),
}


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
    try:
        app(prog_name="sumgate")
    except SumgateError as error:
        from sumgate.cli.terminal import complain

        complain(str(error))
        sys.exit(2)
