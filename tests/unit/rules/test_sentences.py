import pytest

from sumgate.text.sentences import sentence_spans, sentences


@pytest.mark.parametrize(
    "parts",
    [
        ["It uses Node.js and System.Console here.", "Ask Gov. Smith or Dr. J. Lee."],
        ["It costs approx. 5 euros.", 'She said "no."', "**Why?**", "Nobody knows"],
        ["Am 3. Oktober spielt die 2. Bundesliga.", "Das ist neu."],
        ["เมื่อ พ.ศ. 2560 มีการประชุม"],
        ["「行く。」と言った。", "次です。"],
        ["회의가 끝났다.", "छत टपक रही है।", "Next."],
    ],
)
def test_a_sentence_ends_only_where_that_is_sure(parts):
    assert sentences(" ".join(parts)) == sentences("\n".join(parts)) == parts


def test_only_a_scraped_text_is_split_where_a_space_is_missing():
    text = "He left.She stayed."
    assert list(sentence_spans(text)) == [(0, 19)]
    assert list(sentence_spans(text, scraped=True)) == [(0, 8), (8, 19)]
