import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psutil
import pytest
import redis

from sumgate.errors import SumgateError
from sumgate.local import cache, redis_server
from sumgate.local.ollama import Weights
from sumgate.local.processes import ChildEnded, running
from sumgate.local.redis_server import private_redis
from support.commands import alive
from support.machine import ROOT
from support.real_model import MODEL
from support.servers import descendants, until


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "sumgate"


def test_private_redis_is_on_loopback_behind_a_password_and_ends_with_the_block():
    with private_redis() as url, redis.Redis.from_url(url) as client:
        server = psutil.Process(client.info()["process_id"])
        assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
        with pytest.raises(redis.AuthenticationError):
            redis.Redis.from_url(f"redis://127.0.0.1:{urlsplit(url).port}").ping()
    assert not alive([server])


def test_private_redis_moves_on_when_its_port_was_taken(monkeypatch):
    with private_redis() as first:
        ports = iter([urlsplit(first).port, redis_server.free_port()])
        monkeypatch.setattr(redis_server, "free_port", lambda: next(ports))
        with private_redis() as second, redis.Redis.from_url(second) as client:
            assert urlsplit(second).port != urlsplit(first).port
            assert client.ping()


def test_a_stubborn_child_and_its_children_end_when_the_owner_is_killed():
    script = """
import time
from sumgate.local.processes import running
stubborn = ["sh", "-c", "trap '' TERM; sleep 600 & echo up; wait"]
with running("sh", lambda _: stubborn, grace=0.2) as child:
    child.wait_for(lambda: child.output() or None)
    print(flush=True)
    time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        family = descendants(owner)
        owner.send_signal(signal.SIGKILL)
    assert len(family) == 3
    until(lambda: not alive(family))


def test_a_child_that_fails_is_named_with_its_last_words():
    with (
        running("the server", lambda _: ["sh", "-c", "echo hello; echo no room >&2; exit 3"]) as sh,
        pytest.raises(ChildEnded, match=r"^the server ended with status 3: no room$"),
    ):
        sh.wait_for(lambda: None)


def test_the_program_on_path_wins(tmp_path, monkeypatch, empty_cache):
    (tmp_path / "redis-server").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert redis_server.redis_binary() == tmp_path / "redis-server"
    assert not empty_cache.exists()


@pytest.mark.downloads
def test_two_processes_that_want_a_program_at_once_fetch_it_once(empty_cache):
    script = "from sumgate.local.cache import fetch; print(fetch('redis-server'))"

    def fetch(_):
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(fetch, range(2))
    assert first.stdout == second.stdout
    assert (first.stderr + second.stderr).count("fetching redis-server") == 1
    binary = f"{first.stdout.strip()}/bin/redis-server"
    assert b"Redis server" in subprocess.check_output([binary, "--version"])


def test_interrupted_or_deleted_work_is_done_again(tmp_path):
    made, calls = tmp_path / "made", []

    def make():
        made.touch()
        calls.append(1)
        if len(calls) == 1:
            raise KeyboardInterrupt

    def prepare():
        cache.once(tmp_path / "made.done", make, intact=made.exists)
        return len(calls)

    with pytest.raises(KeyboardInterrupt):
        prepare()
    assert (prepare(), prepare()) == (2, 2)
    made.unlink()
    assert prepare() == 3


def test_a_missing_extra_is_named(monkeypatch, empty_cache):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SumgateError, match="`local` extra"):
        cache.fetch("redis-server")


def test_a_cache_that_cannot_be_written_is_named(tmp_path, empty_cache):
    (tmp_path / "cache").touch()
    with pytest.raises(SumgateError, match="XDG_CACHE_HOME"):
        cache.fetch("redis-server")


@pytest.mark.parametrize(
    "given",
    ["", "llama3:8b", "./no/such/folder", "/no/such", "../up", "a/b@", "a/b@c@d", "a/b@../c"],
)
def test_a_local_model_must_be_a_folder_or_a_hub_name(given):
    with pytest.raises(SumgateError, match="neither a folder nor a Hugging Face name"):
        Weights.named(given)


def test_each_revision_has_its_own_entry_in_the_cache():
    names = [Weights.named(f"maker/model{at}").name for at in ("", "@1234567a", "@1234567b")]
    assert len(set(names)) == 3
    assert names[1].startswith("model-1234567-")


@pytest.mark.parametrize(("given", "revision"), [("a/b", None), ("a/b@refs/pr/1", "refs/pr/1")])
def test_the_named_revision_is_the_one_asked_for(tmp_path, monkeypatch, given, revision):
    asked = []

    def snapshot_download(name, revision, **_):
        asked.append((name, revision))
        raise OSError("no such revision")

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.raises(SumgateError, match=f"^{given} .*: no such revision$"):
        Weights.named(given).place(tmp_path)
    assert asked == [("a/b", revision)]


@pytest.mark.parametrize(
    "path", ["Makefile", "benchmarks/remedies.py", "tests/support/real_model.py"]
)
def test_models_are_pinned_to_a_commit(path):
    assert re.search(r'(?m)^MODEL \??= "?\S+@[0-9a-f]{40}"?$', (ROOT / path).read_text())


@pytest.mark.real_model
def test_the_pinned_revision_can_be_downloaded(tmp_path):
    Weights.named(MODEL).place(tmp_path)
    assert {"config.json", "model.safetensors"} <= {file.name for file in tmp_path.iterdir()}


def test_a_model_folder_is_imported_anew_when_its_files_change(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(SumgateError, match="safetensors"):
        Weights.named(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("first")
    name = Weights.named(str(tmp_path)).name
    assert Weights.named(f"{tmp_path}/.").name == name
    (tmp_path / "model.safetensors").write_text("retrained")
    assert Weights.named(str(tmp_path)).name != name
