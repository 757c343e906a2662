"""Pausing and resuming a queue for the whole fleet."""

from sumgate.models.work import Gate, Queue
from sumgate.store.overview import BreakerState, overview
from sumgate.store.store import Store

# Only the workers' settings say which of the two servers translates.
_GATES = {
    Queue.JUDGE: (),
    Queue.FINALIZE: (Gate.MODEL,),
    Queue.TRANSLATE: (Gate.MODEL, Gate.TRANSLATOR),
    Queue.REGENERATE: (Gate.MODEL,),
}


def pause_queue(store: Store, queue: Queue) -> bool:
    """False if it was paused already."""
    return bool(store.database.call("HSETNX", store.keys.paused, queue.value, 1))


def resume_queue(store: Store, queue: Queue) -> tuple[bool, list[Gate]]:
    """Whether it was paused, and the breakers that waited for a person and now probe."""
    breakers = overview(store).breakers
    # One that is merely open may be honouring a Retry-After, and is left alone.
    gates = [gate for gate in _GATES[queue] if breakers[gate].state is BreakerState.PAUSED]
    return bool(store.database.script("resume", queue=queue, gates=gates)), gates
