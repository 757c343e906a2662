"""Holds each field of a summary against the target language."""

from collections.abc import Mapping

from sumgate.language import detector, tags
from sumgate.language.detect import language_of
from sumgate.models.verdict import Finding, Reason
from sumgate.settings.rules import RuleSettings


def audit(
    fields: Mapping[str, str], target: str, source: str, rules: RuleSettings
) -> list[Finding]:
    wanted = detector.reported_as(tags.language_in(target).code)
    found = {name: language_of(text) for name, text in fields.items()}
    if not any(found.values()) and language_of(" ".join(fields.values())) not in wanted:
        return [Finding(reason=Reason.LANGUAGE_INDETERMINATE, rule="no_language", limit=target)]
    return [
        Finding(
            reason=Reason.WRONG_LANGUAGE, rule="language", field=name, measured=tag, limit=target
        )
        for name, tag in found.items()
        if tag and tag not in wanted
    ]


def prove(text: str, original: str, target: str, source: str, rules: RuleSettings) -> bool:
    return not audit({"text": text}, target, source, rules)
