import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sumgate import judge
from sumgate.language.audit import audit, prove
from sumgate.language.detect import language_of
from sumgate.rules.settings import RuleSettings

RULES = RuleSettings()
SAID = {
    "en": "The council approved the new bridge after a long debate.",
    "ko": "시의회는 긴 논의 끝에 새 다리 건설을 승인했다.",
    "ja": "市議会は長い議論の末に新しい橋の建設を承認した。",
    "zh-Hans": "市议会经过长时间讨论后批准了这座新桥。",
    "zh-Hant": "市議會經過長時間討論後批准了這座新橋。",
    "de": "Der Stadtrat hat die neue Brücke nach langer Debatte beschlossen.",
    "nl": "De gemeenteraad heeft de nieuwe brug na een lang debat goedgekeurd.",
    "fr": "Le conseil a approuvé le nouveau pont après un long débat.",
    "es": "El ayuntamiento aprobó el nuevo puente tras un largo debate.",
    "pt": "A câmara aprovou a nova ponte depois de uma longa discussão.",
    "it": "Il consiglio ha approvato il nuovo ponte dopo un lungo dibattito.",
    "da": "Byrådet godkendte den nye bro efter en meget lang debat i går aftes.",
    "sv": "Kommunen godkände den nya bron efter en mycket lång debatt.",
    "fi": "Valtuusto hyväksyi uuden sillan pitkän keskustelun jälkeen.",
    "cs": "Zastupitelstvo po dlouhé debatě schválilo stavbu nového mostu přes řeku.",
    "pl": "Rada miasta zatwierdziła nowy most po długiej debacie.",
    "hu": "A tanács hosszú vita után jóváhagyta az új hidat.",
    "ro": "Consiliul a aprobat noul pod după o dezbatere lungă.",
    "tr": "Meclis uzun bir tartışmadan sonra yeni köprüyü onayladı.",
    "id": "Dewan kota menyetujui jembatan baru setelah perdebatan yang panjang.",
    "vi": "Hội đồng đã phê duyệt cây cầu mới sau một cuộc tranh luận dài.",
    "ru": "Городской совет утвердил новый мост после долгих споров.",
    "uk": "Міська рада затвердила новий міст після довгих суперечок.",
    "el": "Το συμβούλιο ενέκρινε τη νέα γέφυρα μετά από μακρά συζήτηση.",
    "he": "המועצה אישרה את הגשר החדש לאחר דיון ארוך.",
    "ar": "وافق المجلس على بناء الجسر الجديد بعد نقاش طويل.",
    "fa": "شورای شهر پس از بحثی طولانی ساخت پل جدید را تصویب کرد.",
    "hi": "नगर परिषद ने लंबी बहस के बाद नए पुल को मंज़ूरी दे दी है।",
    "th": "สภาเมืองอนุมัติสะพานแห่งใหม่หลังการอภิปรายอันยาวนาน",
}
SWAHILI = "Baraza limeidhinisha ujenzi wa daraja jipya baada ya mjadala mrefu uliofanyika jana."


def faults(text, target, source=SAID["en"], rules=RULES):
    """The rules that a headline breaks, above a point that is in the target language."""
    findings = audit({"headline": text, "points.0": SAID[target]}, target, source, rules)
    assert all(finding.field == "headline" for finding in findings)
    return [finding.rule for finding in findings]


@pytest.mark.parametrize("target", SAID)
def test_each_language_matches_itself_and_no_other(target):
    findings = audit(SAID, target, " ".join(SAID.values()), RULES)
    assert [(f.field, f.measured) for f in findings] == [(t, t) for t in SAID if t != target]


@pytest.mark.parametrize("tag", SAID)
def test_a_source_tells_its_language(tag):
    assert language_of(SAID[tag]) == tag


@pytest.mark.parametrize("text", ["", "14:30 +3.2%", "https://example.com/the-plan", SWAHILI])
def test_a_source_may_not_tell(text):
    assert language_of(text) is None


def test_a_foreign_opening_does_not_decide_a_long_source():
    assert language_of(f"{SAID['en']} " * 30 + f"{SAID['ko']} " * 30_000) == "ko"


@pytest.mark.parametrize("target", ["en", "ko", "de", "ru", "zh-Hans"])
@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14 10:00",
        "14 Mar 2026, 10:00 am",
        "https://example.com/the/new/plan-for-you",
        "Kubernetes Ingress Controller",
        "Bank of America",
        "Giovanni Rossi",
        "Jean-Pierre de la Fontaine",
        "Redis, Celery, Docker, Python",
        "npm install react-dom",
        "SELECT * FROM users WHERE id = 1;",
        "ΔE = 5 μm",
        "🎉",
    ],
)
def test_a_field_with_no_language_neither_blocks_nor_proves(text, target):
    assert faults(text, target) == []
    (alone,) = audit({"headline": text, "points.0": "+3%"}, target, SAID["en"], RULES)
    assert (alone.reason, alone.field) == ("languageIndeterminate", None)


@pytest.mark.parametrize("target", ["ko", "de"])
@pytest.mark.parametrize(
    "text",
    ["East Wing Closes For Repairs", "EAST WING CLOSES", "Library Closure", "Budget approved"],
)
def test_a_short_english_headline_is_not_a_name(text, target):
    assert faults(text, target) == ["other_language"]


def test_the_source_tells_names_from_ordinary_words():
    assert faults("World Health Organization", "ko", "World Health Organization 보고서") == []
    assert faults("Project Update", "ko", "An update on the project.") == ["other_language"]


def test_a_headline_too_short_to_tell_goes_with_a_wrong_answer():
    fields = {"headline": "Project Update", "points.0": SAID["en"], "points.1": "2026-03-14"}
    assert [f.field for f in audit(fields, "ko", SAID["ko"], RULES)] == ["headline", "points.0"]


def test_hindi_is_not_held_for_being_close_to_marathi():
    text = "शहर का नया पुस्तकालय सोमवार से खुलेगा, लेकिन मरम्मत का काम अभी जारी रहेगा।"
    assert audit({"headline": "नया पुस्तकालय", "points.0": text}, "hi", text, RULES) == []
    assert language_of(text) == "hi"


def test_a_very_short_answer_in_the_target_language_is_not_held():
    assert audit({"headline": "Milk", "points.0": "Buy milk"}, "en", "Buy milk", RULES) == []


@pytest.mark.parametrize(
    ("text", "language", "other"),
    [
        ("Kubernetes Ingress Controller를 NGINX로 교체한다.", "ko", "en"),
        ("Amazon Elastic Kubernetes Service Auto Modeの提供を始めた", "ja", "en"),
        ("로그에 The disk is full and cannot be written to라는 경고가 나타난다.", "ko", "en"),
        ("Apple представила Vision Pro", "ru", "en"),
        ("The report calls the process 결재 and asks for it by Friday.", "en", "ko"),
        ("The sign says “공사 중이니 돌아가 주세요” in red paint.", "en", "ko"),
    ],
)
def test_the_words_that_carry_the_sentence_decide(text, language, other):
    assert faults(text, language, source=text) == []
    assert faults(text, other, source=text) == ["other_language"]


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("„The Lord of the Rings: The Return of the King“ kommt zurück ins Kino", "de"),
        ("Mayor 김민수 resigns", "en"),
        ("Google Cloud Run vs AWS Lambda vs Azure Functions 비교", "ko"),
        ("東京都知事選挙結果", "ja"),
        ("市議会予算案可決", "ja"),
        ("今天天空很美", "zh-Hant"),
        ("美 금리 인상에 韓 증시 하락", "ko"),
        ("결재(決裁) 절차가 바뀐다", "ko"),
        ("The α-helix is 5 μm long in the sample.", "en"),
        ("Гopoдcкoй coвeт утвepдил мocт", "ru"),
    ],
)
def test_borrowed_words_and_shared_characters_are_no_mismatch(text, target):
    assert faults(text, target, SAID["ko"]) == []


@pytest.mark.parametrize(
    ("text", "target", "rule"),
    [
        ("圖書館東館關閉", "zh-Hans", "chinese_variant"),
        ("图书馆关闭", "zh-Hant", "chinese_variant"),
        ("图书馆东馆关闭维修", "ja", "other_language"),
        ("図書館東館改修工事", "zh-Hans", "other_language"),
        ("Он сказал, что это правда.", "uk", "other_language"),
        ("नगर परिषदेने नवीन पुलाला मंजुरी दिली आहे.", "hi", "other_language"),
        (SWAHILI, "en", "unknown_language"),
        ("The library will 关闭 its east wing.", "en", "stray_script"),
        ("도서관은 다음 달 закрыт 예정이다", "ko", "stray_script"),
        ("도서관은 다음 달에 改修 예정이다", "ko", "stray_script"),
    ],
)
def test_mismatches_that_the_detector_alone_would_miss(text, target, rule):
    assert faults(text, target) == [rule]


@pytest.mark.parametrize(("target", "wrong"), [("zh", 0), ("zh-TW", 1), ("zh-CN", 1)])
def test_chinese_without_script_or_region_takes_both(target, wrong):
    fields = {"headline": SAID["zh-Hans"], "points.0": SAID["zh-Hant"]}
    assert len(audit(fields, target, "", RULES)) == wrong


def test_words_are_not_stray_in_the_sources_script_or_with_the_rule_off():
    text = "The library will 关闭 its east wing."
    assert faults(text, "en", SAID["zh-Hans"]) == []
    assert (
        judge(
            "",
            text,
            shape="text",
            rules=RuleSettings(severity={"stray_script": "off", "no_content": "off"}),
            language="en",
        ).findings
        == []
    )


def test_the_lead_is_settable():
    assert faults("Budget approved", "de", rules=RuleSettings(language_lead=5)) == []


def test_an_answer_wholly_in_an_unknown_language_is_held():
    (finding,) = audit({"headline": "Daraja jipya", "points.0": SWAHILI}, "en", SWAHILI, RULES)
    assert finding.reason == "languageIndeterminate"


@pytest.mark.parametrize("tag", ["en", "ko", "ja", "vi", "hi", "th", "ar", "he", "ru"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: "\x00" + text.replace(" ", "\x00 "),
        lambda text: f"\ud83d{text}\udc00",
        lambda text: f"\u202b\u200f👩‍🔬 {text} ✅ ℹ️ ™\u202c",
    ],
)
def test_odd_characters_neither_crash_nor_mislead(tag, spoil):
    text = spoil(SAID[tag])
    assert language_of(text) == tag
    assert audit({"headline": text}, tag, text, RULES) == []
    assert faults(text, "de") == ["other_language"]


@pytest.mark.parametrize(
    ("text", "original", "target", "proved"),
    [
        (SAID["ko"], SAID["en"], "ko", True),
        (SAID["en"], SAID["ko"], "en", True),
        ("Overview", "개요", "en", True),
        ("Neue Brücke", "The new bridge", "de", True),
        ("Samsung Galaxy", "Samsung Galaxy", "ko", True),
        (SAID["en"], SAID["en"], "ko", False),
        (SAID["de"], SAID["en"], "ko", False),
        (SAID["zh-Hant"], SAID["en"], "zh-Hans", False),
        (SWAHILI, SAID["ko"], "en", False),
        ("12345", SAID["en"], "ko", False),
        ("John Smith", SAID["en"], "ko", False),
        ("시의회는 the new bridge after a long debate 건설을 승인했다.", SAID["en"], "ko", False),
    ],
)
def test_a_translation_has_to_prove_its_language(text, original, target, proved):
    assert prove(text, original, target, original, RULES) is proved


def test_threads_get_the_same_findings():
    expected = [audit(SAID, target, "", RULES) for target in SAID]
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(lambda t: audit(SAID, t, "", RULES), [*SAID] * 3)) == expected * 3


PARTS = st.sampled_from([*SAID.values(), "(", '"', " a ", "`", "漢"]) | st.text(st.characters())
TEXTS = st.lists(PARTS, max_size=4).map("".join)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(TEXTS, TEXTS, st.sampled_from([*SAID, "sr", "zh"]))
def test_any_text_gives_mismatches_in_order_and_at_most_one_hold(first, second, target):
    fields = [f.field for f in audit({"a": first, "b": second}, target, second, RULES)]
    held = fields[:1] == [None]
    assert fields[held:] in ([], ["a"], ["b"], ["a", "b"])
    assert prove(first, second, target, "", RULES) in (True, False)
