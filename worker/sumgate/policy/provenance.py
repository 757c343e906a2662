"""What a document's record tells of where its text came from, and of what the rules did to it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sumgate.models.records import ANSWERS, AttemptKind, ChunkSupport
from sumgate.models.state import ChunkState, Draft
from sumgate.models.verdict import LANGUAGE_FAULTS, Action, Reason, Severity, as_json
from sumgate.rules.table import READING, RULES
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import strings

Spans = dict[str, list[ChunkSupport]]

_MENDING = {name for name, it in RULES.items() if it in READING or it.severity is Severity.DROP}
# An owner's name may stand in every chunk, and would have the spans of all each time.
_MOST_SPANS_OF_A_TEXT = 3


def counts(draft: Draft) -> tuple[Counter[str], Counter[str]]:
    """What was warned of and what was mended in an accepted draft, by rule.

    Only its last answer and that answer's translations count: earlier ones were not published.
    """
    warned: Counter[str] = Counter()
    mended: Counter[str] = Counter()
    judged = [attempt for attempt in draft.attempts if attempt.kind is not AttemptKind.OUTAGE]
    if judged and judged[-1].kind is AttemptKind.VERIFIED:
        # The answer that the verifier liked best need not be the last.
        *before, last = (a for a in judged if a.generation == judged[-1].generation)
        judged = [*(a for a in before if a.kind is not AttemptKind.VERIFIED), last]
    for attempt in reversed(judged):
        for rule in (warning.rule for warning in attempt.warnings):
            # A translation that failed in another field tells of its mends as warnings.
            partly = attempt.reason is Reason.TRANSLATION_FAILED
            (mended if partly and rule in _MENDING else warned)[rule] += 1
        for finding in attempt.findings:
            held = attempt.action is Action.HOLD and finding.reason is attempt.reason
            if attempt is not judged[-1] and finding.reason in LANGUAGE_FAULTS:
                continue
            if attempt.reason is None or (finding.rule in _MENDING and not held):
                mended[finding.rule] += 1
            else:
                # It was held for this, and an operator released it as it was.
                warned[finding.rule] += 1
        if attempt.kind in ANSWERS:
            break
    return warned, mended


def in_words(warned: Mapping[str, int] | None, mended: Mapping[str, int] | None) -> list[str]:
    """Such as "warned of: 2 new_number, 1 new_name"."""
    return [
        f"{label}: " + ", ".join(f"{count:,} {rule}" for rule, count in found.items())
        for label, found in (("warned of", warned), ("dropped or mended", mended))
        if found
    ]


def of_single(chunk: ChunkState) -> Spans:
    """By the paths of the document's record, in which the default shape's headline is `title`."""
    return {
        "title" if path == "headline" and not chunk.shape else path: [
            ChunkSupport(chunk_index=chunk.chunk_index, **dict(span))
        ]
        for path, span in (chunk.support or {}).items()
    }


def note(spans: Spans, chunk: ChunkState) -> None:
    """Adds a chunk's spans under their texts, which stay as they are when their paths change."""
    texts = _texts(as_json(chunk.summary)) if chunk.support else {}
    for path, span in (chunk.support or {}).items():
        for part in texts.get(path, "").split("\n\n"):
            _add(spans, part, [ChunkSupport(chunk_index=chunk.chunk_index, **dict(span))])


def note_combined(spans: Spans, draft: Draft) -> None:
    """A combined point has the spans of the points that support it, which are a draft's source."""
    texts, source = _texts(as_json(draft.summary)), draft.source
    for path, span in (draft.support or {}).items():
        start = source.rfind("\n", 0, span.start) + 1
        rest = source[span.end :].partition("\n")[0]
        points = (source[start : span.end] + rest).split("\n")
        inherited = [
            each.model_copy(update={"score": round(each.score * span.score, 2)})
            for point in points
            for each in spans.get(point, [])
        ]
        if texts[path] not in spans:
            _add(spans, texts[path], inherited)


def by_path(spans: Spans, value: Any) -> Spans:
    """The spans of each text of a document. Prose that was joined has those of its parts."""
    found: Spans = {}
    for path, text in _texts(value).items() if spans else ():
        each = (span for part in text.split("\n\n") for span in spans.get(part, []))
        if distinct := {(span.chunk_index, span.start, span.end): span for span in each}:
            found[path] = list(distinct.values())
    return found


def _add(spans: Spans, text: str, more: list[ChunkSupport]) -> None:
    spans[text] = [*spans.get(text, []), *more][:_MOST_SPANS_OF_A_TEXT]


def _texts(value: Any) -> dict[str, str]:
    return TEXT.fields(value).prose if isinstance(value, str) else strings(value)
