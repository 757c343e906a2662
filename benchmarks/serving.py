"""What `sumgate serve` costs, beside the Python client.

    python benchmarks/serving.py [--chunks 10000]

It sends chunks both ways, keeps 1,000 requests waiting, pages through as many held chunks as it
sends, and times a small request while a large judgment or upload is under way. The exit status is
1 if HTTP reaches less than half of the client's rate.
"""

import argparse
import resource
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from bench.rig import rig, say
from sumgate import Client
from support.pipeline import Pipeline
from support.servers import until
from support.web import DOUBTED, SOURCE, TOKEN, Server, doubted, serving

ARRAY = 500
WAITERS = 1000


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def sending(pipeline: Pipeline, server: Server, count: int) -> float:
    """In turns, so that all three meet the same load. No worker runs."""
    client = Client(pipeline.server.url, namespace=pipeline.settings["namespace"])
    ways: dict[str, Callable[[list[dict]], object]] = {
        "HTTP": lambda array: server.http.post("/v1/chunks", json=array).raise_for_status(),
        "submit_many": client.submit_many,
        "submit": lambda array: [client.submit(chunk) for chunk in array],
    }
    took: dict[str, list[float]] = {name: [] for name in ways}
    for start in range(0, count, ARRAY):
        for name, send in ways.items():
            array = [doubted(f"{name}-{start + n}", source=SOURCE * 7) for n in range(ARRAY)]
            took[name].append(seconds(lambda send=send, array=array: send(array)))
    rates = {name: ARRAY / median(each) for name, each in took.items()}
    say("chunks a second", ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()))
    pipeline.redis.flushall()
    client.close()
    return rates["HTTP"] / rates["submit_many"]


def waiting(pipeline: Pipeline, server: Server) -> None:
    process, port = psutil.Process(server.process.pid), urlsplit(server.url).port

    def sockets(side: str, number: int) -> int:
        ends = (getattr(it, side) for it in process.net_connections() if it.status != "LISTEN")
        return sum(1 for end in ends if end and end.port == number)

    def state() -> str:
        return (
            f"{sockets('laddr', port):,} callers, {sockets('raddr', pipeline.server.port)} Redis"
            f" connections, {process.num_threads()} threads,"
            f" {process.memory_info().rss / 2**20:.0f} MB"
        )

    for _ in range(2):
        callers = [socket.create_connection(("127.0.0.1", port)) for _ in range(WAITERS)]
        for n, caller in enumerate(callers):
            head = f"GET /v1/documents/{n}?wait=600 HTTP/1.1\r\nHost: x\r\n"
            caller.sendall(f"{head}Authorization: Bearer {TOKEN}\r\n\r\n".encode())
        time.sleep(8)
        say("waiting", state())
        for caller in callers:
            caller.close()
        until(lambda: sockets("laddr", port) < 2)
        say("after they hung up", state())


def beside_large_work(server: Server) -> None:
    text = "".join(f"On day {n} of the works: {SOURCE}\n" for n in range(60_000))
    small, large = ({"source": it, "output": DOUBTED} for it in (SOURCE, text[:1_000_000]))
    jobs = {
        "nothing": lambda: time.sleep(1),
        "a judgment of 1 MB": lambda: server.http.post("/v1/judge", json=large).raise_for_status(),
        "an upload of 19 MB": lambda: server.http.post(
            "/v1/documents", files={"file": ("a.txt", text)}
        ).raise_for_status(),
    }
    # A process and its language detector load once.
    for message in (small, large):
        server.http.post("/v1/judge", json=message)
    for name, job in jobs.items():
        with ThreadPoolExecutor(1) as thread:
            running, took = thread.submit(seconds, job), []
            while not running.done():
                took.append(1000 * seconds(lambda: server.http.post("/v1/judge", json=small)))
                time.sleep(0.02)
        figures = f"median {median(took):.0f} ms, most {max(took):.0f} ms"
        say(f"a small judgment beside {name} ({running.result():.1f} s)", figures)


def reviewing(pipeline: Pipeline, server: Server, count: int) -> None:
    pipeline.redis.flushall()
    pipeline.start()
    for first, last in ((0, 10), (10, count)):
        for start in range(first, last, ARRAY):
            array = [doubted(f"d{n}") for n in range(start, min(start + ARRAY, last))]
            server.http.post("/v1/chunks", json=array).raise_for_status()
        until(lambda last=last: pipeline.redis.zcard(pipeline.key("held")) == last, 900)
        for path in ("/review", f"/review?document=d{last - 1}", "/v1/held?limit=10", "/failed"):
            took = [seconds(lambda p=path: server.http.get(p).raise_for_status()) for _ in range(9)]
            say(f"{path} with {last:,} held", f"{1000 * median(took):.0f} ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=10_000)
    count = parser.parse_args().chunks
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * WAITERS,) * 2)
    with (
        rig(http_token=TOKEN, max_attempts=1) as pipeline,
        serving(pipeline.folder, pipeline.environment()) as server,
    ):
        share = sending(pipeline, server, count)
        say("HTTP beside submit_many", f"{share:.0%}")
        waiting(pipeline, server)
        beside_large_work(server)
        reviewing(pipeline, server, count)
    return int(share < 0.5)


if __name__ == "__main__":
    sys.exit(main())
