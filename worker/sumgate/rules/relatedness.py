"""Whether an answer speaks of the same things as its source."""

import math
from collections.abc import Iterator
from itertools import islice

from pydantic import Field

from sumgate.language import detect, scripts
from sumgate.models.settings_group import SettingsGroup, Share
from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.remedies import DROP_EXAMPLE
from sumgate.rules.rule import On, Rule, Scale, Stage, check, gauge
from sumgate.text.measuring import excerpt
from sumgate.text.words import MOST_TERMS, SourceTerms, forms_of, terms_of, words_of

# Fewer say too little.
_FEWEST_TERMS = 5
# An answer's first terms clear it alone if they reach the share even without so many of their hits.
_HITS_BY_CHANCE = 2.5
_SAMPLE_CHARS = 120
# Good summaries in other languages share fewer terms with their sources, for endings and compounds.
_PLAIN_TERMS = ("en", "ko", "th", "vi")


class Thresholds(SettingsGroup):
    unrelated_share: Share = Field(
        0.25,
        description="An answer with less than this share of its terms in the source is unrelated. "
        "One more term is counted as found, which spares short answers.",
    )


@check(
    Stage.CLEANED,
    On.SUMMARY,
    Rule(
        "unrelated",
        Reason.UNSUPPORTED,
        "Less than this share of its terms is in the source",
        DROP_EXAMPLE,
        ("unrelated_share",),
    ),
    unless_rejected=True,
)
def find_unrelated(case: Case) -> Iterator[Observation]:
    limit = case.rules.unrelated_share
    share = _related_share(case, enough=limit)
    if share is not None and share < limit and not _calls_it_small_talk(case):
        text = excerpt(case.text.replace("\n", " "))
        yield Observation(rule="unrelated", measured=round(share, 3), limit=limit, evidence=text)


@gauge(unrelated_share=Scale("share of the answer's terms in the source", "<"))
def measure_relatedness(case: Case) -> Iterator[tuple[str, float]]:
    if case.fields.prose and (share := _related_share(case)) is not None:
        yield "unrelated_share", share


def _calls_it_small_talk(case: Case) -> bool:
    """Such a title names the kind of talk, in words that nobody said."""
    return case.has_only_empty_lists() and case.phrases.has(case.words, "small_talk")


def _related_share(case: Case, enough: float = math.inf) -> float | None:
    """The share of the answer's terms that its source has. None if they cannot be compared.

    It stops measuring once the share is `enough`. Each step is slower than the one before, and can
    only raise the share.
    """
    source, common = case.task.source, case.phrases.common
    text, hits, total, early_share = case.source.plain, 0, 0, 0.0
    for term in islice(terms_of(case.words, common), MOST_TERMS):
        total += 1
        if " " + term in text if term.isascii() else any(map(text.__contains__, forms_of(term))):
            hits += 1
            early_share = max(early_share, (hits - _HITS_BY_CHANCE) / total)
            if early_share >= enough:
                return early_share
    if not case.text.isascii() and _middle_language(source) != _middle_language(case.text):
        return None
    share = _share(hits, total)
    if share is None or share >= enough:
        return share
    language = _language_of_both(source, case.text)
    if language is None:
        return None

    # A field in another language has only names in common with the source.
    fields = list(islice(case.fields.prose.values(), MOST_TERMS))
    own = [field for field in fields if _is_likely(language, field)]
    inflected = language not in _PLAIN_TERMS
    again = []
    if inflected or not (source.isascii() and case.text.isascii()):
        again.append(case.words)
    if own != fields:
        again.append(words_of(" ".join(own)))
    # Without their accents, Vietnamese syllables are all alike.
    terms = SourceTerms(source if again else "", common, accents=language == "vi")
    count = terms.weigh if inflected else terms.count
    # A Chinese word falls into two terms, so one more is spared.
    spared = 1 if language == "zh" else 0
    counts = (count(words) for words in again)
    shares = [early_share, share, *(_share(min(hits + spared, of), of) for hits, of in counts)]
    return None if None in shares else max(each or 0 for each in shares)


def _share(hits: int, total: int) -> float | None:
    """One more term is counted as found: a short answer proves less, so it may have fewer."""
    return (hits + 1) / (total + 1) if total >= _FEWEST_TERMS else None


def same_language(source: str, answer: str) -> bool:
    return _language_of_both(source, answer) is not None


def _language_of_both(source: str, answer: str) -> str | None:
    """None unless it is sure that they have one language, and write it in one way."""
    sample = " ".join([_sample(source, at) for at in (0.0, 0.5, 1.0)])
    language = detect.likeliest(sample)
    if not _is_likely(language, answer) or not detect.is_known(sample):
        return None
    if language == "zh" and scripts.chinese_variant(sample) != scripts.chinese_variant(answer):
        return None
    if sample.isascii() and answer.isascii():
        return language
    first, second = (scripts.has_letter_outside(text, scripts.LATIN) for text in (sample, answer))
    return language if first == second else None


def _is_likely(language: str | None, text: str) -> bool:
    """The detector takes short English that is full of jargon for Filipino."""
    found = detect.likeliest(text)
    return found == language or (found, language) == ("fil", "en")


def _middle_language(text: str) -> str | None:
    return detect.likeliest(_sample(text, 0.5))


def _sample(text: str, place: float) -> str:
    start = int(max(len(text) - _SAMPLE_CHARS, 0) * place)
    return text[start : start + _SAMPLE_CHARS]
