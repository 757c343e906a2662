"""Findings as a table, and texts with what the rules saw marked in them."""

from collections.abc import Iterable, Sequence

from rich.table import Table
from rich.text import Text

from sumgate.cli.terminal import labelled, plain
from sumgate.models.verdict import Finding, Observation
from sumgate.operations.evidence import Span
from sumgate.operations.wording import observed

# Brackets as well as colour, so that the marks survive a pipe.
Mark = tuple[str, str, str]
COPIED = ("⟦", "⟧", "yellow")
REPEATED = ("⟪", "⟫", "red")
FOUND = ("⟬", "⟭", "magenta")
_PIECE_CHARS = 700
_MOST_PIECES = 60


def marked(text: str, spans: Sequence[Span], mark: Mark, full: bool = True) -> Text:
    def piece(part: str) -> str:
        if not full and len(part) > _PIECE_CHARS:
            half, left_out = _PIECE_CHARS // 2, len(part) - _PIECE_CHARS
            part = f"{part[:half]} [… {left_out:,} characters …] {part[-half:]}"
        return "\n".join(map(plain, part.replace("\r\n", "\n").split("\n")))

    opening, closing, colour = mark
    result, at = Text(), 0
    for start, end in spans[: None if full else _MOST_PIECES]:
        result.append(piece(text[at:start]))
        result.append(opening + piece(text[start:end]) + closing, colour)
        at = end
    if not full and len(spans) > _MOST_PIECES:
        return result.append(f" [… {len(text) - at:,} more characters; --full shows them]")
    return result.append(piece(text[at:]))


def findings_table(observations: Iterable[Observation]) -> Table:
    rows = []
    for seen in observations:
        text = Text(plain(observed(dict(seen))))
        for line, style in (seen.advice, ""), (seen.evidence, "dim"):
            if line:
                text.append(f"\n{plain(line)}", style)
        rows.append((seen.reason if isinstance(seen, Finding) else "warning", text))
    return labelled(rows, "")
