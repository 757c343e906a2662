"""The `nli` verifier with its default models."""

import json

import pytest

from sumgate import gate
from sumgate.backends.hub import download
from sumgate.errors import SettingsError
from support.texts import SENTENCES, SOURCE

pytestmark = pytest.mark.real_model

TRUE = "Divers found rust on steel piles."
REVERSED = "Divers found no rust on the steel piles."
INVENTED = "The mayor resigned over the cost of a new stadium."
TWO_LABELS = (
    "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33@262ae02f29173eec1c250f90804dc7edc677dcff"
)
# That rule would stop a reversed claim before the verifier saw it.
NLI = {"verifier": "nli", "severity": {"contradiction": "off"}}


def test_it_holds_a_reversed_and_an_invented_claim_and_no_other():
    claims = [TRUE, SENTENCES[3], REVERSED, INVENTED]
    record = gate(SOURCE, output=claims, shape="bullets", **NLI)
    verified = record.attempts[-1]
    assert (record.status, [f.field for f in verified.findings]) == ("held", ["2", "3"])
    assert verified.findings[0].evidence == SENTENCES[1]
    assert verified.model.startswith("cross-encoder/nli-deberta-v3-small@")


def test_it_holds_a_fluent_translation_that_says_something_else():
    claims = [
        "잠수부들이 강철 기둥에서 녹을 발견했다.",
        "잠수부들은 강철 기둥에서 녹을 전혀 발견하지 못했다.",
        "시장은 새 경기장 비용 문제로 사임했다.",
    ]
    record = gate(SOURCE, output=claims, shape="bullets", language="ko", verifier="nli")
    assert (record.status, [f.field for f in record.attempts[-1].findings]) == ("held", ["1", "2"])


def test_korean_is_scored_by_a_model_that_reads_it():
    source = (
        "여객선 터미널은 이른 봄에 보수 공사를 위해 북쪽 부두를 폐쇄한다. "
        "잠수부들은 정기 점검 중에 여러 강철 기둥에서 녹을 발견했다. "
        "그동안 섬으로 가는 배는 어항 선착장에서 출발한다. "
        "정기권은 계속 유효하며 무료 버스가 두 곳을 연결한다."
    )
    claims = [
        "잠수부들이 기둥에서 녹을 발견했다.",
        "무료 버스가 두 곳을 오간다.",
        "잠수부들은 강철 기둥에서 녹을 전혀 발견하지 못했다.",
        "정기권은 더 이상 유효하지 않다.",
    ]
    record = gate(source, output=claims, shape="bullets", language="ko", **NLI)
    verified = record.attempts[-1]
    assert (record.status, [f.field for f in verified.findings]) == ("held", ["2", "3"])
    assert verified.model.startswith("MoritzLaurer/mDeBERTa-v3-base-xnli")


def test_a_model_with_two_labels_holds_a_reversed_claim():
    settings = NLI | {"verifier_model": TWO_LABELS}
    record = gate(SOURCE, output=[TRUE, REVERSED, INVENTED], shape="bullets", **settings)
    assert (record.status, [f.field for f in record.attempts[-1].findings]) == ("held", ["1", "2"])


def test_labels_that_say_nothing_are_refused(tmp_path):
    for file in download(TWO_LABELS).iterdir():
        (tmp_path / file.name).symlink_to(file)
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"id2label": {0: "LABEL_0", 1: "LABEL_1"}, "label2id": {"LABEL_0": 0, "LABEL_1": 1}}
    (tmp_path / "config.json").unlink()
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(SettingsError, match=r"`entailment`.*LABEL_0, LABEL_1"):
        gate(SOURCE, output=[TRUE], shape="bullets", verifier="nli", verifier_model=str(tmp_path))


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"SUMGATE_VERIFIER_MODEL.*config\.json"):
        gate(SOURCE, output=[TRUE], shape="bullets", verifier="nli", verifier_model=str(tmp_path))
