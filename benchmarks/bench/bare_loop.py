"""A baseline: sumgate's judgment, commit and log in one redis-py loop, with no Celery."""

import time

from sumgate.profiles import Profiles
from sumgate.runtime.background import spare_the_collector
from sumgate.runtime.judging import Judge
from sumgate.settings.load import load_settings
from sumgate.sinks.builtin import StdoutSink
from sumgate.store.store import Store

if __name__ == "__main__":
    store = Store(load_settings())
    judge, sink = Judge(store, Profiles(store.settings)), StdoutSink()
    spare_the_collector()
    while True:
        if entries := store.intake.take():
            judge.judge_batch(entries)
        else:
            time.sleep(0.05)
        while (parcel := store.events.take("stdout", 0)).ids:
            sink.emit(parcel.events)
            store.events.done("stdout", parcel)
