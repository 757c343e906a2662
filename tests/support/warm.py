"""Starts Python processes without their imports, which are most of what a start costs.

A server imports sumgate once, and forks for each `python -P -m MODULE` or `python -P -c CODE` that
a test starts with `popen`. The fork takes the test's environment, folder and files, and its own
Python children are forks too. So commands and Celery workers are real processes, with real signals
and exit statuses. The server knows no module of sumgate by name.

With TEST_COLD=1 each is a new interpreter, as it is with a variable that is read at the start.
"""

import atexit
import gc
import importlib
import io
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import types
from contextlib import suppress
from pathlib import Path

READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "CELERY_", "C_", "LD_")
# Names the server's socket. All of pytest's processes share one server.
SERVER = "TEST_FORK_SERVER"
# What Celery imports only when it needs it.
LATE_IMPORTS = """
    celery.app.amqp celery.app.control celery.app.events celery.app.log celery.apps.worker
    celery.backends.base celery.bin.celery celery.concurrency.prefork celery.concurrency.thread
    celery.fixups.django celery.loaders.app celery.worker.autoscale celery.worker.components
    celery.worker.consumer celery.worker.consumer.delayed_delivery celery.worker.strategy
    celery.events kombu.transport.redis encodings.idna importlib.resources.readers
""".split()
_Popen = subprocess.Popen
_FIRST_ENVIRONMENT = dict(os.environ)
_FIRST_PATH = sys.path[:]
_starting = threading.Lock()


def popen(command, **options):
    """Like `subprocess.Popen`. Benchmarks, which measure starts and memory, never get a fork."""
    warm = "PYTEST_VERSION" in os.environ and _can_fork(command, options.get("env"))
    return (_FromServer if warm else _Popen)(command, **options)


def _can_fork(command, env):
    env = os.environ if env is None else env
    paths = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    names = {name for name in {*env, *_FIRST_ENVIRONMENT} if name.startswith(READ_AT_START)}
    return (
        not env.get("TEST_COLD")
        and isinstance(command, list)
        and command[0] == sys.executable
        and command[1:3] in (["-P", "-m"], ["-P", "-c"], ["-I", "-S"])
        and all(env.get(name) == _FIRST_ENVIRONMENT.get(name) for name in names - {"PYTHONPATH"})
        and not any(Path(path, "sitecustomize.py").exists() for path in paths)
    )


class _Forking(_Popen):
    """Popen makes the pipes, and `_fork` the process."""

    def __init__(self, *arguments, **options):
        self._options = options
        super().__init__(*arguments, **options)

    def _execute_child(self, *arguments):
        options, pipes = self._options, arguments[10:16]
        if not _can_fork(self.args, options.get("env")):
            return super()._execute_child(*arguments)
        program = {
            "command": [*map(str, self.args)],
            "env": dict(options.get("env") or os.environ),
            "cwd": str(options.get("cwd") or Path.cwd()),
            "session": options.get("start_new_session", False),
            "group": options.get("process_group") == 0,
        }
        ends = (pipes[0], pipes[3], pipes[5])
        self._fork(program, [number if end == -1 else end for number, end in enumerate(ends)])
        return self._close_pipe_fds(*pipes)

    def _fork(self, program, streams):
        self.pid = _fork(program, streams, self._options.get("pass_fds", ()))
        self._child_created = True


class _FromServer(_Forking):
    """It is not our child, so its id and then its exit status come through a socket."""

    _line = None

    def _fork(self, program, streams):
        self._line = socket.socket(socket.AF_UNIX)
        self._line.connect(server())
        socket.send_fds(self._line, [b"."], streams)
        self._line.sendall(json.dumps(program).encode() + b"\n")
        self.pid = int(self._line.recv(10))

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            ended = select.poll()
            ended.register(self._line, select.POLLIN)
            if not ended.poll(None if timeout is None else max(timeout, 0) * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = int(self._line.recv(10, socket.MSG_PEEK))
        return self.returncode

    def __del__(self):
        if self._line:
            self._line.close()


def server():
    """The path of its socket. The first call starts it, and it ends when that process does."""
    with _starting:
        if SERVER not in os.environ:
            folder = tempfile.TemporaryDirectory(prefix="warm-")
            env = {k: v for k, v in _FIRST_ENVIRONMENT.items() if k != "PYTHONPATH"}
            with socket.create_server(f"{folder.name}/socket", family=socket.AF_UNIX) as listening:
                command = [sys.executable, "-P", __file__, str(listening.fileno())]
                process = _Popen(
                    command, stdin=subprocess.PIPE, env=env, pass_fds=[listening.fileno()]
                )
            atexit.register(lambda: (process.kill(), process.communicate(), folder.cleanup()))
            os.environ[SERVER] = f"{folder.name}/socket"
        return os.environ[SERVER]


def _serve(listening):
    _import_everything()
    subprocess.Popen = _Forking
    # Tests that run in the background or under nohup inherit these as ignored.
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
    # Standard input is a pipe from pytest, which closes however that ends.
    while sys.stdin not in select.select([sys.stdin, listening], [], [])[0]:
        with listening.accept()[0] as line:
            if not os.fork():
                try:
                    _look_after(line)
                finally:
                    os._exit(0)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _import_everything():
    """Failures are passed over: a test that needs the module will show what is wrong with it."""
    package = importlib.import_module("sumgate")
    ours = [module.name for module in pkgutil.walk_packages(package.__path__, "sumgate.")]
    for name in (*ours, *LATE_IMPORTS):
        if not name.endswith("__main__") and not _is_optional(name):
            with suppress(Exception):
                _build_models(importlib.import_module(name))
    # The first judgment loads the language detector and compiles patterns.
    with suppress(Exception):
        texts = runpy.run_path(str(Path(__file__).with_name("texts.py")))
        for answer in ("GOOD", "COPY", "KOREAN"):
            package.judge(texts["SOURCE"], texts[answer])


def _build_models(module):
    """pydantic builds some only at their first use."""
    for value in vars(module).values():
        if isinstance(value, type) and vars(value).get("__pydantic_complete__") is False:
            value.model_rebuild(raise_errors=False)


def _is_optional(name):
    source = Path(importlib.util.find_spec(name).origin).read_text()
    extras = ("torch", "transformers", "ctranslate2", "opentelemetry", "huggingface_hub", "rattler")
    return any(f"\n{verb} {extra}" in source for verb in ("import", "from") for extra in extras)


def _look_after(line):
    """Reads three files and a program, and answers with its id and later with its exit status."""
    streams = socket.recv_fds(line, 1, 3)[1]
    pid = _fork(json.loads(line.makefile().readline()), streams, ())
    for stream in streams:
        os.close(stream)
    line.sendall(b"%10d" % pid)
    line.sendall(b"%10d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _fork(program, streams, passed):
    """Like Popen, it returns once the child has its own group and files."""
    ready, unready = os.pipe()
    if pid := os.fork():
        os.close(unready)
        os.read(ready, 1)
        os.close(ready)
        return pid
    status = 1
    try:
        gc.freeze()
        _leave_the_parent(program, streams, passed)
        _start_afresh(program["env"])
        status = _run(program["command"])
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _leave_the_parent(program, streams, passed):
    """What the system does between fork and exec."""
    if program["session"]:
        os.setsid()
    if program["group"]:
        os.setpgid(0, 0)
    os.chdir(program["cwd"])
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    # Not closed, or an object of the parent's could close the number again when it is another's.
    nothing = os.open(os.devnull, os.O_RDWR)
    for file in {int(path.name) for path in Path("/dev/fd").iterdir()} - {0, 1, 2, *passed}:
        if file != nothing:
            os.dup2(nothing, file, inheritable=False)


def _start_afresh(env):
    """What Python does at its start."""
    os.environ.clear()
    os.environ.update(env)
    sys.path[:] = [*filter(None, env.get("PYTHONPATH", "").split(os.pathsep)), *_FIRST_PATH]
    sys.path_importer_cache.clear()
    tempfile.tempdir = None
    atexit._clear()
    if signal.getsignal(signal.SIGINT) == signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, f"__{name}__")
        file = open(number, "wb" if number else "rb", closefd=False)  # noqa: SIM115
        by_line = name == "stderr" or file.isatty()
        new = io.TextIOWrapper(file, old.encoding, old.errors, "\n", line_buffering=by_line)
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def _run(command):
    """`command` is `python -P -m MODULE ...`, `python -P -c CODE` or `python -I -S SCRIPT ...`."""
    sys.argv, status = command[3:], 0
    try:
        if command[2] == "-m":
            runpy.run_module(command[3], run_name="__main__", alter_sys=True)
        elif command[2] == "-c":
            main = sys.modules["__main__"] = types.ModuleType("__main__")
            exec(command[3], vars(main))
        else:
            runpy.run_path(command[3], run_name="__main__")
    except SystemExit as leaving:
        status = leaving.code or 0
    if not isinstance(status, int):
        print(status, file=sys.stderr)
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    return status


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
