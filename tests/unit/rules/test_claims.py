"""The rules on claims, on invented meetings and tickets. Each is true or has one fault."""

import json

import pytest

from sumgate import judge, judge_title
from sumgate.claims.doubts import novelties
from support.claims import FORM, FREE_DUE, faults, on_item, on_point, schema

MEETING = """\
Nora: Let's start with the launch. We are moving the launch to March 12.
Femi: The print run costs 4,200 euros and the posters cost 1,300 euros.
Nora: Fine. We will not hire the outside agency.
Femi: I'll send the press release by Friday.
Nora: Sign-ups rose by 12% in January, and refunds fell to 3%.
Nora: Lucas, can you fix the checkout page by March 3?
Lucas: Sure.
Nora: Somebody has to book the venue.
Hana: I can do that.
Lucas: The demo takes an hour and a half. The Android app does not support offline mode.
Femi: I will order the badges.
Hana: Actually, let me do that instead.
Nora: The slides are at https://wiki.example.org/launch/slides. Invoices go to ap@example.org.
Lucas: I'll update the price list tomorrow."""
DAY = "Tuesday, 23 February 2027. Present: Nora Lind, Femi Ade, Lucas Roy, Hana Mori, Olga."

KOREAN = """\
서연: 출시 일정부터 보겠습니다. 출시는 3월 12일로 미루기로 했습니다.
지훈: 인쇄 비용은 420만 원이고 포스터 비용은 130만 원입니다.
서연: 외부 대행사는 고용하지 않습니다.
지훈: 보도자료는 제가 금요일까지 보내겠습니다.
서연: 1월 가입자는 12% 증가했습니다.
서연: 민준 님, 결제 페이지 수정을 3월 3일까지 해 주실 수 있나요?
민준: 네, 알겠습니다.
수아: 행사장 예약은 제가 할게요.
민준: 안드로이드 앱은 오프라인 모드를 지원하지 않습니다."""
KOREAN_DAY = "2027년 2월 23일 화요일 회의. 참석자: 김서연, 박지훈, 이민준, 최수아"

TICKET = """\
Since version 4.2 the CSV export does not include archived orders. Two customers, Alder and Birch,
reported it on 2027-02-08. Alder lost 40 orders and Birch lost 25. The nightly backup is unaffected.
Priya will patch the export query by 15 February. Tomas will write to the customers."""
KOREAN_TICKET = """\
4.2 버전부터 보관된 주문이 내보내기 파일에 포함되지 않습니다. 2월 8일에 고객 두 명이 신고했습니다.
내보내기 쿼리 수정은 하은 님이 2월 15일까지 맡습니다. 고객 안내 메일은 도현 님이 보냅니다."""

EVENT = """\
Ruth: The quote from Green Fork is 3,400 pounds and the one from Bella is 5,100.
Ruth: Then we go with Bella. We will not hire a photographer this year.
Omar: I will send the invitations by April 8.
Ruth: A third of the sign-ups fail on phones.
Keiko: The patch needs a quarter of an hour of downtime. I'll install the patch by April 22.
Ruth: Last, volunteers. We need twelve for Saturday and six for Sunday. Parking stays free."""
CALL = """\
Customer: My order arrived on June 3 and the blender does not turn on.
Agent: We can't repair it. I have issued a refund. You don't need to return the blender."""
KOREAN_EVENT = """\
지우: 광고비는 500만 원이고 행사비는 320만 원입니다.
지우: 행사는 5월 14일에 열기로 하죠.
현우: 초대장은 제가 4월 20일까지 발송하겠습니다."""

POINTS = {
    MEETING: {
        "The launch moves to 12 March.": None,
        "The launch moves to March 21.": "new_number: March 21",
        "Printing and posters cost 5,500 euros in total.": None,
        "Printing and posters cost 5,800 euros in total.": "new_number: 5,800",
        "The posters are 2,900 euros cheaper than the print run.": None,
        "The posters cost 2,900 euros.": "new_number: 2,900",
        "The posters cost 1,300 euros.": None,
        "The posters cost 4,200 euros.": "misplaced: 4,200",
        "Refunds fell to 12%.": "misplaced: 12",
        "The demo lasts 90 minutes.": None,
        "The demo lasts 45 minutes.": "new_number: 45",
        "Four people took part in the launch meeting.": None,
        "No outside agency will be hired.": None,
        "The team decided against hiring the outside agency.": None,
        "The team discussed whether to hire the outside agency.": None,
        "The outside agency will be hired.": "contradiction: hired",
        "The team will hire an outside agency.": "contradiction: hire",
        "The launch will not be moved to March 12.": "contradiction: not moved",
        "Sign-ups grew 12% in January.": None,
        "Sign-ups dropped by 12% in January.": "contradiction: dropped",
        "Offline mode is missing from the Android app.": None,
        "The Android app supports offline mode.": "contradiction: supports",
        "Femi will send the press release by Friday.": None,
        "Femi will send the press release by Monday.": "new_number: Monday",
        "Femi will send the press release by February 26.": "new_number: February 26",
        "Lucas will send the press release.": "misplaced: Lucas",
        "Jennifer will send the press release.": "new_name: Jennifer",
        "Jennifer urged an early press release.": "new_name: Jennifer",
        "The press release goes out through Jennifer.": "new_name: Jennifer",
        "Lucas will fix the checkout page by March 3.": None,
        "Lucas will fix the checkout page by March 12.": "misplaced: March 12",
        "Nora will fix the checkout page.": "misplaced: Nora",
        "Nora asked Lucas to fix the checkout page.": None,
        "Hana will book the venue.": None,
        "Marketing will get the press release on Friday.": None,
        "Find the slides at wiki.example.org/launch/slides.": None,
        "Find the slides at https://wiki.example.org/slides.": (
            "new_link: https://wiki.example.org/slides"
        ),
        "Send invoices to billing@example.org.": "new_link: billing@example.org",
    },
    KOREAN: {
        "출시는 3월 12일로 연기되었다.": None,
        "출시는 3월 21일로 연기되었다.": "new_number: 3월 21일",
        "인쇄와 포스터 비용은 총 550만 원이다.": None,
        "인쇄와 포스터 비용은 총 580만 원이다.": "new_number: 580만",
        "포스터 비용은 130만 원이다.": None,
        "포스터 비용은 420만 원이다.": "misplaced: 420만",
        "외부 대행사는 쓰지 않기로 했다.": None,
        "외부 대행사 고용은 취소되었다.": None,
        "외부 대행사를 고용하기로 했다.": "contradiction: 고용하기로",
        "1월 가입자가 12% 늘었다.": None,
        "1월 가입자가 12% 감소했다.": "contradiction: 감소했다",
        "안드로이드 앱은 오프라인 모드를 지원한다.": "contradiction: 지원한다",
        "지훈이 금요일까지 보도자료를 보낸다.": None,
        "지훈이 월요일까지 보도자료를 보낸다.": "new_number: 월요일",
        "예린이 금요일까지 보도자료를 보낸다.": "new_name: 예린",
        "수아가 결제 페이지를 수정한다.": "misplaced: 수아",
        "민준이 결제 페이지를 수정한다.": None,
    },
    EVENT: {
        "Bella is chosen at 5,100 pounds.": None,
        "Bella is chosen at 3,400 pounds.": "misplaced: 3,400",
        "Twelve volunteers are needed for Saturday.": None,
        "Six volunteers are needed for Saturday.": "misplaced: Six",
        "The team will hire a photographer.": "contradiction: hire",
        "The team will not go with Green Fork.": None,
        "The team will not go with Bella.": "contradiction: not go",
        "There is no charge for parking.": None,
        "Parking is no longer free.": "contradiction: no free",
        "The patch needs 15 minutes of downtime.": None,
        "About 33% of the sign-ups fail on phones.": None,
        "Half of the sign-ups fail on phones.": "contradiction: Half",
        "The invitations go out by April 8.": None,
        "The invitations go out by April 22.": "misplaced: April 22",
    },
    CALL: {
        "The blender need not be returned.": None,
        "The customer needs to return the blender.": "contradiction: needs",
        "The blender cannot be repaired.": None,
        "The blender can be repaired.": "contradiction: repaired",
    },
    KOREAN_EVENT: {
        "행사비는 320만 원이다.": None,
        "행사비는 500만 원이다.": "misplaced: 500만",
        "행사는 5월 14일에 연다.": None,
        "행사는 4월 20일에 연다.": "misplaced: 4월 20일",
        "행사는 열지 않기로 했다.": "contradiction: 않기로 열지",
    },
    TICKET: {
        "Both customers lost orders, 65 in total.": None,
        "Archived orders are left out of the CSV export.": None,
        "The CSV export includes archived orders.": "contradiction: includes",
        "The backup is not affected.": None,
        "The fault was reported on February 8.": None,
        "The fault was reported on Monday.": None,
        "The fault was reported on February 9.": "new_number: February 9",
        "Birch lost 40 orders.": "misplaced: 40",
        "Tomas will patch the export query.": "misplaced: Tomas",
    },
}


@pytest.mark.parametrize(
    ("source", "point", "fault"),
    [pytest.param(it, *case, id=case[0]) for it, cases in POINTS.items() for case in cases.items()],
)
def test_a_sentence(source, point, fault):
    assert faults(on_point(source, point)) == ([fault] if fault else [])


ITEMS = {
    (MEETING, DAY): [
        ("Femi", "Send the press release", "2027-02-26", None),
        ("Femi Ade", "Get the announcement out", "2027-02-26", None),
        ("Femi", "Send the press release", "2027-02-25", "new_number: 2027-02-25"),
        ("Femi", "Send the press release", "2027-03-19", "new_number: 2027-03-19"),
        ("Femi", "Send the press release", "2027-03-03", "misplaced: 2027-03-03"),
        ("Femi Lund", "Send the press release", None, "new_name: Lund"),
        ("Olga", "Send the press release", None, "misplaced: Olga"),
        ("Lucas", "Fix the checkout page", "2027-03-03", None),
        ("Lucas", "Fix the checkout page", "2024-03-03", "new_number: 2024-03-03"),
        ("Lucas", "Update the price list", "2027-02-24", None),
        ("Nora", "Fix the checkout page", None, "misplaced: Nora"),
        ("Hana", "Book the venue", None, None),
        ("Lucas", "Book the venue", None, "misplaced: Lucas"),
        ("Hana", "Book the venue", "2027-04-07", "new_number: 2027-04-07"),
        ("Hana", "Book the venue", "2027-03-03", "misplaced: 2027-03-03"),
        ("Hana", "Order the badges", None, None),
        ("Marcus", "Order the badges", None, "new_name: Marcus"),
        ("TBD", "Add offline mode to the Android app", None, None),
        ("The team", "Make the Android app support offline mode", None, None),
    ],
    (MEETING, None): [
        ("Femi", "Send the press release", "2027-02-26", None),
        ("Hana", "Book the venue", "2027-04-07", "new_number: 2027-04-07"),
        ("Lucas", "Fix the checkout page", "2024-03-03", None),
        ("Lucas", "Fix the checkout page", "1901-03-03", "new_number: 1901-03-03"),
        ("Femi Ade", "Send the press release", None, "new_name: Ade"),
    ],
    (KOREAN, KOREAN_DAY): [
        ("지훈", "보도자료 발송", "2027-02-26", None),
        ("박지훈", "보도자료 발송", "2027-02-26", None),
        ("지훈", "보도자료 발송", "2027-02-25", "new_number: 2027-02-25"),
        ("민준 님", "결제 페이지 수정", "2027-03-03", None),
        ("민준", "결제 페이지 수정", "2027-03-12", "misplaced: 2027-03-12"),
        ("서연", "결제 페이지 수정", None, "misplaced: 서연"),
        ("수아", "행사장 예약", None, None),
        ("지훈", "행사장 예약", None, "misplaced: 지훈"),
        ("태호", "행사장 예약", None, "new_name: 태호"),
        ("미정", "오프라인 모드 지원 검토", None, None),
        ("개발팀", "오프라인 모드 지원 검토", None, None),
        ("Jihoon", "Send the press release", "2027-02-26", None),
    ],
    (TICKET, None): [
        ("Priya", "Patch the export query", "2027-02-15", None),
        ("Tomas", "Patch the export query", "2027-02-15", "misplaced: Tomas"),
        ("Tomas", "Write to the customers", "2027-02-15", "misplaced: 2027-02-15"),
        ("Priya", "Patch the export query", "2027-02-22", "new_number: 2027-02-22"),
    ],
    (KOREAN_TICKET, None): [
        ("하은", "내보내기 쿼리 수정", "2027-02-15", None),
        ("도현", "내보내기 쿼리 수정", "2027-02-15", "misplaced: 도현"),
        ("도현", "고객 안내 메일 발송", None, None),
    ],
}


@pytest.mark.parametrize(
    ("source", "context", "case"),
    [pytest.param(*it, case, id=str(case[:3])) for it, cases in ITEMS.items() for case in cases],
)
def test_an_owner_a_task_and_a_date(source, context, case):
    *item, fault = case
    assert faults(on_item(source, *item, context)) == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("due", "fault"),
    [("Friday", []), ("Feb 26", []), ("Not stated", []), ("March 3", ["misplaced: March 3"])],
)
def test_a_date_in_free_words(due, fault):
    assert faults(on_item(MEETING, "Femi", "Send the press release", due, DAY, FREE_DUE)) == fault


def test_the_context_is_evidence():
    point = "Femi Ade will send the press release by February 26."
    assert on_point(MEETING, point, DAY).action == "accept"
    assert faults(on_point(MEETING, point)) == ["new_number: February 26", "new_name: Ade"]


def test_a_decision_that_was_taken_back():
    source = (
        "Ines: We will renew the parking contract.\nOtto: The new rates have just come in.\n"
        "Ines: Then we will not renew the parking contract after all."
    )
    assert faults(on_point(source, "The parking contract is renewed.")) == [
        "contradiction: renewed"
    ]
    assert faults(on_point(source, "The parking contract is not renewed.")) == []


STANDUP = """\
Tom Reilly: The migration isn't done yet. I should be able to finish it by the end of next week.
Priya Shah: I'll ask finance on Monday.
Maya Okafor: Can someone look at the Safari bug?
Priya Shah: Yeah I'll take it. Should be 2 days.
Maya Okafor: And we need release notes for the beta customers. Tom, you and Priya could do that.
Maya Okafor: I'll talk to Acme about the $12k renewal, they want a 10% discount."""


@pytest.mark.parametrize(
    ("owner", "task", "due", "fault"),
    [
        ("Tom", "Finish the migration", "2027-03-12", []),
        ("Priya", "Fix the Safari bug", "2027-03-04", []),
        ("Tom", "Look at the Safari bug", None, ["misplaced: Tom"]),
        ("Priya", "Write release notes for the beta", None, []),
        ("Maya", "Talk to Acme about a 10% discount, down to $10,800", None, []),
        ("Maya", "Talk to Acme about the renewal", "2027-03-08", ["misplaced: 2027-03-08"]),
    ],
)
def test_tasks_as_people_speak_of_them(owner, task, due, fault):
    assert faults(on_item(STANDUP, owner, task, due, "Date: 2027-03-02")) == fault


def test_next_week_counts_beside_a_weekday_for_another_task():
    source = "Ines: I'll book the hall next week.\nOtto: I'll print the flyers by Thursday."
    assert faults(on_item(source, "Ines", "Book the hall", "2027-03-09", "2027-03-02")) == []


def test_only_denies_the_rest_of_a_list():
    source = "The plan covers theft, fire, floods and storms. It starts in the spring."
    assert faults(on_point(source, "The plan covers only theft.")) == ["contradiction: only"]
    assert faults(on_point(source, "The plan only starts in the spring.")) == []


def test_a_prefix_that_is_gained_or_lost():
    source = "The tool is for small uncrewed aircraft. It comes with exclusive support plans."
    assert faults(on_point(source, "The tool serves small crewed aircraft.")) == [
        "contradiction: crewed"
    ]
    assert faults(on_point(source, "It comes with non-exclusive support plans.")) != []
    assert faults(on_point(source, "The tool serves small uncrewed aircraft.")) == []


@pytest.mark.parametrize(
    ("point", "fault"),
    [
        ("The payment options are inflexible.", "contradiction: inflexible"),
        ("An experienced driver takes the route.", "contradiction: experienced"),
        ("The van will incorporate the company logo.", None),
        ("Members get the first three months free, and pay from then on.", "misplaced: three"),
        ("Members get the first six months free, and pay from then on.", None),
        ("Four alleged thieves were caught, and nothing else is known of them.", "misplaced: Four"),
        (
            "Nobody was told, and the group did not discuss parking.",
            "contradiction: did not discuss",
        ),
        ("There was no mention of the deposit.", "contradiction: no mention of"),
        ("The group did not discuss the weather.", None),
        ("The clerk does not offer a student discount.", "contradiction: not offer"),
        ("Members may not get the first six months free.", None),
        ("The clerk did not think that the deposit was not fair.", None),
        ("The club has thousands of members.", "new_number: thousands"),
    ],
)
def test_one_word_in_the_sources_own_sentence(point, fault):
    source = (
        "The club opened in 2015 and has four vans. Our payment options are flexible. "
        "An inexperienced driver takes the route. The van gets our corporate logo. "
        "You get the first six months free. Three of the alleged thieves were caught. "
        "There is no parking. The deposit is fair. Students have a discount."
    )
    assert faults(on_point(source, point)) == ([fault] if fault else [])


CLOSE = ["The print run costs 4,200 euros.", "Lucas will fix the checkout page by March 3."]
CLOSE += ["The Android app does not support offline mode."]
MADE_UP = "Morale improved greatly once leadership promised generous bonuses for everybody."


def test_a_sentence_that_is_made_up():
    source = f"{MEETING}\n{EVENT}"
    verdict = judge(source, {"headline": "Launch", "points": [*CLOSE, MADE_UP]})
    assert [(it.rule, it.claim.path) for it in verdict.findings] == [("new_topic", "points.3")]
    assert verdict.doubted is not None


@pytest.mark.parametrize(
    ("source", "points"),
    [
        (f"{MEETING}\n{EVENT}", [CLOSE[0], MADE_UP]),
        (" ".join(CLOSE * 3), [*CLOSE, MADE_UP]),
    ],
    ids=["the others are in their own words too", "a source of few words"],
)
def test_new_words_alone_prove_nothing(source, points):
    severity = {"unrelated": "off", "copy_ratio": "off", "pasted_block": "off", "retouched": "off"}
    verdict = judge(source, {"headline": "Launch", "points": points}, severity=severity)
    assert verdict.action == "accept"


@pytest.mark.parametrize(("key", "found"), [("summary", ["new_topic"]), ("root_cause", [])])
def test_only_a_field_that_reports_has_to_keep_to_the_sources_words(key, found):
    properties = {"facts": {"type": "array", "items": {"type": "string"}}, key: {"type": "string"}}
    shape = {"type": "object", "properties": properties}
    verdict = judge(f"{MEETING}\n{EVENT}", {"facts": CLOSE, key: MADE_UP}, shape=shape)
    assert [it.rule for it in verdict.findings] == found


def test_a_headline_may_be_all_in_its_own_words():
    verdict = judge(f"{MEETING}\n{EVENT}", {"headline": MADE_UP[:-1], "points": CLOSE})
    assert faults(verdict) == []


def test_a_source_in_another_language_has_other_words():
    french = " ".join(f"Le lot {n} contient {n + 100} pièces pour la ville." for n in range(60))
    source = f"{french} Lucas Roy, Nora Lind et Femi Ade visitent Paris, Lyon et Nantes."
    points = ["Lucas Roy visits Paris.", "Nora Lind and Femi Ade visit Lyon.", MADE_UP]
    assert judge(source, {"headline": "Visits", "points": points}, language="en").findings == []


@pytest.mark.parametrize(
    "point",
    [
        "Les bénévoles commanderont leurs nouveaux badges avant chaque répétition générale.",
        "Everybody 자원봉사자는 토요일에 열두 명이 필요하고 주차는 계속 무료로 제공된다.",
    ],
)
def test_a_sentence_in_another_language_is_only_translated(point):
    verdict = judge(f"{MEETING}\n{EVENT}", {"headline": "Launch", "points": [*CLOSE, point]})
    assert (verdict.action, faults(verdict)) == ("translate", [])


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Our budget is twelve point five euros.", "The budget is 12.5 euros."),
        ("It has to be under twelve fifty.", "It must cost under 12.50."),
        ("Keep it under twelve euros and fifty.", "It must cost under 12.50."),
        ("The lease costs between £3.35 and £4.5 million.", "The lease is at least £3.35 million."),
        ("Errors are down to point four percent.", "Errors fell to 0.4%."),
        ("We open at half six on weekdays.", "It opens at 6:30."),
        ("A rebuild is eighteen grand.", "A rebuild costs 18,000."),
        ("가격은 만 구천 원으로 합니다.", "가격은 19,000원이다."),
        ("스물여섯 명이 여섯 시 반에 옵니다.", "26명이 6시 30분에 온다."),
        ("We have one point two million users.", "It has 1,200,000 users."),
        ("The rate is four point seven five percent.", "The rate is 4.75%."),
        ("It had half a million views.", "It had 500,000 views."),
        ("We close at quarter to five, not at noon.", "It closes at 4:45, not 12:00."),
        ("We meet at three in the afternoon.", "They meet at 15:00."),
        ("삼 점 오 퍼센트 올랐고 이틀이면 됩니다.", "3.5% 올랐고 2일 걸린다."),
        ("We meet every other week.", "They meet every two weeks."),
        ("Leeds and 125 other cities took part.", "In all, 126 cities took part."),
        ("It opened in 2011. Two years later it closed.", "It opened, and closed in 2013."),
        ("There is an album and a film.", "It names two things: 1) an album; 2) a film."),
    ],
)
def test_figures_as_people_say_them(source, text):
    assert novelties(text, source) == []
    assert novelties(f"{text} It costs 17.5 euros.", source)[-1] == ("new_number", "17.5")


def test_an_amount_in_a_field_of_its_own():
    shape = schema(cost={"type": "number"}, priority={"type": "integer"})

    def found(cost):
        item = {"task": "Pay for the posters", "cost": cost, "priority": 7}
        return faults(judge(MEETING, {"action_items": [item]}, shape=shape, **FORM))

    assert (found(1300), found(1300.0), found(1700)) == ([], [], ["new_number: 1700"])


def test_a_figure_of_the_same_object_is_no_rival():
    source = "A free bus links the two quays, at a cost of 7."
    items = [{"task": "A free bus links the two quays", "cost": 7}]
    verdict = judge(source, {"action_items": items}, shape=schema(cost={"type": "number"}), **FORM)
    assert faults(verdict) == []


def test_a_finding_names_its_sentence_and_its_passage():
    point = "The launch is in March. The outside agency will be hired."
    verdict = judge(MEETING, point, shape="text", **FORM)
    [finding] = verdict.findings
    assert (verdict.action, verdict.reason) == ("regenerate", "unsupported")
    assert point[finding.claim.start : finding.claim.end] == "The outside agency will be hired."
    passage = MEETING[finding.passage.start : finding.passage.end]
    assert passage == "We will not hire the outside agency."


def test_a_finding_names_its_object_and_the_value_at_fault():
    [finding] = on_item(MEETING, "Lucas", "Send the press release", None).findings
    assert (finding.field, finding.claim.path) == ("action_items.0.owner", "action_items.0")
    assert finding.claim.start is None
    assert MEETING[finding.passage.start : finding.passage.end].startswith("Femi: I'll send")


def test_bullets_and_titles_are_judged_too():
    bullets = judge(MEETING, "- The launch moves to March 21.\n- Hana books it.", shape="bullets")
    assert faults(bullets) == ["new_number: March 21"]
    for day, found in ((12, []), (21, ["new_number: March 21"])):
        title = json.dumps({"title": f"Launch moves to March {day}"})
        assert faults(judge_title(title, source=MEETING, language="en")) == found


@pytest.mark.parametrize(
    ("text", "new"),
    [
        ("출시는 3월 12일이고 Femi가 금요일에 보도자료를 보낸다.", []),
        ("출시는 3월 21일이다.", [("new_number", "3월 21일")]),
        ("보도자료는 Jennifer가 보낸다.", [("new_name", "Jennifer")]),
        ("자료는 https://example.com/a에 있다.", [("new_link", "https://example.com/a")]),
        ("Le lancement est reporté au 12 mars, pour 4 200 euros.", []),
        ("Der Start wird auf den 21. März verschoben.", [("new_number", "21. März")]),
    ],
)
def test_across_languages(text, new):
    assert novelties(text, MEETING) == new
