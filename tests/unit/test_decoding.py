import json

import pytest

from sumgate.decoding import NotText, decode, shown
from sumgate.files.reading import read_records
from sumgate.settings.load import load_settings
from sumgate.settings.worker import IntakeSettings
from support.files import sources_in

KOREAN = "회의는 금요일로 연기되었습니다.\n김 과장이 보고서를 작성하고, 결과를 공유합니다."
SPANISH = (
    "La reunión se aplazó hasta el próximo miércoles.\n"
    "El señor Muñoz enviará mañana la información que pidió la dirección."
)
ENGLISH = "The meeting has been moved to Friday, and the report will be ready by then."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((KOREAN, each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        (SPANISH, "utf-16-le"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, tmp_path):
    file = tmp_path / "file"
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert decode(file.read_bytes()) == text
    assert sources_in(file) == [text]

    record = json.dumps({"source": text * 3}, ensure_ascii=False)
    file.write_bytes(record.encode(encoding))
    assert [each.text for each in read_records(str(file), IntakeSettings())] == [record]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(SPANISH.encode() + b" caf\xe9 ok", id="UTF-8 with one bad byte"),
        pytest.param(f"{ENGLISH}\nThanks to Erdoğan.".encode("cp1254"), id="one foreign name"),
        pytest.param(f"{ENGLISH}\n{KOREAN}".encode("cp949"), id="a Korean code page"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_by_line(data):
    with pytest.raises(NotText, match=r"line 2: not UTF-8.*save it as UTF-8"):
        decode(data)


def test_a_bad_byte_is_shown_by_its_number():
    assert shown("배 ".encode() + b"\xe9") == "배 \\xe9"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_files_may_come_from_windows(encoding, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("SUMGATE_LANGUAGE=한국어\r\n", encoding)
    (tmp_path / "sumgate.toml").write_text('shape = "text"\r\n', encoding)
    settings = load_settings()
    assert (settings.language, settings.shape) == ("한국어", "text")
