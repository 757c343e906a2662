"""A real Redis, real workers and commands, which a test can kill, freeze and start again."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import redis
import trustme

from sumgate.local.cache import fetch
from sumgate.local.redis_server import free_port, redis_binary
from support import warm

SUMGATE = (sys.executable, "-P", "-m", "sumgate")
# How long to wait for what must happen. It only ends a test that has failed.
PATIENCE = 180
# For tests that wait for a lease to run out: long enough that a busy worker still renews its own.
LEASE = 4


def until(probe, seconds=PATIENCE, pause=None):
    """The first true thing that `probe` returns. Without `pause`, a long wait probes less often."""
    start = time.monotonic()
    while True:
        before = time.thread_time()
        if found := probe():
            return found
        waited = time.monotonic() - start
        assert waited < seconds, f"not within {seconds} s"
        rest = pause or min(0.02 + waited / 10, 0.2)
        # A costly probe is made less often, or it would take the CPU from what it waits for.
        time.sleep(max(rest, 5 * (time.thread_time() - before)))


def environment(**settings):
    """This process's, with no settings but these."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SUMGATE_")}
    return kept | {f"SUMGATE_{name.upper()}": str(value) for name, value in settings.items()}


def run_sumgate(arguments, folder, env, stdin=None, stdout=subprocess.PIPE, timeout=None):
    with start_sumgate(arguments, folder, env, stdout=stdout) as process:
        output, errors = process.communicate(stdin, timeout)
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


@contextmanager
def start_sumgate(arguments, folder, env, stdout=subprocess.PIPE):
    """In a process group of its own, as a shell's foreground job is."""
    pipes = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": subprocess.PIPE}
    with warm.popen(
        [*SUMGATE, *map(str, arguments)],
        cwd=folder,
        env=env,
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


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def redis_program():
    """TEST_REDIS names another server from conda-forge: `redis-server=6.2`, `valkey-server`."""
    if spec := os.environ.get("TEST_REDIS"):
        return fetch(spec) / "bin" / spec.partition("=")[0]
    return redis_binary()


class Certificates:
    """A private authority, and one certificate for servers and clients on loopback."""

    def __init__(self, folder):
        authority, self.ca, self.own = trustme.CA(), folder / "ca.pem", folder / "own.pem"
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.own)
        self.query = f"ssl_ca_certs={self.ca}&ssl_certfile={self.own}&ssl_keyfile={self.own}"

    def options(self, port):
        return (
            *("--port", "0", "--tls-port", str(port), "--tls-replication", "yes"),
            *("--tls-cert-file", self.own, "--tls-key-file", self.own),
            *("--tls-ca-cert-file", self.ca),
        )


class RedisServer:
    def __init__(self, folder, *options, config=(), password=None, tls=None):
        """With `tls`, a `Certificates`, its one port speaks only TLS."""
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.redis = redis.Redis.from_url(
            f"rediss://127.0.0.1:{self.port}/0?{tls.query}" if tls else self.url,
            protocol=2,
            password=password,
            socket_timeout=PATIENCE,
        )
        self.process = None
        self._command = [
            redis_program(),
            *config,
            *("--bind", "127.0.0.1", "--dir", folder, "--save", ""),
            *(tls.options(self.port) if tls else ("--port", str(self.port))),
            *(("--requirepass", password) if password else ()),
            *options,
        ]

    def start(self, *options, wait=True):
        self.process = subprocess.Popen([*self._command, *options], stdout=subprocess.DEVNULL)
        if wait:
            until(self._answers)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.redis.close()
        self.kill()

    def _answers(self):
        assert self.process.poll() is None, "Redis did not start"
        try:
            return self.redis.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


class Worker:
    """`sumgate worker` in a process group of its own, with all its output in one file."""

    def __init__(self, log, env, *arguments, command=("sumgate", "worker"), prefix=()):
        self.log = log
        with log.open("ab") as file:
            self.process = warm.popen(
                [*prefix, sys.executable, "-P", "-m", *command, *arguments],
                # Celery's pool makes a temporary folder, which a killed worker leaves.
                env=env | {"TMPDIR": str(log.parent)},
                cwd=log.parent,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def lines(self, event=None):
        """Every line must be JSON."""
        *whole, _ = self.log.read_bytes().split(b"\n")
        lines = [json.loads(line) for line in whole]
        return [line for line in lines if event in (None, line["event"])]

    def family(self):
        return descendants(self.process)

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)
