"""The figures and words that numbers are written with, and how to find them in a text.

A number word that is missing from these tables can cause a false alarm.
"""

import re
from collections.abc import Iterator, Set

from sumgate.text.measuring import may_be_unspaced, nfc, translate_ascii


def _counting(*rows: str, start: int, step: int = 1) -> dict[str, float]:
    """Each row counts up from `start`. A slash parts the spellings of one value."""
    return {
        word: start + step * place
        for row in rows
        for place, spellings in enumerate(row.split())
        for word in spellings.split("/")
    }


_ENGLISH_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"

LARGE_ENGLISH = frozenset(f"{_ENGLISH_TEENS} {_ENGLISH_TENS}".split())
"""The words that are checked like figures, in a translation too."""
SMALL_ENGLISH = frozenset({"four", "five", "six", "seven", "eight", "nine", "ten"})
"""These are checked in a summary too."""
FEW_ENGLISH = frozenset({"two", "three"})
"""A summary may count so far by itself, so these are checked only as a measure: "two weeks"."""
VAGUE_AMOUNTS = {"hundreds": (1e2, 2e3), "thousands": (1e3, 1e6)}
"""The range of what each may stand for."""
ORDINALS = ("third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")

COUNTS = (
    _counting(
        "zero one/single two/both/twice/pair/couple three/trio four five six seven eight nine "
        f"ten/decade {_ENGLISH_TEENS}",
        "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth "
        "thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
        "zéro un/une/premier deux trois quatre cinq six sept huit neuf dix onze douze treize "
        "quatorze quinze seize",
        "cero uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce "
        "quince dieciséis diecisiete dieciocho diecinueve",
        "null eins/ein/eine zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn "
        "vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn",
        "zero um/uma dois/duas três quatro cinco seis sete oito nove dez onze doze treze "
        "catorze/quatorze quinze dezesseis/dezasseis dezessete/dezassete dezoito dezenove",
        "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici",
        "ноль один/одна два/две три четыре пять шесть семь восемь девять десять",
        "không một hai ba bốn năm sáu bảy tám chín mười",
        "nol satu dua tiga empat lima enam tujuh delapan sembilan sepuluh",
        "영 한/하나 두/둘 세/셋/석 네/넷/넉 다섯 여섯 일곱 여덟 아홉 열",
        start=0,
    )
    | _counting(
        _ENGLISH_TENS,
        "vingt trente quarante cinquante soixante",
        "veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa",
        "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
        "vinte trinta quarenta cinquenta sessenta setenta oitenta noventa",
        "venti trenta quaranta cinquanta sessanta settanta ottanta novanta",
        "двадцать тридцать сорок пятьдесят шестьдесят семьдесят восемьдесят девяносто",
        "스물/스무 서른 마흔 쉰 예순 일흔 여든 아흔",
        start=20,
        step=10,
    )
    | {
        tens + ones: value + rest
        for tens, value in _counting(
            "열 스물 서른 마흔 쉰 예순 일흔 여든 아흔", start=10, step=10
        ).items()
        for ones, rest in _counting(
            "한/하나 두/둘 세/셋 네/넷 다섯 여섯 일곱 여덟 아홉", start=1
        ).items()
    }
    | {"thirtieth": 30, "half": 0.5, "fortnight": 14}
    | {"하루": 1, "이틀": 2, "사흘": 3, "나흘": 4, "닷새": 5, "열흘": 10, "보름": 15}
)

MONTHS = _counting(
    "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug "
    "september/sep/sept october/oct november/nov december/dec",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    "январе феврале марте апреле мае июне июле августе сентябре октябре ноябре декабре",
    start=1,
)

IMPLIED = MONTHS | {"a": 1, "an": 1, "quarter": 0.25, "century": 100}
"""Words that are no numbers, but that a summary may write as one: a quarter is 25%."""

SCALES: dict[str, float] = {
    word: scale
    for scale, words in {
        12: "dozen",
        1e2: "hundred cents cien ciento hundert trăm ratus",
        1e3: "thousand k grand mille mil tausend mila тысяч тысячи тысяча тыс nghìn ngàn ribu "
        "हज़ार हजार ألف آلاف",
        1e5: "lakh lakhs लाख",
        1e6: "million millions m mn millón millones millionen mio milhão milhões milione milioni "
        "miljoen milyon mln миллион миллиона миллионов млн triệu juta مليون ملايين",
        1e7: "crore crores करोड़",
        1e9: "billion billions b bn milliard milliards milliarde milliarden mrd bilhão bilhões "
        "miliardo miliardi miljard milyar mld миллиард миллиарда миллиардов млрд "
        "tỷ tỉ miliar مليار",
        1e12: "trillion trillions tn billón billones billionen трлн triliun",
    }.items()
    for word in words.split()
}

# Chinese, Japanese, Korean and Thai join their numerals to the words around them.
JOINED_DIGITS = _counting(
    "一 二/两/兩 三 四 五 六 七 八 九",
    "일 이 삼 사 오 육 칠 팔 구",
    "หนึ่ง สอง/ยี่ สาม สี่ ห้า หก เจ็ด แปด เก้า",
    start=1,
)
JOINED_SCALES: dict[str, float] = {
    word: scale
    for scale, words in {
        1e1: "十 십 สิบ",
        1e2: "百 백 ร้อย",
        1e3: "千 천 พัน",
        1e4: "万 萬 만 หมื่น",
        1e5: "แสน",
        1e6: "ล้าน",
        1e8: "亿 億 억",
        1e12: "兆 조",
    }.items()
    for word in words.split()
}

VALUES = COUNTS | JOINED_DIGITS
ALL_SCALES = SCALES | JOINED_SCALES
NUMBER_WORDS = frozenset(COUNTS | SCALES)

FIGURE = r"\d{1,30}(?:[.,'’٫٬]\d{1,30}| \d{3}(?!\d)){0,8}"
# Matching the stretch before a figure too is quicker than searching for the figure alone.
_NEXT_FIGURE = re.compile(rf"\D*({FIGURE})?")
_NEXT_ASCII_FIGURE = re.compile(rf"[^0-9]*({FIGURE})?")
# These syllables are far more often particles or parts of words, unless a scale, "month" or "year"
# stands beside them.
_KOREAN_DIGITS = "일이삼사오육칠팔구"
_KOREAN_UNIT = "[십백천만억조월년]"
_JOINED = re.compile(
    "|".join(
        f"{word}(?:(?={_KOREAN_UNIT})|(?<={_KOREAN_UNIT}.))" if word in _KOREAN_DIGITS else word
        for word in (*JOINED_DIGITS, *JOINED_SCALES)
    )
)
_KEEP_LETTERS = bytes(n if n > 127 or chr(n).isalpha() else 32 for n in range(256))
_PUNCTUATION = "«»“”‘’–—…।،"
_VARIANTS = {"\xa0": " ", "\u202f": " ", "\u2009": " ", "．": "."}
# What may stand between two tokens of one number.
_LINKS = ("", " ", "-", " - ", " and ", " y ", " et ")
_MOST_TOKENS = 12

Token = tuple[int, str]
"""A figure or a number word: where it starts, and its text."""


def fold(text: str) -> str:
    """The form in which numbers are looked for: NFC, lower case, plain spaces."""
    if not text.isascii():
        text = nfc(text)
        for variant, plain in _VARIANTS.items():
            text = text.replace(variant, plain)
    return text.lower()


def letters_only(text: str) -> str:
    """The text with spaces for its digits and punctuation, so that each word keeps its place."""
    text = translate_ascii(text, _KEEP_LETTERS)
    if not text.isascii():
        for mark in _PUNCTUATION:
            text = text.replace(mark, " ")
    return text


def expressions(text: str, letters: str, words: Set[str]) -> Iterator[list[Token]]:
    """The tokens of a folded text, grouped into numbers: `twenty-five`, `1억 2천만`.

    `letters` is `letters_only(text)`, and `words` are the number words to look for in it.
    """
    run: list[Token] = []
    for token in _tokens(text, letters, words):
        if run and not (len(run) < _MOST_TOKENS and _continues(text, run[-1], token)):
            yield run
            run = []
        # "m" and "k" are scales only behind a figure.
        if run or token[1] not in SCALES or len(token[1]) > 2:
            run.append(token)
    if run:
        yield run


def _tokens(text: str, letters: str, words: Set[str]) -> list[Token]:
    figures = _NEXT_ASCII_FIGURE if text.isascii() else _NEXT_FIGURE
    tokens = {found.start(1): found[1] for found in figures.finditer(text) if found[1]}
    if may_be_unspaced(text):
        tokens |= {found.start(): found[0] for found in _JOINED.finditer(text)}
    padded = f" {letters} "
    for word in words:
        at = -1
        while (at := padded.find(f" {word} ", at + 1)) >= 0:
            tokens[at] = word
    return sorted(tokens.items())


def _continues(text: str, last: Token, token: Token) -> bool:
    """Whether `token` belongs to the same number as `last`, the token before it."""
    before, word = last[1], token[1]
    link = text[last[0] + len(before) : token[0]]
    if link not in _LINKS:
        return False
    if word in ALL_SCALES:
        # With a space before it, 만 or 조 begins another word, and "m" is a metre.
        return not link if len(word) == 1 else len(link) <= 1
    if before not in ALL_SCALES:
        # Without a scale, only tens go on: "twenty-five".
        return COUNTS.get(before, 0) >= 20 and COUNTS.get(word, 20) < 20
    # After a scale comes something smaller: "hundred and five", 3만 500.
    if word in VALUES:
        is_apart = bool(link) and word in JOINED_DIGITS and before not in "만억"
        return VALUES[word] < ALL_SCALES[before] and not is_apart
    figure = word.replace(",", "")
    return before in JOINED_SCALES and figure.isdecimal() and int(figure) < JOINED_SCALES[before]
