"""The `nli` verifier with its default model."""

import pytest

from sumgate import gate
from sumgate.errors import SettingsError
from support.texts import SENTENCES, SOURCE

pytestmark = pytest.mark.real_model

TRUE = "Divers found rust on steel piles."
REVERSED = "Divers found no rust on the steel piles."
INVENTED = "The mayor resigned over the cost of a new stadium."
MULTILINGUAL = (
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
    "@b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
)


def test_it_holds_a_reversed_and_an_invented_claim_and_no_other():
    claims = [TRUE, SENTENCES[3], REVERSED, INVENTED]
    record = gate(SOURCE, output=claims, shape="bullets", verifier="nli")
    verified = record.attempts[-1]
    assert (record.status, [f.field for f in verified.findings]) == ("held", ["2", "3"])
    assert verified.findings[0].evidence == SENTENCES[1]
    assert verified.model.startswith("cross-encoder/nli-deberta-v3-small@")


def test_a_multilingual_model_holds_a_fluent_translation_that_says_something_else():
    claims = [
        "잠수부들이 강철 기둥에서 녹을 발견했다.",
        "잠수부들은 강철 기둥에서 녹을 전혀 발견하지 못했다.",
        "시장은 새 경기장 비용 문제로 사임했다.",
    ]
    settings = {"verifier": "nli", "verifier_model": MULTILINGUAL}
    record = gate(SOURCE, output=claims, shape="bullets", language="ko", **settings)
    assert (record.status, [f.field for f in record.attempts[-1].findings]) == ("held", ["1", "2"])


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"SUMGATE_VERIFIER_MODEL.*config\.json"):
        gate(SOURCE, output=[TRUE], shape="bullets", verifier="nli", verifier_model=str(tmp_path))
