"""The `nli` verifier with its default model."""

import pytest

from sumgate import gate
from sumgate.errors import SettingsError
from support.texts import SENTENCES, SOURCE

pytestmark = pytest.mark.real_model

TRUE = "Divers found rust on steel piles."
REVERSED = "Divers found no rust on the steel piles."
INVENTED = "The mayor resigned over the cost of a new stadium."


def test_it_holds_a_reversed_and_an_invented_claim_and_no_other():
    claims = [TRUE, SENTENCES[3], REVERSED, INVENTED]
    record = gate(SOURCE, output=claims, shape="bullets", verifier="nli")
    verified = record.attempts[-1]
    assert (record.status, [f.field for f in verified.findings]) == ("held", ["2", "3"])
    assert verified.findings[0].evidence == SENTENCES[1]
    assert verified.model.startswith("cross-encoder/nli-deberta-v3-small@")


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"SUMGATE_VERIFIER_MODEL.*config\.json"):
        gate(SOURCE, output=[TRUE], shape="bullets", verifier="nli", verifier_model=str(tmp_path))
