"""Users' prompt files. They are read with the settings, so that the policy does no I/O."""

from dataclasses import dataclass, field
from pathlib import Path
from string import Template


@dataclass(frozen=True)
class PromptFile:
    path: str
    text: str = field(repr=False)


def read_prompt(path: object, required: str | None, *optional: str) -> PromptFile | None:
    """Raises `ValueError` for a file that could not be filled in."""
    if path is None or isinstance(path, PromptFile):
        return path
    try:
        text = Path(str(path)).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ValueError(f"cannot read it as UTF-8 text: {error}") from None
    template = Template(text)
    if not template.is_valid():
        raise ValueError(f"{path} has a $ that starts no placeholder; write $$ for a dollar sign")
    known = (required, *optional) if required else optional
    for name in template.get_identifiers():
        if name not in known:
            raise ValueError(f"{path} has ${name}; the placeholders are ${', $'.join(known)}")
    if required and required not in template.get_identifiers():
        raise ValueError(f"{path} must contain ${required}")
    return PromptFile(str(path), text)
