"""Who has taken on a task, by a meeting's or a ticket's own words. In English and Korean."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, terms_in, words_and_pauses

_NAME = r"[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)?"
_WILL = (
    r"will|is to|is going to|agreed to|volunteered|offered to|promised|owns|takes|is responsible"
    r"|is in charge|should|must|needs to|has to"
)
_SUBJECT = re.compile(
    rf"({_NAME}) (?:{_WILL}|to)\b|([가-힣]{{2,4}}?) ?(?:님|씨)?(?:이|가|은|는|께서) "
)
_OPENS_WITH_A_SUBJECT = re.compile(rf"\n(?:{_SUBJECT.pattern})")
_ASSIGNED = re.compile(rf"assigned to ({_NAME})")
_GIVEN_TO = re.compile(
    rf"({_NAME})(?:,? (?:can|could|will|would) you|, please|, you|['’]ll| (?:{_WILL}))\b"
    rf"|[Aa]ssigned to ({_NAME})|([가-힣]{{2,3}}) ?(?:님|씨)"
)
_PROMISE = re.compile(
    r" (?:i (?:will|ll|can|shall|should|could|need|plan|a?m (?:\w+ing|gonna|on))"
    r"|let me|(?:to|with|on) me|will do) "
    r"| [제내]가 |겠습니다|[할볼을릴낼쓸]게|[일줄갈둘올길]게요"
)
_WILL_DO = re.compile(
    r" i (?:will|ll|can|shall) (?!not )|겠습니다|[할볼을릴낼쓸]게|[일줄갈둘올길]게요"
)
_STEPS_IN = re.compile(r" (?:i (?:will|ll|can)|let me) \w+ (?:it|that|this) |그[건거] 제가 ")
_ASSENT = re.compile(r" (?:yes|yeah|yep|sure|ok|okay|on it|will do|of course|네|예|알겠습니다) ")
_REFERS_BACK = re.compile(
    r" (?:it|that|this|them|those|instead|too|help|그건|그거|그것\w*|대신|같이) "
)
GROUP = re.compile(r"(?i)\b(?:team|department|group|staff|lead|manager)\b|(?:[팀부실측]|담당자?)$")
_MOST_PLACES = 30
_MOST_REPLIES = 5
_MOST_UNTIL_SETTLED = 8
# An article may have a line or two with a colon.
_SENTENCES_OF_A_TURN = 8
_SPEAKER = re.compile(
    r"[\W\d]{0,14}([^\W\d][\w'’.#-]{0,24}(?: [\w'’.-]{1,24}){0,2})(?: \(.{1,30}\))?: "
)
_SENDER = re.compile(r"(?:From|보낸 ?사람): \"?([^\"<\n]{1,80})")
# These stand before a colon too, but say nothing of who "I" is.
_HEADINGS = frozenset(
    """
    subject title date time sent to cc re note notes update status summary description comment
    agenda topic attendees present action actions todo ps 제목 일시 날짜 장소 참석자 안건 내용
    """.split()
)
_NOBODY = frozenset(
    """
    unassigned unknown unspecified unclear undecided unnamed none null nobody no one not na tbd
    tba tbc to be determined decided assigned specified stated mentioned named owner open pending
    all everyone everybody anyone someone somebody both each the team teams group staff management
    we us they he she it you me this that there who what nothing everything whole entire and
    attendees participants members speaker customer client user agent support engineering sales
    marketing finance legal design product operations admin manager host chair facilitator author
    caller reporter company department committee board council police people work
    미정 없음 미지정 미배정 미상 전원 전체 모두 담당자 참석자 고객 상담원
    """.split()
)
"""What stands for an owner without being a name."""


def may_give_tasks(text: str) -> bool:
    return _OPENS_WITH_A_SUBJECT.search(f"\n{text}") is not None or "assigned to " in text


def subject_of(sentence: str) -> str | None:
    """Who is to do something, in a sentence such as "Idris will write the list"."""
    found = _SUBJECT.match(sentence) or _ASSIGNED.search(sentence)
    return found[found.lastindex or 0] if found else None


def names_in(owner: str) -> list[str]:
    """The words of an owner that can be a name, in lower case."""
    words = (
        re.sub("(?<=..)(?:님|씨)$", "", it) for it in words_and_pauses(owner.partition("(")[0])
    )
    return [it for it in words if it.isalpha() and len(it) > 1 and it not in _NOBODY]


def _is_among(names: list[str], text: str) -> bool:
    """A Korean name may come with or without its surname."""
    text = f" {' '.join(words_and_pauses(text))} "
    return any(f" {it} " in text if it < FIRST_HANGUL else it[-2:] in text for it in names)


class Owners:
    def __init__(self, source: Passages) -> None:
        self._source = source

    @cached_property
    def speakers(self) -> list[str]:
        """Who says each sentence, in a transcript or a thread of e-mails."""
        speakers, speaker, is_mail = [], "", False
        for sentence in self._source.sentences:
            if ": " in sentence and (sender := _SENDER.match(sentence)):
                speaker, is_mail = sender[1].strip(), True
            elif ": " in sentence and not is_mail and (label := _SPEAKER.match(sentence)):
                speaker = speaker if label[1].lower() in _HEADINGS else label[1]
            speakers.append(speaker)
        return speakers

    @cached_property
    def _people(self) -> str:
        """Those who speak, or who are given a task in a source that is no transcript."""
        speakers = dict.fromkeys(self.speakers)
        if len(speakers) < 3 and "" in speakers:
            tasks = [it for it in self._source.sentences if " will " in it or not it.isascii()]
            return " ".join(set(map("".join, _GIVEN_TO.findall("\n".join(tasks)))))
        return " ".join(speakers)

    def is_a_transcript(self) -> bool:
        turns = sum(a != b for a, b in pairwise(["", *self.speakers]))
        return turns > 1 and turns * _SENTENCES_OF_A_TURN >= len(self.speakers)

    def speaks(self, name: str) -> bool:
        return name in " ".join(set(self.speakers))

    def is_known(self, person: str) -> bool:
        return _is_among(names_in(person), self._people)

    def given_to_another(self, person: str, terms: list[str]) -> int | None:
        """The sentence that gives this task to somebody else, if none gives it to the person."""
        source, names = self._source, names_in(person)
        task = set(terms) - set(terms_in(names))
        hits = source.hits(task)
        if not names or GROUP.search(person) or not hits or self._is_introduced(names):
            return None
        most, taken = max(hits.values()), None
        known = sum(map(source.has, task))
        close = [(at, n) for at, n in hits.most_common() if n >= most - 1 and 2 * n >= most]
        # A task that is spoken of so often cannot be told from others.
        if len(close) > _MOST_PLACES:
            return None
        for at, count in close:
            owners = self._owners(at)
            if self._has_declined(names, at) and count == most > 1:
                return at
            # "I'll take it" may come several turns later.
            takes_over = not all(map(self.is_a_task, self.promises(person, self.soon_after(at))))
            if takes_over or _is_among(names, " ".join([*owners, self._said(at)])):
                # A sentence that only touches on the task does not outweigh one that gives it.
                if taken is None or count == hits[taken] or count > 1:
                    return None
            elif owners and taken is None:
                is_sure = count >= max(2, known / 2) or self._alone_promises(at, terms, hits)
                taken = at if is_sure else None
        return taken

    def _alone_promises(self, at: int, terms: list[str], hits: Counter[int]) -> bool:
        """Whether it is a promise, and the only sentence with any of the task's objects."""
        line = self._source.lines[at]
        # Many tasks share their verb, which comes first in English and last in Korean.
        objects = terms[1:] if terms[0].isascii() else terms[:-1]
        is_alone = hits.keys() == {at} and any(f" {it}" in line for it in objects)
        return is_alone and _WILL_DO.search(line) is not None

    def is_a_task(self, at: int) -> bool:
        """Whether the sentence gives somebody a task of its own, and not the one before it."""
        is_own = not _REFERS_BACK.search(self._source.lines[at]) and not self._is_reply(at, terms=1)
        return is_own and bool(self._named_in(at))

    def _is_introduced(self, names: list[str]) -> bool:
        """Then a label such as "Agent" or "Speaker 2" may be this person."""
        if _is_among(names, self._people):
            return False
        phrases = [f"{it} {names[0]} " for it in ("this is", "i m", "i am", "name is")]
        is_numbered = any(map(str.isdecimal, self._people))
        other_script = self._people.isascii() != names[0].isascii()
        return is_numbered or other_script or any(map(self._source.has, phrases))

    def _owners(self, at: int) -> list[str]:
        """Who takes on what a sentence speaks of: in it, or in the exchange after it."""
        source, speakers = self._source, self.speakers
        owners = self._named_in(at)
        is_open = not owners or source.asks(at)
        for reply in self.exchange(at):
            line = source.lines[reply]
            if is_open and owners and speakers[reply] != speakers[at] and _ASSENT.search(line):
                owners.append(speakers[reply])
                is_open = False
            is_about_it = _REFERS_BACK.search(line) or (
                not owners and self._is_reply(reply, terms=1)
            )
            if is_about_it and self._is_reply(reply) and (named := self._named_in(reply)):
                # "Tom, you and Priya could do that."
                owners += [*named, self._said(reply)]
        return owners

    def _has_declined(self, names: list[str], at: int) -> bool:
        """Whether the person is asked here, and answers without a yes, so that another steps in."""
        source, speakers, exchange = self._source, self.speakers, self.exchange(at)
        own = [it for it in exchange if _is_among(names, speakers[it])]
        if not (source.asks(at) and own and _is_among(names, " ".join(self._named_in(at)))):
            return False
        steps_in = [it for it in exchange if it > own[0] and _STEPS_IN.search(source.lines[it])]
        before = [source.lines[it] for it in own if steps_in and it <= steps_in[0]]
        return bool(before) and not any(_ASSENT.search(it) or _WILL_DO.search(it) for it in before)

    def exchange(self, at: int) -> list[int]:
        """The next sentences that are still about this one: "By when?" "Friday."

        It goes on through the answer to a question and through short replies, each to the end of
        its turn, and stops at another task or subject.
        """
        source, speakers = self._source, self.speakers
        sentences, is_asked = [], source.asks(at)
        for reply in source.after(at, _MOST_REPLIES):
            is_new_turn = speakers[reply] != speakers[reply - 1] or not speakers[reply]
            if is_new_turn and is_asked:
                is_asked = False
            elif self.is_a_task(reply) or (is_new_turn and not self._is_reply(reply)):
                break
            sentences.append(reply)
        return sentences

    def soon_after(self, at: int) -> range:
        """The sentences within which people settle who does a thing, and by when."""
        return self._source.after(at, _MOST_UNTIL_SETTLED)

    def said_by(self, person: str, sentences: Iterable[int]) -> list[int]:
        names = names_in(person)
        return [at for at in sentences if _is_among(names, self.speakers[at])]

    def promises(self, person: str, sentences: Iterable[int]) -> list[int]:
        """Those in which the person promises something."""
        lines = self._source.lines
        return [at for at in self.said_by(person, sentences) if _WILL_DO.search(lines[at])]

    def _named_in(self, at: int) -> list[str]:
        named = ["".join(it) for it in _GIVEN_TO.findall(self._source.sentences[at])]
        promised = [self.speakers[at]] if _PROMISE.search(self._source.lines[at]) else []
        return [it for it in (*named, *promised) if names_in(it)]

    def _said(self, at: int) -> str:
        """Without the speaker's name."""
        return self._source.sentences[at].removeprefix(f"{self.speakers[at]}: ")

    def _is_reply(self, at: int, terms: int = 3) -> bool:
        """Whether a sentence says so little that it may be about one before it."""
        return len(terms_in(words_and_pauses(self._said(at)))) <= terms
