"""The words that languages write numbers with. A word that is missing here costs a warning."""


def _counting(*rows: str, start: int, step: int = 1) -> dict[str, float]:
    return {
        word: start + step * place
        for row in rows
        for place, spellings in enumerate(row.split())
        for word in spellings.split("/")
    }


_ENGLISH_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"

LARGE_ENGLISH = frozenset(f"{_ENGLISH_TEENS} {_ENGLISH_TENS}".split())
"""A summary may count two or three things by itself, but not these."""

COUNTS = (
    _counting(
        f"zero one two/both/twice three four five six seven eight nine ten/decade {_ENGLISH_TEENS}",
        "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
        "zéro un/une/premier deux trois quatre cinq six sept huit neuf dix onze douze treize "
        "quatorze quinze seize",
        "cero uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce "
        "quince dieciséis diecisiete dieciocho diecinueve",
        "null eins/ein/eine zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
        "zero um/uma dois/duas três quatro cinco seis sete oito nove dez onze doze",
        "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici",
        "ноль один/одна два/две три четыре пять шесть семь восемь девять десять",
        "không một hai ba bốn năm sáu bảy tám chín mười",
        "nol satu dua tiga empat lima enam tujuh delapan sembilan sepuluh",
        "영 한/하나 두/둘 세/셋 네/넷 다섯 여섯 일곱 여덟 아홉 열 열한 열두",
        start=0,
    )
    | _counting(
        _ENGLISH_TENS,
        "vingt trente quarante cinquante soixante",
        "veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa",
        "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
        "스물/스무 서른 마흔 쉰 예순 일흔 여든 아흔",
        start=20,
        step=10,
    )
    | {"half": 0.5, "fortnight": 14}
)

MONTHS = _counting(
    "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug "
    "september/sep/sept october/oct november/nov december/dec",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    start=1,
)

SCALES: dict[str, float] = {
    word: scale
    for scale, words in {
        12: "dozen",
        1e2: "hundred cents cien ciento hundert trăm ratus",
        1e3: "thousand k mille mil tausend mila тысяч тысячи тысяча тыс nghìn ngàn ribu हज़ार हजार "
        "ألف آلاف",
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

# These scripts join their numerals to the words around them.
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
