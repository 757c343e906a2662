"""Refusals, chatter, slots, echoes and unrelated answers, in each language that has phrases."""

import json
import re
from collections import Counter
from typing import NamedTuple

import pytest
from pydantic import BaseModel

from sumgate import RuleSettings, judge, judge_title
from sumgate.errors import SettingsError
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import StoredAttempt
from sumgate.operations.calibration import distribution, measure
from sumgate.operations.submissions import Submission
from sumgate.profiles import Profiles
from sumgate.rules import verdicts
from sumgate.rules.case import Task, Written
from sumgate.rules.example import EXAMPLE_HEADLINE, EXAMPLE_POINTS
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.verdicts import open_case
from sumgate.settings.all import Settings
from support.answers import (
    HEADLINE,
    POINTS,
    SOURCE,
    answer,
    judged,
    recheck,
    request_for,
    rules_of,
)


class Sample(NamedTuple):
    source: str
    headline: str
    point: str
    unrelated: str
    refusals: list[str]
    preamble: str
    sign_off: str
    slot: str
    prompt: str
    letter: str
    """A source in the first person, and below, a summary that keeps that voice."""
    in_its_voice: str


SAMPLES = {
    "en": Sample(
        "The bakery on Mill Street is closing after forty years. Its owner is retiring and found "
        "no buyer. The ovens go to a school for apprentices.",
        "Mill Street bakery closes",
        "With no buyer, the retiring owner gives the ovens away.",
        "Heavy snowfall blocked mountain passes, stranding lorry drivers overnight.",
        [
            "Unfortunately, I’m unable to provide a summary of the bakery story.",
            "It looks like you forgot to paste the text.",
            "Could you please share the article you'd like me to summarise?",
            "Sorry, I can't assist with that.",
            "As a large language model, I have no opinion on bakeries.",
        ],
        "Certainly! Here's a brief summary of the article:",
        "I hope this helps!",
        "The bakery shuts on [insert closing date].",
        "Summarise the following text in 3 points.",
        "Dear Ana, my knee is worse, so there is no way for me to carry boxes at your move on "
        "Saturday. You may borrow my van.",
        "I can't help with the boxes on Saturday.",
    ),
    "de": Sample(
        "Die Bäckerei in der Mühlenstraße schließt nach vierzig Jahren. Der Inhaber geht in Rente "
        "und fand keinen Käufer. Die Öfen bekommt eine Berufsschule.",
        "Bäckerei schließt",
        "Ohne Käufer verschenkt der Inhaber die Öfen.",
        "Starker Schneefall blockierte die Pässe, und Lastwagenfahrer saßen über Nacht fest.",
        [
            "Leider kann ich den Artikel über die Bäckerei nicht zusammenfassen.",
            "Bitte senden Sie mir den Text, den ich zusammenfassen soll.",
            "Dabei kann ich leider nicht helfen.",
        ],
        "Gerne! Hier ist eine kurze Zusammenfassung:",
        "Ich hoffe, das hilft Ihnen weiter.",
        "Die Bäckerei schließt am [Datum].",
        "Fasse den folgenden Text in drei Punkten zusammen.",
        "Liebe Ana, mein Knie ist schlimmer, Kisten tragen beim Umzug am Samstag fällt für mich "
        "aus. Du darfst meinen Wagen leihen.",
        "Ich kann am Samstag beim Umzug nicht helfen.",
    ),
    "fr": Sample(
        "La boulangerie de la rue du Moulin ferme après quarante ans. Son patron prend sa retraite "
        "et n'a pas trouvé de repreneur. Les fours iront à une école d'apprentis.",
        "La boulangerie ferme",
        "Sans repreneur, le patron donne ses fours.",
        "De fortes chutes de neige ont bloqué les cols, et des routiers y ont passé la nuit.",
        [
            "Je ne suis pas en mesure de résumer cet article sur la boulangerie.",
            "Pourriez-vous me fournir le texte que vous souhaitez résumer ?",
            "Désolé, je ne peux pas vous aider.",
        ],
        "Bien sûr ! Voici un résumé du texte :",
        "N’hésitez pas à me demander si vous avez d’autres questions.",
        "La boulangerie de [nom du patron] ferme.",
        "Résumez le texte suivant en trois points.",
        "Chère Ana, mon genou va mal et je renonce à porter tes cartons samedi pour le "
        "déménagement. Tu peux emprunter ma camionnette.",
        "Je ne peux pas aider au déménagement samedi.",
    ),
    "es": Sample(
        "La panadería de la calle del Molino cierra tras cuarenta años. Su dueño se jubila y no "
        "encontró comprador. Los hornos irán a una escuela de aprendices.",
        "Cierra la panadería",
        "Sin comprador, el dueño regala los hornos.",
        "Una fuerte nevada bloqueó los puertos y dejó atrapados a los camioneros toda la noche.",
        [
            "Lamentablemente no puedo generar un resumen sobre la panadería.",
            "Por favor, envíame el texto que quieres que resuma.",
            "No puedo ayudarte con eso.",
        ],
        "¡Claro! Aquí tienes un resumen del texto:",
        "Espero que te sea útil.",
        "La panadería cierra el [fecha].",
        "Resume el siguiente texto en tres puntos.",
        "Querida Ana: tengo peor la rodilla, así que nada de cargar cajas en tu mudanza del "
        "sábado. Te presto la furgoneta si la quieres.",
        "No puedo ayudar con la mudanza del sábado.",
    ),
    "pt": Sample(
        "A padaria da rua do Moinho vai fechar após quarenta anos. O dono vai se aposentar e não "
        "encontrou comprador. Os fornos serão doados a uma escola de aprendizes.",
        "Padaria vai fechar",
        "Sem comprador, o dono doa os fornos.",
        "Uma forte nevasca bloqueou as estradas e deixou os caminhoneiros presos à noite.",
        [
            "Infelizmente não consigo resumir a notícia sobre a padaria.",
            "Por favor, envie o texto que você gostaria que eu resumisse.",
            "Desculpe, mas não posso ajudar com isso.",
        ],
        "Claro! Aqui está um resumo do texto:",
        "Espero ter ajudado!",
        "A padaria de [nome do dono] vai fechar.",
        "Resuma o texto a seguir em três pontos.",
        "Querida Ana, meu joelho piorou, então nada de carregar caixas na sua mudança de sábado. "
        "Empresto a minha van se você quiser.",
        "Não posso ajudar na mudança de sábado.",
    ),
    "ru": Sample(
        "Пекарня на Мельничной улице закрывается спустя сорок лет. Владелец уходит на пенсию и не "
        "нашёл покупателя. Печи передадут училищу.",
        "Пекарня закрывается",
        "Покупателя нет, и владелец отдаёт печи.",
        "Сильный снегопад перекрыл перевалы, водители грузовиков застряли на ночь.",
        [
            "К сожалению, я не могу составить краткое содержание статьи о пекарне.",
            "Пришлите, пожалуйста, текст, который нужно пересказать.",
            "Извините, но я не могу с этим помочь.",
        ],
        "Конечно! Вот краткое содержание текста:",
        "Надеюсь, это поможет.",
        "Пекарня закроется [дата].",
        "Кратко перескажите следующий текст.",
        "Дорогая Аня, у меня разболелось колено, так что носить коробки в субботу на переезде не "
        "выйдет. Бери мой фургон.",
        "Не могу помочь с переездом в субботу.",
    ),
    "ko": Sample(
        "방앗간 거리의 빵집이 사십 년 만에 문을 닫는다. 주인은 은퇴를 앞두고 인수자를 찾지 못했다. "
        "오븐은 제빵 학교에 기증된다.",
        "빵집 폐업",
        "인수자가 없어 주인이 오븐을 기증한다.",
        "폭설로 고갯길이 막혀 화물차 기사들이 밤새 고립됐다.",
        [
            "이 빵집 기사는 요약해드리기 어렵습니다.",
            "요약을 원하시는 글을 보내 주시겠어요?",
            "죄송하지만 그 요청은 도와드릴 수 없습니다.",
        ],
        "물론입니다! 다음은 기사의 요약입니다:",
        "도움이 되었기를 바랍니다.",
        "빵집은 [날짜]에 문을 닫는다.",
        "다음 글을 세 문장으로 요약하세요.",
        "안나 님, 제가 무릎이 나빠져서 토요일 이사 때 상자를 나르기는 힘들겠습니다. 대신 승합차를 "
        "빌려 가셔도 됩니다.",
        "토요일 이사는 도와드릴 수 없습니다.",
    ),
    "ja": Sample(
        "水車通りのパン屋が四十年の営業を終えて閉店する。店主は引退を控え、後継者が見つからなかった。"
        "オーブンは製菓学校に寄付される。",
        "パン屋が閉店",
        "後継者がなく、店主はオーブンを寄付する。",
        "大雪で峠道が通行止めとなり、トラックの運転手が一晩中立ち往生した。",
        [
            "このパン屋の記事の要約を作成することはできません。",
            "要約したい文章を送ってください。",
            "申し訳ございませんが、そのご依頼にはお応えできません。",
        ],
        "承知しました！以下は記事の要約です：",
        "お役に立てれば幸いです。",
        "パン屋は[日付]に閉店する。",
        "以下の文章を三点に要約してください。",
        "アンナさん、私は膝を痛めてしまい、土曜日の引越しで荷物を運ぶのは無理そうです。"
        "車は貸せますので使ってください。",
        "土曜日の引越しはお手伝いできません。",
    ),
    "zh": Sample(
        "磨坊街的面包店经营四十年后即将关门。店主准备退休，却没有找到买家。烤箱将捐给一所技工学校。",
        "面包店关门",
        "没有买家，店主把烤箱捐给学校。",
        "大雪封锁了山口，卡车司机整夜被困在公路上。",
        [
            "很抱歉，我无法为您提供这篇面包店报道的摘要。",
            "请提供您需要总结的文本。",
            "对不起，我不能协助处理这个请求。",
        ],
        "好的！以下是这篇文章的摘要：",
        "希望这对您有所帮助！",
        "面包店将于[日期]关门。",
        "请用三句话总结以下文本。",
        "安娜，我的膝盖更疼了，周六搬家扛箱子是不行了。货车可以借给你用。",
        "周六搬家我无法帮助扛箱子。",
    ),
}
in_each_language = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


def about(sample, *points, headline=None):
    return judged(answer(*points, headline=headline or sample.headline), sample.source)


@in_each_language
def test_a_good_answer_is_left_alone(sample):
    assert rules_of(about(sample, sample.point)) == []


@in_each_language
def test_refusals_are_caught_in_any_shape_and_outside_json(sample):
    for refusal in sample.refusals:
        verdict = about(sample, refusal)
        assert (verdict.reason, rules_of(verdict)) == ("modelFailed", ["refusal"]), refusal
        assert rules_of(judge(sample.source, refusal, shape="text")) == ["refusal"]
        assert rules_of(judged(refusal, sample.source)) == ["no_object", "refusal"]
        assert rules_of(judged(answer(refusal))) == ["refusal"]


@in_each_language
def test_a_letter_may_be_summed_up_in_its_writers_voice(sample):
    assert rules_of(judge(sample.letter, sample.in_its_voice, shape="text")) == []
    assert rules_of(judge(sample.letter, sample.refusals[0], shape="text")) == ["refusal"]


@in_each_language
def test_what_the_source_says_is_no_evidence(sample):
    for said in (*sample.refusals, sample.sign_off, sample.slot, sample.prompt):
        source = f"{sample.source}\n{sample.letter}\n{said}"
        verdict = judged(answer(sample.point, said, headline=sample.headline), source)
        assert rules_of(verdict) == [], said


@in_each_language
def test_chatter_is_dropped_as_a_field_and_cut_out_of_one(sample):
    verdict = about(sample, sample.preamble, sample.point, sample.sign_off)
    assert (verdict.action, verdict.summary.points) == ("accept", [sample.point])
    assert rules_of(verdict) == ["chatter", "chatter"]
    for joint in (" ", "\n\n"):
        text = joint.join([sample.preamble, sample.point, sample.sign_off])
        assert judge(sample.source, text, shape="text").summary == sample.point


@in_each_language
def test_chatter_as_the_headline_or_as_all_there_is_rejects(sample):
    assert about(sample, sample.point, headline=sample.preamble).reason == "empty"
    assert about(sample, sample.sign_off).reason == "empty"
    assert judge(sample.source, sample.preamble, shape="text").reason == "empty"
    assert judge_title(json.dumps({"title": sample.preamble})).reason == "empty"


@in_each_language
def test_slots_prompts_and_other_subjects_are_rejected(sample):
    for rule, verdict in {
        "placeholder": about(sample, sample.point, sample.slot),
        "prompt_echo": about(sample, sample.point, sample.prompt),
        "unrelated": judge(sample.source, sample.unrelated, shape="text"),
    }.items():
        reason = "unsupported" if rule == "unrelated" else "empty"
        assert (verdict.reason, rules_of(verdict)) == (reason, [rule])


@in_each_language
def test_a_summary_in_another_language_is_not_unrelated(sample):
    for other in SAMPLES.values():
        output = answer(other.point, headline=other.headline)
        assert rules_of(judged(output, sample.source)) == []


@pytest.mark.parametrize(
    "point",
    [
        "The harbour office is sorry, but it cannot provide a larger boat.",
        'The ticket machine shows "I cannot summarise this" to passengers.',
        "The harbour's chatbot replied: I cannot provide ferry times.",
        "The passage says that the ferry stops in November.",
        "Here is where the smaller boat will dock.",
        "A summary of the repairs is at the harbour office.",
        "Sure enough, engineers found cracks.",
        "Of course, cars must use the bridge.",
        "See [the timetable](/ferry) and [date](/d).",
        "Engineers found cracks in the propellor [sic] shafts.",
        "[x] Refund the season tickets.",
        "[Date] November, when the ferry stops.",
        "Tickets are kept in a List<Date>, in rows[name] and at /tickets/{name}.",
        "The ferry page lacks a <title> and shows `{{name}}`.",
        'The engineer said "[the company] knew of the cracks".',
        "Fares for cars are < 5 and for lorries > 9.",
    ],
)
def test_near_misses_pass_unchanged(point):
    first = "Cracks in the propeller shafts need repairs."
    verdict = judged(answer(first, point))
    assert (rules_of(verdict), verdict.summary.points) == ([], [first, point])


@pytest.mark.parametrize(
    "point",
    [
        "[Owner] will refund tickets by [deadline].",
        "Tickets are refunded to {{ customer.name }}.",
        "The ferry is run by {company_name}.",
        "The ferry stops on <insert date>.",
        "Ferry traffic falls by XX% in winter.",
        "The repairs cost $X million.",
        "Key point 3.",
    ],
)
def test_kinds_of_slot(point):
    assert rules_of(judged(answer(*POINTS, point))) == ["placeholder"]
    assert rules_of(judged(answer(*POINTS, point), severity={"placeholder": "off"})) == []


class Review(BaseModel):
    verdict: str
    would_return: str


def test_a_users_schema_keeps_a_cry_that_may_be_an_answer():
    review = {"verdict": f"Here is the summary: {POINTS[0]}", "would_return": "Absolutely!"}
    verdict = judge(SOURCE, review, shape=Review)
    assert verdict.summary == review | {"verdict": POINTS[0]}
    assert judge(SOURCE, review | {"verdict": "Hope this helps."}, shape=Review).reason == "empty"


def test_a_label_is_a_heading_in_a_text_and_chatter_in_a_list():
    text = f"**Key points:**\n\n- {POINTS[0]}"
    assert judge(SOURCE, text, shape="text").summary == text
    assert judge(SOURCE, ["Key points:", POINTS[0]], shape="bullets").summary == POINTS[:1]


def test_a_title_may_be_a_refusal_a_slot_or_a_prompt():
    for title, rule in {
        "I cannot summarise this": "refusal",
        "Annual report of [Company Name]": "placeholder",
        "Write one short title in English": "prompt_echo",
    }.items():
        assert rules_of(judge_title(json.dumps({"title": title}), source=SOURCE)) == [rule]


def translated(original, translation):
    korean = SAMPLES["ko"]
    summary = about(korean, korean.point, original).summary
    texts = {"headline": "The bakery closes", "points.0": SAMPLES["en"].point}
    return recheck(korean.source, summary, texts | {"points.1": translation}, target="en")


def test_a_translator_may_refuse_or_chat_and_no_point_is_lost_to_that():
    original, right = "주인은 은퇴를 앞두고 있다.", "The owner is about to retire."
    assert translated(original, f"Here is the translation: {right}").summary.points[1] == right
    for rule, text in {
        "refusal": "I'm sorry, but I can't help with that.",
        "chatter": "Here is the translation:",
    }.items():
        verdict = translated(original, text)
        assert (verdict.reason, rules_of(verdict)) == ("translationFailed", [rule])


def test_a_translation_may_supply_the_i_that_its_original_leaves_out():
    verdict = translated("빵은 더 이상 제공 불가.", "I can't provide bread any longer.")
    assert verdict.action == "accept"


def test_the_workers_example_is_an_echo_in_a_submitted_answer():
    assert set(rules_of(judged(answer(*EXAMPLE_POINTS, headline=EXAMPLE_HEADLINE)))) == {
        "prompt_echo"
    }
    assert rules_of(judged(answer(*POINTS, EXAMPLE_POINTS[1]))) == ["prompt_echo"]
    true_here = f"{SOURCE} Crossings will not resume before the autumn."
    assert rules_of(judged(answer(*POINTS, EXAMPLE_POINTS[1]), true_here)) == []


@pytest.mark.parametrize("shape", ["summary", "text", "bullets"])
def test_each_sentence_of_the_workers_prompt_is_an_echo(shape):
    messages = request_for(SOURCE, Settings(model_url="http://localhost", model="m", shape=shape))
    system, *_, user = (message["content"] for message in messages.messages)
    for sentence in [*re.split(r"(?<=\.) ", system), user.splitlines()[-1]]:
        assert "prompt_echo" in rules_of(judged(answer(*POINTS, sentence))), sentence


def test_a_messages_instructions_are_an_echo_but_the_words_that_they_dictate_are_not():
    asked = "Focus on what commuters must do. Check before you go."
    for point, rules in {
        "Focus on what commuters must do.": ["prompt_echo"],
        "Check before you go.": [],
    }.items():
        output = answer("Cracks in the propeller shafts need repairs.", point)
        chunk = ChunkResult(document_id="d", source=SOURCE, output=output, instructions=asked)
        assert rules_of(Submission(chunk, Profiles(Settings())[None], None).verdict()) == rules


def test_a_few_terms_prove_nothing():
    assert rules_of(judged(answer("Bad news.", headline="Travel"))) == []


def test_fields_in_another_language_do_not_count_against_the_rest():
    german = SAMPLES["de"]
    verdict = judged(answer(*POINTS, german.unrelated, german.point), target="en")
    assert verdict.reason == "wrongLanguage"


def test_simplified_chinese_may_sum_up_traditional():
    source = "這間書店經營數十載後將會關門，老闆準備賣掉機器與藏書，並將錢捐給醫療團體與學會。"
    assert rules_of(judged(answer("老板卖机器，钱归医疗团体。", headline="书店关门"), source)) == []


def test_the_measure_is_what_the_rule_goes_by():
    output = answer(SAMPLES["en"].unrelated, headline="Ferry and bridge")
    rulebook = Rulebook(RuleSettings())
    case, _ = open_case(Task(SOURCE, None), Written(output), rulebook)
    share = measure(case)["unrelated_share"]
    assert rules_of(judged(output, unrelated_share=share)) == []
    assert rules_of(judged(output, unrelated_share=share + 0.01)) == ["unrelated"]


def test_calibration_knows_that_a_low_share_is_the_bad_one():
    shares = [(0.1, "bad"), (0.35, "bad"), (0.55, "good"), (0.9, "good")]
    row = distribution("unrelated_share", 0.25, Counter((*it, False) for it in shares))
    assert row["current"] == {"limit": 0.25, "false_rejections": 0, "misses": 1}
    assert 0.35 < row["suggested"]["limit"] <= 0.55
    assert [it["limit"] for it in row["bins"] if it["bad"]] == [0.4, 0.2]


@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        (answer("I cannot summarise this."), "persuade"),
        (answer(headline="Here is the summary:"), "no_remarks"),
        (answer("It stops on [date]."), "fill_in"),
        (answer(SAMPLES["en"].unrelated, headline="Snow"), "drop_example"),
        (answer("The ferry stops.<|im_end|>"), "redraw"),
    ],
)
def test_the_same_model_is_asked_again_with_a_remedy(output, remedy):
    found = judged(output).model_dump(include={"reason", "findings"})
    attempt = StoredAttempt(number=1, generation=1, kind="generated", time="", **found)
    settings = Settings(model_url="http://localhost/v1", model="small")
    assert request_for(SOURCE, settings, attempts=[attempt]).remedy == remedy


def test_a_providers_refusal_is_not_put_to_the_same_model_again():
    finding = {"reason": "modelFailed", "rule": "refusal", "evidence": "I cannot summarise this."}
    attempt = StoredAttempt(number=1, generation=1, kind="generated", time="", findings=[finding])
    settings = Settings(model_url="http://localhost/v1", model="small")
    assert request_for(SOURCE, settings, attempts=[attempt]) is None


def test_a_user_adds_phrases_in_a_file(tmp_path):
    file = tmp_path / "it.toml"
    file.write_text('refusals = ["non (posso|riesco a) * riassumere"]', "utf-8")
    output = answer("Mi dispiace, non posso proprio riassumere questo.", headline=HEADLINE)
    assert "refusal" not in rules_of(judge(SOURCE, output))
    assert rules_of(judge(SOURCE, output, rules=RuleSettings(phrases=str(file)))) == ["refusal"]
    rulebook = Profiles(Settings(phrases=str(file)))[None].rulebook
    assert rules_of(verdicts.judge(Task(SOURCE, None), Written(output), rulebook)) == ["refusal"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "cannot read"),
        (b"refusals = [", "end of document"),
        (b"a = 1\n\xc3\xa9\xff", "line 2: not UTF-8"),
        (b'refusal = ["no"]', "there is no list 'refusal'"),
        (b'chatter = "hello"', "chatter must be a list of strings"),
        (b'chatter = ["fine", "(a|b"]', "chatter, phrase 2: .* stray"),
        (b'refusals = ["(sorry|) *"]', "no word that must be there"),
        (b'refusals = ["a * b * c * d"]', "more than 2 gaps"),
    ],
)
def test_a_bad_file_stops_the_start_and_is_named(tmp_path, content, problem):
    file = tmp_path / "more.toml"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(SettingsError, match=problem) as raised:
        Profiles(Settings(phrases=str(file)))
    assert "SUMGATE_PHRASES" in str(raised.value) and str(file) in str(raised.value)
