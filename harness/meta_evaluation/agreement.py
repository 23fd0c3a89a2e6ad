"""The agreement of each score with human judgements, computed from a `meta` result's statistics."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from harness.result.kinds import Agreement, MetricTest
from harness.result.schema import Interval
from harness.stats import correlations, intervals
from harness.stats.correlations import COEFFICIENTS
from harness.stats.intervals import Array

_FEW_INPUTS = 10
Draws = Mapping[str, Array]
"""For each coefficient, its value on the whole set and then on each resample."""


class Panel:
    """The rated outputs of one set. Resamples draw whole inputs, since one input's outputs are not independent."""

    def __init__(self, lines: Sequence[Mapping[str, Any]], *, is_pairs: bool) -> None:
        self._is_pairs = is_pairs
        self._inputs = np.array([line["input"] for line in lines], dtype=np.int64)
        self._systems = np.unique([line.get("system", "") for line in lines], return_inverse=True)[1]
        self.human = {
            aspect: np.array([line["human"][aspect] for line in lines], dtype=float) for aspect in lines[0]["human"]
        }
        size = int(self._inputs.max()) + 1
        draws = (np.bincount(draw, minlength=size) for some in intervals.resample_indices(size) for draw in some)
        self._counts = np.array([np.ones(size), *draws])

    @property
    def input_count(self) -> int:
        return int(self._counts.shape[1])

    @property
    def levels(self) -> list[str]:
        has_groups = not self._is_pairs and np.bincount(self._inputs).max() > 1
        return ["pooled", *["input"] * bool(has_groups), *["system"] * bool(self._systems.max() > 1)]

    def agreement(self, values: Array, aspect: str, level: str) -> tuple[Draws, int]:
        """Return the coefficients' draws, and the number of outputs, inputs, systems or pairs that they rest on."""
        human = self.human[aspect]
        if self._is_pairs:
            return self._of_pairs(values, human)
        kept = np.isfinite(values) & np.isfinite(human)
        if not kept.any():
            return dict.fromkeys(COEFFICIENTS, np.full(len(self._counts), np.nan)), 0
        method = {"pooled": self._pooled, "input": self._by_input, "system": self._by_system}[level]
        found, count = method(values[kept], human[kept], kept)
        return dict(zip(COEFFICIENTS, found.T, strict=True)), count

    def interval(self, draws: Array) -> Interval:
        value, spread = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        size = self._counts.shape[1]
        # A few inputs can agree by luck, which would give no width at all.
        is_luck = size < _FEW_INPUTS and len(set(spread.round(9))) == 1
        if not math.isfinite(value) or size < 2 or is_luck or len(spread) < intervals.RESAMPLES / 2:
            return Interval(value=value if math.isfinite(value) else None, low=None, high=None)
        low, high = intervals.percentile_interval(value, spread, size)
        return Interval(value=value, low=low, high=high)

    def _pooled(self, values: Array, human: Array, kept: Any) -> tuple[Array, int]:
        return correlations.pooled(values, human, self._inputs[kept], self._counts), len(values)

    def _by_input(self, values: Array, human: Array, kept: Any) -> tuple[Array, int]:
        members, by_size = defaultdict(list), defaultdict(list)
        for index, number in enumerate(self._inputs[kept].tolist()):
            members[number].append(index)
        for number, indices in members.items():
            by_size[len(indices)].append(number)
        each = np.full((self._counts.shape[1], len(COEFFICIENTS)), np.nan)
        for numbers in by_size.values():
            rows = np.array([members[number] for number in numbers])
            each[numbers] = correlations.by_row(values[rows], human[rows])
        is_defined = np.isfinite(each[:, 0])
        return self._mean(np.nan_to_num(each), is_defined[:, None].astype(float)), int(is_defined.sum())

    def _by_system(self, values: Array, human: Array, kept: Any) -> tuple[Array, int]:
        tables = np.zeros((3, self._counts.shape[1], self._systems.max() + 1))
        for table, each in zip(tables, (values, human, np.ones_like(human)), strict=True):
            np.add.at(table, (self._inputs[kept], self._systems[kept]), each)
        # In float32, means that are equal but for the order of their sums are tied.
        means = [self._mean(table, tables[2]).astype(np.float32).astype(float) for table in tables[:2]]
        return correlations.by_row(*means), int((tables[2].sum(axis=0) > 0).sum())

    def _of_pairs(self, values: Array, human: Array) -> tuple[Draws, int]:
        lead = np.sign(values[::2] - values[1::2]) * (human[::2] - human[1::2])
        kept = np.isfinite(lead)
        # A tie earns half in accuracy. WMT's tau counts it against the metric.
        table = np.zeros((self._counts.shape[1], 3))
        np.add.at(
            table,
            self._inputs[::2][kept],
            np.column_stack([(lead + 1) / 2, np.where(lead > 0, 1, -1), lead * 0 + 1])[kept],
        )
        accuracy, kendall = self._mean(table[:, :2], table[:, 2:]).T
        return {"accuracy": accuracy, "kendall": kendall}, int(kept.sum())

    def _mean(self, sums: Array, sizes: Array) -> Array:
        """Return the means as [resample, column], from each input's sums and sizes."""
        totals, counts = self._counts @ sums, self._counts @ sizes
        found: Array = np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)
        return found


def agreement_of(
    panel: Panel, scores: Mapping[str, Array], level: str, coefficient: str
) -> tuple[list[Agreement], list[MetricTest]]:
    """Return each score's agreement with people, and a test between every two scores.

    Higher must be better for all ``scores``. The tests are at one level, and by one coefficient.
    """
    table: list[Agreement] = []
    tests: list[MetricTest] = []
    for aspect in panel.human:
        tested = {}
        for (score, values), each_level in itertools.product(scores.items(), panel.levels):
            draws, count = panel.agreement(values, aspect, each_level)
            found = {name: panel.interval(each) for name, each in draws.items()}
            table.append(Agreement(score=score, aspect=aspect, level=each_level, n=count, **found))
            if each_level == level and found[coefficient].low is not None:
                tested[score] = draws[coefficient]
        tests += _tests(panel, aspect, tested)
    return table, tests


def _tests(panel: Panel, aspect: str, draws: Mapping[str, Array]) -> Iterator[MetricTest]:
    gaps = {pair: draws[pair[0]] - draws[pair[1]] for pair in itertools.combinations(draws, 2)}
    p_values = np.array([p_value(gap) for gap in gaps.values()])
    adjusted = correlations.benjamini_hochberg(p_values)
    for ((first, second), gap), raw, q_value in zip(gaps.items(), p_values, adjusted, strict=True):
        yield MetricTest(
            aspect=aspect, first=first, second=second, difference=panel.interval(gap), p_value=raw, q_value=q_value
        )


def p_value(draws: Array) -> float:
    """Return the two-sided p-value, which is twice the share of resamples on the rarer side of 0. Ties count.

    ``draws`` holds the observed gap, and then the gap in each resample.
    """
    gaps = draws[1:][np.isfinite(draws[1:])]
    rarer = min(np.sum(gaps <= 1e-12), np.sum(gaps >= -1e-12))
    return min(1.0, 2 * (int(rarer) + 1) / (len(gaps) + 1))
