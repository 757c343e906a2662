"""Debris, talk about the task and borrowed examples, each beside a good answer that is like it."""

import pytest

from sumgate import RuleSettings, judge
from sumgate.models.verdict import CLAIM_RULES
from sumgate.rules import verdicts
from sumgate.rules.case import Task, Translated, Written
from sumgate.rules.rulebook import Rulebook
from support.answers import POINTS, SOURCE, answer, rules_of

KOREAN = "여객선은 안전 점검에서 균열이 발견되어 겨울 동안 운항을 멈춘다. 차량은 다리로 우회한다."
# The points below are about form, and state whatever they need to.
OFF = [*CLAIM_RULES, "unrelated"]
RULES = Rulebook(RuleSettings(severity=dict.fromkeys(OFF, "off")))


def with_point(point, also="", instructions="", finish_reason=None):
    """The verdict on a good answer with one more point, for a source that `also` says this."""
    if any("가" <= letter <= "힣" for letter in point):
        source, output = KOREAN, answer("균열로 겨울 운항이 없다.", point, headline="여객선 중단")
    else:
        source, output = SOURCE, answer(*POINTS, point)
    task = Task(f"{source} {also}", None, instructions=instructions)
    return verdicts.judge(task, Written(output, finish_reason), RULES)


@pytest.mark.parametrize(
    ("written", "published"),
    [
        ("<li>Tickets are refunded.</li></ul>", "Tickets are refunded."),
        ('<p class="x">Tickets are <b>refunded</b> in full.', "Tickets are refunded in full."),
        ("Tickets are refunded.<br/>", "Tickets are refunded."),
        ("Cars &amp; vans can&#39;t board.", "Cars & vans can't board."),
        ("### **Tickets:** all are *fully* refunded.", "Tickets: all are fully refunded."),
        ("**Tickets are refunded.", "Tickets are refunded."),
        ("See [the office](https://example.org).", "See the office (https://example.org)."),
        ("Tickets are refunded [1][3].", "Tickets are refunded."),
        ("Tickets [2, 4] are refunded[1].", "Tickets are refunded."),
        ("Tickets are refunded.[^1]", "Tickets are refunded."),
        ("Tickets are refunded【4:0†source】.", "Tickets are refunded."),
        ("[cite_start]Tickets are refunded [cite: 3, 4].", "Tickets are refunded."),
        ("Tickets are refunded. :contentReference[oaicite:0]{index=0}", "Tickets are refunded."),
        ("Tickets are refunded (Source 2).", "Tickets are refunded."),
        ("**차량**은 <strong>다리</strong>로 간다[1].", "차량은 다리로 간다."),
        ("차량은 다리로 간다 [출처 2].", "차량은 다리로 간다."),
    ],
)
def test_debris_is_taken_out(written, published):
    verdict = with_point(written)
    assert (rules_of(verdict), verdict.summary.points[-1]) == (["debris"], published)


@pytest.mark.parametrize(
    ("point", "also"),
    [
        ("The timetable shows <li> and </li>.", "Raw <li> shows on the site."),
        ("Each <div> on the timetable is too wide.", ""),
        ("The timetable needs a <br> after each boat.", "Its HTML lacks line breaks."),
        ("The timetable shows `<b>Ferry</b>` and `**`.", ""),
        ("The site shows **Ferry** with its stars.", "Users see ** around words."),
        ("Cracks grow in the cold [2].", "A study [2] blames the cold."),
        ("Fares are 2*3*4 or 2**8, by *args and **kwargs in __init__.", ""),
        ("# of boats falls, and #ferry trends at AT&T; C# too.", ""),
        ("The ferry's argv[1] is empty, and ratings lie in [1, 5].", ""),
        ("Boats with a<b and c>d wait [sic] in [2027].", ""),
        ("<여객선 안내>에 따라 차량은 [우회] 표지를 따른다.", ""),
    ],
)
def test_signs_that_say_something_stay(point, also):
    assert with_point(point, also).summary.points[-1] == point


def test_markup_that_was_asked_for_stays():
    point = "**Tickets** are refunded [1]."
    for asked, published in {
        "Put the subject in bold.": "**Tickets** are refunded.",
        "Cite the paragraph. Do not use Markdown.": "Tickets are refunded [1].",
    }.items():
        assert with_point(point, instructions=asked).summary.points[-1] == published


def test_a_text_keeps_its_markdown_only():
    text = "## Ferry\n\n<ul>\n- **Cracks** keep the ferry in dock [1].\n</ul>"
    verdict = judge(SOURCE, text, shape="text")
    assert verdict.summary == "## Ferry\n\n- **Cracks** keep the ferry in dock."


def test_more_debris_than_can_be_mended_rejects():
    points = [f"<b>Boat</b> {a}{b} waits." for a in "abcdefghijk" for b in "abcdefghij"]
    verdict = verdicts.judge(Task(SOURCE, None), Written(answer(*points)), RULES)
    assert (verdict.action, verdict.reason) == ("regenerate", "modelFailed")


@pytest.mark.parametrize(
    "point",
    [
        "The user wants a short summary of the ferry story.",
        "Okay, the user is asking me to condense this.",
        "I need to extract the key facts first.",
        "No changes are needed.",
        "The original summary remains accurate.",
        "The new context does not add anything.",
        "Chunk 2 says that tickets are refunded.",
        "Tickets are refunded, as noted in chunk 3.",
        "This chunk describes the repairs.",
        "Tickets are refunded. (Translator's note: the term is unclear.)",
        "Note: This translation is approximate.",
        "I have kept the summary to three points as requested.",
        "사용자는 여객선 기사의 요약을 원한다.",
        "기존 요약은 그대로 유지합니다.",
        "수정이 필요하지 않습니다.",
        "청크 2에 따르면 차량은 우회한다.",
        "차량은 우회한다. (역자 주: 원문이 모호함)",
    ],
)
def test_talk_about_the_task_rejects(point):
    verdict = with_point(point)
    assert (verdict.action, rules_of(verdict)) == ("regenerate", ["task_talk"])


def test_a_korean_promise_to_summarise_is_not_published():
    verdict = with_point("요청하신 대로 회의 내용을 세 가지로 요약해 드리겠습니다.")
    assert verdict.summary.points == ["균열로 겨울 운항이 없다."]


@pytest.mark.parametrize(
    ("point", "also"),
    [
        ("The user wants a refund for a season ticket.", ""),
        ("The user wants a summary of the charges.", "Customer: please recap my charges."),
        ("No changes are needed.", "The board reviewed the timetable and found it fine."),
        ("No changes are needed to season tickets.", ""),
        ("We need to identify the key risks.", ""),
        ("Given the new context, sailings are cut.", ""),
        ("Repairs take a large chunk of the budget.", ""),
        ("Chunk 2 of the upload fails.", "The second chunk never arrives."),
        ('The kiosk shows "No changes are needed".', ""),
        ("사용자는 정기권 환불을 원한다.", ""),
        ("수정이 필요하지 않습니다.", "시간표는 검토 결과 문제가 없었다."),
        ("차량이 다리에서 역주행했다.", ""),
    ],
)
def test_talk_of_the_sources_own_subject_passes(point, also):
    assert rules_of(with_point(point, also)) == []


@pytest.mark.parametrize(
    ("original", "translation", "rules"),
    [
        (
            "Cars must go round by the bridge.",
            "차량은 다리로 우회한다. (역주: 의역함)",
            ["task_talk"],
        ),
        ("The timetable needs no changes.", "수정이 필요하지 않습니다.", []),
    ],
)
def test_a_translator_adds_no_note(original, translation, rules):
    value = {"headline": "여객선 중단", "points": [original]}
    translated = Translated(value, {"points.0": translation})
    assert rules_of(verdicts.judge(Task(SOURCE, "ko"), translated, RULES)) == rules


def test_the_label_of_a_part_is_dropped():
    assert with_point("Summary of part 1 of 3:").summary.points == POINTS


SHELVES = "The supplier will deliver the missing shelves."


@pytest.mark.parametrize(
    ("instructions", "point"),
    [
        (f'Write plain points, such as: "{SHELVES}"', SHELVES),
        (f"Be brief. For example: {SHELVES}", "Missing shelves are delivered by the supplier."),
        (f"Be brief, e.g. {SHELVES}", SHELVES),
        (f"Good examples:\n\n- Prices were frozen in May.\n- {SHELVES}", SHELVES),
        (
            'Sample output: {"points": ["Renew the insurance policy"]}',
            "Renew the insurance policy.",
        ),
        ('"공급사가 선반을 납품하기로 했다."처럼 쓰세요.', "공급사가 선반을 납품하기로 했다."),
        ("짧게 쓰세요. 예: 공급사가 선반을 납품하기로 했다.", "공급사는 선반을 납품한다."),
    ],
)
def test_an_example_from_the_instructions_is_no_fact(instructions, point):
    assert rules_of(with_point(point, instructions=instructions)) == ["prompt_echo"]
    assert rules_of(with_point(point, also=point, instructions=instructions)) == []


@pytest.mark.parametrize(
    ("instructions", "point"),
    [
        (f'Write like "{SHELVES}" End with "Check before sailing."', "Check before sailing."),
        (f'Write like "{SHELVES}"', "The harbour will deliver the refunds."),
        ('Start with a label, e.g. "Travel advice".', "Travel advice: take the bridge."),
        ("Name risks, such as longer journeys and crowding.", "Longer journeys and crowding loom."),
        ('If no price is named, write e.g. "Cost remains unknown".', "Cost remains unknown."),
    ],
)
def test_what_instructions_ask_for_is_no_echo(instructions, point):
    assert rules_of(with_point(point, instructions=instructions)) == []


@pytest.mark.parametrize(("finish_reason", "kept"), [("stop", True), (None, False)])
@pytest.mark.parametrize("last", ["Tickets are refunded", "The office pays ticket holders"])
def test_a_missing_stop_is_no_cut_once_the_server_said_stop(last, finish_reason, kept):
    assert (last in with_point(last, finish_reason=finish_reason).summary.points) is kept


@pytest.mark.parametrize(
    ("points", "rules"),
    [
        (["«The ferry stays in dock, — an engineer said. —", "Cars go round»."], []),
        (['An engineer said: "The ferry stays in dock,', 'and cars go round."'], []),
        (['Who repairs the ferry in dock? "', "Cars go round."], []),
        (['An engineer called the ferry "a', 'Cars take the "old" bridge.'], ["broken_off"]),
        (['An engineer called the ferry "a', 'Cars take the "old bridge.'], ["broken_off"]),
    ],
)
def test_a_quotation_may_run_on(points, rules):
    assert rules_of(verdicts.judge(Task(SOURCE, None), Written(answer(*points)), RULES)) == rules


LISTS = {name: {"type": "array", "items": {"type": "string"}} for name in ("decisions", "tasks")}
UNTITLED = {"type": "object", "properties": LISTS}
TITLED = {"type": "object", "properties": {"title": {"type": "string"}} | LISTS}
NOTHING = {"decisions": [], "tasks": []}
HELLO = "Ann: Hi all, can you hear me?\nBo: Yes. Is that a new lamp?\nAnn: It is, I got it today."
ANNYEONG = "민서: 안녕하세요, 잘 들리세요?\n도윤: 네, 잘 들려요. 주말에 등산 다녀왔어요."


@pytest.mark.parametrize(
    ("source", "title"),
    [
        (HELLO, "Lamp"),
        (HELLO, "Informal greetings and connection testing ahead of the session"),
        (HELLO, None),
        (ANNYEONG, "회의 시작 전 가벼운 인사와 근황 공유"),
        (ANNYEONG, None),
    ],
)
def test_small_talk_has_empty_lists(source, title):
    value = {"title": title} | NOTHING if title else NOTHING
    verdict = judge(source, value, shape=TITLED if title else UNTITLED)
    assert (verdict.action, verdict.summary) == ("accept", value)


@pytest.mark.parametrize(
    "source",
    [SOURCE, f"{HELLO}\nBo: I will send the plan.", f"{ANNYEONG}\n민서: 계약은 연장하기로 했어요."],
)
def test_nothing_at_all_is_no_answer_to_business(source):
    assert judge(source, NOTHING, shape=UNTITLED).reason == "empty"


def test_empty_lists_excuse_no_invented_title():
    value = {"title": "Quarterly budget planning and hiring roadmap review"} | NOTHING
    assert rules_of(judge(HELLO, value, shape=TITLED)) == ["unrelated"]


@pytest.mark.parametrize(
    ("source", "good", "other"),
    [
        (
            "Уряд підвищив ціну на газ. Ціна газу зросте взимку, а рахунки за воду не зміняться. "
            "Міністри кажуть, що уряду бракує грошей, і уряд обіцяє допомогу бідним родинам.",
            "Опалення подорожчає через рішення урядовців, але незаможні родини отримають виплати.",
            "Футбольна збірна перемогла суперників у фіналі завдяки голу молодого нападника.",
        ),
        (
            "Hükümet gaz fiyatını artırdı. Fiyatlar kışın yükselecek, suyun fiyatı ise aynı "
            "kalacak. Bakanlar para olmadığını ve yoksul ailelere yardım edileceğini söyledi.",
            "Isınma pahalanıyor: yeni fiyatla birlikte dar gelirli haneler destek alacak.",
            "Milli takım genç forvetin golüyle finalde rakibini yenerek kupayı kazandı.",
        ),
    ],
)
def test_other_endings_and_words_are_not_another_subject(source, good, other):
    assert rules_of(judge(source, good, shape="text")) == []
    verdict = judge(source, other, shape="text")
    assert (verdict.reason, rules_of(verdict)) == ("unsupported", ["unrelated"])


@pytest.mark.parametrize(
    ("language", "point", "rules"),
    [
        ("zh-Hant", "遊客還能搭乘較小的船，车輛須繞道。", ["chinese_variant"]),
        ("zh-Hant", "遊客與儿童還能搭乘較小的船。", ["chinese_variant"]),
        ("zh-Hans", "游客还能搭乘较小的船，車輛须绕道。", ["chinese_variant"]),
        ("zh-Hant", "遊客還能搭乘台灣製造的小船。", []),
        ("zh-Hans", "船长黑澤说车辆须绕道。", []),
    ],
)
def test_a_field_keeps_to_one_kind_of_chinese(language, point, rules):
    output = answer(point, headline="小船的事")
    assert rules_of(verdicts.judge(Task(SOURCE, language), Written(output), RULES)) == rules
