"""A real LiteLLM proxy. Mark a test that uses it `downloads`."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

from sumgate.local.cache import cache_folder, entry_name, once
from sumgate.local.processes import running
from support.servers import free_port

LITELLM = "litellm[proxy]==1.108.22"
KEY = "sk-for-this-test-only"
# Without these it would fetch its tables from the internet.
_BUNDLED = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


def _program():
    """The one on PATH, or else one in an environment of its own, in the user's cache."""
    if found := shutil.which("litellm"):
        return found
    home = cache_folder() / "programs" / entry_name("litellm", LITELLM)

    def install():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", "--no-compile", LITELLM], check=True)

    once(home.with_suffix(".done"), install, intact=home.is_dir)
    return home / "bin/litellm"


@contextmanager
def litellm_before(upstream):
    """Gives the settings for a proxy that passes each request on once, to an OpenAI-like server."""
    program, port = _program(), free_port()
    route = {"model": "openai/upstream", "api_base": upstream, "api_key": "none", "max_retries": 0}
    config = {
        "model_list": [{"model_name": "proxied", "litellm_params": route}],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": KEY},
    }

    def command(folder):
        (folder / "config.yaml").write_text(json.dumps(config))
        address = ["--host", "127.0.0.1", "--port", str(port)]
        return [program, "--config", folder / "config.yaml", *address, "--telemetry", "False"]

    def environment(folder):
        bundled = {f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED}
        return bundled | {"PATH": os.defpath, "HOME": str(folder), "LITELLM_MODE": "PRODUCTION"}

    with running("LiteLLM", command, environment=environment) as proxy:
        proxy.wait_for(lambda: "Uvicorn running" in proxy.output() or None, seconds=600)
        url = f"http://127.0.0.1:{port}/v1"
        yield {"model_url": url, "model": "proxied", "model_api_key": KEY}
