"""Who has taken on a task, by a meeting's or a ticket's own words. In English and Korean."""

import re
from functools import cached_property
from itertools import takewhile

from sumgate.text.claim_words import KOREAN_NAME_SYLLABLES, NOBODY
from sumgate.text.name_forms import KOREAN_SURNAMES
from sumgate.text.source import Source, plain, terms_in

_NAME = r"[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)?"
_WILL = (
    r"will|is to|is going to|agreed to|volunteered|offered to|promised|owns|takes|is responsible"
    r"|is in charge|should|must|needs to|has to"
)
_SUBJECT = re.compile(
    rf"({_NAME}) (?:{_WILL}|to)\b|([가-힣]{{2,4}}?) ?(?:님|씨)?(?:이|가|은|는|께서) "
)
_ASSIGNED = re.compile(rf"assigned to ({_NAME})")
_GIVEN_TO = re.compile(
    rf"({_NAME})(?:,? (?:can|could|will|would) you|, please|, you|['’]ll| (?:{_WILL}))\b"
    rf"|[Aa]ssigned to ({_NAME})|([가-힣]{{2,3}}) ?(?:님|씨)"
)
_PROMISE = re.compile(
    r" (?:i (?:will|ll|can|shall|should|could|need|plan|am|m)|let me|(?:to|with|on) me|will do) "
    r"| [제내]가 |겠습니다|[할볼을릴낼쓸]게"
)
_ASSENT = re.compile(r" (?:yes|yeah|yep|sure|ok|okay|on it|will do|of course|네|예|알겠습니다) ")
_REFERS_BACK = re.compile(
    r" (?:it|that|this|them|those|instead|too|help|그건|그거|그것\w*|대신|같이) "
)
_GROUP = re.compile(r"(?i)\b(?:team|department|group|staff|lead|manager)\b|(?:[팀부실측]|담당자?)$")
_MOST_PLACES = 30
_COMMON_NOUN = re.compile(r"(?:ing|ion|ment|ity|[ae]nce|ship|ware|age|ure|[^aeiou]s|[^ml]es)$")
_SAYS = (
    r"said|says|asked|asks|told|tells|agreed|agrees|promised|volunteered|suggested|proposed"
    r"|offered|wants|thinks|is responsible|is in charge"
)
_SPEAKS = re.compile(rf"([A-Z][a-z]+) (?:(?:{_SAYS})\b|(will) (?!be\b|not be\b))")


def subject_of(sentence: str) -> str | None:
    """Who is to do something, in a sentence such as "Idris will write the list"."""
    found = _SUBJECT.match(sentence) or (" to " in sentence and _ASSIGNED.search(sentence)) or None
    return found and found[found.lastindex or 0]


def opening_name(sentence: str, source: Source) -> list[str]:
    """A sentence's first word has a capital anyway. It is a name if it does what people do."""
    if found := _SPEAKS.match(sentence):
        is_name = not _COMMON_NOUN.search(found[1]) and (not found[2] or any(source.speakers))
        return [found[1]] if is_name else []
    if not sentence.isascii() and (name := subject_of(sentence)) and not name.isascii():
        given = name[1:] if len(name) == 3 and name[0] in KOREAN_SURNAMES else name
        is_name = len(given) == 2 and KOREAN_NAME_SYLLABLES.issuperset(given)
        return [name] if is_name and any(source.speakers) else []
    return []


def names_of_owner(owner: str) -> list[str]:
    """The words of a field for a person, unless it has a group or a whole phrase."""
    words = re.findall(r"\w+", owner.partition("(")[0][:100])
    return [] if len(words) > 6 or _GROUP.search(owner) else words


def names_in(owner: str) -> list[str]:
    """The words of an owner that can be a name, in lower case."""
    words = (re.sub("(?<=..)(?:님|씨)$", "", it) for it in plain(owner.partition("(")[0]).split())
    return [it for it in words if it.isalpha() and len(it) > 1 and it not in NOBODY]


def _is_among(names: list[str], text: str) -> bool:
    """A Korean name may come with or without its surname."""
    text = plain(text)
    return any(f" {it} " in text if it < "가" else it[-2:] in text for it in names)


class Owners:
    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def _people(self) -> str:
        speakers = dict.fromkeys(self._source.speakers)
        if len(speakers) < 3 and "" in speakers:
            tasks = [it for it in self._source.sentences if " will " in it or not it.isascii()]
            return " ".join(map("".join, _GIVEN_TO.findall("\n".join(tasks))))
        return " ".join(speakers)

    def is_known(self, person: str) -> bool:
        """Whether the person speaks, or is given a task in a source that is no transcript."""
        text = self._source.text
        may_be = text.count(": ") > 1 or " will " in text or not person.isascii()
        return bool(may_be) and _is_among(names_in(person), self._people)

    def given_to_another(self, person: str, terms: list[str]) -> int | None:
        """The sentence that gives this task to somebody else, if none gives it to the person."""
        source, names = self._source, names_in(person)
        task = set(terms) - set(terms_in(names))
        hits = source.hits(task)
        if not names or _GROUP.search(person) or not hits or self._is_introduced(names):
            return None
        most, taken = max(hits.values()), None
        close = [it for it in hits.most_common() if it[1] >= most - 1 and 2 * it[1] >= most]
        # A task that is spoken of so often cannot be told from others.
        for at, count in close if len(close) <= _MOST_PLACES else ():
            owners = self._owners(at)
            if _is_among(names, " ".join([*owners, source.said(at)])):
                # A sentence that only touches on the task does not outweigh one that gives it.
                if taken is None or count == hits[taken] or count > 1:
                    return None
            elif owners and taken is None and count >= max(2, len(task) / 2):
                taken = at
        return taken

    def is_a_task(self, at: int) -> bool:
        source = self._source
        is_own = not _REFERS_BACK.search(source.lines[at]) and not source.is_reply(at, terms=1)
        return is_own and bool(self._named_in(at))

    def _is_introduced(self, names: list[str]) -> bool:
        """Then a label such as "Agent" or "Speaker 2" may be this person."""
        if _is_among(names, self._people):
            return False
        phrases = [f" {it} {names[0]} " for it in ("this is", "i m", "i am", "name is")]
        is_numbered = any(map(str.isdecimal, self._people))
        other_script = self._people.isascii() != names[0].isascii()
        return is_numbered or other_script or any(it in self._source.plain for it in phrases)

    def _owners(self, at: int) -> list[str]:
        """Who takes on what a sentence speaks of: in it, or in a short reply."""
        source = self._source
        owners = self._named_in(at)
        is_open = not owners or source.sentences[at].endswith("?")
        for reply in source.after(at, 4):
            line, speaker = source.lines[reply], source.speakers[reply]
            if is_open and owners and speaker != source.speakers[at] and _ASSENT.search(line):
                owners.append(speaker)
                is_open = False
            is_reply = source.is_reply(reply)
            if owners and not is_reply:
                break
            is_about_it = _REFERS_BACK.search(line) or (not owners and source.is_reply(reply, 1))
            if is_reply and is_about_it and (named := self._named_in(reply)):
                # "Tom, you and Priya could do that."
                owners += [*named, source.said(reply)]
        return owners

    def follow_ups(self, at: int) -> list[int]:
        """The next sentences that are still about this one: "By when?" "Friday." """
        source = self._source
        speaker, following = source.speakers[at], source.after(at, 3)
        turn = list(takewhile(lambda it: source.speakers[it] == speaker != "", following))
        goes_on = (it for it in following if it in turn or source.is_reply(it))
        return [it for it in goes_on if not self.is_a_task(it)]

    def _named_in(self, at: int) -> list[str]:
        source = self._source
        named = ["".join(it) for it in _GIVEN_TO.findall(source.sentences[at][:1000])]
        promised = [source.speakers[at]] if _PROMISE.search(source.lines[at]) else []
        return [it for it in (*named, *promised) if names_in(it)]
