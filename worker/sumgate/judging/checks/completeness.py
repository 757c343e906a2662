"""Completeness: whether the answer's last piece was cut off, and whether any piece is left."""

from collections.abc import Iterator

from sumgate.judging.case import Case
from sumgate.judging.text.cleaning import ends_sentence
from sumgate.judging.text.measuring import nfc
from sumgate.models.verdict import EVIDENCE_CHARS, Observation

# Only Korean endings that join clauses and end no noun: 보고 and 화면 are whole.
_KOREAN_LINKS = "며 하고 되고 하지만 되지만 있지만 했지만 는데 면서 으면 되면"
_OPEN_ENDS = (*",，、،:：([{（［「『【《〈„&を를", *_KOREAN_LINKS.split())

# Only words that nothing can follow in a sentence's last place: "agreed to" and "log in" are
# fine. They go by language, since English "an" and "but" end German and French sentences.
_ANY_LANGUAGE = frozenset({"the", "and"})
_OPEN_WORDS = {
    language: _ANY_LANGUAGE | frozenset(words.split())
    for language, words in {
        "en": "a an or but nor of its their our your my whose which because although whereas "
        "than including between during despite whether",
        "de": "der des dem den einem und oder sowie dass weil von vom zum zur im für",
        "es": "el la los las un unos unas y o de del al en con para por que pero",
        "fr": "la les une des du de et ou au aux que qui dont mais dans sur par",
        "it": "il lo gli una di del della dei delle nel nella e che per con ma",
        "nl": "de een en of omdat",
        "pt": "o os uma de do da dos das e ou em que para com mas",
        "ru": "и или в на с к из для что но",
        "uk": "і та або в на з для що але",
        "pl": "i oraz lub w na z do dla że ale",
        "id": "dan atau yang di ke dari untuk dengan",
        "vi": "và hoặc của những các nhưng rằng",
        "tr": "ve veya ama",
        "ar": "و في من إلى على أن أو",
        "hi": "और कि लेकिन",
        "ko": "및 또는 그리고 그러나 하지만",
    }.items()
}


def find_cut(case: Case) -> Iterator[Observation]:
    ending = case.shape.ending(case.value, cut=case.cut)
    if ending is None or ends_sentence(ending.text):
        return
    others = ending.others
    if case.cut:
        rule = "token_limit"
    elif _ends_open(nfc(ending.text), case.task.language):
        rule = "open_ending"
    elif len(others) >= case.rules.punctuated_points and all(map(ends_sentence, others)):
        rule = "missing_stop"
    else:
        return
    yield Observation(rule=rule, field=ending.path, evidence=ending.text[-EVIDENCE_CHARS:])


def find_nothing_left(case: Case) -> Iterator[Observation]:
    if case.fields.body == [] and not case.rejected:
        yield Observation(rule="only_headline")


def _ends_open(point: str, language: str | None) -> bool:
    if point.endswith(_OPEN_ENDS):
        return True
    if point.endswith("을") and len(point) > 1:
        # The particle follows a final consonant; the nouns 마을 and 가을 have none there.
        before = point[-2]
        return not "가" <= before <= "힣" or (ord(before) - ord("가")) % 28 != 0
    words = _OPEN_WORDS.get((language or "").partition("-")[0], _ANY_LANGUAGE)
    return point.rpartition(" ")[2] in words
