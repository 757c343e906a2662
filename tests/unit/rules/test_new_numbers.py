import pytest

from sumgate import judge
from support.answers import SOURCE, answer, judged


def new_numbers(in_source, in_summary, severity="warn"):
    output, source = answer(f"About {in_summary} today."), f"{SOURCE} {in_source}."
    verdict = judged(output, source, severity={"new_number": severity})
    assert verdict.action == "accept"
    return [warning.evidence for warning in verdict.warnings if warning.rule == "new_number"]


@pytest.mark.parametrize(
    ("in_source", "in_summary"),
    [
        ("1200", "1,200"),
        ("1.200", "1,200"),
        ("1\u202f200", "1.2 thousand"),
        ("1.2 thousand", "1200"),
        ("30,000", "3만"),
        ("3만 5천 명", "35,000"),
        ("만천 원", "11,000"),
        ("1억 2천만 원", "120 million"),
        ("三万五千", "35000"),
        ("1.12 แสนล้าน", "112 billion"),
        ("twelve", "12"),
        ("12", "twelve"),
        ("two hundred and twenty-five", "225"),
        ("twenty - five", "25"),
        ("two dozen", "24"),
        ("zwölf", "12"),
        ("12,34,567", "1234567"),
        ("١٢٠٠", "1200"),
        ("१२००", "１２００"),
        ("1,234,567", "1.2 million"),
        ("$4.2m", "4,200,000"),
        ("38.2%", "38%"),
        ("3,5", "3.5"),
        ("14 March", "3월 14일"),
        ("2007-11", "2011"),
        ("3 pm", "15:00"),
        ("14.03.2026", "2026-03-14"),
        ("nothing", "Covid-19 and H2O"),
        ("nothing", "โควิด-19"),
        ("the nineteenth century", "the 19th century"),
        ("le XIXe siècle", "the 19th century"),
        ("the 1990s", "the 90s"),
        ("half of them", "50%"),
        ("a quarter of them", "25 percent"),
        ("a week", "1 week"),
        ("5,200", "5,000"),
        ("69.4%", "70%"),
        ("1.7 million, 4 years ago", "1.7 million four years ago"),
        ("6 weeks", "six weeks"),
        ("Ann, Bo and Cy", "three people"),
        ("14 de junho", "6월 14일"),
    ],
)
def test_number_written_another_way_is_not_new(in_source, in_summary):
    assert new_numbers(in_source, in_summary) == []


@pytest.mark.parametrize(
    ("in_source", "in_summary"),
    [
        ("1,200", "1,300"),
        ("1,200", "200"),
        ("1.5%", "15"),
        ("1.5%", "5"),
        ("4.2 million", "4.2 billion"),
        ("twenty-five", "20"),
        ("12.50 euros", "12"),
        ("2019", "2020"),
        ("42.50", "42"),
        ("3만", "30만"),
        ("fifteen", "twelve"),
        ("40,000", "400,000"),
        ("2025", "2020"),
        ("half of them", "50"),
        ("it may rain", "5"),
        ("two million", "three million"),
        ("a 5 mile walk", "5 mil"),
    ],
)
def test_number_that_the_source_lacks_is_new(in_source, in_summary):
    assert new_numbers(in_source, in_summary) == [in_summary]
    assert new_numbers(in_source, in_summary, severity="off") == []


def test_figures_that_add_up_are_new_if_the_source_has_none_of_them():
    assert new_numbers("It was full", "84 on board: 9 crew, 75 guests") == ["84", "9", "75"]


def test_a_round_figure_is_loose_only_after_a_word_like_about():
    source = f"{SOURCE} It carries 5,200 people."
    assert judge(source, answer("It carries more than 5,000 people.")).findings == []
    assert judge(source, answer("It carries 5,000 people.")).findings[0].evidence == "5,000"


def test_a_small_number_in_words_is_checked_as_a_measure():
    assert new_numbers("eight weeks", "six weeks") == ["six"]


@pytest.mark.parametrize(
    ("in_source", "in_summary", "new"),
    [
        ("several ports", "six ports", "six"),
        ("It has 7 decks, and the crossing will take some 40 minutes", "7 minutes", "7 minutes"),
        ("It has 35 seats, and its fares will go up by a good 4%", "35%", "35%"),
        ("It has five decks, and has broken down before", "its fifth breakdown", "fifth"),
        ("It had 12 other faults", "30 other faults", "30"),
        ("It had 40 people on board in 2019", "hundreds of people", "hundreds"),
        ("It had 400 people on board", "thousands of people", "thousands"),
    ],
)
def test_a_count_rank_or_measure_that_the_source_does_not_give(in_source, in_summary, new):
    assert new_numbers(in_source, in_summary) == [new]


@pytest.mark.parametrize(
    ("in_source", "in_summary"),
    [
        ("6 ports", "six ports"),
        ("It takes between 7 and 12 minutes", "7 minutes"),
        ("It takes 7 min, and boarding a few minutes", "seven minutes"),
        ("Half of the crew are new, and fares will go up by a good 4%", "50%"),
        ("The skipper, 52, has been with the firm for many long years", "a 52-year-old"),
        ("It has sailed for a decade, and will be sold off in a few years", "10 years"),
        ("its 5th breakdown", "its fifth breakdown"),
        ("Week five of the repairs", "the fifth week"),
        ("It is No. 4 by size", "the fourth largest"),
        ("It was built in 1682", "the 17th century"),
        ("It has 84 on board, of whom 9 are crew", "84 on board: 9 crew, 75 guests"),
        ("The fare is 17.90 and will go up by 2.35", "a fare of 20.25, 2.35 on top of 17.90"),
        ("Ann, Bo, Cy, Di, Ed and Flo came", "Ann and five others"),
        ("an outside firm", "the third party"),
        ("It had 400 people on board", "hundreds of people"),
        ("Hundreds were on board", "hundreds of people"),
    ],
)
def test_a_count_rank_or_measure_that_the_source_gives_otherwise(in_source, in_summary):
    assert new_numbers(in_source, in_summary) == []


def test_small_number_words_are_not_held_against_a_source_in_another_language():
    source = "Prom po raz piąty stoi w doku. Sześć portów czeka na niego od poniedziałku. " * 3
    verdict = judge(
        source, answer("Six ports wait for the ferry after its fifth breakdown."), language="en"
    )
    assert (verdict.action, verdict.warnings) == ("accept", [])


def test_summary_longer_than_its_source_warns_and_passes():
    source = "The ferry is broken and stays in the dock."
    verdict = judged(answer(), source)
    [warning] = verdict.warnings
    assert (verdict.action, warning.rule) == ("accept", "longer_than_source")
    assert warning.measured > warning.limit == len(source)
    assert judged(answer(), source, severity={"longer_than_source": "off"}).warnings == []


def test_short_note_under_a_headline_does_not_warn():
    note = "The ferry is broken and stays in the dock."
    verdict = judged(answer(note), note)
    assert (verdict.action, verdict.warnings) == ("accept", [])
