"""The families' language tokens, and folders that can't be used."""

import pytest

from sumgate.backends.factory import build_backends
from sumgate.backends.local_translator import token_for
from sumgate.errors import SettingsError
from sumgate.models.calls import CallFailed
from sumgate.settings.all import Settings

NLLB = "eng_Latn kor_Hang zho_Hans zho_Hant arb_Latn arb_Arab nob_Latn tgl_Latn prs_Arab pes_Arab"


@pytest.mark.parametrize(
    ("tag", "known", "token"),
    [
        ("pt-BR", ">>por<< >>spa<<", ">>por<<"),
        ("zh-TW", ">>cmn_Hans<< >>cmn_Hant<<", ">>cmn_Hant<<"),
        ("en-GB", "__ko__ __ns__ __en__", "__en__"),
        ("nb", "__da__ __no__", "__no__"),
        ("fil", "__tl__", "__tl__"),
        ("ko", NLLB, "kor_Hang"),
        ("ar", NLLB, "arb_Arab"),
        ("fa", NLLB, "pes_Arab"),
        ("no", NLLB, "nob_Latn"),
        ("zh-TW", NLLB, "zho_Hant"),
        ("tl", NLLB, "tgl_Latn"),
    ],
)
def test_each_family_is_told_the_languages_in_its_own_way(tag, known, token):
    assert token_for(tag, known.split()) == token


def test_a_language_that_the_model_lacks_is_named():
    with pytest.raises(CallFailed, match="bad_request") as raised:
        token_for("de", NLLB.split())
    assert raised.value.detail.endswith("language de")


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (["model.safetensors"], "ct2-transformers-converter"),
        (["model.bin", "shared_vocabulary.json"], "copy the tokenizer"),
        (["model.bin", "shared_vocabulary.json", "spiece.model"], "cannot load"),
    ],
)
def test_a_folder_that_cannot_be_used_says_what_to_do(tmp_path, files, advice):
    for name in files:
        (tmp_path / name).write_text("[]")
    with pytest.raises(SettingsError, match=f"SUMGATE_TRANSLATOR_FOLDER: .*{advice}"):
        build_backends(Settings(translator="ctranslate2", translator_folder=str(tmp_path)))
