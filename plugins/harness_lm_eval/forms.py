"""lm-eval's aggregations as arithmetic on rows, which gives intervals and paired tests, and needs no lm-eval."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

Row = Sequence[float]
VALUE = "value"
"""The form of a score whose aggregation is unknown. Each row only carries lm-eval's value, and a count of 1."""
SACREBLEU = ("bleu", "chrf", "chrf++", "ter")


@functools.cache
def sacrebleu_metric(form: str) -> Any:
    from sacrebleu import BLEU, CHRF, TER

    return CHRF(word_order=2) if form == "chrf++" else {"bleu": BLEU, "chrf": CHRF, "ter": TER}[form]()


def _sacrebleu(form: str, totals: Row) -> float:
    return float(sacrebleu_metric(form)._compute_score_from_stats(list(totals)).score)


def _f1(hits: float, gold: float, predicted: float) -> float:
    return 2 * hits / (gold + predicted) if hits else 0.0


def _by_class(rows: Sequence[Row]) -> list[tuple[int, int, int]]:
    """Return each class's hits, gold labels and predictions, from rows of (gold, predicted)."""
    pairs, gold, predicted = Counter(map(tuple, rows)), Counter[float](), Counter[float]()
    for (first, second), count in pairs.items():
        gold[first] += count
        predicted[second] += count
    return [(pairs[label, label], gold[label], predicted[label]) for label in sorted(gold | predicted)]


def _macro_f1(rows: Sequence[Row]) -> float:
    classes = _by_class(rows)
    return sum(_f1(*counts) for counts in classes) / len(classes)


def _weighted_f1(rows: Sequence[Row]) -> float:
    return sum(_f1(*counts) * counts[1] for counts in _by_class(rows)) / len(rows)


def _matthews(rows: Sequence[Row]) -> float:
    """Return Gorodkin's (2004) form for several classes. As in scikit-learn, it is 0 where it is undefined."""
    hits, gold, predicted = zip(*_by_class(rows), strict=True)

    def covariance(agreeing: int, first: Sequence[int], second: Sequence[int]) -> int:
        return agreeing * len(rows) - sum(a * b for a, b in zip(first, second, strict=True))

    spread = covariance(len(rows), gold, gold) * covariance(len(rows), predicted, predicted)
    return covariance(sum(hits), gold, predicted) / math.sqrt(spread) if spread else 0.0


FROM_SUMS: dict[str, Callable[[Row], float]] = {
    "mean": lambda totals: totals[0] / totals[1],
    "perplexity": lambda totals: math.exp(-totals[0] / totals[1]),
    "bits_per_byte": lambda totals: -totals[0] / totals[1] / math.log(2),
    "binary_f1": lambda totals: _f1(*totals),
    **{form: functools.partial(_sacrebleu, form) for form in SACREBLEU},
    VALUE: lambda totals: totals[0] / totals[1],
}
FROM_ROWS: dict[str, Callable[[Sequence[Row]], float]] = {
    "median": lambda rows: sorted(row[0] for row in rows)[len(rows) // 2],
    "macro_f1": _macro_f1,
    "weighted_f1": _weighted_f1,
    "matthews": _matthews,
}


def value_of(form: str, rows: Sequence[Row]) -> float:
    if form in FROM_ROWS:
        return FROM_ROWS[form](rows)
    return FROM_SUMS[form]([math.fsum(column) for column in zip(*rows, strict=True)])
