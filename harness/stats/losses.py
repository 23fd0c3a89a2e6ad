"""Tests of whether any of several scores has fallen by more than a margin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from harness.stats.paired import LEVEL

POWER = 0.8
_NORMAL = NormalDist()
_COARSEST_FLOOR = 1e-3
"""A randomization test with the fewest swaps that are used can give no smaller p-value."""


@dataclass(frozen=True)
class Loss:
    """How much worse a score has become. A gain is a negative loss."""

    size: float
    margin: float
    error: float | None
    """The loss's standard error, if there are enough samples for one."""
    swap_p_value: float
    """The two-sided p-value of no change."""
    differing: int
    """The number of samples whose scores differ."""
    step: float = 0
    """The most that one sample can move the score, or 0 if that is unknown."""

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a change that is no larger than the margin."""
        if (excess := abs(self.size) - self.margin) <= 0:
            return 1.0
        of_change = self.swap_p_value
        if self.error is None:
            return of_change
        if of_change <= _COARSEST_FLOOR:
            # Many tasks need smaller p-values than swaps can give. None is smaller than the exact test's least.
            of_change = min(of_change, max(_normal_p_value(abs(self.size), self.error), 2.0 ** (1 - self.differing)))
        if not self.margin or of_change >= LEVEL:
            return of_change
        # A skewed score, such as a perplexity that has exploded, has a far wider interval than its p-value implies.
        implied_error = abs(self.size) / -_NORMAL.inv_cdf(max(of_change, 1e-300) / 2)
        return max(of_change, _normal_p_value(excess, min(self.error, implied_error)))

    def detectable(self, tests: int) -> float | None:
        """Return the smallest loss that would be found four times in five, as one of so many tests."""
        level = LEVEL / tests
        by_noise = (_NORMAL.inv_cdf(1 - level / 2) + _NORMAL.inv_cdf(POWER)) * (self.error or 0)
        by_count = math.ceil(1 - math.log2(level)) * self.step
        return None if self.error is None or not (by_noise or by_count) else max(self.margin + by_noise, by_count)


def _normal_p_value(gap: float, error: float) -> float:
    return math.erfc(gap / error / math.sqrt(2)) if error else 0.0


def standard_error(value: float, low: float | None, high: float | None) -> float | None:
    """Return the standard error that a 95% interval implies, by its half that reaches towards 0."""
    if low is None or high is None:
        return None
    return abs(value - (low if value > 0 else high)) / _NORMAL.inv_cdf(1 - LEVEL / 2)


def holm_adjusted(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's (1979) adjustment for the number of tests."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = adjusted[index] = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
    return adjusted
