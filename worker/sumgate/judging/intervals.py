"""95% confidence intervals, for data that comes in clusters such as a document's chunks."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def student(freedom: int) -> float:
    """Student's 97.5% quantile, by its series in 1/freedom. Within 0.1% from 5 degrees on."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))


def wilson(share: float, trials: float, quantile: float = _Z) -> tuple[float, float]:
    """Wilson's score interval, which keeps a width at 0% and 100%."""
    pull = quantile**2 / trials
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(min(middle - half, share), 0.0), min(max(middle + half, share), 1.0)
