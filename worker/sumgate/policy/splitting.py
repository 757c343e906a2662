"""From a whole document to the messages of its chunks, for the client, files and the worker."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from sumgate.errors import InvalidChunk
from sumgate.jsontext import dumps
from sumgate.models.chunk import MAX_CHUNKS, MAX_CONTEXT_CHARS, PER_CHUNK, ChunkResult
from sumgate.models.lenient import well_formed
from sumgate.policy.parsing import parse_chunk
from sumgate.settings.worker import IntakeSettings
from sumgate.text.captions import DamagedCaptions
from sumgate.text.chunking import split_document
from sumgate.text.transcripts import timed_transcript_of, transcript_of

CHUNK_BYTES = 4000
# Speech says less in more words. This is some 1,700 tokens of English, which leaves room for the
# prompt and a long answer in a context of 4,096.
TRANSCRIPT_CHUNK_BYTES = 6000
MIN_CHUNK_BYTES = 200
MAX_DOCUMENT_CHARS = 20_000_000
TOO_LONG = f"is over the limit of {MAX_DOCUMENT_CHARS:,} characters; cut it into several documents"
_MOST_SPEAKERS = 40
# Every chunk repeats the message's other fields. Together they may be this many full messages.
_MOST_GROWTH = 16

# Text pasted from a web page may have no other kind. One that groups digits stays.
_NO_BREAK_SPACE = re.compile(r"\xa0(?!(?<=\d.)\d)")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# It is tried only at the start of a run of spaces, so a long run is read once.
_TRAILING_SPACE = re.compile(r"(?<![^\S\n])[^\S\n]++$", re.MULTILINE)


class NoText(InvalidChunk):
    """There is nothing to make a chunk of."""


def chunks_of(
    text: str,
    fields: Mapping[str, Any],
    chunk_bytes: int | None = None,
    *,
    markdown: bool = False,
    name: str = "text:",
) -> list[dict[str, Any]]:
    """Each has the `fields` and no `output`. Raises `InvalidChunk`, whose words follow `name`."""
    if not isinstance(text, str):
        raise InvalidChunk(f"{name} must be a str, not {type(text).__name__}")
    if len(text) > MAX_DOCUMENT_CHARS:
        raise InvalidChunk(f"{name} {TOO_LONG}")
    if chunk_bytes is not None and chunk_bytes < MIN_CHUNK_BYTES:
        raise InvalidChunk(f"chunk_bytes: must be at least {MIN_CHUNK_BYTES}")
    if taken := sorted((PER_CHUNK | {"source", "split"}) & fields.keys()):
        raise InvalidChunk(f"{taken[0]}: belongs to one chunk, not to a document; use `submit`")
    text = _cleaned(well_formed(text))
    try:
        transcript = transcript_of(text) or timed_transcript_of(text)
    except DamagedCaptions as error:
        raise InvalidChunk(f"{name} has captions that cannot be read: {error}") from None
    own: list[dict[str, Any]]
    if transcript:
        parts = transcript.split(chunk_bytes or TRANSCRIPT_CHUNK_BYTES)
        own = [{"source": it.text, "cues": it.cues} for it in parts]
        fields = _with_speakers(fields, transcript.speakers)
    else:
        sources = split_document(text, chunk_bytes or CHUNK_BYTES, markdown=markdown)
        own = [{"source": it} for it in sources]
    if not own:
        raise NoText(f"{name} holds no {'speech' if transcript else 'text'}")
    if len(own) > MAX_CHUNKS:
        raise InvalidChunk(f"{name} makes more than {MAX_CHUNKS:,} chunks; make them larger")
    return [{**fields, **it, "chunk_index": n, "chunk_count": len(own)} for n, it in enumerate(own)]


def split_message(whole: ChunkResult, limits: IntakeSettings) -> list[bytes]:
    """The messages that replace one with `split`. The same message always gives the same ones."""
    fields = whole.model_dump(exclude_unset=True, exclude={"source", "split", "metadata"})
    fields["metadata"] = whole.metadata
    try:
        chunks = chunks_of(whole.source, fields, name="source:")
    except NoText:
        # The rules end it as they end any chunk that has no content.
        chunks = [fields | {"source": whole.source}]
    if len(chunks) * len(dumps(fields)) > _MOST_GROWTH * limits.max_message_bytes:
        raise InvalidChunk(
            f"split: metadata, context and instructions are too large to repeat in {len(chunks):,}"
            " chunks"
        )
    messages = [dumps(chunk) for chunk in chunks]
    # So that no half of a document is sent on.
    for message in messages:
        parse_chunk(message, limits)
    return messages


def _with_speakers(fields: Mapping[str, Any], speakers: list[str]) -> Mapping[str, Any]:
    """A chunk may name as "Ann" someone who speaks, under her full name, only in another."""
    context = fields.get("context") or ""
    if not speakers or not isinstance(context, str):
        return fields
    listed = f"Speakers: {'; '.join(speakers[:_MOST_SPEAKERS])}"
    both = f"{context}\n{listed}".strip()
    return {**fields, "context": both} if len(both) <= MAX_CONTEXT_CHARS else fields


def _cleaned(text: str) -> str:
    # None of this shows to a reader, but it would move the cuts: spaces on an empty line hide the
    # paragraph's end, and decomposed Hangul hides the sentence's.
    text = _NO_BREAK_SPACE.sub(" ", _TERMINAL_COLOUR.sub("", text))
    return unicodedata.normalize("NFC", _TRAILING_SPACE.sub("", text))
