"""`sumgate schemas`."""

from pathlib import Path
from typing import Annotated

import typer

from sumgate.errors import SumgateError


def schemas(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Write JSON Schemas for input, results, regeneration requests and events."""
    import json

    from sumgate.models.schemas import json_schemas

    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, schema in json_schemas().items():
            text = json.dumps(schema, indent=2) + "\n"
            (folder / f"{name}.schema.json").write_text(text, encoding="utf-8")
    except OSError as error:
        raise SumgateError(f"cannot write to {folder}: {error.strerror}") from None
