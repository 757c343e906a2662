"""Remembers what a function of one word has returned."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_MOST_WORDS = 30_000


def per_word(function: Callable[[str], T]) -> Callable[[str], T]:
    """Like `lru_cache`, which takes longer to keep its order than to look a word up."""

    class Memo(dict[str, T]):
        def __missing__(self, word: str) -> T:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = result = function(word)
            return result

    return Memo().__getitem__
