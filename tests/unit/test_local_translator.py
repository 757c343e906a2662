"""The families' language tokens, and folders that can't be used."""

import pytest

from sumgate.backends import local_translator
from sumgate.backends.factory import build_backends
from sumgate.backends.local_translator import Cue
from sumgate.errors import SettingsError
from sumgate.models.calls import CallFailed
from sumgate.settings.all import Settings

NLLB = {"eng_Latn", "kor_Hang", "zho_Hant", "arb_Arab", "jpn_Jpan", "tgl_Latn"}


@pytest.mark.parametrize(
    ("family", "source", "target", "known", "cue"),
    [
        (local_translator.t5, "en", "de-AT", set(), Cue("translate English to German: ")),
        (local_translator.marian, "ko", "en", set(), Cue()),
        (local_translator.marian, "en", "pt-BR", {">>por<<", ">>spa<<"}, Cue(source=[">>por<<"])),
        (local_translator.marian, "en", "zh-TW", {">>cmn_Hant<<"}, Cue(source=[">>cmn_Hant<<"])),
        (
            local_translator.m2m100,
            "ko",
            "en-GB",
            {"__ko__", "__en__"},
            Cue("", ["__ko__"], ["__en__"]),
        ),
        (local_translator.nllb, None, "ko", NLLB, Cue("", ["eng_Latn"], ["kor_Hang"])),
        (local_translator.nllb, "ar", "zh-TW", NLLB, Cue("", ["arb_Arab"], ["zho_Hant"])),
        (local_translator.nllb, "ja", "tl", NLLB, Cue("", ["jpn_Jpan"], ["tgl_Latn"])),
    ],
)
def test_each_family_is_told_the_languages_in_its_own_way(family, source, target, known, cue):
    assert family(source, target, known) == cue
    assert all(map(local_translator.CUE.fullmatch, known))


def test_a_language_that_the_model_lacks_is_named():
    with pytest.raises(CallFailed, match="bad_request") as raised:
        local_translator.nllb("en", "de", NLLB)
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
