"""`sumgate` for a test's shell script: it has the server of `warm.py` run the command."""

import json
import os
import socket
import sys

program = {
    "command": [sys.executable, "-P", "-m", "sumgate", *sys.argv[1:]],
    "env": dict(os.environ),
    "cwd": os.getcwd(),  # noqa: PTH109
    "session": False,
    "group": False,
}
with socket.socket(socket.AF_UNIX) as line:
    line.connect(os.environ["TEST_FORK_SERVER"])
    socket.send_fds(line, [b"."], [0, 1, 2])
    line.sendall(json.dumps(program).encode() + b"\n")
    _pid, status = line.makefile().read().split()
sys.exit(int(status))
