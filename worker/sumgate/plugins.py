"""Users' own back ends and sinks, named as `package.module:factory`."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sumgate.errors import SettingsError


def build(setting: str, path: str, settings: object) -> Any:
    """Call the factory at `path` with the settings. `setting` is named if that fails."""
    # Last, so that a file in the working folder can be named but shadows no library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(path)(settings)
    except Exception as error:
        raise SettingsError(
            f"{setting}: cannot load {path!r}: {type(error).__name__}: {error}"
        ) from error
