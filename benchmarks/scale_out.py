"""Workers on separate hosts share one Redis, and join and leave in the middle of a run.

usage: python benchmarks/scale_out.py

The hosts are network namespaces on a bridge, inside a namespace of the run's own, so nothing
touches the machine's network. It needs Linux, `unshare`, `nsenter` and `ip`.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.rig import published
from support import workload
from support.pipeline import Pipeline
from support.scripted import ScriptedServer
from support.servers import RedisServer, Worker, redis_program, until

CHUNKS = 20_000
HUB = "10.77.0.1"


def ip(command: str, prefix: tuple[str, ...] = ()) -> None:
    subprocess.run([*prefix, "ip", *command.split()], check=True)


@contextmanager
def host(number: int) -> Iterator[tuple[str, ...]]:
    """Gives the words that run a command on it."""
    hold = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout and holder.stdout.readline()
        inside = ("nsenter", f"--target={holder.pid}", "--net")
        ip(f"link add host{number} type veth peer name eth0 netns {holder.pid}")
        ip(f"link set host{number} master hub up")
        ip(f"address add 10.77.0.{10 + number}/24 dev eth0", inside)
        ip("link set eth0 up", inside)
        yield inside


def run(pipeline: Pipeline, hosts: list[tuple[str, ...]]) -> bool:
    work = workload.plan(CHUNKS, seed=1)
    bursts = (work.messages[n::4] for n in range(4))

    def join(number: int) -> Worker:
        worker = pipeline.start("--processes=1", prefix=hosts[number], lease_seconds=5)
        until(lambda: worker.log.read_bytes().count(b"worker_started") == 2)
        return worker

    def in_a_burst() -> None:
        before = published(pipeline)
        pipeline.send(*next(bursts))
        until(lambda: published(pipeline) > before + CHUNKS // 10, seconds=300)
        addresses = {client["addr"].rpartition(":")[0] for client in pipeline.redis.client_list()}
        print(f"{published(pipeline):6,} records; Redis's clients: {sorted(addresses)}", flush=True)

    first = join(0)
    in_a_burst()
    second, _ = join(1), join(2)
    in_a_burst()
    print("the first host's worker stops, and a fourth joins")
    first.stop()
    join(3)
    in_a_burst()
    print("the second host's cable is pulled")
    ip("link set host1 down")
    in_a_burst()
    total = len(work.chunks) + len(work.documents)
    until(lambda: published(pipeline) >= total, seconds=600, pause=0.5)
    print("all is done; it is plugged in again, and stops")
    ip("link set host1 up")
    second.stop()
    faults = workload.tally(pipeline, work)
    print(faults)
    return not any(faults.values())


def main() -> bool:
    for command in ("link set lo up", "link add hub type bridge", "link set hub up"):
        ip(command)
    ip(f"address add {HUB}/24 dev hub")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        hosts = [stack.enter_context(host(number)) for number in range(4)]
        options = ("--bind", "127.0.0.1", HUB, "--protected-mode", "no")
        server = stack.enter_context(RedisServer(folder, *options))
        model = stack.enter_context(ScriptedServer(workload.model(delay=0.01), host=HUB))
        urls = {"redis_url": f"redis://{HUB}:{server.port}", "model_url": f"{model.url}/v1"}
        return run(stack.enter_context(Pipeline(server, Path(folder), **urls)), hosts)


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        sys.exit(not main())
    redis_program()  # fetched while there is still a network
    own = ["unshare", "--map-root-user", "--net", sys.executable, __file__, "--inside"]
    os.execvp(own[0], own)
