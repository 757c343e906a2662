"""The tests of what servers differ in, on the oldest Redis and on Valkey."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FILES = (
    "test_redis_access.py",
    "test_redis_outages.py",
    "test_full_redis.py",
    "test_unfit_redis.py",
    "test_retention.py",
)


@pytest.mark.downloads
@pytest.mark.timeout(900)
@pytest.mark.parametrize("server", ["redis-server=6.2", "valkey-server"])
def test_the_store_works_on(server):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", *FILES],
        cwd=Path(__file__).parent,
        env=os.environ | {"TEST_REDIS": server},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
