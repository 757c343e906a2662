"""The manual's examples, and ways to run them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from support import warm
from support.machine import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def python(code, env=None):
    command = [sys.executable, "-P", "-c", code]
    with warm.popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        output, _ = process.communicate()
    assert process.returncode == 0
    return output


def shell(script, env, folder=ROOT):
    env = env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"}
    if not env.get("TEST_COLD"):
        env[warm.SERVER] = warm.server()
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("warm_command.py"))]
        script = f'sumgate() {{ {shlex.join(command)} "$@"; }}\n{script}'
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=env,
        cwd=folder,
        capture_output=True,
        text=True,
    )
