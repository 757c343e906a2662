"""The families' language tokens, and folders that can't be used."""

import json
from types import SimpleNamespace

import pytest

from sumgate.backends import local_translator
from sumgate.backends.factory import build_backends
from sumgate.backends.local_translator import token_for
from sumgate.errors import SettingsError
from sumgate.models.calls import CallFailed, Text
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
def test_the_nearest_token_names_a_language(tag, known, token):
    assert token_for(tag, known.split()) == token


@pytest.mark.parametrize(
    ("tokenizer", "known", "read", "start"),
    [
        ("spiece.model", "", "translate English to Korean: Hello", []),
        # A model for one pair, with a piece that looks like another family's language.
        ("source.spm", "________", "Hello", []),
        ("source.spm", ">>jpn<< >>kor<<", ">>kor<< Hello", []),
        ("sentencepiece.bpe.model", "__en__ __ko__", "__en__ Hello", ["__ko__"]),
        ("sentencepiece.bpe.model", NLLB, "eng_Latn Hello", ["kor_Hang"]),
    ],
    ids=["t5", "marian", "marian-for-several", "m2m100", "nllb"],
)
def test_each_family_is_told_the_languages_in_its_own_way(
    tmp_path, monkeypatch, tokenizer, known, read, start
):
    asked = []

    def translate_batch(batch, target_prefix, **_):
        asked.append((batch, target_prefix))
        return [SimpleNamespace(hypotheses=[[*start, "안녕", "</s>"]])]

    model = SimpleNamespace(translate_batch=translate_batch)
    pieces = SimpleNamespace(encode=lambda text, **_: text.split(), decode=" ".join)
    monkeypatch.setattr(local_translator.ctranslate2, "Translator", lambda _: model)
    monkeypatch.setattr(local_translator, "SentencePieceProcessor", lambda _: pieces)
    for name in ("model.bin", "shared_vocabulary.json", tokenizer):
        (tmp_path / name).write_text(json.dumps(known.split()))
    backends = build_backends(Settings(translator="ctranslate2", translator_folder=str(tmp_path)))

    assert backends.translator.translate([Text("Hello", "en")], "ko", 1).texts == ["안녕"]
    assert asked == [([[*read.split(), "</s>"]], [start] if start else None)]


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
