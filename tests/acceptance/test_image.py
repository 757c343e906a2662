"""What can be known of the image without a Docker engine."""

import re
import subprocess

import pytest

from sumgate.local.cache import find_or_fetch
from support.machine import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text()
# The C library of Debian 12, on which the image stands.
PLATFORMS = {"amd64": "x86_64-manylinux_2_36", "arm64": "aarch64-manylinux_2_36"}

pytestmark = pytest.mark.downloads


def resolve(platform, *compiled):
    """The image's locked packages, with every extra that is locked, from wheels but `compiled`."""
    [python] = re.findall(r"FROM python:([\d.]+)-slim-bookworm", DOCKERFILE)
    command = [
        *(find_or_fetch("uv", "uv"), "pip", "compile", "pyproject.toml", "-c", "requirements.lock"),
        *(f"--extra={extra}" for extra in ("local", "otlp", "serve", "translate")),
        *(f"--python-version={python}", f"--python-platform={PLATFORMS[platform]}"),
        *("--no-python-downloads", "--only-binary=:all:"),
        *(f"--no-binary={name}" for name in compiled),
    ]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(("platform", "compiled"), [("amd64", ()), ("arm64", ("eldc",))])
def test_every_package_has_a_wheel_unless_the_build_compiles_it(platform, compiled):
    done = resolve(platform, *compiled)
    assert done.returncode == 0, done.stderr
    assert "celery==" in done.stdout


def test_the_compiler_is_still_needed():
    assert re.search(r"eldc\S* has no (usable )?wheels", " ".join(resolve("arm64").stderr.split()))


def test_the_workflow_is_valid():
    workflow = ROOT / ".github/workflows/image.yml"
    subprocess.run([find_or_fetch("actionlint", "actionlint"), workflow], check=True)
