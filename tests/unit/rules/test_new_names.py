"""`new_name`: a name that the source has in no form."""

import pytest

from sumgate import judge
from sumgate.claims.conversation import Conversation
from sumgate.claims.names import Names
from sumgate.text.passages import Passages
from support.answers import SOURCE, answer


def new_names(source, text, language):
    passages = Passages(source)
    names = Names(passages, language, Conversation(passages))
    return list(names.new_in_prose(text)) if names.suspects(text) else []


def names(in_source, in_summary):
    point = f"The repairs to the ferry will be paid by {in_summary} in the spring."
    verdict = judge(f"{SOURCE} It was agreed with {in_source} last year.", answer(point))
    return [finding.evidence for finding in verdict.findings]


@pytest.mark.parametrize(
    ("in_source", "in_summary"),
    [
        ("Okafor", "Okafor's firm"),
        ("the Okafors", "Okafor"),
        ("Okafor", "the Okafors"),
        ("OKAFOR", "Okafor"),
        ("okafor", "Okafor"),
        ("Müller", "Muller"),
        ("Müller", "Mueller"),
        ("Mueller", "Müller"),
        ("Jose Nunez", "José Núñez"),
        ("Jose\u0301", "José"),
        ("Łukasz Sørensen", "Lukasz Sorensen"),
        ("Italy", "an Italian firm"),
        ("a Chinese firm", "China"),
        ("Portugal", "the Portuguese"),
        ("the Netherlands", "a Dutch firm"),
        ("a French firm", "France"),
        ("the U.S.", "the US"),
        ("the U.S.", "the United States"),
        ("Britain", "the UK"),
        ("the Northern Ferry Board", "the NFB"),
        ("the Department of Harbours", "the DOH"),
        ("the NFB", "the Northern Ferry Board"),
        ("the DQH", "the Department of Quays and Hulls"),
        ("long short-term memory", "LSTMs"),
        ("Sgt. Okafor of Calif.", "Sergeant Okafor of California"),
        ("Waco, TX", "Texas"),
        ("a note of 2026-03-14", "March"),
        ("a note of Fri 14", "Friday"),
        ("the Labour Organisation", "the Labour Organization"),
        ("the Lib Dems", "the Liberal Democrats"),
        ("the airport", "LAX"),
        ("Okafor", "Ada Okafor"),
        ("Japan", "the Pacific"),
        ("the chief executive, Okafor,", "the CEO, Mrs Okafor,"),
    ],
)
def test_a_name_in_another_form_is_not_new(in_source, in_summary):
    assert names(in_source, in_summary) == []


@pytest.mark.parametrize(
    ("in_source", "in_summary", "new"),
    [
        ("Okafor", "Brandvold", "Brandvold"),
        ("Ada Okafor", "Ingrid Okafor", "Ingrid"),
        ("Dr. Okafor", "Dr. Brandvold", "Brandvold"),
        ("FerryLineABC", "FerryLineXYZ", "FerryLineXYZ"),
        ("Spain", "a Dutch firm", "Dutch"),
        ("Sweden", "Switzerland", "Switzerland"),
        ("the Northern Ferry Board", "UNESCO", "UNESCO"),
        ("a note of Tuesday", "Friday", "Friday"),
        ("a note of 2026-04-14", "March", "March"),
    ],
)
def test_a_name_that_the_source_lacks_is_new(in_source, in_summary, new):
    assert names(in_source, in_summary) == [new]


@pytest.mark.parametrize(
    "field",
    [
        "Winter Chaos Looms for Stranded Commuters",
        "WINTER CHAOS LOOMS",
        "Meanwhile the ferry is in the dock. Nobody is glad of it: Delays are long.",
        "Key Takeaways: the ferry is in the dock and will be repaired.",
    ],
)
def test_a_capital_that_marks_no_name(field):
    assert new_names(SOURCE, field, "en") == []


GERMAN = "Die Fähre fällt im Winter aus, weil sie in der Werft ist. Das sagte Frau Albers am Hafen."
RUSSIAN = "Паром не будет ходить зимой, сообщил в Москве инженер Петров. Ремонт оплатит Россия."
KOREAN = "섬으로 가는 여객선이 겨울 동안 멈춘다고 김민수 교수가 말했다. 구글 지도에도 표시된다."


@pytest.mark.parametrize(
    ("source", "language", "field", "new"),
    [
        (GERMAN, "de", "Die Pendler müssen im Winter einen Umweg in Kauf nehmen.", []),
        (GERMAN, "en", "Weil sie in der Werft ist, fehlt den Pendlern die Verbindung.", []),
        (GERMAN, "de", "Die Fähre ist in der Werft, sagte Frau Quandt.", ["Quandt"]),
        (GERMAN, "en", "The ferry in northern Germany is out of service for the winter.", []),
        (RUSSIAN, "ru", "По словам Петрова, паром не будет ходить, и Москва ждёт ремонта.", []),
        (RUSSIAN, "ru", "Как сообщил инженер Сидоров, паром не будет ходить зимой.", ["Сидоров"]),
        (KOREAN, "ko", "박지훈 교수는 배가 멈춘다고 밝혔다.", ["박지훈"]),
        (KOREAN, "ko", "김민수 교수는 배가 멈춘다고 밝혔고 Google 지도에 나온다.", []),
        (KOREAN, "ko", "이번에 교수가 배가 멈춘다고 밝혔다.", []),
        (SOURCE, "ko", "박지훈 교수는 배가 멈춘다고 밝혔다.", []),
    ],
)
def test_other_languages(source, language, field, new):
    assert new_names(source, field, language) == new


def test_a_new_figure_and_a_new_name_say_what_to_mend():
    output = answer("The repairs to the ferry will cost Brandvold 400,000 in the spring.")
    verdict = judge(SOURCE, output)
    assert (verdict.action, verdict.reason) == ("regenerate", "unsupported")
    figure, name = (finding.advice for finding in verdict.findings)
    assert '"400,000"' in figure
    assert '"Brandvold"' in name


def test_a_short_acronym_is_new_in_the_place_of_another():
    source = "The repair contract goes to SAP. The crew is glad."
    assert new_names(source, "The repair contract goes to IBM.", "en") == ["IBM"]
    assert new_names(source, "The repair contract goes to SAP, says the BBC.", "en") == []


def test_one_persons_first_name_with_anothers_surname_is_new():
    apart = ", who runs the yard on the far side of the bay, and with "
    assert names(f"Ada Okafor{apart}Ingrid Brandvold", "Ada Brandvold") == ["Ada Brandvold"]
    assert names(f"Ada{apart}Mrs Brandvold", "Ada Brandvold") == []
    assert names("Ada Ingrid Brandvold", "Ada Brandvold") == []
