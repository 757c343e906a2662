"""The examples and tables of docs/models.md."""

from sumgate.backends.factory import build_backends
from sumgate.models.calls import Failure, Text
from sumgate.rules.table import REMEDIES
from sumgate.settings.all import Settings
from support.answers import request_for
from support.docs import blocks
from support.machine import ROOT

PAGE = (ROOT / "docs/models.md").read_text(encoding="utf-8")


def test_the_plug_in_works(tmp_path, monkeypatch):
    (tmp_path / "documented_glossary.py").write_text(blocks("docs/models.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    translator = build_backends(Settings(translator="documented_glossary:Glossary")).translator
    assert translator.translate([Text("Weekly report")], "de", 1).texts == ["Wochenbericht"]


def test_the_template_works(tmp_path):
    (tmp_path / "prompt.txt").write_text(blocks("docs/models.md", "text")[0])
    settings = Settings(summary_template=tmp_path / "prompt.txt")
    request = request_for("x", settings, language="de")
    assert "in German for an engineer, in at most 5 points" in request.messages[0]["content"]


def test_every_remedy_and_failure_is_listed():
    names = [*Failure, *(remedy.name for remedy in REMEDIES)]
    assert [name for name in names if f"`{name}`" not in PAGE] == []
