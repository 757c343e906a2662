"""Runs sumgate as a user does, and finds the processes that a run leaves behind."""

import json
import re
from contextlib import suppress

import psutil

from support import servers


def environment_in(folder, **settings):
    """None of the developer's settings. Its own TMPDIR shows the files that it leaves."""
    scratch = folder / "tmp"
    scratch.mkdir(exist_ok=True)
    return servers.environment(**settings) | {"TMPDIR": str(scratch)}


def model_settings(server):
    return {"model_url": f"{server.url}/v1", "model": "scripted"}


def sumgate(folder, *arguments, stdin=None, **settings):
    return servers.run_sumgate(arguments, folder, environment_in(folder, **settings), stdin)


def started(folder, *arguments, **settings):
    return servers.start_sumgate(arguments, folder, environment_in(folder, **settings))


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


def complaints(stderr):
    """Its lines, but for those that a slow or a new machine adds."""
    passing = re.compile(r"sumgate: ([\d,]+ of [\d,]+ chunks? done|fetching )")
    return [line for line in stderr.splitlines() if not passing.match(line)]
