"""The rules on claims where people decline, take over, correct themselves and answer with "it"."""

import pytest

from sumgate import judge
from support.claims import SCHEMA, faults, on_item, on_point

DAY = "Tuesday, 9 March 2027"
MEETING = """\
Ana: Um, release. Where are we?
Ben: Not great. The beta crashes on old phones.
Ana: Then we drop the 15th. Let's push to the 22nd.
Ana: Hosting next. Cleo, you looked at both?
Cleo: Nimbus came back at 24k a year, Stratus is 31k.
Ana: Fine, let's go with Nimbus. Ben, can you do the migration plan?
Ben: Uh, I'm drowning in crash reports this week.
Cleo: I'll take it. Give me till next Friday, the 19th.
Ana: Good. Audit's April 20th. The training records are a mess.
Dev: I'll have them cleaned up by April 12th.
Ana: Who does the posters?
Ben: I'll have a draft by Monday. Sorry, I'm away then. Wednesday.
Ana: Do we add a Saturday shift to catch up?
Dev: Let me look at the overtime first. It went from 40 hours to 65.
Ana: That is a lot of money already. Then no, forget Saturday. And the bouncy castle?
Dev: The insurance won't cover it, I asked. Our lawyer hasn't signed off the contract.
Cleo: The bug hits reports over 50 pages. Yours is 72. Bus use rose 9 percent, and tram use fell.
Ben: Signups were 8,400 against 7,000. It is all at wiki.brightly.example/q4 now.
Ana: The raffle. We have no licence, sorry. The sports package got added in May.
Cleo: Complaints are well down. I'll redo the rota then."""
KOREAN = """\
수진: 유리병은 개당 850원이고 페트는 520원이에요. 그럼 페트로 가죠. 발주는 준호 씨가 해 주실래요?
준호: 네, 다음 주 화요일까지 넣을게요.
수진: 가격은 안 올립니다. 출시일은 4월 2일이었는데 인증이 아직이죠?
민석: 네, 3월 말에나 나온대요. 좀 빠듯합니다.
수진: 그럼 4월 16일로 미룹시다. 상세 페이지는 민석 씨가 할 수 있어요?
민석: 아, 제가 인증 때문에 정신이 없어서요.
하은: 그건 제가 할게요. 3월 29일까지 초안 드릴게요.
민석: 서버 비용은 월 1,200만 원에서 950만 원으로 줄었어요."""
MAILS = """\
From: Olga Brandt <olga@example.org>
Subject: Office move

Two quotes are in. I'll find a charity for the sofas. Sofas: there are three.

From: Martin Hale
Subject: RE: Office move

Go ahead. I'll order a backup router."""
NOTE = "Update: the fibre is late.\nI'll order a backup router.\nMartin"
SITE = """\
Ruth: Imran, can you get the cost plan out?
Imran: Thursday. No, hang on, I need the fixings price first. Friday.
Ruth: Pete, you'll run the inductions?
Pete: I did them last year and the floor fell apart. Can someone else?
Lena: I'll run them. Everyone can be through by the 18th. Sorry, the 19th, the room is booked.
Pete: Can we talk about opening on Sundays? The offices are full again.
Ruth: With what staff? No. Sales rose 9 percent. But our food cost is at 34, and it should be 30.
Ruth: When can I see a model?
Imran: A week today? The glue was two fifty.
Pete: I'll put an order form together by the twenty-first.
Lena: The ovens were down for fifty minutes. Sorry, no, fifty-five.
Ruth: Lena, could you brief the junior cooks?
Lena: Not this week. I am away.
Pete: Leave it with me."""
LOADING = """\
하늘: 로딩 최적화는 재민 님이 보시고요.
재민: 저는 결제 오류 잡는 게 먼저라서 어려워요. 그쪽 코드는 시우 님이 짜셨는데.
시우: 네, 제가 가져갈게요. 이달 말까지는 됩니다.
하늘: 도로 사용 신청은 총무님이 해 주세요.
재민: 네, 다음 주 화요일까지 구청에 낼게요.
하늘: 재고는 열흘 치가 있어요. 쇼핑 일정은 넣지 맙시다.
하늘: 소장님, 입찰 공고는 언제 올릴 수 있어요?
시우: 다음 주 월요일까지 올리겠습니다."""

POINTS = [
    (MEETING, "The release moves to Monday, March 22.", None),
    (MEETING, "The release moves to Sunday, March 22.", "new_number: Sunday"),
    (MEETING, "The migration plan is due on March 19.", None),
    (MEETING, "Nimbus quoted 24,000, versus 31,000 for Stratus.", None),
    (MEETING, "Nimbus quoted 31,000, versus 24,000 for Stratus.", "misplaced: 31,000"),
    (MEETING, "Overtime went from 40 to 65 hours.", None),
    (MEETING, "Overtime went from 65 to 40 hours.", "misplaced: 65"),
    (MEETING, "The records are due on April 12, eight days before the audit.", None),
    (MEETING, "The records are due on April 12, six days before the audit.", "new_number: six"),
    (MEETING, "No Saturday shift will be added.", None),
    (MEETING, "The insurance covers the bouncy castle.", "contradiction: covers"),
    (MEETING, "The lawyer has signed off the contract.", "contradiction: signed"),
    (MEETING, "Her 72-page report hit the bug.", None),
    (MEETING, "Bus journeys dropped 9% in use.", "contradiction: dropped"),
    (MEETING, "Signups grew 20%, to 8,400.", None),
    (MEETING, "Children will continue to ride the bus.", None),
    (MEETING, "See wiki.brightly.example/q4 for more.", None),
    (MEETING, "See help.brightly.example/q4 for more.", "new_link: help.brightly.example/q4"),
    (MEETING, "See docs.brightly.co.uk for more.", "new_link: docs.brightly.co.uk"),
    (MEETING, "Venue agreed for the release", None),
    (MEETING, "Reports reach 72 Mbps.", None),
    (MEETING, "There will be no raffle, for lack of a licence.", None),
    (MEETING, "The sports package will be removed.", None),
    (MEETING, "Complaints from neighbours have increased.", "contradiction: increased"),
    (MEETING, "Sign up at forms.gle/launch.", "new_link: forms.gle/launch"),
    (MEETING, "The beta is built with node.js/react.", None),
    ("수습 평가는 석 달 뒤에 합니다.", "수습 평가는 3개월 뒤다.", None),
    (
        "We had 46 no-shows in the mornings and 71 in the afternoons.",
        "There were 71 morning no-shows and 46 in the afternoon.",
        "misplaced: 71",
    ),
    (SITE, "The offices will not open on Sundays.", None),
    (SITE, "Food cost is above its target of 30%.", None),
    (LOADING, "재고는 10일 치가 있다.", None),
    (SITE, "The glue cost 250.", None),
    (SITE, "The ovens were down for 55 minutes.", None),
    (LOADING, "쇼핑 일정을 넣지 않기로 했다.", None),
    ("We skip the budget today.", "The team did not discuss the budget.", None),
    ("The fix does not address the leak.", "The fix does not address the leak.", None),
    ("It takes only valid input, or else raises.", "Invalid input makes the parser raise.", None),
    ("Prices in Spain rose. In Italy it was otherwise.", "Prices in Italy fell.", None),
    ("The wait went from 30 to 60. That was undone.", "It went back from 60 to 30.", None),
    (
        "The free plan includes 5 users per workspace. It has no support. On Pro the limit is 50.",
        "The Pro plan includes 50 users per workspace.",
        None,
    ),
    ("Pay rises by 57 euros a month. Rent is 50.", "Pay rises by over 50 euros a month.", None),
    ("A ticket costs 12.50 euros. Parking is 12.5 euros.", "A ticket costs 12.5 euros.", None),
    ("We changed os.path.join and os.path.split.", "It changes os.path.join/split.", None),
    (KOREAN, "단가는 유리병 520원, 페트 850원이다.", "misplaced: 520"),
    (KOREAN, "가격은 올리지 않기로 했다.", None),
    (KOREAN, "가격은 올리기로 했다.", "contradiction: 가격은"),
    (KOREAN, "출시일은 4월 16일로 연기했다.", None),
    (KOREAN, "서버 비용은 950만 원에서 1,200만 원이 되었다.", "misplaced: 950만"),
]
ITEMS = [
    (MEETING, "Cleo", "Write the migration plan", "2027-03-19", None),
    (MEETING, "Ben", "Write the migration plan", None, "misplaced: Ben"),
    (MEETING, "Dev", "Tidy the training records for the April 20 audit", "2027-04-12", None),
    (MEETING, "Dev", "Tidy the training records", "2027-04-20", "misplaced: 2027-04-20"),
    (MEETING, "Ben", "Tidy the training records", None, "misplaced: Ben"),
    (MEETING, "Ben", "Draft the posters", "2027-03-17", None),
    (MEETING, "Cleo", "Revise the staff rota", None, None),
    (MEETING, "Ben", "Revise the staff rota", None, "misplaced: Ben"),
    (MAILS, "Martin Hale", "Order a backup router", None, None),
    (MAILS, "Olga", "Find a charity for the sofas", None, None),
    (MAILS, "Olga", "Order a backup router", None, "misplaced: Olga"),
    (NOTE, "Martin", "Order a backup router", None, None),
    (SITE, "Imran", "Issue the cost plan", "2027-03-12", None),
    (SITE, "Lena", "Run the inductions", "2027-03-19", None),
    (LOADING, "시우", "로딩 최적화", "2027-03-31", None),
    (SITE, "Imran", "Show Ruth a model", "2027-03-16", None),
    (LOADING, "재민", "도로 사용 신청", None, None),
    (SITE, "Pete", "Prepare the order form", "2027-03-21", None),
    (SITE, "Pete", "Prepare the order form", "2027-03-27", "new_number: 2027-03-27"),
    (SITE, "Pete", "Brief the junior cooks", None, None),
    (SITE, "Lena", "Brief the junior cooks", None, "misplaced: Lena"),
    (LOADING, "시우", "입찰 공고 게시", "2027-03-15", None),
    (
        "Ana: Ben, can you write the report?\nBen: Absolutely.\nCleo: I'll review it.",
        *("Ben", "Write the report", None, None),
    ),
    (
        "From: Olga\n\nThanks.\n\nMartin wrote:\n> I'll order a backup router.",
        *("Martin", "Order a backup router", None, None),
    ),
    (KOREAN, "준호", "용기 발주", "2027-03-16", None),
    (KOREAN, "하은", "상세 페이지 초안 작성", "2027-03-29", None),
    (KOREAN, "민석", "상세 페이지 초안 작성", None, "misplaced: 민석"),
]


@pytest.mark.parametrize(("source", "point", "fault"), POINTS, ids=[it[1] for it in POINTS])
def test_a_sentence(source, point, fault):
    assert faults(on_point(source, point, DAY)) == ([fault] if fault else [])


@pytest.mark.parametrize("case", ITEMS, ids=[str(it[1:4]) for it in ITEMS])
def test_a_task(case):
    *item, fault = case
    assert faults(on_item(*item, DAY)) == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("source", "true", "made_up"),
    [
        (
            MEETING,
            [("Cleo", "Do the migration plan"), ("Dev", "Clean up the training records")],
            ("Ben", "Hire a freelance video editor"),
        ),
        (
            KOREAN + "".join(f"\n수진: {n}번 자료 {n + 100}쪽." for n in range(30)),
            [("하은", "상세 페이지 초안"), ("민석", "서버 비용 인증")],
            ("하은", "인플루언서 체험단 모집 광고 영상 촬영"),
        ),
    ],
    ids=["en", "ko"],
)
def test_a_task_that_is_made_up(source, true, made_up):
    def found(tasks):
        items = [{"owner": owner, "task": task} for owner, task in tasks]
        return judge(source, {"action_items": items}, shape=SCHEMA).findings

    assert found(true) == []
    assert [(it.rule, it.claim.path) for it in found([*true, made_up])] == [
        ("new_topic", "action_items.2")
    ]


@pytest.mark.parametrize(
    ("due", "fault"), [("2027-04-21", []), ("2027-04-19", ["new_number: 2027-04-19"])]
)
def test_before_a_day_is_on_its_eve(due, fault):
    source = "Ana: Who installs the patch?\nBen: I'll install the patch before April 22."
    assert faults(on_item(source, "Ben", "Install the patch", due, DAY)) == fault


@pytest.mark.parametrize(
    ("said", "due"),
    [
        ("the week after next", "03-26"),
        ("a week on Friday", "03-19"),
        ("in a fortnight", "03-23"),
        ("in a couple of days", "03-11"),
        ("by the end of March", "03-31"),
        ("열흘 뒤에", "03-19"),
    ],
)
def test_a_day_as_people_say_it(said, due):
    source = f"Ana: Who installs the patch?\nBen: I'll install the patch {said}."
    assert faults(on_item(source, "Ben", "Install the patch", f"2027-{due}", DAY)) == []
    assert faults(on_item(source, "Ben", "Install the patch", "2027-05-06", DAY)) != []


@pytest.mark.parametrize(
    ("said", "point", "fault"),
    [
        ("We are short. No second crane.", "A second crane was approved.", "crane"),
        ("Then no, forget the matinee.", "A matinee will be added.", "matinee"),
        ("I don't want deposits, they put people off.", "We agreed to take deposits.", "deposits"),
        ("Then cancel the billboards.", "The team will keep the billboards.", "billboards"),
        ("Then cancel the billboards.", "Ben will use the billboard money for podcasts.", None),
        ("No printed catalogue.", "A leaflet will replace the printed catalogue.", None),
        ("No parking on Monday.", "Parking is allowed on the other days.", None),
        ("No smoke. Well, all right, smoke is in.", "Smoke will be used.", None),
        ("No smoke?", "Smoke will be used.", None),
        ("그건 무리다. 팝업은 취소하죠.", "팝업은 진행하기로 했다.", "팝업"),
        ("가격은 인상 안 합니다.", "가격은 유지한다.", None),
    ],
)
def test_what_was_turned_down(said, point, fault):
    source = f"Ben: We have the money, and the team is here.\nAna: {said}"
    assert faults(on_point(source, point)) == ([f"contradiction: {fault}"] if fault else [])
