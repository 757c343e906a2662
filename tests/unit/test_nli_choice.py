"""Which default model scores a text. test_real_verifier.py runs the models themselves."""

from types import SimpleNamespace

import pytest

from sumgate.backends import verifiers
from sumgate.errors import SettingsError
from sumgate.models.calls import CallFailed, Failure, Verification
from sumgate.settings.all import Settings
from sumgate.settings.backends import ENGLISH_NLI, MULTILINGUAL_NLI
from support.texts import GOOD, KOREAN, SOURCE

GERMAN = ["Die Taucher haben bei der Prüfung Rost an den Pfählen gefunden."]


def load(name, *_):
    return SimpleNamespace(verify=lambda source, claims: Verification([1] * len(claims), name))


@pytest.mark.parametrize("target", [None, "en", "ko"])
@pytest.mark.parametrize(
    ("source", "claims", "model"),
    [
        (SOURCE, GOOD["points"], ENGLISH_NLI),
        (SOURCE, KOREAN["points"], MULTILINGUAL_NLI),
        (SOURCE, GERMAN, MULTILINGUAL_NLI),
        (" ".join(KOREAN["points"]), KOREAN["points"], MULTILINGUAL_NLI),
        (" ".join(KOREAN["points"]), GOOD["points"], MULTILINGUAL_NLI),
    ],
    ids=["en-en", "en-ko", "en-de", "ko-ko", "ko-en"],
)
def test_the_english_model_gets_only_english(monkeypatch, target, source, claims, model):
    monkeypatch.setattr(verifiers, "load_nli", load)
    assert verifiers.NliVerifier(Settings(language=target)).verify(source, claims).model == model


def test_a_model_that_cannot_be_had_pauses_calls_and_no_other_stands_in(monkeypatch):
    def offline(name, *_):
        if name == MULTILINGUAL_NLI:
            raise SettingsError("Hugging Face did not give it")
        return load(name)

    monkeypatch.setattr(verifiers, "load_nli", offline)
    with pytest.raises(CallFailed, match=Failure.MISCONFIGURED) as raised:
        verifiers.NliVerifier(Settings()).verify(SOURCE, KOREAN["points"])
    assert "Hugging Face" in raised.value.detail
