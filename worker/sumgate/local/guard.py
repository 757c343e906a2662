"""Runs one program, and ends it and all its children when the process that wanted it is gone.

    python guard.py LIFELINE_FD GRACE_SECONDS SCRATCH_FOLDER PROGRAM [ARGUMENT...]

The lifeline is a pipe that the owner holds open and never writes to. The kernel closes it however
the owner ends, SIGKILL included. Only the standard library is imported, to start quickly.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import suppress


def guard(lifeline: int, grace: float, command: list[str]) -> int:
    wakeups, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        child = subprocess.Popen(command, process_group=0)
    except OSError as error:
        print(error, file=sys.stderr)
        return 127

    while child.poll() is None:
        ready, _, _ = select.select([lifeline, wakeups], [], [])
        if lifeline in ready or os.read(wakeups, 1)[0] != signal.SIGCHLD:
            break

    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(grace)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    try:
        sys.exit(guard(int(sys.argv[1]), float(sys.argv[2]), sys.argv[4:]))
    finally:
        shutil.rmtree(sys.argv[3], ignore_errors=True)
