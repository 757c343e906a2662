"""Whether an answer speaks of the same things as its source."""

from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice

from sumgate.language import detect, scripts
from sumgate.models.verdict import Observation
from sumgate.rules.case import Case
from sumgate.text.measuring import excerpt
from sumgate.text.terms import forms_of, has_unspaced, loosely, spaced, terms_of, words_of

# Fewer say too little. More would say nothing new, and each costs a search of the source.
_FEWEST_TERMS = 5
_MOST_TERMS = 48
# An answer's first terms clear it alone if they reach the share even without so many of their hits.
_HITS_BY_CHANCE = 2.5
_SAMPLE_CHARS = 120


class SourceTerms:
    """Answers `term in source`, where case and endings make no difference, nor do accents."""

    def __init__(self, source: str, common: Container[str], *, accents: bool = False) -> None:
        self._fold: Callable[[str], str] = str if accents else loosely
        self._text = " " + self._fold(spaced(source))
        self._common = common
        # In Chinese or Korean, a Latin word may follow without a space.
        self._run_together = has_unspaced(self._text)

    def __contains__(self, term: str) -> bool:
        forms = forms_of(self._fold(term))
        return any((it.lstrip() if self._run_together else it) in self._text for it in forms)

    def count(self, words: Sequence[str]) -> tuple[int, int]:
        """How many of these words' terms the source has, and of how many."""
        terms = list(islice(terms_of(words, self._common), _MOST_TERMS))
        return sum(map(self.__contains__, terms)), len(terms)


def find_unrelated(case: Case) -> Iterator[Observation]:
    limit = case.rules.unrelated_share
    if case.rejected:
        return
    share = related_share(case, enough=limit)
    if share is not None and share < limit:
        text = excerpt(case.glance().text.replace("\n", " "))
        yield Observation(rule="unrelated", measured=round(share, 3), limit=limit, evidence=text)


def related_share(case: Case, enough: float = 2.0) -> float | None:
    """The share of the answer's terms that its source has. None if they cannot be compared.

    It stops measuring once the share is `enough`. Each step is slower than the one before, and can
    only raise the share.
    """
    source, glance, common = case.task.source, case.glance(), case.phrases.common
    plain = source.isascii() and glance.text.isascii()
    if not glance.text.isascii() and _middle_language(source) != _middle_language(glance.text):
        return None

    text, hits, total, lead = " " + spaced(source, quickly=True), 0, 0, 0.0
    for term in islice(terms_of(glance.words, common), _MOST_TERMS):
        total += 1
        if " " + term in text if term.isascii() else any(map(text.__contains__, forms_of(term))):
            hits += 1
            lead = max(lead, (hits - _HITS_BY_CHANCE) / total)
            if lead >= enough:
                return lead
    share = _share(hits, total)
    if share is None or share >= enough:
        return share
    language = _language_of_both(source, glance.text)
    if language is None:
        return None

    # A field in another language has only names in common with the source.
    fields = list(islice(case.fields.prose.values(), _MOST_TERMS))
    own = [field for field in fields if _is_likely(language, field)]
    again = [] if plain else [glance.words]
    again += [words_of(" ".join(own))] if own != fields else []
    # Without their accents, Vietnamese syllables are all alike.
    terms = SourceTerms(source if again else "", common, accents=language == "vi")
    shares = [lead, share, *(_share(*terms.count(words)) for words in again)]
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
