import re

import pytest

from support.commands import complaints, json_lines, model_settings, sumgate
from support.scripted import ScriptedServer, chat, error

PLACES = [
    f"{tree}{end}" for tree in ("Ash", "Birch", "Cedar") for end in ("", "by", "ton", "ley", "ford")
]


def report(places):
    return "\n\n".join(
        f"## {place} Street\n\nWorkers dug up {place} Street during the spring. They replaced an"
        " old water main that had burst twice. The shops stayed open while the trench was there."
        for place in places
    )


def streets(request):
    if request.kind == "title":
        return chat({"title": "A new pipe for each street"})
    if place := re.search(r"Workers dug up (\w+)", request.text):
        return chat({"headline": "A new pipe", "points": [f"{place[1]} Street has a new pipe."]})
    places = ", ".join(dict.fromkeys(re.findall(r"(\w+) Street", request.text)))
    return chat({"headline": "Street works", "points": [f"Each street has a new pipe: {places}."]})


@pytest.fixture
def server():
    with ScriptedServer(streets) as server:
        yield server


def summarize(folder, server, *arguments, **options):
    arguments = ("summarize", "--chunk-bytes", "250", *arguments)
    return sumgate(folder, *arguments, **options, **model_settings(server))


def test_it_prints_the_title_and_each_chunks_points_in_order(tmp_path, server):
    (tmp_path / "works.md").write_text(report(PLACES[::5]), encoding="utf-16")
    done = summarize(tmp_path, server, "works.md", "--instructions", "Mind the pipes")

    assert (done.returncode, complaints(done.stderr)) == (0, [])
    assert done.stdout.splitlines() == [
        "# A new pipe for each street",
        "",
        *(
            line
            for place in PLACES[::5]
            for line in (
                f"- {place} Street has a new pipe.",
                f"  > “Workers dug up {place} Street during the spring.”",
            )
        ),
    ]
    assert all("Mind the pipes" in r.text for r in server.requests if r.kind == "summary")


def test_it_says_why_an_answer_was_not_published(tmp_path, server):
    point = "Workers replaced 400 water mains in Ash Street."
    server.handler = lambda _: chat({"headline": "A new pipe", "points": [point]})
    done = summarize(tmp_path, server, "-", stdin=report(["Ash"]))
    assert (done.returncode, done.stdout) == (1, "")
    assert "chunk #0 got no answer that passed: unsupported (new_number)" in done.stderr


def test_each_row_of_a_table_is_summarised_with_the_context(tmp_path, server):
    rows = [f"{place[0]},{report([place]).splitlines()[-1]},x y" for place in ("Ash", "Birch")]
    (tmp_path / "works.csv").write_text("\n".join(["key,work,more", *rows]))
    options = ("--text-column", "work", "--id-column", "key", "--context", "It is June.")
    done = summarize(tmp_path, server, "works.csv", "--json", *options)

    assert [(record["document_id"], record["points"]) for record in json_lines(done.stdout)] == [
        ("A", ["Ash Street has a new pipe."]),
        ("B", ["Birch Street has a new pipe."]),
    ]
    assert all("It is June." in request.text for request in server.requests)


def test_only_a_long_document_is_combined_and_files_keep_their_order(tmp_path, server):
    (tmp_path / "long.md").write_text(report(PLACES))
    done = summarize(tmp_path, server, "long.md", "-", "--json", stdin=report(["Ash"]))

    assert [(record["document_id"], record["points"]) for record in json_lines(done.stdout)] == [
        ("long.md", [f"Each street has a new pipe: {', '.join(PLACES)}."]),
        ("standard input", ["Ash Street has a new pipe."]),
    ]


def test_a_chunk_that_fails_is_named_and_the_rest_is_printed(tmp_path, server):
    (tmp_path / "works.md").write_text(report(PLACES[::5]))
    overflow = error(400, "context_length_exceeded")
    server.handler = lambda request: overflow if "up Birch" in request.text else streets(request)
    done = summarize(tmp_path, server, "works.md")

    assert done.returncode == 1
    assert "Cedar Street" in done.stdout
    assert "works.md: summarised without #1" in done.stderr
    assert "context_overflow" in done.stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b" \n", "holds no text"),
        (b"%PDF-1.7\n", "damaged or cut-off PDF"),
        ("안내문\n".encode() + b"caf\xe9", "line 2: not UTF-8"),
    ],
)
def test_a_bad_file_gets_one_clear_line_and_the_others_go_on(tmp_path, server, content, words):
    (tmp_path / "good.md").write_text(report(PLACES[:1]))
    (tmp_path / "bad.txt").write_bytes(content)
    done = summarize(tmp_path, server, "bad.txt", "good.md")

    [complaint] = complaints(done.stderr)
    assert "bad.txt" in complaint and words in complaint
    assert done.returncode == 2
    assert "- Ash Street has a new pipe." in done.stdout


def test_without_a_model_it_says_so(tmp_path):
    done = sumgate(tmp_path, "summarize", "-", stdin=report(PLACES[:1]))
    assert done.returncode == 2
    assert "summarize needs a model" in done.stderr
