"""Reads a model server's error reply as a kind of failure, which decides about retrying."""

import json
import math
import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from sumgate import clock
from sumgate.backends.completions import Completion
from sumgate.backends.http import Endpoint, Response
from sumgate.models.calls import CallFailed, Failure
from sumgate.policy.outages import NEEDS_A_PERSON, OWN

# Servers disagree on statuses, so their words are read first: (statuses, words, failure).
# For a chat server's 400 that is only a first guess, which dialect.py puts to the test.
_BY_WORDS = [
    (
        (400, 401, 403, 422, 429),
        r"insufficient_quota|credit.balance|spend(ing)?[ _](limit|cap)|usage_limit_exceeded"
        r"|reached your [\w ]{0,20}API usage limits"
        r"|budget(_| has been | limit )?exceeded|(exceeded ?|crossed )budget"
        # LiteLLM drops OpenAI's code. Gemini has the same words for a limit by the minute.
        r"|exceeded your current quota.{0,200}openai\.com",
        Failure.QUOTA_SPENT,
    ),
    (
        (400, 413, 422, 500),
        r"context_length_exceeded|exceed_context_size|contextwindowexceeded|prompt is too long"
        r"|(maximum|exceeds?( the)?( available)?) (context|model) (length|size|window|limit)"
        r"|longer than the model's context|exceeds the maximum number of tokens",
        Failure.CONTEXT_OVERFLOW,
    ),
    ((429,), r"request too large", Failure.CONTEXT_OVERFLOW),
    ((400, 403), r"content_filter|content_?policy_?violation", Failure.REFUSAL),
    ((400,), r"api[ _]key", Failure.UNAUTHORIZED),
    ((400,), r"model_not_found|invalid model", Failure.MISCONFIGURED),
    ((403,), r"too many request", Failure.RATE_LIMITED),
]
# The first that fits counts, and any other status is a `SERVER_ERROR`.
_BY_STATUS = {
    Failure.UNAUTHORIZED: (401, 403, 407),
    Failure.QUOTA_SPENT: (402,),
    Failure.TIMEOUT: (408,),
    Failure.CONTEXT_OVERFLOW: (413,),
    Failure.RATE_LIMITED: (429,),
    Failure.UNREACHABLE: (502, 503, 504, 529),
    Failure.MISCONFIGURED: (404, 405, 410, *range(300, 400)),
    Failure.BAD_REQUEST: (*range(400, 409), *range(411, 500)),
}
# The keys under which an error has its words. Anthropic's `error_code` is among its `details`.
_WORDS_IN = ("code", "type", "param", "loc", "message", "msg", "error_code")
_SPENT = re.compile(r"(output limit was|max completion tokens) reached")
# LiteLLM passes on the message, but not the code.
_INVALID = re.compile(r"json_validate_failed|output_parse_failed|Failed to \w+ate JSON")
_MONEY = re.compile(r"usage limit|quota|credit|billing|balance|spend|payment", re.IGNORECASE)
# As OpenAI and Groq state a rate limit.
_FIGURES = re.compile(r"Limit:? (\d{1,15}),(?: Used:? \d+,)? Requested:? ~?(\d{1,15})")
# Gemini's wait, and the header that OpenRouter repeats. A gateway may have quoted either.
_WAIT_IN_BODY = re.compile(r"(?:retryDelay|retry-after)\W{1,12}(\d{1,9}(?:\.\d+)?)s?\\*\"", re.I)


def failure_of(response: Response, endpoint: Endpoint) -> CallFailed:
    status, words = _status(response), _words(response)
    meanings = [it for on, said, it in _BY_WORDS if status in on and re.search(said, words, re.I)]
    meanings += [it for it, statuses in _BY_STATUS.items() if status in statuses]
    failure = meanings[0] if meanings else Failure.SERVER_ERROR
    wait = _retry_after(response.headers)
    if wait is None and status in (402, 429, 503) and (said := _WAIT_IN_BODY.search(response.text)):
        wait = float(said[1])
    # OpenRouter reserves credit for requests in flight, and frees it when they end.
    is_held = wait is not None or "in_flight_budget" in response.text
    if status == 402 and is_held and "weight_exceeds_budget" not in response.text:
        failure = Failure.RATE_LIMITED
    failed = CallFailed(failure, endpoint.redact(words), status=status, retry_after=wait)
    if figures := _FIGURES.search(words):
        failed.within_limit = int(figures[2]) <= int(figures[1])
    return failed


def bad_sample(response: Response) -> Completion | None:
    """The answer behind an error which says that the model ran, and wrote nothing of use."""
    words, error = _words(response), _error_in(response)
    if _status(response) != 400 or not (_SPENT.search(words) or _INVALID.search(words)):
        return None
    written = str(error.get("failed_generation")) if isinstance(error, dict) else ""
    finish = "length" if _SPENT.search(words + written) else "stop"
    return Completion.of_text(written if "{" in written else "", finish)


def is_rejection(failed: CallFailed) -> bool:
    """The server is up, and will not take this request."""
    return failed.failure in OWN or failed.status in (400, 422)


def of_the_account(failed: CallFailed) -> CallFailed:
    """For the rejection of a trivial text in the plainest form."""
    failure = failed.failure
    if failure not in NEEDS_A_PERSON:
        spent = failed.status == 429 or _MONEY.search(failed.detail)
        failure = Failure.QUOTA_SPENT if spent else Failure.MISCONFIGURED
    proven = CallFailed(failure, failed.detail, status=failed.status)
    proven.quotable = True
    return proven


def _words(response: Response) -> str:
    """The server's own words, without the request that some servers echo beside them."""
    error = _error_in(response)
    if isinstance(error, str):
        return error
    parts = [error, error.get("details")] if isinstance(error, dict) else error
    problems = [it for it in parts if isinstance(it, dict)] if isinstance(parts, list) else []
    said = [str(problem[key]) for problem in problems for key in _WORDS_IN if problem.get(key)]
    says_nothing = isinstance(error, dict) and error and not any(error.values())
    # A body in a form that we do not know is given whole.
    return ": ".join(said) if said or says_nothing else response.text


def _error_in(response: Response) -> object:
    body = response.json()
    match error := body.get("error") or body.get("detail") or body:
        # OpenRouter's holds that of the provider behind it, as JSON text.
        case {"metadata": {"raw": raw}} if raw:
            text = raw if isinstance(raw, str) else json.dumps(raw)
            inner = Response(response.status, {}, text).json()
            return inner.get("error") or inner.get("detail") or inner or text
    return error


def _status(response: Response) -> int:
    """A gateway that has already sent 200 puts the real status in the body."""
    match response.status, response.json():
        case 200, {"error": {"code": code}} if re.fullmatch(r"[45]\d\d", str(code)):
            return int(code)
    return response.status


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = headers.get(name, "")
        try:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - clock.now() if date else float(value) * unit
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None
