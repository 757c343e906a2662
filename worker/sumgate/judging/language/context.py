"""What the source tells about the words of its summary."""

from functools import cached_property

from sumgate.judging.language import scripts
from sumgate.judging.language.detect import language_of
from sumgate.judging.language.prose import Word, is_capitalised

# Looking words up costs their number times this, however long the source is.
_SEARCHED_CHARS = 20_000
_SEARCHED_WORDS = 20


class Source:
    """Lives for one audit, and works out only what it is asked."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._has: dict[str, bool] = {}

    @cached_property
    def language(self) -> str | None:
        return language_of(self._text)

    def has_script(self, script: str) -> bool:
        if script not in self._has:
            self._has[script] = bool(scripts.letter_of(script).search(self._text))
        return self._has[script]

    def has_phrase(self, text: str) -> bool:
        return text.strip(" .") in self._start

    def uses_as_ordinary(self, words: list[Word]) -> bool:
        """It writes most of these capitalised words in lower case, so they are not names."""
        capitalised = [w.text for w in words[:_SEARCHED_WORDS] if is_capitalised(w)]
        long = [text for text in capitalised if len(text) > 3]
        return 2 * sum(f" {text.lower()}" in self._start for text in long) > len(long)

    @cached_property
    def _start(self) -> str:
        return self._text[:_SEARCHED_CHARS]
