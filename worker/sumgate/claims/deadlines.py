"""Finds a task's date that the source gives only to another task. English and Korean."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from sumgate.claims.calendar import Calendar
from sumgate.claims.conversation import Conversation
from sumgate.text.dates import Day, days_in, offsets_in, weekdays_in, with_days_in_figures
from sumgate.text.passages import Passages

_DAY_ALONE = re.compile(r"\bthe \d\d?(?:st|nd|rd|th)\b(?! [a-z]{4})")
_STARTS = re.compile(" (?:start|begin|look|check)|시작|부터")
_FOR_ALL = re.compile(r" (?:all|everything|everyone|both|these|deadline|due|모두|전부|마감)")
_MOST_DAYS = 50
_MOST_SENTENCES = 10
_MOST_REPLIES = 6
_MOST_CORRECTING = 2


class Deadlines:
    """A `task` is its terms, and `when` is a day or the number of a weekday."""

    def __init__(self, source: Passages, calendar: Calendar, talk: Conversation) -> None:
        self._source, self._calendar, self._talk = source, calendar, talk

    def wrong_for(self, task: list[str], owner: str, text: str) -> Iterator[tuple[str, str, int]]:
        """Rule, date and the task's sentence, for each of the text's days that is another's."""
        times: dict[str, Day | int] = {day.text: day for day in islice(days_in(text), 3)}
        times |= {word.capitalize(): weekday for word, weekday in weekdays_in(text).items()}
        for written, when in times.items():
            at = self._other_time(when, task)
            if at is None and owner and len(times) == 1:
                at = self._other_promise(when, task, owner)
            if at is not None and not self._owner_says(when, at, owner):
                is_new = isinstance(when, Day) and not self._calendar.has(when)
                yield "new_number" if is_new else "misplaced", written, at

    def _owner_says(self, when: Day | int, at: int, owner: str) -> bool:
        """People correct themselves: "Thursday. No, hang on. Friday." """
        own = self._talk.said_by(owner, self._talk.soon_after(at))
        return any(self._calendar.gives(when, self._source.sentences[it]) for it in own)

    def _other_promise(self, when: Day | int, task: list[str], owner: str) -> int | None:
        """The sentence in which the owner promises the task for another day, not its start."""
        source, hits = self._source, self._source.hits(task)
        most = max(hits.values(), default=0)
        about = [at for at, count in hits.most_common(_MOST_SENTENCES) if count >= min(most, 2)]
        replies = {it for at in about for it in self._talk.exchange(at)}
        promises = self._talk.promises(owner, sorted({*hits, *replies}))[:_MOST_SENTENCES]
        timed = [at for at in promises if _names_a_time(source.sentences[at])]
        if not timed or self._is_given(when, [*about, *timed]):
            return None
        return next((at for at in timed if not _STARTS.search(source.lines[at])), None)

    def _other_time(self, when: Day | int, task: list[str]) -> int | None:
        """The task's sentence, if the source has this day or weekday only for another task."""
        source = self._source
        hits = source.hits(task)
        most = max(hits.values(), default=0)
        # One sentence must have half of the task's terms, and two of them if it has more than two.
        size = len(set(task))
        if most < max(min(2, size - 1), size / 2, 1):
            return None
        own = [at for at, count in hits.most_common(_MOST_SENTENCES) if 2 * count >= most]
        if self._is_given(when, own):
            return None
        for at in own:
            if hits[at] == most and _names_a_time(source.sentences[at]):
                return at
        # With no rival, one word does not show that a sentence is about this task.
        if most < 2 and size > 1:
            return None
        # And it is enough that the date stands by a word of the task.
        if self._is_given(when, [at for at, _ in hits.most_common(_MOST_SENTENCES)]):
            return None
        # A date that stands by itself may be for this task too. One that is worked out needs more.
        is_guess = isinstance(when, Day) and not any(map(when.is_same, self._calendar.days))
        for at in self._timed:
            is_own = is_guess or self._talk.is_a_task(at)
            is_general = _FOR_ALL.search(source.lines[at]) or not is_own
            if is_general and self._calendar.gives(when, source.sentences[at]):
                return None
        return own[0] if len(self._timed) < _MOST_DAYS else None

    @cached_property
    def _timed(self) -> list[int]:
        """The first sentences that name a time."""
        sentences = enumerate(self._source.sentences)
        return list(islice((at for at, it in sentences if _names_a_time(it)), _MOST_DAYS))

    def _is_given(self, when: Day | int, sentences: list[int]) -> bool:
        return any(self._is_given_from(when, at) for at in dict.fromkeys(sentences))

    def _is_given_from(self, when: Day | int, at: int) -> bool:
        """Whether this sentence gives the time, or one after it, before another task begins."""
        source, exchange, since = self._source, self._talk.exchange(at), 0
        for number in (at, *source.after(at, _MOST_REPLIES)):
            sentence = source.sentences[number]
            if number not in (at, *exchange) and self._talk.is_a_task(number):
                break
            # Once a time is named, a reply may correct it. Later, only a whole date does.
            if since <= _MOST_CORRECTING and self._calendar.gives(when, sentence):
                return True
            if isinstance(when, Day) and any(map(when.is_same, days_in(sentence))):
                return True
            since += bool(since) or _names_a_time(sentence)
        return False


def _names_a_time(sentence: str) -> bool:
    return (
        any(days_in(sentence))
        or any(weekdays_in(sentence))
        or bool(_DAY_ALONE.search(with_days_in_figures(sentence.lower())))
        or any(offsets_in(sentence.lower()))
    )
