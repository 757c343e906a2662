"""Tries Redis, the workers, the models and the translators, and says what to change."""

from collections.abc import Iterator
from contextlib import closing

from sumgate.backends.factory import build_backends
from sumgate.errors import SumgateError
from sumgate.models.work import Queue
from sumgate.operations.doctor.backends import check_model, check_translator
from sumgate.operations.doctor.checks import Check, Status
from sumgate.settings.all import Settings
from sumgate.settings.load import misspelt_variables
from sumgate.store.store import Store


def examine(settings: Settings, *, source: str | None, target: str | None) -> Iterator[Check]:
    """`source` is a text to try the translator on. One part's failure hides no other's."""
    for wrong, meant in misspelt_variables().items():
        yield Check("settings", Status.WARN, f"{wrong} sets nothing", f"did you mean {meant}?")
    try:
        yield from _check_redis(settings)
    except SumgateError as error:
        yield Check("redis", Status.FAIL, str(error))
    try:
        yield from _check_backends(settings, source, target)
    except SumgateError as error:
        yield Check("settings", Status.FAIL, str(error))


def _check_redis(settings: Settings) -> Iterator[Check]:
    with closing(Store(settings)) as store:
        problems = store.server_problems()
        store.check_format()
        for problem in problems:
            found, _, fix = problem.partition("; ")
            yield Check("redis", Status.WARN, found, fix or None)
        if not problems:
            yield Check("redis", Status.OK, "version, persistence and eviction are right")
        workers = store.workers()
    served = {queue for worker in workers for queue in worker.queues}
    if not workers:
        found = f"none is alive in the namespace {settings.namespace}"
        yield Check("workers", Status.WARN, found, "start one with `sumgate worker`")
    elif unserved := ",".join(queue for queue in Queue if queue not in served):
        fix = f"start `sumgate worker --queues {unserved}`"
        yield Check("workers", Status.WARN, f"no worker takes {unserved}", fix)
    else:
        yield Check("workers", Status.OK, f"{len(workers)} alive, and every queue is taken")


def _check_backends(settings: Settings, source: str | None, target: str | None) -> Iterator[Check]:
    backends = build_backends(settings)
    if backends.generator:
        yield from check_model("model", backends.generator, settings)
    elif settings.generator == "producer":
        yield Check("model", Status.OK, "producers answer regeneration requests themselves")
    else:
        found = "none is set, so a rejected answer fails at once"
        yield Check("model", Status.WARN, found, "set SUMGATE_MODEL_URL and SUMGATE_MODEL")
    if backends.fallback_generator:
        yield from check_model("fallback_model", backends.fallback_generator, settings)
    if not backends.translator:
        found = "none is set, so an answer in the wrong language fails"
        yield Check("translator", Status.WARN, found, "set a model, or SUMGATE_TRANSLATOR")
    for name in ("translator", "fallback_translator"):
        if translator := getattr(backends, name):
            yield check_translator(name, translator, source, target, settings)
