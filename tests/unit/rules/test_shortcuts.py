"""Each shortcut that is there for speed gives what the plain, slow way gives."""

import random
import sys
from unicodedata import normalize

import pytest
import regex

from sumgate import RuleSettings
from sumgate.claims.doubts import novelties
from sumgate.rules.copying import shared_stretches
from sumgate.rules.loops import find_loop, loops_in
from sumgate.text import passages
from sumgate.text.cleaning import is_blank
from sumgate.text.compacting import compact, compact_lines, spaced
from sumgate.text.numbers import Values, stated
from sumgate.text.repeats import cycles
from sumgate.text.words import lines_of

CHARACTERS = [chr(n) for n in range(0x10000) if not 0xD800 <= n <= 0xDFFF]
SIGNS = regex.compile(r"(?V1)[[^\p{L}\p{M}\p{N}]\p{Variation_Selector}\u20e3]")


def plainly_compact(text):
    return SIGNS.sub("", normalize("NFKC", SIGNS.sub(" ", text))).casefold()


def test_compact_form_of_every_character():
    assert [it for it in CHARACTERS if compact(f"é{it}") != plainly_compact(f"é{it}")] == []


def test_compact_sentences_of_mixed_text():
    draw = random.Random(1)
    alphabet = [*"ab. 。éÉß가㎏ำุ่\u0301\u0323ﬁΣ", *map(chr, range(0x2010, 0x2028))]
    for _ in range(1000):
        text = "".join(draw.choices(alphabet, k=draw.randint(0, 120)))
        expected = [plainly_compact(sentence) for sentence in regex.split("[.。]", text)]
        assert compact_lines(spaced(regex.sub("[.。]", "\n", text))) == expected


def test_a_figure_is_found_in_the_digits_of_any_script():
    digits = [chr(n) for n in range(sys.maxunicode + 1) if chr(n).isdecimal()]
    found = [number.text for digit in digits for number in stated(f"가 a {digit} é")]
    assert found == digits


@pytest.mark.parametrize("times", [2, 3, 4])
@pytest.mark.parametrize("span", [0, 6, 9])
def test_cycles_of_characters_are_found_where_a_plain_search_finds_them(times, span):
    draw = random.Random(3)
    for _ in range(500):
        text = "".join(draw.choices("가개a\U00020000", k=draw.randint(0, 30)))
        text += text[-draw.randint(1, 5) :] * draw.randint(0, 3)
        expected = {
            size
            for size in range(1, len(text))
            for at in range(len(text) - size)
            if text.startswith(text[at : at + size] * max(times, -(-span // size)), at)
        }
        assert {period for _, period, _ in cycles(text, times, span)} == expected


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7])
def test_shared_stretches_cover_exactly_the_shared_windows(size):
    draw = random.Random(4)
    for _ in range(300):
        text, other = ("".join(draw.choices("abc", k=draw.randint(0, 60))) for _ in range(2))
        windows = [at for at in range(len(text) - size + 1) if text[at : at + size] in other]
        covered = [at for a, b in shared_stretches(text, other, size) for at in range(a, b)]
        assert covered == sorted({at + n for at in windows for n in range(size)})


@pytest.mark.parametrize("text", ["headline.......", "point 1 . . . . .", "\u3164" * 20])
def test_a_long_placeholder_is_still_blank(text):
    assert is_blank(text)


def test_new_numbers_are_those_that_a_full_reading_finds():
    draw = random.Random(5)
    numbers = ["7", "17", "1,200", "1200", "2.5", "5 million", "nineteen", "nineteenth", "3만"]
    for _ in range(1000):
        source, claim = (" by ".join(draw.choices(numbers, k=k)) for k in (6, 1))
        expected = [("new_number", it.text) for it in stated(claim) if not Values(source).has(it)]
        assert novelties(claim, source) == expected


def test_a_long_source_is_searched_by_its_index_as_a_short_one_is_without(monkeypatch):
    draw = random.Random(6)
    words = ["Ferry", "ferries", "dock", "the", "4,200", "회의는", "渡轮冬季", "a渡", "don't", ". "]
    sought = ["ferr", "ferry dock ", "4 200", "회의", "冬季", "渡", "do not", "erry", "dock the"]
    for _ in range(200):
        text = " ".join(draw.choices(words, k=30))
        found = []
        for few in (100, 0):
            monkeypatch.setattr(passages, "_FEW_SENTENCES", few)
            source = passages.Passages(text)
            found.append([(source.has(it), source.having(it)) for it in sought])
        assert found[0] == found[1]


def test_lines_loop_together_as_they_do_alone():
    draw, rules = random.Random(7), RuleSettings()
    parts = ["go ", "on ", "!", "회의", "ab" * 8, "é "]
    for _ in range(300):
        lines = ["".join(draw.choices(parts, k=draw.randint(0, 8))) for _ in range(4)]
        alone = {at: loop for at, line in enumerate(lines) if (loop := find_loop(line, rules))}
        assert dict(reversed(list(loops_in(lines_of(enumerate(lines)), rules)))) == alone


def test_a_run_is_found_wherever_it_starts():
    for length in range(80):
        start = ("the boat is late, and so was that train " * 2)[:length]
        assert find_loop(f"{start} {'ab' * 16} again", RuleSettings()).rule == "run_loop"
