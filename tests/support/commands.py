"""Runs sumgate as a user does, and finds the processes that a run leaves behind."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil

from support import servers

SUMGATE = (sys.executable, "-P", "-m", "sumgate")


def environment_in(folder, **settings):
    """None of the developer's settings. Its own TMPDIR shows the files that it leaves."""
    scratch = folder / "tmp"
    scratch.mkdir(exist_ok=True)
    return servers.environment(**settings) | {"TMPDIR": str(scratch)}


def model_settings(server):
    return {"model_url": f"{server.url}/v1", "model": "scripted"}


def sumgate(folder, *arguments, stdin=None, **settings):
    return subprocess.run(
        [*SUMGATE, *map(str, arguments)],
        cwd=folder,
        env=environment_in(folder, **settings),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )


@contextmanager
def started(folder, *arguments, **settings):
    """In a process group of its own, as a shell's foreground job is."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*SUMGATE, *map(str, arguments)],
        cwd=folder,
        env=environment_in(folder, **settings),
        encoding="utf-8",
        process_group=0,
        preexec_fn=_hear_signals,
        **pipes,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _hear_signals():
    """Tests that run in the background or under nohup inherit these as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def json_lines(text, type=None):
    lines = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    return [line for line in lines if type in (None, line.get("type"))]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def complaints(stderr):
    """Its lines, but for those that a slow or a new machine adds."""
    passing = re.compile(r"sumgate: ([\d,]+ of [\d,]+ chunks? done|fetching |waiting for another)")
    return [line for line in stderr.splitlines() if not passing.match(line)]
