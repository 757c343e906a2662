"""Who says each sentence of a source, and which sentences belong together. English and Korean."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, terms_in, words_and_pauses

NAME = r"[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)?"
WILL = (
    r"will|is to|is going to|agreed to|volunteered|offered to|promised|owns|takes|is responsible"
    r"|is in charge|should|must|needs to|has to"
)
_GIVEN_TO = re.compile(
    rf"({NAME})(?:,? (?:can|could|will|would) you|, please|, you(?!['’]re| are)"
    rf"|['’]ll| (?:{WILL}))\b"
    rf"|[Aa]ssigned to ({NAME})|([가-힣]{{2,3}}) ?(?:님|씨)"
)
# Every 28th syllable ends in ㄹ, which makes a promise of 게요.
_KOREAN_WILL = (
    f"겠습니다|[할볼을릴낼쓸]게|[{''.join(map(chr, range(ord('갈'), ord('힣'), 28)))}]게요"
)
_PROMISE = re.compile(
    r" (?:i (?:will|ll|can|shall|should|could|need|plan|a?m (?:\w+ing|gonna|on))"
    r"|let me|(?:to|with|on) me|will do) "
    rf"| [제내]가 |{_KOREAN_WILL}"
)
WILL_DO = re.compile(rf" i (?:will|ll|can|shall) (?!not )|{_KOREAN_WILL}")
REFERS_BACK = re.compile(
    r" (?:it|that|this|them|those|instead|too|help|그건|그거|그것\w*|대신|같이) "
)
_MOST_REPLIES = 5
_MOST_UNTIL_SETTLED = 14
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


def names_in(owner: str) -> list[str]:
    """The words of an owner that can be a name, in lower case."""
    words = (
        re.sub("(?<=..)(?:님|씨)$", "", it) for it in words_and_pauses(owner.partition("(")[0])
    )
    return [it for it in words if it.isalpha() and len(it) > 1 and it not in _NOBODY]


def is_among(names: list[str], text: str) -> bool:
    """A Korean name may come with or without its surname."""
    text = f" {' '.join(words_and_pauses(text))} "
    return any(f" {it} " in text if it < FIRST_HANGUL else it[-2:] in text for it in names)


class Conversation:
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
            # A quoted reply is somebody else's.
            speakers.append("" if sentence.startswith(">") and is_mail else speaker)
        return speakers

    @cached_property
    def people(self) -> str:
        """Those who speak, or who are given a task in a source that is no transcript."""
        speakers = dict.fromkeys(self.speakers)
        if len(speakers) < 3 and "" in speakers:
            tasks = [it for it in self._source.sentences if " will " in it or not it.isascii()]
            return " ".join(set(map("".join, _GIVEN_TO.findall("\n".join(tasks)))))
        return " ".join(speakers)

    @cached_property
    def is_a_transcript(self) -> bool:
        turns = sum(a != b for a, b in pairwise(["", *self.speakers]))
        return turns > 1 and turns * _SENTENCES_OF_A_TURN >= len(self.speakers)

    def speaks(self, name: str) -> bool:
        return name in " ".join(set(self.speakers))

    def is_known(self, person: str) -> bool:
        return is_among(names_in(person), self.people)

    def is_a_task(self, at: int) -> bool:
        """Whether the sentence gives somebody a task of its own, and not the one before it."""
        is_own = not REFERS_BACK.search(self._source.lines[at]) and not self.is_reply(at, terms=1)
        return is_own and bool(self.named_in(at))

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
            elif self.is_a_task(reply) or (is_new_turn and not self.is_reply(reply)):
                break
            sentences.append(reply)
        return sentences

    def soon_after(self, at: int) -> range:
        """The sentences within which people settle who does a thing, and by when."""
        return self._source.after(at, _MOST_UNTIL_SETTLED)

    def said_by(self, person: str, sentences: Iterable[int]) -> list[int]:
        names, speakers = names_in(person), {at: self.speakers[at] for at in sentences}
        labels = {it for it in set(speakers.values()) if is_among(names, it)}
        return [at for at, speaker in speakers.items() if speaker in labels]

    def promises(self, person: str, sentences: Iterable[int]) -> list[int]:
        """Those in which the person promises something."""
        lines = self._source.lines
        return [at for at in self.said_by(person, sentences) if WILL_DO.search(lines[at])]

    def named_in(self, at: int) -> list[str]:
        named = ["".join(it) for it in _GIVEN_TO.findall(self._source.sentences[at])]
        promised = [self.speakers[at]] if _PROMISE.search(self._source.lines[at]) else []
        return [it for it in (*named, *promised) if names_in(it)]

    def said(self, at: int) -> str:
        """Without the speaker's name."""
        return self._source.sentences[at].removeprefix(f"{self.speakers[at]}: ")

    def is_reply(self, at: int, terms: int = 3) -> bool:
        """Whether a sentence says so little that it may be about one before it."""
        return len(terms_in(words_and_pauses(self.said(at)))) <= terms
