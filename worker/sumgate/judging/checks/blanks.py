"""Empty: no headline, or no point."""

import re

import regex

from sumgate.judging.text.measuring import excerpt
from sumgate.models.verdict import Finding, Reason
from sumgate.settings.rules import RuleSettings

_INVISIBLE = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}]*+")
_PLACEHOLDER = regex.compile(
    r"""(?ix) \s*+ (?:
        [\s\p{Cc}\p{Cf}\p{P}]++                            # ...  -  ?
      | (?: \[{1,2} [\p{L}\d _/.…-]{1,30} \]{1,2}          # [ID]  <headline>  {{title}}
          | < [\p{L}\d _/.…-]{1,30} >
          | \{{1,2} [\p{L}\d _/.…-]{1,30} \}{1,2}
          | n/a | string | headline | 제목 | 헤드라인 | (?: point | 요점 | 포인트 ) \s? \d
        ) [\s.…]*+
    )"""
)
# It starts with a letter that shows, and has more of them than any placeholder that starts so.
_WORDS = re.compile(r"[^\W_\u115f\u1160\u3164\uffa0].{7,20}?\w")


def is_blank(text: str, rules: RuleSettings) -> bool:
    if _WORDS.match(text):
        return False
    if _INVISIBLE.fullmatch(text):
        return True
    return rules.placeholders and _PLACEHOLDER.fullmatch(text) is not None


def find_blank(field: str | None, texts: list[str], rules: RuleSettings) -> list[Finding]:
    """A finding when none of the texts says anything."""
    for text in texts:
        if not is_blank(text, rules):
            return []
    for text in texts:
        if not _INVISIBLE.fullmatch(text):
            evidence = excerpt(text)
            return [
                Finding(reason=Reason.EMPTY, rule="placeholder", field=field, evidence=evidence)
            ]
    return [Finding(reason=Reason.EMPTY, rule="blank" if field else "no_points", field=field)]
