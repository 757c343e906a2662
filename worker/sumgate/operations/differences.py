"""Where the live workers differ from each other, from Redis, or from a reviewer's settings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sumgate.models.work import Queue
from sumgate.rules.settings import RuleSettings
from sumgate.settings.fingerprints import fingerprints
from sumgate.settings.load import variable
from sumgate.store.fleet import Setup
from sumgate.store.store import Store

MAX_SKEW_SECONDS = 5
MAX_NAMED = 3

# Workers' names, grouped by the value that they have.
Camps = tuple[tuple[str, ...], ...]


class Difference(NamedTuple):
    check: str
    found: str
    fix: str


def differences(store: Store) -> Iterator[Difference]:
    live = store.fleet.setups()
    setups = {worker.name: setup for worker, setup in live if setup}
    if silent := [worker.name for worker, setup in live if not setup]:
        found = f"the settings of {_some(silent)} are unknown, as with sumgate 0.1.0"
        yield Difference("workers.version", found, "upgrade every worker")
    for camps, names in _disputes(setups).items():
        sides = " and ".join(f"[{_some(camp)}]" for camp in camps)
        found = f"{sides} differ in {', '.join(map(_spelt, names))}"
        fix = "finish the deploy, or give these workers the same settings"
        yield Difference("workers.settings", found, fix)
    skews = [
        f"{name} is {abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'} Redis"
        for name, setup in setups.items()
        if abs(ahead := setup.clock_ahead) > MAX_SKEW_SECONDS
    ]
    if skews:
        fix = "synchronise the clocks; records go by Redis's, and log lines by the worker's"
        yield Difference("workers.clocks", _some(skews), fix)
    if mute := [f"{name} ({s.stdout_failure})" for name, s in setups.items() if s.stdout_failure]:
        fix = "restart it with a working one; until then its log goes to standard error"
        yield Difference("workers.log", f"standard output fails for {_some(mute)}", fix)


def rules_unlike_the_workers(store: Store, profile: str | None) -> list[str]:
    """The settings in which we judge unlike the closest live worker. Empty if none is alive."""
    ours = fingerprints(store.settings, list(Queue))
    # These two name files, which may be elsewhere on this machine.
    names = RuleSettings.model_fields.keys() - {"shape", "phrases"}
    marks = sorted(f"{profile}.{name}" if profile else name for name in names)
    unlike = (
        [_spelt(mark) for mark in marks if setup.fingerprints.get(mark, ours[mark]) != ours[mark]]
        for _, setup in store.fleet.setups()
        if setup and setup.fingerprints.keys() & marks
    )
    return min(unlike, key=len, default=[])


def _disputes(setups: dict[str, Setup]) -> dict[Camps, list[str]]:
    """A worker has no say in a setting that its queues do not use."""
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for worker, setup in setups.items():
        for name, mark in setup.fingerprints.items():
            holders[name][mark].append(worker)
    disputed = {
        name: tuple(map(tuple, by_mark.values()))
        for name, by_mark in sorted(holders.items())
        if len(by_mark) > 1
    }
    found = defaultdict(list)
    for name, camps in disputed.items():
        profile, _, setting = name.rpartition(".")
        # Profiles inherit, so one difference outside them would be named once for each.
        if not profile or disputed.get(setting) != camps:
            found[camps].append(name)
    return found


def _spelt(name: str) -> str:
    profile, _, setting = name.rpartition(".")
    if profile:
        return f"{setting} in the profile {profile}"
    return "sumgate's version" if name == "version" else variable(name)


def _some(items: Iterable[str]) -> str:
    listed = list(items)
    more = f" and {len(listed) - MAX_NAMED} more" if len(listed) > MAX_NAMED else ""
    return ", ".join(listed[:MAX_NAMED]) + more
