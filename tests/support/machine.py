"""What tests find on the machine."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def system_program(name):
    """One that conda-forge lacks. CI installs it, so there it is never skipped."""
    if found := shutil.which(name):
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not on PATH")
    pytest.skip(f"{name} is not on PATH; .ci/run shows how to install it")
