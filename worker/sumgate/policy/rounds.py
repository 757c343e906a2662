"""Which parts of a document are merged next, so that no call has more than a fixed amount to read.

Neighbouring stretches of chunks are paired off as in a binary tree: 0-1 with 2-3, then 0-3 with
4-7. A pair that is small enough is simply one stretch. Otherwise each side is first merged into one
part. The tree goes by the chunks' indexes, so a late chunk changes only the stretches that hold it
and their partners; and only one stretch of each size is open, so there is little to store.
"""

from collections.abc import Callable

from sumgate.models.state import ChunkRange, DocumentState, Stretch

# The upper rounds need room to grow.
_SHARE_TO_FILL = 2 / 3


def next_to_merge(
    state: DocumentState, size_of: Callable[[int], int | None], most_chars: int
) -> Stretch | None:
    """Reads on until a stretch needs merging. None when all is done that can be.

    `size_of` gives the characters of a chunk's summary, or None if it has none.
    """
    stack = state.stretches

    def can_merge(stretch: Stretch) -> bool:
        return len(stretch.parts) > 1 and not stretch.failed and stretch.chars <= most_chars

    while True:
        at_end = state.position >= state.chunk_count
        if len(stack) > 1 and (at_end or stack[-2].chunks == stack[-1].chunks):
            left, right = stack[-2:]
            if (
                left.parts
                and right.parts
                and left.chars + right.chars > most_chars * _SHARE_TO_FILL
            ):
                for side in filter(can_merge, (left, right)):
                    return side
            stack[-2:] = [_paired(left, right)]
        elif at_end:
            return next(filter(can_merge, stack), None)
        else:
            start, end, size = state.position, state.position + 1, size_of(state.position)
            parts = [] if size is None else [ChunkRange(start, end, size)]
            stack.append(Stretch(chunks=1, parts=parts))
            state.position = end


def _paired(left: Stretch, right: Stretch) -> Stretch:
    # With no new part, another try would be the same.
    failed = (left.failed and not right.parts) or (right.failed and not left.parts)
    return Stretch(chunks=left.chunks + right.chunks, parts=left.parts + right.parts, failed=failed)
