import os

import pytest
from hypothesis import HealthCheck, settings

from support import warm
from support.machine import system_program
from support.pipeline import Pipeline, answer_well
from support.real_model import real_model  # noqa: F401
from support.servers import RedisServer
from support.t5 import t5_folder  # noqa: F401

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Tables would fold at the width of whatever terminal the tests are run in.
os.environ["COLUMNS"] = "140"

# A slow machine is no fault of the code under test.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")


def pytest_configure(config):
    """With several processes, the first starts the fork server for them all."""
    if config.getoption("numprocesses", None):
        warm.server()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def pipeline(redis_server, tmp_path):
    """An empty namespace and a scripted model. The test starts the workers that it wants."""
    with Pipeline(redis_server, tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def _module_pipeline(redis_server, tmp_path_factory):
    with Pipeline(redis_server, tmp_path_factory.mktemp("pipeline")) as shared:
        shared.start()
        yield shared


@pytest.fixture
def running(_module_pipeline):
    """A worker with default settings, shared by a module's tests."""
    _module_pipeline.model.handler = answer_well
    _module_pipeline.model.requests.clear()
    return _module_pipeline


@pytest.fixture
def fragile(tmp_path):
    """Like `pipeline`, on a durable Redis of its own that the test may kill or fill."""
    with (
        RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as server,
        Pipeline(server, tmp_path) as fresh,
    ):
        yield fresh


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-quic", "--disable-gpu", "--disable-background-networking"]
    program = system_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)
