"""Spearman's rho between a score and people, with length partialled out.

python -m benchmarks.partial SCORE RESULT..., where each RESULT is from `harness meta` on a set with one aspect
"""

import sys

import numpy as np
from scipy import stats

import harness


def partial(score: np.ndarray, human: np.ndarray, length: np.ndarray) -> float:
    precision = np.linalg.inv(stats.spearmanr(np.stack([score, human, length], axis=1)).statistic)
    return -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])


def main(score: str, *paths: str) -> None:
    for result in map(harness.load_result, paths):
        rows = [
            (sample["scores"][score], *line["human"].values(), sample["scores"]["length"])
            for sample, line in zip(result.samples(), result.statistics(), strict=True)
        ]
        columns = list(np.array(rows).T)
        low, high = stats.bootstrap(columns, partial, paired=True, n_resamples=1000, rng=0).confidence_interval
        print(f"{result.task.name}: {partial(*columns):.3f} [{low:.2f}, {high:.2f}]")


if __name__ == "__main__":
    main(*sys.argv[1:])
