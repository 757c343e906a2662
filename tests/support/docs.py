"""The manual's examples, and ways to run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.machine import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def python(code, env=None):
    return subprocess.check_output([sys.executable, "-c", code], env=env, text=True)


def shell(script, env, folder=ROOT):
    env = env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"}
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        env=env,
        cwd=folder,
        capture_output=True,
        text=True,
    )
