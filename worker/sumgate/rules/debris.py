"""Debris: markup and citation marks that a model has brought along from its training."""

import re
from collections.abc import Iterator

from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case, Mend
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import On, Rule, Stage, check
from sumgate.text.markup import Markup, outside_code
from sumgate.text.measuring import excerpt
from sumgate.text.sentences import clauses

PLAIN_TEXT = Remedy("plain_text", "Write plain words, with no markup or citation marks.")

# Debris has one of these.
_SIGN = re.compile(r"[<&*\[【\ue200#_(](?:(?<![#_(])|(?<=#) |(?<=_)_|[Ss]our|[Cc]hu|출처|청크)")
_FORBIDS = re.compile(r"\b(?:no|not|never|without|avoid)\b|n['’]t|없이|지 ?마|말 것|금지")
# Each is a finding, which the history keeps.
_MOST_MENDED = 100


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "debris",
        Reason.MODEL_FAILED,
        "A field has HTML, Markdown or citation marks that the source lacks",
        PLAIN_TEXT,
        severity=Severity.DROP,
    ),
)
def find_debris(case: Case) -> Iterator[Observation]:
    if not case.usable or not (_SIGN.search(case.text) or "citeturn" in case.text):
        return
    markup = Markup("\n".join([case.task.source, *case.originals.values()]))
    # Each with the words by which a user asks for it.
    kinds = {
        markup.without_citations: r"\bcit(?:e|ation)|footnote|출처|각주",
        markup.without_html: "html",
    }
    if case.shape.kind != "text":
        kinds[markup.without_markdown] = r"markdown|\bbold|italic|마크다운|굵게"
    changes = [change for change, words in kinds.items() if not _is_asked_for(words, case)]
    prose = case.fields.prose
    texts = {path: outside_code(prose[path], changes) for path in case.originals or prose}
    changed = [path for path, text in texts.items() if text != prose[path]]
    for path in changed[:_MOST_MENDED]:
        text = texts[path].strip()
        yield Mend(rule="debris", field=path, evidence=excerpt(prose[path]), text=text)
    if len(changed) > _MOST_MENDED:
        # It names no field to mend, so it rejects.
        yield Observation(rule="debris", measured=len(changed), limit=_MOST_MENDED)


def _is_asked_for(words: str, case: Case) -> bool:
    asked = "\n".join([case.task.instructions, *case.shape.wording.descriptions]).lower()
    return any(re.search(words, it) and not _FORBIDS.search(it) for it in clauses(asked))
