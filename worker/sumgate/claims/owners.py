"""Finds a task that the source gives to another person than the claim does. English and Korean."""

import re
from collections import Counter

from sumgate.claims.conversation import (
    NAME,
    REFERS_BACK,
    WILL,
    WILL_DO,
    Conversation,
    is_among,
    names_in,
)
from sumgate.text.passages import Passages
from sumgate.text.terms import terms_in

_SUBJECT = re.compile(
    rf"({NAME}) (?:{WILL}|to)\b|([가-힣]{{2,4}}?) ?(?:님|씨)?(?:이|가|은|는|께서) "
)
_OPENS_WITH_A_SUBJECT = re.compile(rf"\n(?:{_SUBJECT.pattern})")
_ASSIGNED = re.compile(rf"assigned to ({NAME})")
_STEPS_IN = re.compile(
    r" (?:(?:i (?:will|ll|can)|let me) \w+ (?:it|that|this|them)|(?:with|to) me) |제가 \w+게요"
)
_REFUSES = re.compile(
    r" (?:not (?!a problem|at all)|busy|buried|drowning|swamped|sorry|afraid|someone else)"
    r"| 못 | 안 [되돼]|어렵|어려워|없어서|벅차|힘들|바빠|죄송"
)
_ASSENT = re.compile(r" (?:yes|yeah|yep|sure|ok|okay|on it|will do|of course|네|예|알겠습니다) ")
GROUP = re.compile(r"(?i)\b(?:team|department|group|staff|lead|manager)\b|(?:[팀부실측]|담당자?)$")
_MOST_PLACES = 30
_MOST_UNTIL_TAKEN_OVER = 6


def may_give_tasks(text: str) -> bool:
    return _OPENS_WITH_A_SUBJECT.search(f"\n{text}") is not None or "assigned to " in text


def subject_of(sentence: str) -> str | None:
    """Who is to do something, in a sentence such as "Idris will write the list"."""
    found = _SUBJECT.match(sentence) or _ASSIGNED.search(sentence)
    return found[found.lastindex or 0] if found else None


class Owners:
    def __init__(self, source: Passages, talk: Conversation) -> None:
        self._source, self._talk = source, talk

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
            if count == most > 1 and self._has_declined(person, at):
                return at
            owners = self._owners(at)
            if self._takes_on(person, at, hits) or is_among(
                names, " ".join([*owners, self._talk.said(at)])
            ):
                # A sentence that only touches on the task does not outweigh one that gives it.
                if taken is None or count == hits[taken] or count > 1:
                    return None
            elif owners and taken is None:
                is_sure = count >= max(2, known / 2) or self._alone_promises(at, terms, hits)
                taken = at if is_sure else None
        return taken

    def _takes_on(self, person: str, at: int, hits: Counter[int]) -> bool:
        """By a yes in the very next sentence, or by "I'll take it" several turns later."""
        talk, lines = self._talk, self._source.lines
        answer = talk.said_by(person, self._source.after(at, 1))
        if any(_ASSENT.search(lines[it]) for it in answer):
            return True
        promises = talk.promises(person, talk.soon_after(at))
        return any(it in answer or it in hits or not talk.is_a_task(it) for it in promises)

    def _alone_promises(self, at: int, terms: list[str], hits: Counter[int]) -> bool:
        """Whether it is a promise, and the only sentence with any of the task's objects."""
        line = self._source.lines[at]
        # Many tasks share their verb, which comes first in English and last in Korean.
        objects = terms[1:] if terms[0].isascii() else terms[:-1]
        is_alone = hits.keys() == {at} and any(f" {it}" in line for it in objects)
        return is_alone and WILL_DO.search(line) is not None

    def _is_introduced(self, names: list[str]) -> bool:
        """Then a label such as "Agent" or "Speaker 2" may be this person."""
        if is_among(names, self._talk.people):
            return False
        phrases = [f"{it} {names[0]} " for it in ("this is", "i m", "i am", "name is")]
        is_numbered = any(map(str.isdecimal, self._talk.people))
        other_script = self._talk.people.isascii() != names[0].isascii()
        return is_numbered or other_script or any(map(self._source.has, phrases))

    def _owners(self, at: int) -> list[str]:
        """Who takes on what a sentence speaks of: in it, or in the exchange after it."""
        source, speakers = self._source, self._talk.speakers
        owners = self._talk.named_in(at)
        is_open = not owners or source.asks(at)
        for reply in self._talk.exchange(at):
            line = source.lines[reply]
            if is_open and owners and speakers[reply] != speakers[at] and _ASSENT.search(line):
                owners.append(speakers[reply])
                is_open = False
            is_about_it = REFERS_BACK.search(line) or (
                not owners and self._talk.is_reply(reply, terms=1)
            )
            if is_about_it and self._talk.is_reply(reply) and (named := self._talk.named_in(reply)):
                # "Tom, you and Priya could do that."
                owners += [*named, self._talk.said(reply)]
        return owners

    def _has_declined(self, person: str, at: int) -> bool:
        """Whether the person is asked here, refuses, and another steps in."""
        source, talk = self._source, self._talk
        soon = source.after(at, _MOST_UNTIL_TAKEN_OVER)
        own = talk.said_by(person, soon)
        if not (
            source.asks(at) and own and is_among(names_in(person), " ".join(talk.named_in(at)))
        ):
            return False
        others = [it for it in soon if it > own[0] and it not in own]
        steps_in = [it for it in others if _STEPS_IN.search(source.lines[it])]
        said = [source.lines[it] for it in own if steps_in and it < steps_in[0]]
        agrees = any(_ASSENT.search(it) or WILL_DO.search(it) for it in said)
        return any(map(_REFUSES.search, said)) and not agrees
