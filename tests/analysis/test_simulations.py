"""Intervals and tests where the truth is known. The seeds are fixed, so the rates are too."""

import numpy as np
import pytest

from harness import Metric, Options, Sample, Score
from harness.analysis.leaderboard.evidence import Evidence
from harness.scoring.paired import differences
from harness.scoring.summarize import Summary, values_of
from harness.stats import paired
from harness_lexical.bleu import Bleu, BleuOptions

TRIALS, SAMPLES = 1000, 100


def mean_population(random):
    """Skewed scores, of which a sample's difficulty is a part that both systems share."""
    difficulty = random.gamma(2, size=20_000)
    sides = [np.column_stack([difficulty + random.gamma(2, size=20_000), np.ones(20_000)]) for _ in range(2)]
    return Metric("mean", Options(), None), *sides


def bleu_population(random):
    """Two translators that each get a share of the words wrong or drop them."""
    metric, sides = Bleu("bleu", BleuOptions(), None), [[], []]
    for _ in range(4000):
        words, difficulty = random.integers(500, size=random.integers(5, 35)), random.uniform(0.1, 0.5)
        for side in sides:
            luck = random.random(len(words))
            output = np.where(luck < difficulty, words + 500, words)[luck > 0.03]
            side.append(Sample(outputs=(" ".join(map(str, output)),), references=(" ".join(map(str, words)),)))
    return metric, *(np.array(metric.measure(side), dtype=float) for side in sides)


def value(metric, rows):
    return values_of(metric, [rows.sum(axis=0).tolist()])[metric.name]


@pytest.fixture(params=[mean_population, pytest.param(bleu_population, marks=pytest.mark.slow)], ids=["mean", "bleu"])
def population(request):
    return request.param(np.random.default_rng(1))


def test_intervals_cover_the_truth(population):
    metric, rows, _ = population
    random, truth, covered = np.random.default_rng(2), value(metric, rows), []
    for _ in range(TRIALS):
        drawn = rows[random.integers(len(rows), size=SAMPLES)].tolist()
        found = Summary(metric, drawn).estimate(metric.scores()[0])
        covered.append(found["low"] <= truth <= found["high"])
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize("count", [2, 3, 4, 5, 8])
def test_the_interval_of_a_few_samples_covers_the_truth(count):
    metric, rows, _ = mean_population(np.random.default_rng(1))
    random, truth = np.random.default_rng(count), value(metric, rows)
    drawn = (rows[random.integers(len(rows), size=count)].tolist() for _ in range(300))
    found = [Summary(metric, each).estimate(metric.scores()[0]) for each in drawn]
    coverage = np.mean([each["low"] <= truth <= each["high"] for each in found])
    print(f"coverage of {count} samples {coverage:.3f}")
    assert coverage >= 0.92


@pytest.mark.parametrize("spread", [0.05, 0.5, 20])
def test_the_interval_of_a_proportion_over_clusters_covers_the_truth(spread):
    """20 questions are each asked 10 times. With a small spread, a question's answers are all right or all wrong."""
    metric, random, covered = Metric("right", Options(), None), np.random.default_rng(5), []
    for _ in range(300):
        right = random.random((20, 10)) < random.beta(0.7 * spread, 1.3 * spread, size=(20, 1))
        found = Summary(metric, [(int(each), 1) for each in right.flat], [n // 10 for n in range(200)])
        estimate = found.estimate(metric.scores()[0])
        covered.append(estimate["low"] <= 0.35 <= estimate["high"])
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.92 <= np.mean(covered) <= 0.99


def test_equal_systems_are_told_apart_about_one_time_in_twenty(population, monkeypatch):
    monkeypatch.setattr(paired, "SWAPS", 199)  # The test's level does not depend on their number.
    metric, one, other = population
    # With every pair in both orders, the systems are exactly equal.
    first, second = np.concatenate([one, other]), np.concatenate([other, one])
    random, rates = np.random.default_rng(3), []
    for _ in range(TRIALS):
        drawn = random.integers(len(first), size=SAMPLES)
        sides = first[drawn], second[drawn]
        (found,) = differences(metric, *(side.tolist() for side in sides)).values()
        values = np.array([found.first, found.second])
        effects = np.array([Evidence.of(metric, Score(metric.name), (), side.tolist()).influence for side in sides])
        approximate = paired.normal_p_values(values, paired.swap_variances(values, effects, SAMPLES), 0, SAMPLES)[0, 1]
        rates.append([found.p_value <= 0.05, approximate <= 0.05, found.low <= 0 <= found.high])
    compare, leaderboard, coverage = np.mean(rates, axis=0)
    print(f"rejected by compare {compare:.3f}, by the leaderboard {leaderboard:.3f}; coverage {coverage:.3f}")
    assert 0.035 <= compare <= 0.065
    assert 0.035 <= leaderboard <= 0.065
    assert 0.93 <= coverage <= 0.97


def test_among_many_equal_systems_any_false_difference_is_rare():
    random, errors = np.random.default_rng(4), []
    for _ in range(400):
        right = (random.random((10, 300)) < random.random(300)).astype(float)
        values = right.mean(axis=1)
        variances = paired.swap_variances(values, (right - values[:, None]) / 300, 300)
        errors.append((paired.holm(paired.normal_p_values(values, variances, 1 / 300, 300)) < 0.05).any())
    assert 0 < np.mean(errors) <= 0.05


def test_holms_adjustment_on_a_worked_example():
    table = np.array([[1, 0.01, 0.04], [0.01, 1, 0.03], [0.04, 0.03, 1]])
    assert paired.holm(table) == pytest.approx(np.array([[1, 0.03, 0.06], [0.03, 1, 0.06], [0.06, 0.06, 1]]))
