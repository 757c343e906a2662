"""From a summary to a verdict on its claims, for a worker's job and for `sumgate judge`."""

from sumgate.backends.factory import build_verifier
from sumgate.errors import SettingsError, SumgateError
from sumgate.models.calls import CallFailed, Verification, Verifier
from sumgate.models.verdict import Action, AnySummary, Finding, Reason, Support, Verdict
from sumgate.policy.outages import OWN
from sumgate.profiles import Profile, in_profile
from sumgate.rules.case import Scored, Task
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.support import claims_in
from sumgate.rules.verdicts import judge
from sumgate.settings.all import Settings


def verify(
    task: Task,
    summary: AnySummary,
    support: dict[str, Support] | None,
    rulebook: Rulebook,
    verifier: Verifier,
) -> tuple[Verdict, Verification]:
    """One call for all of a summary's claims. Raises `CallFailed`."""
    claims = claims_in(summary, rulebook.shape)
    reply = verifier.verify(task.source, [c.text for c in claims]) if claims else Verification([])
    scores = zip(claims, reply.scores, strict=True)
    return judge(task, Scored(summary, scores, support), rulebook), reply


class VerifyingJudge:
    """Gives one verdict where a worker has two attempts. It takes no sample, and does not wait."""

    def __init__(self, settings: Settings) -> None:
        if not settings.has_verifier:
            raise SettingsError("--verify needs SUMGATE_VERIFIER: model, nli or a plug-in")
        self._verifiers: dict[str | None, Verifier | None] = {}
        for name in (None, *settings.profiles):
            with in_profile(name):
                self._verifiers[name] = build_verifier(settings.of(name))

    def verdict(self, task: Task, first: Verdict, profile: Profile) -> Verdict:
        """`first` is that on the answer as it was written."""
        verifier = self._verifiers[profile.name]
        if first.action is not Action.ACCEPT or verifier is None:
            return first
        try:
            second, _ = verify(task, first.summary, first.support, profile.rulebook, verifier)
        except CallFailed as failed:
            if failed.failure not in OWN:
                problem = f"the verifier gave no answer: {failed}; `sumgate doctor` checks it"
                raise SumgateError(problem) from None
            reason = Reason.MODEL_FAILED
            finding = Finding(reason=reason, rule=failed.failure.value, evidence=failed.detail)
            held = {"action": Action.HOLD, "reason": reason, "findings": [finding], "warnings": []}
            second = first.model_copy(update=held)
        second.findings = first.findings + second.findings
        second.warnings = first.warnings + second.warnings
        return second
