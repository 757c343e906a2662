"""Reads a model server's error reply as a kind of failure, which decides about retrying."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from sumgate import clock
from sumgate.backends.http import Endpoint, Response
from sumgate.models.calls import CallFailed, Failure
from sumgate.policy.outages import NEEDS_A_PERSON, OWN

# Servers disagree on statuses, so their words are read first: (statuses, words, failure).
# For a chat server's 400 that is only a first guess, which inquiry.py puts to the test.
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
_BY_STATUS = {
    401: Failure.UNAUTHORIZED,
    402: Failure.QUOTA_SPENT,
    403: Failure.UNAUTHORIZED,
    404: Failure.MISCONFIGURED,
    405: Failure.MISCONFIGURED,
    407: Failure.UNAUTHORIZED,
    408: Failure.TIMEOUT,
    409: Failure.SERVER_ERROR,
    410: Failure.MISCONFIGURED,
    413: Failure.CONTEXT_OVERFLOW,
    429: Failure.RATE_LIMITED,
    502: Failure.UNREACHABLE,
    503: Failure.UNREACHABLE,
    504: Failure.UNREACHABLE,
    529: Failure.UNREACHABLE,
}
_BY_CLASS = {3: Failure.MISCONFIGURED, 4: Failure.BAD_REQUEST}
# The keys under which an error has its words.
_WORDS_IN = ("code", "type", "param", "loc", "message", "msg")
_MONEY = re.compile(r"usage limit|quota|credit|billing|balance|spend|payment", re.IGNORECASE)
# As OpenAI and Groq state a rate limit.
_FIGURES = re.compile(r"Limit:? (\d{1,15}),(?: Used:? \d+,)? Requested:? ~?(\d{1,15})")
# Gemini's wait, and the header that OpenRouter repeats. A gateway may have quoted either.
_WAIT_IN_BODY = re.compile(r"(?:retryDelay|retry-after)\W{1,12}(\d{1,9}(?:\.\d+)?)s?\\*\"", re.I)


def failure_of(response: Response, endpoint: Endpoint) -> CallFailed:
    status = status_of(response)
    failure = _BY_STATUS.get(status) or _BY_CLASS.get(status // 100, Failure.SERVER_ERROR)
    words = complaint(response)
    for statuses, pattern, meaning in _BY_WORDS:
        if status in statuses and re.search(pattern, words, re.IGNORECASE):
            failure = meaning
            break
    wait = _retry_after(response.headers)
    if wait is None and status in (402, 429, 503):
        wait = float(said[1]) if (said := _WAIT_IN_BODY.search(response.text)) else None
    if status == 402 and _credit_is_only_held(response, wait):
        failure = Failure.RATE_LIMITED
    failed = CallFailed(failure, endpoint.redact(words), status=status, retry_after=wait)
    if figures := _FIGURES.search(words):
        failed.within_limit = int(figures[2]) <= int(figures[1])
    return failed


def is_rejection(failed: CallFailed) -> bool:
    """The server is up, and will not take this request."""
    return failed.failure in OWN or failed.status in (400, 422)


def is_unpaid(failed: CallFailed) -> bool:
    return failed.status == 402 and failed.failure is Failure.QUOTA_SPENT


def of_the_account(failed: CallFailed) -> CallFailed:
    """For the rejection of a trivial text in the plainest form."""
    failure = failed.failure
    if failure not in NEEDS_A_PERSON:
        spent = failed.status == 429 or _MONEY.search(failed.detail)
        failure = Failure.QUOTA_SPENT if spent else Failure.MISCONFIGURED
    proven = CallFailed(failure, failed.detail, status=failed.status)
    proven.quotable = True
    return proven


def complaint(response: Response) -> str:
    """The server's own words, without the request that some servers echo beside them."""
    error = error_in(response)
    if isinstance(error, str):
        return error
    said = [
        str(problem[key])
        for problem in (error if isinstance(error, list) else [error])
        if isinstance(problem, dict)
        for key in _WORDS_IN
        if problem.get(key)
    ]
    details = error.get("details") if isinstance(error, dict) else None
    if isinstance(details, dict) and details.get("error_code"):  # Anthropic's
        said.append(str(details["error_code"]))
    says_nothing = isinstance(error, dict) and error and not any(error.values())
    # A body in a form that we do not know is given whole.
    return ": ".join(said) if said or says_nothing else response.text


def error_in(response: Response) -> object:
    """The body's error. OpenRouter's holds that of the provider behind it, as JSON text."""
    body = response.json()
    error = body.get("error") or body.get("detail") or body
    metadata = error.get("metadata") if isinstance(error, dict) else None
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    with suppress(RecursionError):
        if raw:
            text = raw if isinstance(raw, str) else json.dumps(raw)
            return error_in(Response(response.status, {}, text)) or text
    return error


def status_of(response: Response) -> int:
    """A gateway that has already sent 200 puts the real status in the body."""
    error = response.json().get("error")
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return (
        int(code) if response.status == 200 and re.fullmatch(r"[45]\d\d", code) else response.status
    )


def _credit_is_only_held(response: Response, wait: float | None) -> bool:
    """OpenRouter reserves credit for requests in flight, and frees it when they end."""
    held = wait is not None or "in_flight_budget" in response.text
    return held and "weight_exceeds_budget" not in response.text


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
