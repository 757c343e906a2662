"""`sumgate wait` and `sumgate cancel`: for a nightly batch."""

import math
import time
from dataclasses import asdict
from typing import Annotated

import typer

from sumgate.cli.options import Json
from sumgate.cli.progress import ProgressDisplay
from sumgate.cli.terminal import complain, say
from sumgate.errors import StoreUnavailable, SumgateError
from sumgate.operations import runs
from sumgate.operations.fleet import open_store, problems
from sumgate.operations.parked import unknown_run
from sumgate.operations.runs import POLL_SECONDS, Progress, RunWatch
from sumgate.operations.wording import counted, joined, span, tally
from sumgate.store.store import Store

FLAWED, TIMED_OUT = 1, 3

Run = Annotated[str, typer.Option("--run", metavar="ID", help="The chunks' run_id.")]


def wait(
    run: Run,
    expect: Annotated[
        int | None,
        typer.Option(min=1, metavar="CHUNKS", help="The run is not over before so many have come."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="Then give up."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Wait until a run has ended, and print its counts.

    The exit status is 0 if every chunk was accepted and every document is complete; 1 if not, or if
    there are dead letters or it was cancelled; 2 for an unknown run; 3 when the time is up.
    """
    if timeout is not None and math.isnan(timeout):
        raise SumgateError("--timeout: give a number of seconds")
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    store, display = open_store(), ProgressDisplay(quiet=0)
    display.start()
    try:
        progress = _follow(store, run, expect, deadline, display)
    finally:
        display.stop()
    status = TIMED_OUT if progress.state != "finished" else 0 if progress.flawless else FLAWED
    verdict = {"unknown": "has not begun", "running": "is still running", "finished": "has ended"}
    say(
        as_json,
        asdict(progress) | {"exit_status": status},
        f"run {run} {joined(verdict[progress.state], progress.cancelled and 'cancelled')}",
        f"chunks        {tally(progress.chunks)}" + (f"; {expect:,} expected" if expect else ""),
        f"documents     {tally(progress.documents)}",
        f"dead letters  {progress.dead_letters:,}",
        f"duplicates    {progress.duplicates:,}",
    )
    raise typer.Exit(status)


def cancel(run: Run, as_json: Json = False) -> None:
    """Stop spending on a run: its chunks that need a call fail, and its documents are published.

    Answers that pass are still accepted. `sumgate retry --run ID` takes the run up again.
    """
    done = runs.cancel(open_store(), run)
    ended = counted(done.chunks, "waiting chunk")
    say(as_json, done._asdict(), f"run {run} is cancelled; ended {ended}")
    if done.unread:
        complain("some of its messages are still unread; they will be judged, but cause no call")


def _follow(
    store: Store, run: str, expect: int | None, deadline: float, display: ProgressDisplay
) -> Progress:
    watch, started = RunWatch(store, run, expect), time.monotonic()
    while True:
        late = time.monotonic() >= deadline
        try:
            progress = watch.look()
            if progress.state == "unknown" and expect is None:
                raise unknown_run(run)
            if progress.state == "finished" or late:
                return progress
            line = _line(progress, time.monotonic() - started)
            troubles = problems(store.fleet.overview(), store.settings)
            ended = progress.received - progress.chunks["open"]
            display.show(line, *troubles, done=ended, total=expect)
        except StoreUnavailable as error:
            # A batch outlives a restart of Redis, so its wait should.
            if late:
                raise
            display.show(str(error))
        time.sleep(POLL_SECONDS)


def _line(progress: Progress, seconds: float) -> str:
    if not progress.received:
        expected = f"; {progress.expected:,} expected" if progress.expected else ""
        return f"no chunk of the run has been read after {span(seconds)}{expected}"
    ended = progress.received - progress.chunks["open"]
    total = max(progress.received, progress.expected or 0)
    # Without --expect, nobody knows how many more are coming.
    chunks = "chunks" if progress.expected else "chunks read so far"
    return (
        f"{ended:,} of {total:,} {chunks} ended after {span(seconds)}"
        f" ({tally(progress.chunks)}); open documents: {progress.documents['open']:,}"
    )
