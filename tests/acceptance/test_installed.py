"""sumgate installed as users install it, into an environment of its own."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from sumgate.local.redis_server import redis_binary
from support.commands import environment_in, json_lines
from support.machine import ROOT

CHUNK = {
    "document_id": "ferry",
    "source": "The ferry will run four times a day. Residents had asked for more crossings.",
    "output": {"headline": "More ferries", "points": ["There will be four boats every day."]},
}

pytestmark = [pytest.mark.downloads, pytest.mark.timeout(900)]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The files that the container's build is given, so that those are shown to be enough."""
    folder = tmp_path_factory.mktemp("source")
    for rule in (ROOT / ".dockerignore").read_text().splitlines():
        if rule.startswith("!"):
            copy = shutil.copytree if (ROOT / rule[1:]).is_dir() else shutil.copy
            copy(ROOT / rule[1:], folder / rule[1:])
    shutil.copy(ROOT / ".gitignore", folder)
    return folder


@pytest.fixture
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def wheel(source, programs, folder):
    call(programs / "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("sumgate-*.whl")).as_uri()


def git_url(source, programs, folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "All")):
        call("git", *command, cwd=source)
    return f"git+file://localhost{source}"  # older pip refuses a URL with no host


@pytest.mark.parametrize(("origin", "extras"), [(wheel, ""), (git_url, "[local]")])
def test_run_works_in_a_folder_with_modules_of_its_own(origin, extras, source, programs, tmp_path):
    """With no extras, as in the container, nothing may be there only by an extra's grace."""
    requirement = f"sumgate{extras} @ {origin(source, programs, tmp_path)}"
    call(programs / "pip", "install", "-c", ROOT / "requirements.lock", requirement)
    for name in ("tasks", "worker", "celeryconfig", "celery"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the user has one of these')")
    (tmp_path / "in.jsonl").write_text(json.dumps(CHUNK))
    env = environment_in(tmp_path)
    env["PATH"] = f"{redis_binary().parent}{os.pathsep}{env['PATH']}"

    output = call(programs / "sumgate", "run", "in.jsonl", cwd=tmp_path, env=env)

    assert [record["status"] for record in json_lines(output)] == ["accepted", "complete"]
