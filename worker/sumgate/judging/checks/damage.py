"""Text that a server or a decoder has damaged."""

from collections.abc import Iterator

from sumgate.judging.case import Case
from sumgate.models.verdict import Observation


def find_garbled(case: Case) -> Iterator[Observation]:
    yield from ()
