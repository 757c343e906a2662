"""The re-check of translated fields and titles, before anything is written. Pure."""

from collections.abc import Mapping

from sumgate.judging.checks import translation
from sumgate.judging.checks.copying import find_copy, text_to_check
from sumgate.judging.language.audit import prove
from sumgate.judging.text.cleaning import clean_points, tidy_spaces
from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Action, Finding, Reason, Summary, TitleVerdict, Verdict
from sumgate.settings.rules import RuleSettings


def recheck(
    source: str,
    summary: Summary,
    translations: Mapping[str, str],
    *,
    target: str,
    rules: RuleSettings,
) -> Verdict:
    """Check translated fields, by name.

    On failure, `summary` has the fields that passed put in, and the findings name the others.
    """
    fields = summary.fields()
    findings, warnings = [], []
    for name, text in translations.items():
        faults = _check_translation(name, fields[name], text, target, source, rules)
        findings += faults
        if not faults:
            warnings += translation.find_doubts(name, fields[name], text)
            fields[name] = well_formed(text).strip()
    headline, *points = fields.values()
    headline = tidy_spaces(headline)
    merged = Summary(headline=headline, points=points)
    if not findings:
        cleaned = clean_points(points, headline, rules)
        whole = find_copy(source, text_to_check(source, headline, points, "", rules), rules)[:1]
        if not cleaned:
            whole = [Finding(reason=Reason.INCOMPLETE, rule="only_headline")]
        if not whole:
            accepted = Summary(headline=headline, points=cleaned)
            return Verdict(action=Action.ACCEPT, warnings=warnings, summary=accepted)
        # No one field is to blame, so all are to be translated again from their originals.
        findings = [translation.as_failure(whole[0], name) for name in translations]
        merged = summary
    return Verdict(
        action=Action.TRANSLATE, reason=Reason.TRANSLATION_FAILED, findings=findings, summary=merged
    )


def recheck_title(
    title: str, text: str, *, target: str, rules: RuleSettings, source: str = ""
) -> TitleVerdict:
    """Check a translated title. On failure, `title` is still the original."""
    if faults := _check_translation("headline", title, text, target, source, rules):
        return TitleVerdict(
            action=Action.TRANSLATE, reason=Reason.TRANSLATION_FAILED, findings=faults, title=title
        )
    return TitleVerdict(action=Action.ACCEPT, title=tidy_spaces(well_formed(text)))


def _check_translation(
    field: str, original: str, text: str, target: str, source: str, rules: RuleSettings
) -> list[Finding]:
    faults = translation.find_faults(field, original, text, rules)
    if not faults and not prove(well_formed(text), original, target, source, rules):
        return [translation.failure("not_target_language", field, text)]
    return faults
