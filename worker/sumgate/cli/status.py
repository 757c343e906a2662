"""How work flows, and what holds it up: `status`, `pause`, `resume`, `groups`, `wait`, `cancel`."""

import math
import time
from collections import deque
from typing import Annotated

import typer

from sumgate.cli.options import Json, Word, Words, argument, choose, option
from sumgate.cli.terminal import complain, console, display, print_json, print_rows, say
from sumgate.cli.watch import ProgressDisplay
from sumgate.errors import StoreUnavailable, SumgateError
from sumgate.models.work import Queue
from sumgate.operations import fleet, runs
from sumgate.operations.fleet import open_store
from sumgate.operations.parked import unknown_run
from sumgate.operations.wording import Row, counted, plain, span, tally
from sumgate.store.results import UNREAD

# The rate is taken over this many seconds, since a slow stream has some in which nothing ends.
_RATE_LOOKS = 15
FLAWED, TIMED_OUT = 1, 3

Queues = Annotated[Words, argument("QUEUE...", f"Among {', '.join(Queue)}; by default all.")]
Run = Annotated[str, option("--run ID", "The chunks' run_id.")]


def status(
    watch: Annotated[bool, option("--watch -w", "Refresh until Ctrl-C.")] = False,
    as_json: Json = False,
) -> None:
    """Show the backlog, rate, outcomes, top reasons and workers, and each server's breaker."""
    store = open_store()
    looks = deque([store.fleet.overview()], _RATE_LOOKS)
    while True:
        time.sleep(1)
        try:
            looks.append(store.fleet.overview())
            report = fleet.describe(looks[0], looks[-1], store.settings)
        except StoreUnavailable as error:
            if not watch:
                raise
            report = {"namespace": store.settings.namespace, "problems": [str(error)]}
        if as_json:
            print_json(report)
        else:
            _display(report, anew=watch)
        if not watch:
            return


def _display(report: Row, *, anew: bool) -> None:
    if anew:
        console().clear()
    lines = [f"! {plain(problem)}" for problem in report.pop("problems")]
    if not lines and (backlog := report["backlog"]):
        oldest = max(view["oldest_seconds"] for view in report["priorities"].values())
        lines = [f"A backlog of {backlog:,}, up to {span(oldest)} old, holds up new work."]
    print(*lines or ["Nothing holds up the work."], sep="\n")
    if "rate" in report:
        report["rate"] = "{chunks} chunks and {documents} documents a second".format(
            **report["rate"]
        )
    for breaker in report.get("breakers", {}).values():
        del breaker["id"], breaker["queues"], breaker["said"]
    for key in ("queues", "priorities", "breakers", "workers"):
        display(report.pop(key, None), key.capitalize())
    display(report, "Totals")


def pause(queues: Queues = None, as_json: Json = False) -> None:
    """Stop every worker from taking work from a queue. Calls in flight finish; nothing is lost."""
    chosen, store = choose("QUEUE", queues, Queue), open_store()
    for queue in chosen or Queue:
        row = {"queue": queue, "paused": True, "changed": store.fleet.pause(queue)}
        say(as_json, row, f"{queue} is paused")


def resume(queues: Queues = None, as_json: Json = False) -> None:
    """Let a queue go on. A server that is paused, or has asked for a long wait, is tried now."""
    chosen, store = choose("QUEUE", queues, Queue), open_store()
    for queue in chosen or Queue:
        changed, servers = store.fleet.resume(queue)
        row = {"queue": queue, "paused": False, "changed": changed, "probing": servers}
        say(
            as_json, row, f"{queue} goes on" + "".join(f"; the {it} is tried now" for it in servers)
        )


def groups(
    remove: Annotated[Word, option("--remove NAME", "Remove this group and its place.")] = None,
    stream: Annotated[Word, option("--stream NAME", "out, dead, regenerate or events.")] = None,
    as_json: Json = False,
) -> None:
    """List the consumer groups, or remove one that was abandoned.

    Nothing that a group has not read is trimmed, and one that is too far behind holds up intake.
    Intake resumes by itself once that group is removed. With no group, results that nobody has
    read are kept in the same way, under the name `unread`; removing that gives them up.
    """
    if remove is None:
        found = fleet.consumer_groups(open_store(), stream)
        rows = (it._asdict() for it in found if it.unread or it.consumers or it.name != UNREAD)
        print_rows(as_json, rows, if_none="No consumer groups.")
    else:
        group = fleet.remove_consumer_group(open_store(), remove, stream)
        done = f'removed group "{remove}" of {group.stream}; it had {group.unread:,} unread'
        say(as_json, group._asdict() | {"removed": True}, done)


def wait(
    run: Run,
    expect: Annotated[int | None, option("--expect CHUNKS", "Wait for so many.", min=1)] = None,
    timeout: Annotated[float, option("--timeout SECONDS", "Then give up.", min=0)] = math.inf,
    as_json: Json = False,
) -> None:
    """Wait until a run has ended, and print its counts.

    The exit status is 0 if every chunk was accepted and every document is complete; 1 if not, or if
    there are dead letters or it was cancelled; 2 for an unknown run; 3 when the time is up.
    """
    if math.isnan(timeout):
        raise SumgateError("--timeout: give a number of seconds")
    progress = ProgressDisplay(quiet=0)
    try:
        counts = _follow(run, expect, time.monotonic() + timeout, progress)
    finally:
        progress.stop()
    code = TIMED_OUT if counts["state"] != "finished" else FLAWED if runs.is_flawed(counts) else 0
    say(as_json, counts | {"exit_status": code})
    raise typer.Exit(code)


def _follow(run: str, expect: int | None, deadline: float, progress: ProgressDisplay) -> Row:
    watch = runs.RunWatch(store := open_store(), run, expect)
    while True:
        late = time.monotonic() >= deadline
        try:
            counts = watch.look()
            if counts["state"] == "unknown" and expect is None:
                raise unknown_run(run)
            if counts["state"] == "finished" or late:
                return counts
            line = f"chunks: {tally(counts['chunks'])}" + (f"; {expect} expected" if expect else "")
            progress.show(line, *fleet.problems(store.fleet.overview(), store.settings))
        except StoreUnavailable as error:
            # A batch outlives a restart of Redis, so its wait should.
            if late:
                raise
            progress.show(str(error))
        time.sleep(runs.POLL_SECONDS)


def cancel(run: Run, as_json: Json = False) -> None:
    """Stop spending on a run: its chunks that need a call fail, and its documents are published.

    Answers that pass are still accepted. `sumgate retry --run ID` takes the run up again.
    """
    done = runs.cancel(open_store(), run)
    say(as_json, done, f"run {run} is cancelled; ended {counted(done['chunks'], 'waiting chunk')}")
    if done["unread"]:
        complain("some of its messages are still unread; they will be judged, but cause no call")
