"""Finds out why a chat server rejected a request, by asking it about a trivial text.

| The trivial text, in the same form | In the plainest form | So the fault is |
|---|---|---|
| passes | | the text's |
| is rejected | passes | a part of the form, which is then searched for |
| is rejected | is rejected | the account's or the server's |

The server's words only say what to try first, and what to call the fault.
"""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from sumgate.backends.dialect import MAX_TOKENS, Dialect
from sumgate.backends.failures import is_rejection, of_the_account
from sumgate.models.calls import CallFailed, ChatRequest, Failure

_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|unknown|unrecogni[sz]ed|not permitted|not allowed"
    r"|not enabled|extra_forbidden|unexpected keyword|one of"
)
_BUDGET = re.compile(r"max_\w*tokens|in the completion|output tokens")


def needs_inquiry(failed: CallFailed, request: ChatRequest, dialect: Dialect) -> bool:
    words = failed.detail.lower()
    if failed.failure is Failure.SERVER_ERROR:
        # Some servers give a 500 for a field that they lack, or a schema that they cannot compile.
        if request.custom and re.search("schema|grammar", words):
            return True
        return bool(_UNSUPPORTED.search(words) and dialect.named_in(words, request))
    if failed.failure is Failure.CONTEXT_OVERFLOW:
        # The budget alone may be too large, or the account's limit too small, for any text.
        return failed.status in (413, 429) or bool(_BUDGET.search(words))
    return is_rejection(failed) and failed.failure is not Failure.REFUSAL


class Inquiry:
    """`send` raises `CallFailed`. A failure that is no rejection ends the inquiry."""

    def __init__(
        self,
        send: Callable[[ChatRequest, Dialect], object],
        request: ChatRequest,
        rejected: CallFailed,
        budget: int,
    ) -> None:
        # The number keeps a gateway from answering out of its cache.
        text = f"Say OK in JSON, and no more. {time.time_ns()}"
        said = {"system": "Be brief.", "assistant": '{"ok": true}'}
        messages = [m | {"content": said.get(m["role"], text)} for m in request.messages]
        self._trivial = replace(request, messages=messages, max_tokens=budget)
        self._send = send
        self._rejected = rejected

    def dialect_taken(self, known: Dialect) -> Dialect:
        """`known`, if the form is not at fault. Raises `CallFailed` if the server takes none."""
        complaint = self.complaint(known)
        hinted = known
        while complaint and (part := hinted.named_in(complaint.detail, self._trivial)):
            hinted = hinted.less(part)
            complaint = self.complaint(hinted)
        if not complaint:
            return hinted
        start = self._with_a_budget_taken(known)
        # The server may only have come back in the meantime.
        if not self.complaint(known):
            return known
        return self._search(start) if start is known or self.complaint(start) else start

    def _with_a_budget_taken(self, known: Dialect) -> Dialect:
        """Tries the plainest request, with the budget under either of its names."""
        complaint = self.complaint(known.plainest(self._trivial))
        if not complaint:
            return known
        if MAX_TOKENS not in known.without:
            renamed = known.less(MAX_TOKENS)
            second = self.complaint(renamed.plainest(self._trivial))
            if not second:
                return renamed
            if known.named_in(complaint.detail, self._trivial) == MAX_TOKENS:
                complaint = second
        raise of_the_account(complaint) if is_rejection(complaint) else complaint

    def _search(self, rejected: Dialect) -> Dialect:
        """Leaves out ever more parts, since only a request that passes is paid for.

        The part whose going lets it pass is at fault. If that is not all, the rest went before it.
        """
        suspects = rejected.spare(self._trivial)
        while suspects:
            passing = (
                count
                for count in range(1, len(suspects))
                if not self.complaint(rejected.less(*suspects[:count]))
            )
            *suspects, at_fault = suspects[: next(passing, len(suspects))]
            rejected = rejected.less(at_fault)
            if suspects and not self.complaint(rejected):
                break
        return rejected

    def complaint(self, dialect: Dialect) -> CallFailed | None:
        """How the server rejects the trivial text in this form, if it does."""
        try:
            self._send(self._trivial, dialect)
        except CallFailed as failed:
            first = self._rejected
            same = failed.failure is first.failure and failed.status == first.status
            if not (same or is_rejection(failed)):
                raise
            return failed
        return None
