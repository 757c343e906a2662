"""The English and Korean words that deny something, leave it open, or exclude each other."""

import re

from sumgate.text.terms import NEGATIONS

KOREAN_NEGATIONS = tuple("않 없 못하 못했 못한 못합 아니 아닌 아닙 말자 말죠 맙시 마세".split())
"""These stand after what they deny."""

_NEGATIVE_STARTS = """
    un(?!d|i[tovq]|til) non dis(?!c[uo]|t|p[la]) fail refus declin reject deni lack miss stop halt
    ceas cancel avoid prevent block prohib forb[ia]d exclu[ds][ei] except instead rather against
    g[ai]ve.up
    oppos absen drop skip omit ignor with[hd] abandon quit scrap bypass suspend postpon
    delay defer wait
    pending scarc rare seldom barely hardly doubt impossib inab incap insuff inad inel inval incorr
    illeg irre indep inact inconc ineff inexp remov elimin broke wrong error problem trouble
    struggl unchang innocent acquit cleared reluct resist anonym silen waiv exempt escap
    취소 중단 거부 거절 반대 제외 불가 불참 불필 미정 미완 미지 미확 미해
    미승 무료 무산 실패 종료 보류 연기 금지 부족 부재 철회 해지 포기
    어렵 어려 힘들 오류 장애 대신 유지 그대로 동결 중지 폐지 누락 말고
    안돼 안되 안됩 안된
"""
_NEGATIVE_WORDS = """
    deny ban bans banned barred free end ends ended lose loses lost yet until few little off out
    closed shut too nope nah sorry afraid zero dont didnt doesnt cant wont isnt hard [a-z]+less
"""
MAY_DENY = re.compile(
    " (?:{}|(?:{}) )|{}".format(
        "|".join(_NEGATIVE_STARTS.split()),
        "|".join([*sorted(NEGATIONS), *_NEGATIVE_WORDS.split()]),
        "|".join(KOREAN_NEGATIONS),
    )
)
"""Finds all that can say "not" in its own way, in words with a space on both sides."""

KEEPS = re.compile(" (?:remains?|stays?|keeps?|kept|same) ")
"""These deny only a change."""

UNSURE = frozenset(
    """
    if whether unless until why could would should might may must need needs needed want wants
    wanted hope hopes ask asks asked wonder wonders question questions discuss discussed discusses
    consider considers considered propose proposed proposes suggest suggested suggests initially
    originally previously earlier 여부 만약 처음 처음에는 당초 원래
    """.split()
)
"""With one of these, a sentence does not say that something is so now."""

# A line has words that exclude each other. A bar parts the meanings, and a slash a word's forms.
# A Korean word is its first two syllables.
_TABLE = """
rise/rose/risen increase grow/grew/grown/growth raise climb gain surge soar jump boost higher
    expand up improve/improvement | fall/fell/fallen decrease decline drop/dropped reduce/reduction
    cut shrink/shrank diminish lower plunge slump dip down downturn worsen
more over above exceed greater least | less fewer under below maximum
high higher highest | low lower lowest
large larger largest big bigger biggest huge major | small smaller smallest tiny minor
long longer longest | short shorter shortest
expensive costly pricey overpriced | cheap cheaper affordable inexpensive
before prior ahead | after following
earlier | later
early | late
old older oldest | new newer newest young younger youngest
accept approve/approval agree support endorse | reject/rejection refuse/refusal decline
    deny/denied/denies oppose veto disagree
allow permit | ban/banned forbid prohibit block
include cover | exclude omit
win/won/winning victory | lose/lost/loss/losses
succeed success successful | fail/failure
profit | loss/losses
start begin/began launch resume continue | end stop/stopped finish halt cancel/cancelled
open reopen | close shut
add install keep/kept retain | remove delete wipe
enable | disable
hire | fire dismiss
arrive | depart leave/left
arrest convict guilty | acquit/acquitted release innocent
confirm admit/admitted | deny/denied/denies
like love enjoy | hate dislike
friend ally/allies | enemy/enemies stranger
good better best great positive | bad worse worst poor negative
happy glad pleased excited satisfied | sad upset angry disappointed unhappy
thrive prosper flourish | struggle trouble
easy easier simple | hard harder difficult complex complicate
fast faster quick quickly | slow slower slowly
strong stronger strengthen | weak weaker weaken
safe | dangerous
alive survive | dead die kill
same similar | different
specific particular | general
public | private
temporary | permanent
mandatory required compulsory | optional voluntary
maximum maximize maximise | minimum minimize minimise
majority | minority
inside indoor | outside outdoor
import | export
remember | forget/forgot
hot warm | cold cool
first | last
true correct | false wrong
full whole complete | partial empty
domestic | foreign international
sunny | rainy | cloudy | snowy
spring | summer | autumn | winter
breakfast | lunch | dinner
gold | silver | bronze
north northern | south southern | east eastern | west western
morning | afternoon | evening night tonight
minute | hour hourly | day daily | week weekly | month monthly | year yearly annual annually
brother | sister | wife | husband
son | daughter
mother mom mum | father dad | uncle | aunt
boyfriend | girlfriend
man/men male boy | woman/women female girl
mr | mrs ms
red | blue | green | yellow | black | white | pink | purple | orange
dollar | euro | pound | yen
thousands | millions | billions
half | third | quarter
today | tomorrow | yesterday
weekday | weekend
kilometre kilometer km | mile
buy/bought purchase | sell/sold
borrow | lend/lent
attack | defend
praise applaud | criticize criticise condemn
encourage | discourage
help assist | hinder hamper harm
build/built create repair | destroy demolish
join | quit resign
upgrade | downgrade
able | unable
possible | impossible
legal lawful | illegal unlawful
valid | invalid
accurate | inaccurate
effective efficient | ineffective inefficient
active | inactive passive
direct | indirect
flexible | inflexible rigid fixed
sufficient adequate | insufficient inadequate
present | absent
formal | informal casual
manual manually | automatic automatically
online | offline
internal | external
wired | wireless
urban | rural
basic | advanced premium
custom customized customised personalized personalised tailored | generic
many various numerous | few
often frequently always | rarely seldom
interesting exciting | boring dull
useful helpful | useless
rich wealthy | impoverished
wide broad | narrow
thick | thin
heavy | light lightweight
soft | rigid
clean | dirty
wet | dry
loud | quiet
top | bottom
front | rear
teacher | student pupil
parent | child/children
buyer | seller
employer | employee
landlord | tenant
revenue | profit
car | bus | train | plane airplane flight | bike bicycle | taxi
laptop computer | phone smartphone | tablet
song | movie film | book | painting
tea | coffee
dog | cat
증가 상승 인상 확대 늘어 늘었 늘린 늘리 올리 올린 올렸 오른 오르 올랐
    올립 오릅 | 감소 하락 인하 축소 줄어 줄었 줄인 줄이 내리 내린 내렸
    내립 떨어
승인 찬성 수락 가결 채택 허용 | 거부 거절 반대 반려 부결 기각 금지
성공 | 실패
시작 재개 진행 | 종료 중단 취소
추가 포함 | 삭제 제외 제거
흑자 이익 | 적자 손실
이상 초과 | 이하 미만
높다 높은 높았 높아 높습 | 낮다 낮은 낮았 낮아 낮습
오전 아침 새벽 | 오후 저녁
북쪽 | 남쪽 | 동쪽 | 서쪽
"""


def _forms(entry: str) -> set[str]:
    word, *irregular = entry.split("/")
    if len(word) <= 2:
        return {word}
    stem = word.removesuffix("e")
    return {word, f"{word}s", f"{stem}ed", f"{stem}ing", *irregular}


def _opposites() -> dict[str, tuple[set[str], set[str]]]:
    """For each word, those that mean the same and those that exclude it."""
    table: dict[str, tuple[set[str], set[str]]] = {}
    for line in _TABLE.replace("\n    ", " ").split("\n"):
        meanings = [
            {it for entry in part.split() for it in _forms(entry)} for part in line.split("|")
        ]
        for meaning in meanings:
            for word in meaning:
                same, other = table.setdefault(word, (set(), set()))
                same |= meaning
                other |= set().union(*meanings) - meaning
    return table


OPPOSITES = _opposites()
OPPOSED = frozenset(OPPOSITES)
TRENDS = frozenset().union(*OPPOSITES["rise"], *OPPOSITES["증가"])
"""That a thing goes up, or down."""
