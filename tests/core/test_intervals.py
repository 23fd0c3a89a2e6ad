import numpy as np
import pytest
import scipy.stats

import harness
from harness.stats import intervals


@harness.metric
def number(output):
    return float(output)


@pytest.mark.parametrize(("right", "count"), [(0, 12), (12, 12), (5, 12), (1, 1), (437, 1000)])
def test_a_proportion_gets_wilsons_interval(right, count):
    outputs = ["a"] * right + ["b"] * (count - right)
    score = harness.score(outputs, ["a"] * count, metrics="exact_match").scores["exact_match"]
    expected = scipy.stats.binomtest(right, count).proportion_ci(method="wilson")
    assert (score.low, score.high) == pytest.approx(tuple(expected), abs=1e-12)
    assert score.high > score.low


def test_a_mean_is_plain_and_its_interval_repeats():
    values = np.random.default_rng(1).normal(10, 2, 400)
    first, second = (harness.score(list(map(str, values)), metrics=number).scores["number"] for _ in range(2))
    assert first == second
    assert first.value == pytest.approx(values.mean(), abs=1e-12)
    assert (first.low, first.high) == pytest.approx(scipy.stats.ttest_1samp(values, 0).confidence_interval(), abs=0.03)


def test_intervals_of_small_samples_cover_the_truth():
    random, covered = np.random.default_rng(2), []
    for _ in range(600):
        totals = intervals.resample_totals(random.normal(size=(15, 1)))
        low, high = intervals.percentile_interval(float(totals[:, 0].mean()), totals[:, 0], 15)
        covered.append(low <= 0 <= high)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_one_sample_claims_no_precision():
    score = harness.score(["3.5"], metrics=number).scores["number"]
    assert (score.value, score.low, score.high) == (3.5, None, None)
