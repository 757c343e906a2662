"""Users' own code, named as `package.module:name`: back ends, sinks, checks and models."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import iscoroutinefunction
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sumgate.errors import SettingsError


def find(setting: str, path: str) -> Any:
    """Import what `path` names. `setting` is named if that fails."""
    # Last, so that a file in the working folder can be named but shadows no library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with _blamed_on(setting, path):
        return resolve_name(path)


def build(setting: str, path: str, settings: object, method: str) -> Any:
    """Call the factory at `path` with the settings. What it returns must have `method`."""
    factory = find(setting, path)
    with _blamed_on(setting, path):
        built = factory(settings)
    found = getattr(built, method, None)
    # Nobody would await a coroutine, and a sink's events would count as shipped.
    if not callable(found) or iscoroutinefunction(found):
        raise SettingsError(
            f"{setting}: {path!r} must return an object with a plain method {method}()"
        )
    return built


@contextmanager
def _blamed_on(setting: str, path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise SettingsError(
            f"{setting}: cannot load {path!r}: {type(error).__name__}: {error}"
        ) from error
