"""What tokens cost, in whatever currency the user thinks in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sumgate.errors import SumgateError

_NUMBER = r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_PRICE = re.compile(rf"(?:(.+)=)?{_NUMBER}/{_NUMBER}")


@dataclass(frozen=True)
class Prices:
    """For a million prompt and completion tokens, by model. None stands for all others."""

    by_model: dict[str | None, tuple[float, float]]

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Prices":
        by_model = {}
        for text in texts:
            if not (found := _PRICE.fullmatch(text)):
                raise SumgateError(
                    f"--price {text}: write the prices of a million prompt and completion tokens "
                    "as 0.15/0.60, or MODEL=0.15/0.60"
                )
            by_model[found[1]] = float(found[2]), float(found[3])
        return cls(by_model)

    def cost(self, model: str | None, prompt: int, completion: int) -> float | None:
        price = self.by_model.get(model) or self.by_model.get(None)
        return (prompt * price[0] + completion * price[1]) / 1e6 if price else None
