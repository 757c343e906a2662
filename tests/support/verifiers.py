"""Verifiers for tests: a plug-in, and rulings for a scripted chat model."""

import json

from support.scripted import chat
from support.texts import GOOD, SENTENCES

# Each is about its source, in its words, and says what the source does not.
REVERSED = "Season tickets are no longer valid while the pier is closed."
INVENTED = "The harbour board blames the divers for the rust."
ONE_FALSE = GOOD | {"points": [*GOOD["points"], REVERSED]}
TWO_FALSE = GOOD | {"points": [GOOD["points"][0], INVENTED, REVERSED]}


class Doubter:
    def __init__(self, settings):
        self._broken = settings.verifier_model

    def verify(self, source, claims):
        if self._broken:
            return json.loads(self._broken)
        return [{REVERSED: 0.2, INVENTED: 0.1}.get(claim, 0.9) for claim in claims]


def claims_of(request):
    last = request.body["messages"][-1]["content"]
    return json.JSONDecoder().raw_decode(last, last.rindex('{"claims"'))[0]["claims"]


def rule(request, quote=SENTENCES[0]):
    """As a model that is right would."""
    false = (REVERSED, INVENTED)
    return chat(
        {"claims": [{"quotes": [quote], "supported": c not in false} for c in claims_of(request)]}
    )
