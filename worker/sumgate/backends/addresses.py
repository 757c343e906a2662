"""Where a chat server takes requests, and how it takes the key. Only Azure differs."""

import re

from pydantic import SecretStr
from yarl import URL

_AZURE_HOST = re.compile(r"\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$")
# What Azure's portal shows as a resource's endpoint.
_AZURE_ROOTS = ("", "/openai", "/openai/responses", "/openai/v1/responses")
# The first stable version with structured outputs.
_AZURE_VERSION = "2024-10-21"


def chat_address(base: SecretStr, key: SecretStr | None) -> tuple[SecretStr, dict[str, str]]:
    """The base URL to use, and the headers that carry the key."""
    url, secret = URL(base.get_secret_value()), key.get_secret_value() if key else ""
    headers = {"authorization": f"Bearer {secret}"} if secret else {}
    deployment = "/openai/deployments/" in url.path
    if not (deployment or _AZURE_HOST.search(url.host or "")):
        return base, headers
    if url.path.rstrip("/") in _AZURE_ROOTS:
        url = url.with_path("/openai/v1")
    elif deployment and "api-version" not in url.query:
        url = url.update_query({"api-version": _AZURE_VERSION})
    # A token from Entra ID, which is a JWT, goes only as a bearer.
    if secret and secret.count(".") != 2:
        headers["api-key"] = secret
    return SecretStr(str(url)), headers
