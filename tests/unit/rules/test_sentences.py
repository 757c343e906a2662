import pytest

from sumgate.text.sentences import sentences, split_source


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


def test_dots_that_stand_alone_end_nothing():
    assert sentences(". . . . X") == [". . . . X"]


def test_a_source_is_split_also_where_a_space_or_a_capital_is_missing():
    text = "He left.She stayed until May 5. then Dr. Lee came.\n\nEnd"
    assert sentences(text) == ["He left.She stayed until May 5. then Dr. Lee came.", "End"]
    assert split_source(text) == (
        ["He left", "She stayed until May 5", "then Dr. Lee came", "End"],
        [".", ". ", ".\n\n", ""],
    )
