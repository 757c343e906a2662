"""The verdict on a reply to the worker's own request.

It adds one check to the judgment: small models sometimes answer with the prompt's example, or
with its instructions.
"""

from sumgate.judging.text.compacting import compact
from sumgate.judging.text.measuring import excerpt
from sumgate.judgment import judge_answer, judge_title
from sumgate.models.calls import ChatReply
from sumgate.models.verdict import Action, Finding, Reason, Summary, TitleVerdict, Verdict
from sumgate.prompting import remedy_table
from sumgate.prompting.prompts import EXAMPLE_ANSWER, EXAMPLE_NAME
from sumgate.settings.all import Settings

# A shorter field could be in a prompt by chance.
MIN_ECHO = 12


def judge_reply(
    source: str, reply: ChatReply, *, target: str | None, settings: Settings
) -> Verdict:
    verdict = judge_answer(
        source,
        reply.text,
        target=target,
        finish_reason=reply.finish_reason,
        rules=settings,
        own_call=True,
    )
    template = settings.summary_template
    shown = template.text if template else EXAMPLE_ANSWER
    echoes = _find_echoes(verdict.summary, shown, source) if verdict.summary else []
    if not echoes:
        return verdict
    return Verdict(action=Action.REGENERATE, reason=Reason.EMPTY, findings=echoes)


def judge_title_reply(
    reply: ChatReply, *, target: str | None, settings: Settings, source: str = ""
) -> TitleVerdict:
    verdict = judge_title(
        reply.text,
        source=source,
        language=target,
        finish_reason=reply.finish_reason,
        rules=settings,
    )
    template = settings.title_template
    # Only a quoted title is an example: a template may well name the documents' subject.
    if template and verdict.title and f'"{verdict.title}"' in template.text:
        echo = Finding(reason=Reason.EMPTY, rule=remedy_table.EXAMPLE_RULE, field="headline")
        return TitleVerdict(action=Action.REGENERATE, reason=Reason.EMPTY, findings=[echo])
    return verdict


def _find_echoes(summary: Summary, shown: str, source: str) -> list[Finding]:
    """Fields that come from what the model was `shown` or told, and not from the source."""
    prompt = [compact(text) for text in (shown, *(remedy.say for remedy in remedy_table.ALL))]

    def is_echo(text: str) -> bool:
        if EXAMPLE_NAME in text and EXAMPLE_NAME not in source:
            return True
        bare = compact(text)
        prompted = len(bare) >= MIN_ECHO and any(bare in part for part in prompt)
        return prompted and bare not in compact(source)

    rule = remedy_table.EXAMPLE_RULE
    return [
        Finding(reason=Reason.EMPTY, rule=rule, field=field, evidence=excerpt(text))
        for field, text in summary.fields().items()
        if is_echo(text)
    ]
