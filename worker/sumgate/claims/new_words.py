"""Finds a sentence that a model has made up: most of its words are new to the source."""

from collections.abc import Iterable

from sumgate.language.detect import language_of, likeliest
from sumgate.language.scripts import has_letter_outside
from sumgate.text.passages import Passages
from sumgate.text.terms import GRAMMAR, terms_in

# A summary brings these of its own, whatever it says.
_LINKING = GRAMMAR.union(
    """
    across after against amid among before between despite due during following including like
    through toward towards under upon via within additionally especially further furthermore less
    many meanwhile now often overall particularly several various a i s
    """.split()
)
# A shorter claim, or one with more of the source's words, is as likely to be a paraphrase.
_FEWEST_NEW = 8
_NEW_SHARE = 0.7
# A task names things, which have few other names. So it is enough that all its terms are new.
_FEWEST_OF_A_TASK = 4
# An answer all in its own words proves nothing, so this many sentences must keep to the source's.
_FEWEST_CLOSE = 2
_CLOSE_TERMS = 2
# Of a source with fewer, little can be said without new ones.
_FEWEST_WORDS = 100


def is_new(words: list[str], source: Passages, language: str, *, is_task: bool) -> bool:
    """Of a sentence's plain words."""
    own = set(words) - _LINKING
    # Whole words are compared far more quickly than their stems.
    may_be = _are_many(len(own - source.words), len(own), is_task)
    if not (may_be and _are_many(*_count(own, source), is_task)):
        return False
    # In another language all words are new, and a translator is to mend that.
    text = " ".join(words)
    return likeliest(text) == language and (language != "en" or not has_letter_outside(text))


def keep_close(sentences: Iterable[list[str]], source: Passages, language: str) -> bool:
    """Whether an answer's sentences follow the source so closely that a new one stands out."""
    if len(source.words) < _FEWEST_WORDS or language_of(source.text) != language:
        return False
    counts = (_count(set(words), source) for words in sentences)
    return sum(total >= _CLOSE_TERMS and 3 * new <= total for new, total in counts) >= _FEWEST_CLOSE


def _are_many(new: int, total: int, is_task: bool) -> bool:
    is_all_new = is_task and new == total >= _FEWEST_OF_A_TASK
    return is_all_new or new >= max(_FEWEST_NEW, _NEW_SHARE * total)


def _count(words: set[str], source: Passages) -> tuple[int, int]:
    """How many of their terms are new, and of how many."""
    terms = set(terms_in(words - _LINKING))
    return len(terms) - sum(map(source.has, terms)), len(terms)
