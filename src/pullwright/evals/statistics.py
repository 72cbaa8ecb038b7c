"""Intervals and tests that hold for a handful of tasks, and at rates of none or all."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% score interval of a proportion."""
    middle, weight = hits + _Z**2 / 2, total + _Z**2
    reach = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4)
    return (middle - reach) / weight if hits else 0.0, (middle + reach) / weight if hits < total else 1.0


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the tasks that just one of the two solved."""
    differing = only_first + only_second
    tail = sum(math.comb(differing, each) for each in range(min(only_first, only_second) + 1))
    return min(1.0, 2 * tail / (1 << differing))
