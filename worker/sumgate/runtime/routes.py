"""Which servers the settings name, and which jobs go to each."""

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
            if spec := own.spec_of(role):
                name = f"{profile}.{role}" if profile else role.value
                server = Server(spec.server_id, name, spec.where, metered=spec.is_chat)
                for queue in (queue for queue, roles in ROLES.items() if role in roles):
                    routes[route_of(queue, profile, role)] = named.setdefault(server.id, server)
    return routes
