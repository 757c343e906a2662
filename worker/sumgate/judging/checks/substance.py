"""Whether an answer is a summary of this source at all."""

from collections.abc import Iterator

from sumgate.judging.case import Case
from sumgate.models.verdict import Observation


def find_refusal(case: Case) -> Iterator[Observation]:
    yield from ()


def find_chatter(case: Case) -> Iterator[Observation]:
    yield from ()


def find_slots(case: Case) -> Iterator[Observation]:
    yield from ()


def find_prompt_echo(case: Case) -> Iterator[Observation]:
    yield from ()


def find_unrelated(case: Case) -> Iterator[Observation]:
    yield from ()
