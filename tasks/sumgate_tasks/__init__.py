"""The Celery app and its tasks."""

import atexit
import gc

# A fifth of a worker's start went to looking for garbage among its imports, and more at its exit.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
