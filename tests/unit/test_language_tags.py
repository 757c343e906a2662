import re
from pathlib import Path

import pytest

from sumgate.errors import InvalidChunk
from sumgate.language.tags import LANGUAGES, english_name, resolve, same


@pytest.mark.parametrize(
    ("tag", "spellings"),
    [
        ("ko", ["ko", "KO", "kor", "Korean", " korean ", "한국어"]),
        ("ko-KR", ["ko_KR", "ko-kr", "ko_KR.UTF-8"]),
        ("de", ["ger", "deu", "Deutsch"]),
        ("pt-BR", ["pt_br", "Brazilian Portuguese", "Portuguese (Brazil)"]),
        ("zh-Hant", ["zh-hant", "Chinese (Traditional)", "Traditional Chinese", "zh-CHT"]),
        ("he", ["iw"]),
        ("fil", ["tl", "Tagalog"]),
        ("ckb-Arab", ["ku-Arab"]),
    ],
)
def test_tags_are_taken_as_people_write_them(tag, spellings):
    assert {resolve(spelling) for spelling in [*spellings, tag]} == {tag}


@pytest.mark.parametrize("tag", ["sw", "Klingon", "und", "kr", "hi-Latn", "en--", "", "x-own"])
def test_what_cannot_be_audited_is_refused_and_not_quoted(tag):
    with pytest.raises(InvalidChunk, match=r"^language: is not a language"):
        resolve(tag)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("ko", "ko-KR", True),
        ("nb", "no", True),
        ("zh-TW", "zh-Hant", True),
        ("zh", "zh-Hans", True),
        ("zh-Hans", "zh-Hant", False),
        ("zh-CN", "zh-HK", False),
        ("sr-Latn", "sr-Cyrl", False),
        ("id", "ms", False),
    ],
)
def test_regions_do_not_make_another_target_but_scripts_do(a, b, expected):
    assert same(a, b) is same(b, a) is expected


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        ("ko-KR", "Korean"),
        ("zh-TW", "Traditional Chinese"),
        ("pt-BR", "Brazilian Portuguese"),
        ("sr-Latn", "Serbian in Latin script"),
    ],
)
def test_prompts_get_a_name(tag, name):
    assert english_name(tag) == name


def test_every_language_resolves_by_its_name():
    assert all(resolve(language.own_name) == code for code, language in LANGUAGES.items())


def test_the_manual_lists_every_language():
    page = (Path(__file__).parents[2] / "docs/rules.md").read_text(encoding="utf-8")
    assert set(LANGUAGES) <= set(re.findall(r"`(\w+)`", page))
