import warnings

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from harness.meta_evaluation.agreement import Panel, agreement_of
from harness.stats import bradley_terry, correlations

triples = st.lists(
    st.tuples(st.integers(0, 4), st.sampled_from([0.1, 0.3, 0.7, 2.5]), st.integers(0, 3)), min_size=1, max_size=25
)


def by_scipy(x, y):
    if len(set(x)) < 2 or len(set(y)) < 2:
        return [np.nan] * 3
    with warnings.catch_warnings(action="ignore"):
        return [each(x, y).statistic for each in (scipy.stats.pearsonr, scipy.stats.spearmanr, scipy.stats.kendalltau)]


@given(triples, st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_a_weighted_resample_equals_scipy_on_the_repeated_items(items, counts):
    x, y, clusters = np.array(items).T
    repeats = np.array(counts)[clusters.astype(int)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(correlations, "CHUNK_CELLS", 64)
        found = correlations.pooled(x, y, clusters.astype(int), np.array([[1] * 4, counts], dtype=float))
    expected = [by_scipy(x, y), by_scipy(x.repeat(repeats), y.repeat(repeats))]
    assert found == pytest.approx(np.array(expected), nan_ok=True, abs=1e-9)


@given(triples)
def test_rows_with_gaps_equal_scipy(items):
    x, y, marks = np.array(items).T
    found = correlations.by_row(np.where(marks == 0, np.nan, x)[None], y[None])[0]
    assert found == pytest.approx(by_scipy(x[marks > 0], y[marks > 0]), nan_ok=True, abs=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_the_false_discovery_adjustment_equals_scipys(p_values):
    assert correlations.benjamini_hochberg(np.array(p_values)) == pytest.approx(
        scipy.stats.false_discovery_control(p_values)
    )


def test_intervals_and_tests_hold_their_level_when_an_inputs_outputs_go_together():
    random, covered, rejected = np.random.default_rng(0), [], []
    for _ in range(200):
        human, first, second = (random.normal(size=(3, 60, 1)) + 0.5 * random.normal(size=(3, 60, 3))).reshape(3, -1)
        panel = Panel([{"input": n // 3, "human": {"a": each}} for n, each in enumerate(human)], is_pairs=False)
        table, (test,) = agreement_of(panel, {"first": human + first, "second": human + second}, "pooled", "pearson")
        covered.append(table[0].pearson.low <= 0.5**0.5 <= table[0].pearson.high)
        rejected.append(test.p_value < 0.05)
    assert 0.9 <= np.mean(covered) <= 0.98
    assert 0.02 <= np.mean(rejected) <= 0.1


def test_a_record_of_three_to_one():
    first, second = bradley_terry.ratings(np.array([[0, 3.0], [1, 0]]))
    assert (first - second, first + second) == pytest.approx((190.85, 2000), abs=0.05)


def test_an_unbeaten_system_stays_finite():
    assert 1500 < bradley_terry.ratings(np.array([[0, 500.0], [0, 0]]))[0] < 3000
