"""What a worker checks before it takes work."""

import time

import structlog

from sumgate.errors import StoreError, StoreUnavailable
from sumgate.runtime.background import RETRY_SECONDS, is_news
from sumgate.store.store import Store

log = structlog.get_logger(__name__)


def wait_for_redis(store: Store) -> None:
    """Raises `SumgateError` for what waiting will not mend, such as a Redis that can drop work."""
    while True:
        try:
            _require_fitness(store)
            store.server.adopt()
            return
        except StoreUnavailable as error:
            if is_news("waiting for Redis"):
                log.warning("waiting_for_redis", error=str(error), cause=error.cause)
            time.sleep(RETRY_SECONDS)


def warn_about_setup(store: Store) -> None:
    for problem in store.server.problems():
        log.warning("redis_unsafe", message=str(problem))


def _require_fitness(store: Store) -> None:
    if fatal := [str(each) for each in store.server.problems() if each.fatal]:
        raise StoreError(f"Redis at {store.server.shown} is unfit: {'. And '.join(fatal)}")
