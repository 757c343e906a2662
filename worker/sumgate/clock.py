"""The time of day. Workers and commands follow Redis's, since they read each other's stamps."""

import time

_offset = 0.0


def now() -> float:
    return time.time() + _offset


def ahead() -> float:
    """By how many seconds this machine's clock is ahead of the one that it follows."""
    return -_offset


def follow(told: float, asked: float, answered: float) -> None:
    """Another clock showed `told` at some moment between our `asked` and `answered`."""
    global _offset
    # Moved no further than the reading proves, so a slow answer can't spoil a clock that is right.
    _offset = min(max(_offset, told - answered), told - asked)
