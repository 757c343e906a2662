"""Which servers the settings name, and which jobs go to each."""

from hashlib import sha256
from urllib.parse import urlsplit

from pydantic import SecretStr

from sumgate.models.work import ROLES, Queue, Role, Route, Server
from sumgate.settings.all import Settings

Routes = dict[Route, Server | None]
"""The jobs that a worker has a back end for. A producer that regenerates is no server."""


def route_of(queue: Queue, profile: str | None, role: Role) -> Route:
    return Route(queue, profile, None if role is ROLES[queue][0] else role)


def routes_of(settings: Settings) -> Routes:
    routes: Routes = {}
    # A server has the name of the first place that names it.
    named: dict[str, Server] = {}
    for profile in (None, *sorted(settings.profiles)):
        own = settings.of(profile)
        if own.generator == "producer":
            routes[Route(Queue.REGENERATE, profile)] = None
        for role in Role:
            if server := _server(f"{profile}.{role}" if profile else role.value, role, own):
                for queue in (queue for queue, roles in ROLES.items() if role in roles):
                    routes[route_of(queue, profile, role)] = named.setdefault(server.id, server)
    return routes


def _server(name: str, role: Role, own: Settings) -> Server | None:
    first = _chat(name, own, own.model)
    second = own.fallback_model and _chat(
        name, own, own.fallback_model, own.fallback_model_url, own.fallback_model_api_key
    )
    if ":" in own.generator:
        first = _plugged(name, own.generator, own, metered=True)
    match role:
        case Role.MODEL:
            return first if own.has_generator else None
        case Role.FALLBACK_MODEL:
            return second if second and own.has_generator else None
        case Role.TRANSLATOR:
            return _translator(name, own.translator, first, own)
        case Role.FALLBACK_TRANSLATOR:
            retrying = second if second and own.translator == "model" else first
            return _translator(name, own.fallback_translator, retrying, own)
    if own.verifier == "model":
        model = own.verifier_model or own.model
        return _chat(name, own, model, own.verifier_url, own.verifier_api_key)
    return _plugged(name, own.verifier, own) if own.verifier else None


def _chat(
    name: str,
    own: Settings,
    model: str | None,
    url: SecretStr | None = None,
    key: SecretStr | None = None,
) -> Server | None:
    """On the first model's server and with its key, unless it has its own."""
    if url is None:
        url, key = own.model_url, key or own.model_api_key
    if url is None:
        return None
    return Server(_identity(url, model, key), name, f"{model} at {_host(url)}", metered=True)


def _translator(name: str, kind: str | None, chat: Server | None, own: Settings) -> Server | None:
    if kind == "model":
        return chat
    if kind == "libretranslate" and own.translator_url:
        identity = _identity(own.translator_url, own.translator_api_key)
        return Server(identity, name, f"{kind} at {_host(own.translator_url)}")
    return _plugged(name, kind, own) if kind else None


def _plugged(name: str, kind: str, own: Settings, *, metered: bool = False) -> Server:
    """Code in the worker's process, which may go by any of these settings."""
    model = own.model_url, own.model, own.model_api_key
    others = own.translator_url, own.translator_folder, own.verifier_url, own.verifier_model
    return Server(_identity(kind, *(model if metered else others)), name, kind, metered)


def _identity(*parts: SecretStr | str | None) -> str:
    plain = (part.get_secret_value() if isinstance(part, SecretStr) else part for part in parts)
    return sha256(ascii([(part or "").rstrip("/") for part in plain]).encode()).hexdigest()[:16]


def _host(url: SecretStr) -> str:
    return urlsplit(url.get_secret_value()).netloc.rpartition("@")[2]
