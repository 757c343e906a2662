"""`sumgate report` on a real run, and its page in Chromium."""

import gzip
import json
import re
from itertools import pairwise

import pytest

from sumgate.models.verdict import Reason
from support.commands import sumgate
from support.events import attempt, ending, event, finished, lines
from support.machine import ROOT
from support.mixed_run import mixed_run

HOSTILE = [
    "<script>document.title = 'ran'</script>",
    '"><img src=x onerror="document.title = \'ran\'">',
    "</style>{{ 7 * 7 }}",
    "[bold red]x[/] :smile:",
]
ACTIVE = "\x1b[2J\x9b\x07\u202e\ud800"


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of these events. It may load nothing else, and complain of nothing."""
    page = browser.new_page(offline=True)
    noise = []
    page.on("request", lambda request: noise.append(request.url))
    page.on("console", lambda message: noise.append(message.text))
    path = tmp_path / "report.html"

    def show(events, *options):
        done = sumgate(tmp_path, "report", "-", "--html", path, *options, stdin=lines(events))
        assert done.returncode == 0, done.stderr
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert noise == [path.as_uri()]


def hostile_events():
    return [
        attempt(
            "empty",
            (1, 1),
            model=text,
            language=text,
            metadata={HOSTILE[0]: text},
            findings=[{"reason": "empty", "rule": text}],
        )
        for text in HOSTILE
    ] + [attempt(metadata={HOSTILE[0]: ACTIVE})]


def test_a_runs_log_and_redis_give_the_same_report(pipeline, tmp_path):
    worker = pipeline.start(log_metadata="prompt")
    mixed_run(pipeline)
    assert worker.stop() == 0
    prefixed = b"".join(b"judge-1  | " + line for line in worker.log.read_bytes().splitlines(True))
    (tmp_path / "again.gz").write_bytes(gzip.compress(prefixed))
    options = ("--by", "prompt", "--price", "theirs=1000/2000", "--price", "0/0")
    options += ("--compare", "metadata.prompt")

    stored = json.loads(pipeline.command("report", "--json", *options).stdout)
    logged = json.loads(
        pipeline.command("report", "--json", *options, worker.log, "again.gz").stdout
    )
    assert logged == stored | {"repeated_events": stored["events"]}
    assert stored["chunks"] == {"accepted": 3, "held": 1, "failed": 1}
    assert [(r["passed"], r["answers"]) for r in stored["pass_rates"]] == [(1, 5), (1, 2), (0, 1)]
    assert stored["rejected"] == {"tokens": 2 * 1100 + 2 * 120, "money": 2.4}
    assert (stored["dead_letters"], stored["duplicates"], stored["notes"]) == (1, 1, [])
    prompts = {one["label"]: one["first_passed"] for one in stored["groupings"][2]["slices"]}
    assert prompts == {"v1": 0, "v2": 1}
    v1 = stored["comparisons"][0]["sides"][0]["figures"]
    assert [v1[name]["value"] for name in ("accepted", "calls", "tokens")] == [0.5, 5, 2560]

    text = pipeline.command("report", *options).stdout
    assert re.search(r"First attempt +1 of 5 passed +20%", text)
    assert re.search(r"copiedSource +50% +3 +1,340 +1.20 +the instruction", text)


def test_text_stays_text_in_a_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")
    done = sumgate(tmp_path, "report", "-", "--by", HOSTILE[0], stdin=lines(hostile_events()))
    assert "\x1b[1m" in done.stdout
    assert "[bold red]x[/] :smile:" in done.stdout
    assert r"\x1b[2J\x9b\x07\u202e\ud800" in done.stdout
    assert not set(re.sub(r"\x1b\[[\d;]*m", "", done.stdout)) & set("\x1b\x9b\x07\u202e")


def test_a_terminal_without_unicode_gets_a_report_too(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = sumgate(tmp_path, "report", "-", stdin=lines([attempt("empty", model="모델")]))
    assert (done.returncode, done.stderr) == (0, "")
    assert r"\ubaa8\ub378" in done.stdout
    assert "1 empty" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["missing.log"], "cannot read missing.log"),
        (["worker.log", "--since", "yesterday"], "write a time as"),
        (["worker.log", "--until", "2026-03-14"], "none of the 1 events is of that run and time"),
        (["other.log"], "found no events"),
        (["worker.log", "--html", "worker.log"], "would overwrite the log"),
        (["worker.log", "--html", "no/such.html"], "cannot write no/such.html"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, arguments, said):
    (tmp_path / "other.log").write_text("Ready to accept connections\n")
    (tmp_path / "worker.log").write_text(lines([attempt()]))
    done = sumgate(tmp_path, "report", *arguments)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert said in done.stderr


def test_a_cost_that_is_not_known_is_not_shown_as_nothing(tmp_path):
    events = [
        attempt("empty", (1000, 0)),
        attempt("notJSON"),
        attempt("repeated", (9, 0), model="m"),
    ]
    shown = sumgate(tmp_path, "report", "-", "--price", "small=1/1", stdin=lines(events)).stdout
    costs = re.findall(r"(?m)^ +(empty|notJSON|repeated) +\S+ +1 +(\S+) +(\S+)", shown)
    assert costs == [("empty", "1,000", "0.0010"), ("notJSON", "?", "?"), ("repeated", "9", "?")]


def test_by_and_run_can_be_repeated(tmp_path):
    events = [attempt(run_id=run, metadata={"a": 1, "b": 2}) for run in "xyz"]
    options = "--by a --by b --run x --run y --json"
    done = sumgate(tmp_path, "report", "-", *options.split(), stdin=lines(events))
    figures = json.loads(done.stdout)
    assert [grouping["by"] for grouping in figures["groupings"][2:]] == ["metadata.a", "metadata.b"]
    assert figures["events"] == 2


def test_since_takes_its_moment_and_until_does_not(tmp_path):
    events = [attempt(seconds=60 * n, warnings=[{"rule": f"at {n}"}]) for n in range(4)]
    options = ("--since", "2026-03-14T09:01", "--until", "2026-03-14T11:03+02:00")
    done = sumgate(tmp_path, "report", "-", *options, stdin=lines(events))
    assert re.search(r"Warnings +1 at 1, 1 at 2\b", done.stdout)


def test_a_released_workers_log_can_be_compared(tmp_path):
    log = ROOT / "tests/stored/worker-log.jsonl"
    done = sumgate(tmp_path, "report", log, "--compare", "language")
    assert re.search(r"ko +[\d.]+% +too little data", done.stdout)


def test_the_page_says_where_a_prompt_is_better_and_where_worse(show):
    retried = (attempt("empty", (9, 9)), attempt(None, (9, 9)))
    warned = attempt(None, (9, 9), warnings=[{"rule": "new_name"}])
    events = [finished("1", str(n), *retried[n % 2 :]) for n in range(40)]
    events += [
        finished(HOSTILE[1], str(n), warned, metadata={"prompt": HOSTILE[0]}) for n in range(40)
    ]
    page = show(events, "--compare", "prompt")
    rows = [" ".join(row.split()) for row in page.locator("tr").all_inner_texts()]
    standings = {row.split(" 1 ")[0]: then.split()[-1] for row, then in pairwise(rows)}
    assert standings["First-try pass rate"] == standings["Tokens per accepted chunk"] == "better"
    assert standings["Warnings per 100 chunks"] == "worse"
    bar = page.locator("tr", has_text="First-try").locator(".bar")
    track, interval = bar.bounding_box(), bar.locator(".accent").bounding_box()
    assert (interval["x"] - track["x"]) / track["width"] == pytest.approx(0.35, abs=0.02)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_charts_are_drawn_to_the_figures(show):
    page = show(
        [
            *(attempt("copiedSource", (200, 100)) for _ in range(2)),
            *(attempt(None, (100, 100)), attempt("notJSON", (100, 50))),
            *(attempt(None, (25, 25), generation=2, seconds=10), ending("accepted")),
        ],
        *("--price", "1000/1000"),
    )

    def sizes(selector, side):
        return [one.bounding_box()[side] for one in page.locator(selector).all()]

    assert re.search(r"750 tokens, costing 0.7500\s+75%", page.inner_text("body"))
    assert re.search(r"(?s)copiedSource.*to compress.*notJSON", page.inner_text("body"))
    first, second = sizes("tr:has-text('attempt') .accent", "width")
    assert first / second == pytest.approx(1 / 4, rel=0.05)
    copied, not_json = sizes("section:has-text('to fix first') i:not(.estimated)", "width")
    assert copied / not_json == pytest.approx(4, rel=0.05)
    heights = list(filter(None, sizes("#over-time .stack i", "height")))
    assert [4 * it / sum(heights[:3]) for it in heights] == pytest.approx([2, 1, 1, 1], 0.05)
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_every_reason_has_its_own_colour(show):
    page = show([attempt(reason) for reason in Reason])
    colours = page.locator(".key").evaluate_all(
        "keys => keys.map(key => getComputedStyle(key).backgroundColor)"
    )
    assert len(set(colours) - {"rgba(0, 0, 0, 0)"}) == len(Reason) + 1


def test_text_stays_text_in_the_page(show):
    page = show(hostile_events(), "--by", HOSTILE[0], "--price", "other=1/1")
    assert page.locator("script, img").count() == 0
    labels = page.locator("td:first-child bdi").all_inner_texts()
    assert all(labels.count(text) == 3 for text in HOSTILE)
    assert r"\x1b[2J\x9b\x07\u202e\ud800" in labels
    assert HOSTILE[0] in page.inner_text("footer")


def test_a_log_without_attempts_gives_a_page_too(show):
    assert "1 dead letters" in show([event("message_dead")]).inner_text("body")
