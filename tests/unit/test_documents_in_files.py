import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from sumgate.errors import UnreadableFile
from sumgate.files.documents import read_documents
from support.files import pdf_of, saved

LINES = ["The harbour board met on Monday and agreed to repair", "the pier. It opens in May."]
TICKETS = [
    ("T-1", 'The app crashes, and says "sorry".\nIt happens daily.', "high"),
    ("T-2", "Refunds for cancelled boats take too long; mine took a month.", ""),
]
TABLE = (
    'id,body,priority\nT-1,"The app crashes, and says ""sorry"".\nIt happens daily.",high\n'
    'T-2,"Refunds for cancelled boats take too long; mine took a month.",\n'
)


def read(name, data, warn=pytest.fail, **columns):
    data = data.encode() if isinstance(data, str) else data
    return read_documents(name, data, warn=warn, **columns)


def archive(member, size):
    def write(file):
        with zipfile.ZipFile(file, "w") as zipped:
            zipped.writestr(member, "a")
            zipped.getinfo(member).file_size = size

    return saved(write)


def test_a_word_file_keeps_its_order_its_tables_and_its_tracked_insertions():
    file = docx.Document()
    file.add_heading("Budget", 2)
    table = file.add_table(2, 3)
    for cell, text in zip(table.rows[0].cells, ("Pier", "", "40,000"), strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(1, 2)).text = "Paid\nin May"
    last = file.add_paragraph("It opens in ", style="List Bullet")._p
    for change in ("<w:del {}><w:r><w:delText>May</w:delText></w:r></w:del>",
                   "<w:ins {}><w:r><w:t>June</w:t></w:r></w:ins>"):  # fmt: skip
        last.append(parse_xml(change.format(nsdecls("w"))))
    [document] = read("upload", saved(file.save))
    assert document.text == "## Budget\n\nPier |  | 40,000\nPaid in May\n\n- It opens in June"


@pytest.mark.parametrize("turn", ["\n{who}   {at}\n{words}", "[{at}] {who}: {words}"])
def test_a_transcript_from_teams_keeps_its_speakers_and_times(turn):
    said = [
        ("Lee, Ann", "0:03", "We ship."),
        ("Bo", "0:41", "When?"),
        ("Lee, Ann", "1:00:05", "Now."),
    ]
    file = docx.Document()
    file.add_paragraph("Planning, 9 March")
    for who, at, words in said:
        file.add_paragraph(turn.format(who=who, at=at, words=words))
    [chunk] = read("a.docx", saved(file.save))[0].chunks({})
    assert chunk["source"] == "Planning, 9 March\nLee, Ann: We ship.\nBo: When?\nLee, Ann: Now."
    assert [cue[1:] for cue in chunk["cues"][1:]] == [
        (3, "Lee, Ann"),
        (41, "Bo"),
        (3605, "Lee, Ann"),
    ]


def test_a_timetable_is_no_transcript():
    text = "Welcome   9:00\nIn the hall.\nLunch   12:30\nOn the roof.\nTalks   14:00\nDownstairs."
    assert read("a.txt", text)[0].chunks({})[0]["source"] == text


@pytest.mark.parametrize("passwords", [{}, {"user_password": "", "owner_password": "no copying"}])
def test_a_pdfs_lines_are_joined_and_a_page_without_text_is_named(passwords):
    warnings = []
    [document] = read("a.pdf", pdf_of(LINES, ["2"], **passwords), warnings.append)
    assert document.text.startswith(" ".join(LINES))
    assert warnings == ["a.pdf: no text on page 2 of 2; a scanned page needs OCR"]


SAVED = {
    "clean": lambda text: text,
    "semicolons": lambda text: (
        text.replace("d,b", "d;b").replace("y,p", "y;p").replace(',"T', ';"T').replace(',"R', ';"R')
    ).replace('",', '";'),
    "a title and empty rows": lambda text: f"Tickets,,\nExported,3 May\n,,\n{text}\n,,\n",
    "Excel's hint": lambda text: f"sep=,\n{text}",
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_each_row_of_a_table_is_a_document(saved):
    found = read("t.csv", SAVED[saved](TABLE), id_column="ID")
    assert [(it.id, it.text, it.metadata) for it in found] == [
        (key, text, {"priority": priority}) for key, text, priority in TICKETS
    ]


def test_a_row_is_named_by_its_number_and_one_without_text_is_told_of():
    warnings = []
    [row] = read("t.csv", "a,b\n,It broke\nIt is slow,Fixed now", warnings.append, text_column="a")
    assert (row.name, row.text, warnings) == ("t.csv#3", "It is slow", ["t.csv: no text in row 2"])
    [chunk] = row.chunks({"metadata": {"team": 1}})
    assert chunk["metadata"] == {"b": "Fixed now", "team": 1}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", lambda: pdf_of([], []), "no text layer: it may be a scan"),
        ("a.pdf", lambda: pdf_of(LINES, user_password="secret"), "is encrypted"),
        ("a.pdf", lambda: pdf_of(LINES)[:300], "damaged or cut-off PDF"),
        ("a.docx", lambda: saved(docx.Document().save)[:9000], "damaged or cut-off Word"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "is encrypted, or in an old"),
        ("a.docx", lambda: archive("word/document.xml", 2 * 10**9), "unpacks to more than"),
        ("a.srt", lambda: "Call\n\n1\n00:00:01,000 --> 00:00:02,000\nHi", "does not start with"),
        ("a.json", lambda: '// Call\n{"segments": []}', "does not start with its JSON"),
        ("a.xlsx", lambda: archive("xl/workbook.xml", 1), "no Word file"),
        ("a.csv", lambda: "ask,reply\nIt is slow,Try it again", "unclear .*'ask', 'reply'"),
        ("a.csv", lambda: "It broke again.\nIt is slow.", "its first row is text"),
        ("a.csv", lambda: "n,text\n1,It broke\n2,Slow, too\n3,It hangs", "row 3: it has 3 cells"),
        ("a.csv", lambda: "a," * 3000 + "b" + "\nc,d" * 2000, "limit of 5,000,000 cells"),
        ("a.csv", lambda: TABLE[:-20], "row 3: a quotation mark"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(name, data, cause):
    with pytest.raises(UnreadableFile, match=f"^{name}.*{cause}"):
        read(name, data())


@pytest.mark.parametrize(
    ("column", "cause"),
    [("key", "no column 'key'; it has 'id', 'body'"), ("id", "row 3: its id is that of row 2")],
)
def test_ids_must_be_there_and_differ(column, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read("t.csv", TABLE.replace("T-2", "T-1"), id_column=column)
