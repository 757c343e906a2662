"""What a worker checks before it takes any work."""

import time

import structlog

from sumgate.errors import StoreUnavailable
from sumgate.runtime.background import RETRY_SECONDS, is_news
from sumgate.settings.load import misspelt_variables
from sumgate.store.store import Store

log = structlog.get_logger(__name__)


def wait_for_redis(store: Store) -> None:
    """Raises `SumgateError` for what waiting will not mend."""
    while True:
        try:
            store.check_format()
            return
        except StoreUnavailable as error:
            if is_news("waiting for Redis"):
                log.warning("waiting_for_redis", error=str(error))
            time.sleep(RETRY_SECONDS)


def warn_about_setup(store: Store) -> None:
    for problem in store.server_problems():
        log.warning("redis_unsafe", message=problem)
    for variable, resembled in misspelt_variables().items():
        log.warning("unknown_setting", message=f"{variable} sets nothing; is it {resembled}?")
