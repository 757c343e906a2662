"""What spelling alone cannot tell about names: which mean the same, and which words are none.

A missing entry can cause a false alarm.
"""

# Each group is one place or body, without accents. A form also stands for the words that begin with
# it, unless it has a capital. Forms that share their stem, like Italy and Italian, need no entry.
_GROUPS = """
US, USA, U.S, united states, america, etats-unis, americain, estados unidos, estadounidense, EEUU,
    EE.UU, EUA, stati uniti, statunitens, США, соединенн, америк, hoa ky, Mỹ;
UK, U.K, GB, united kingdom, great britain, britain, british, briton, england, english, royaume-uni,
    grande-bretagne, britanni, angleterre, anglais, reino unido, gran bretana, britanic, inglaterra,
    великобритан, британ, англи;
EU, UE, ЕС, european union, europe, europa, union europe, евросоюз, европ;
UN, U.N, ONU, ООН, united nations, nations unies, naciones unidas, nacoes unidas;
UAE, united arab emirates, emirati; USSR, URSS, СССР, soviet, советск;
china, chinese, chine, chinois, chino, PRC, КНР, кита; korea, DPRK, ROK, КНДР, коре;
netherlands, holland, dutch, pays-bas, neerlandais, paises bajos, holand, нидерланд, голланд;
france, french, francais, francia, франц; spain, spanish, spaniard, espagn, espan;
germany, german, allemagne, allemand, aleman, germania, tedesc, германи, немец, немц, ФРГ;
russia, russe, rusia, ruso, РФ, росси, русск; wales, welsh, galles, gallois; ireland, irish;
scotland, scottish, scots; denmark, danish, danes, danemark, danois, dinamarca;
sweden, swedish, swede, suede, suedois, suecia, sueco; switzerland, swiss; finland, finnish, finns;
poland, polish, poles, pologne, polonais, polonia, polaco, польш, польск, поляк; norway, norwegian;
greece, greek, grece, grec, grecia, griego; turkey, turkiye, turkish, turks, turquie, turc;
thailand, thai; philippine, filipin; cyprus, cypriot; malta, maltese; laos, laotian; peru, peruvian;
flanders, flemish; madagascar, malagasy; myanmar, burma, burmese; new zealand, NZ, kiwi;
czech, czechia; ivory coast, ivoire, ivorian; monaco, monegasque; cornwall, cornish;
manchester, mancunian; liverpool, liverpudlian; glasgow, glaswegian; naples, neapolitan;
moscow, muscovite; venice, venetian; rome, roman; kyiv, kiev; islam, muslim; jew, judaism;
ISIS, ISIL, islamic state, daesh, daech; republican, GOP; covid, coronavirus;
saudi, arabia; oscar, academy award
"""


def _by_first_letters() -> dict[str, list[tuple[str, list[str]]]]:
    index: dict[str, list[tuple[str, list[str]]]] = {}
    for written in _GROUPS.split(";"):
        group = [form.strip() for form in written.split(",")]
        for form in group:
            for start in {word[:2] for word in form.lower().replace("-", " ").split()}:
                index.setdefault(start, []).append((form, group))
    return index


SAME = _by_first_letters()
"""Each form with its group, under the first two letters of each of its words."""

NO_NAMES = frozenset(
    """
    mr mrs ms miss dr prof sir jr sr mme mlle sra
    ai api ceo cfo cto cpu dna eta faq gdp gpu hr id it ok pc pdf pm am pr qa tv ui url vip
    monday tuesday wednesday thursday friday saturday sunday
    officer sergeant captain chief judge mayor secretary chairman director coach
    spokesperson spokesman spokeswoman black white club ocean
    pacific atlantic arctic mediterranean caribbean gulf balkans caucasus latin
    mbps gbps kbps mhz ghz kwh celsius fahrenheit euro euros dollars pounds
    internet web god earth phd fc inc ltd co corp
    president senator governor minister professor doctor county tournament championship
    western eastern northern southern central hemisphere award department ministry university
    the this that these those there what when where which who why how and but for not you your
    """.split()
)
"""Written with a capital, but nobody's name: titles, abbreviations, kinds of thing, regions."""

ADDRESSES = frozenset({"Mr", "Mrs", "Ms", "Dr", "Prof", "Herr", "Herrn", "Frau", "Mme"})
"""What follows one of these is a name, also where capitals say nothing."""

SMALL_IN_TITLES = (
    "the|and|but|for|nor|yet|with|from|into|onto|over|amid|after|about|via|per|off|out|are|its|"
    "through|between|without|against|under|toward|towards|using|des|les|los|las|del|der|von|van"
)
"""Words of three letters or more that a heading in title case may leave in lower case."""

KOREAN_SURNAMES = "김이박최정강조윤장임한오서신권황안송류홍배백허남노곽"
KOREAN_TITLES = "씨|교수|대표|장관|의원|회장|사장|박사|기자|감독|대통령|총리|팀장|부장|과장|연구원"
KOREAN_ENDINGS = "은는이가을를의에와과도로만한된인적던며고서께측들자계원부국사장당청대임직"
"""A word that ends so has a particle or a suffix, more likely than it is a given name."""
KOREAN_NAME_SYLLABLES = frozenset(
    "민서준지현우영수호윤하은도진예연아희재성훈주혜승태채유린빈경철석혁나율건미"
)
