"""The compose file without a Docker engine: its configuration, and its commands on this machine."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
import redis
from dotenv import dotenv_values

from sumgate.local.cache import find_or_fetch
from sumgate.local.processes import running
from sumgate.local.redis_server import free_port, redis_binary
from support.commands import environment_in, sumgate
from support.machine import ROOT
from support.servers import SUMGATE

SMOKE = ROOT / "deploy/smoke"

pytestmark = pytest.mark.downloads


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text(
        "REDIS_PASSWORD=secret\nSUMGATE_LANGUAGE=ko\nSUMGATE_REDIS_URL=redis://localhost:7000"
    )
    compose = find_or_fetch("docker-compose", "docker-compose")
    command = [compose, "--profile", "*", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=folder))["services"]


def test_no_port_is_open_beyond_this_machine(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("name", ["judge", "model", "serve"])
def test_workers_take_the_users_settings_but_the_containers_redis(services, name):
    assert services[name]["environment"] == {
        "SUMGATE_LANGUAGE": "ko",
        "REDIS_PASSWORD": "secret",
        "SUMGATE_REDIS_URL": "redis://:secret@redis:6379/0",
    }


def test_its_commands_together_pass_the_smoke_test(services, tmp_path):
    port = free_port()
    url = f"redis://:secret@127.0.0.1:{port}/0"
    redis_command = [redis_binary(), *services["redis"]["command"][1:], "--port", str(port)]
    with ExitStack() as stack:
        server = stack.enter_context(
            running("redis", lambda data: [*redis_command, "--bind", "127.0.0.1", "--dir", data])
        )
        server.wait_for(lambda: "Ready to accept" in server.output() or None)
        variables = environment_in(tmp_path, redis_url=url)
        for name, value in dotenv_values(SMOKE / "settings.env").items():
            variables[name] = value.replace(":8099/", f":{free_port()}/")
        for name in ("judge", "model"):
            command = [*SUMGATE, *services[name]["command"]]
            stack.enter_context(
                running(name, lambda _, c=command: c, environment=lambda _: variables)
            )

        subprocess.run([sys.executable, SMOKE / "smoke.py"], env=variables, check=True)

        assert sumgate(tmp_path, "health", redis_url=url).returncode == 0
        info = stack.enter_context(redis.Redis.from_url(url)).info()
        assert (info["aof_enabled"], info["maxmemory_policy"]) == (1, "noeviction")
        with pytest.raises(redis.AuthenticationError):
            stack.enter_context(redis.Redis("127.0.0.1", port)).ping()


def test_it_does_not_start_without_a_password(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    command = [find_or_fetch("docker-compose", "docker-compose"), "config"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "REDIS_PASSWORD" in done.stderr) == (1, True)
