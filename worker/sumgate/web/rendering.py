"""From values to HTML. Templates escape everything, and nothing here is marked as safe."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from hashlib import sha256
from importlib.resources import files
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader

from sumgate.models.verdict import Observation
from sumgate.operations import outcomes, wording
from sumgate.operations.evidence import Span
from sumgate.shapes.text import TEXT
from sumgate.shapes.values import below

_TYPES = {"style.css": "text/css", "page.js": "text/javascript", "icon.svg": "image/svg+xml"}
STATIC = {
    name: (files("sumgate.web").joinpath("static", name).read_bytes(), kind)
    for name, kind in _TYPES.items()
}
_NOTICE = "sumgate_notice"


def link(path: str, **query: object) -> str:
    """Ids go in the query, where neither a slash nor `..` means anything."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    kind, _, notice = unquote(request.cookies.get(_NOTICE, "")).partition(" ")
    page = _TEMPLATES.get_template(f"{template}.html").render(
        view=template, status_code=status, notice=notice, notice_kind=kind, **values
    )
    response = HTMLResponse(page.encode(errors="replace"), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def redirect(address: str, notice: str = "", kind: str = "done") -> Response:
    """The next page shows the `notice`, once: as `done`, or as a `warning`."""
    response = RedirectResponse(address, 303)
    if notice:
        # A cookie holds 4 KB, and a character may take twelve.
        value = quote(f"{kind} {notice[:320]}", "")
        response.set_cookie(_NOTICE, value, max_age=60, httponly=True, samesite="strict")
    return response


def _pieces(text: str, marks: Mapping[Span, str]) -> Iterator[tuple[int, str, str]]:
    """The text cut where a mark starts or ends: each piece's start, text and kinds of marks."""
    cuts = sorted({0, len(text), *(min(at, len(text)) for span in marks for at in span)})
    kinds: dict[int, set[str]] = {cut: set() for cut in cuts}
    for (first, last), kind in marks.items():
        for cut in cuts[bisect_left(cuts, first) : bisect_left(cuts, last)]:
            kinds[cut].add(kind)
    for start, end in pairwise(cuts):
        yield start, text[start:end], " ".join(sorted(kinds[start]))


def _paragraphs(text: str) -> Iterator[tuple[str, str, str]]:
    """All of a `text` summary: each field's path, what stands before it, and the field."""
    end = 0
    for path, words in TEXT.fields(text).prose.items():
        start = text.index(words, end)
        yield path, text[end:start].lstrip("\r\n"), words
        end = start + len(words)
    if rest := text[end:].strip():
        yield "", rest, ""


def _spoken(value: Any) -> str:
    """A value that is neither an object nor a list."""
    if value is None or isinstance(value, bool):
        return {None: "", True: "Yes", False: "No"}[value]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_TEMPLATES = Environment(
    loader=PackageLoader("sumgate.web"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "link": link,
    "below": below,
    "pieces": _pieces,
    "paragraphs": _paragraphs,
    "REASONS": outcomes.REASONS,
    "CAUSES": outcomes.CAUSES,
    "STAMP": sha256(b"".join(data for data, _ in STATIC.values())).hexdigest()[:8],
}
_TEMPLATES.filters |= {
    "spoken": _spoken,
    "json": json.dumps,
    "number": "{:,}".format,
    "plainly": lambda seen: outcomes.in_plain_words(Observation.model_validate(seen)),
    "field": outcomes.field_in_words,
    "label": wording.label,
    "counted": wording.counted,
    "nth": wording.nth,
    "span": wording.span,
    "clock_time": wording.clock_time,
}
