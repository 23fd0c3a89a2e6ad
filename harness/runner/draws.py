"""`maj@K` and `pass@K`, for any score that is right or wrong in each of several draws."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from harness.api.metric import Measurement, Metric, Score
from harness.api.task import Prediction
from harness.runner.measure import each_draw
from harness.scoring.summarize import values_of, values_of_each

DERIVED = re.compile(r"\.(?:maj|pass)@\d+\Z")
"""How the name of such a score ends."""


class OverDraws(Metric):
    """The scores that follow from one metric's verdicts on each draw. A row is their values, then 1."""

    def __init__(self, metric: Metric, predictions: Sequence[Prediction], draws: Sequence[Sequence[Measurement]]):
        super().__init__(metric.name, metric.options, metric.resources)
        self._metric, self._predictions = metric, predictions
        self._count = min((len(each.raw) for each in predictions if not each.is_missing), default=0)
        self._verdicts = []
        if self._count > 1 and not (metric.rows_from_task or metric.all_draws):
            self._verdicts = [values_of_each(metric, [each.row for each in own]) for own in draws]
        right_or_wrong = [score.name for score in metric.scores() if self._is_right_or_wrong(score)]
        self.bases = self._means_among(right_or_wrong, draws) if right_or_wrong else []
        """The metric's scores that these follow from."""

    def _is_right_or_wrong(self, score: Score) -> bool:
        values = {draw.get(score.name) for own in self._verdicts for draw in own if draw}
        is_a_share = score.higher_is_better and score.bounds in (None, (0, 1)) and not score.is_diagnostic
        return is_a_share and bool(values) and values <= {0, 1}

    def _means_among(self, names: list[str], draws: Sequence[Sequence[Measurement]]) -> list[str]:
        """Return the scores that are the mean of their verdicts. One draw's F1 is 0 or 1 too, but F1 is no mean."""
        rows = [[each.row for each in own if each.row is not None] for own in draws]
        parts = [*zip(rows, self._verdicts, strict=True), ([*chain(*rows)], [*chain(*self._verdicts)])]
        for own, verdicts in (part for part in parts if part[0]):
            whole, judged = values_of(self._metric, own), list(filter(None, verdicts))
            names = [
                e for e in names if not judged or math.isclose(whole.get(e) or 0, fmean(v[e] or 0 for v in judged))
            ]
        return names

    def suffixes(self) -> list[str]:
        return [f".maj@{self._count}", f".pass@{self._count}"]

    def scores(self) -> Sequence[Score]:
        return [Score(base + suffix, bounds=(0, 1)) for base in self.bases for suffix in self.suffixes()]

    def measurements(self) -> list[Measurement]:
        """Return each sample's row. One that has fewer than K verdicts has none, since fewer draws score less."""
        found = []
        for prediction, verdicts in zip(self._predictions, self._verdicts, strict=True):
            draws = [pair for pair in zip(each_draw(prediction), verdicts, strict=True) if pair[1]]
            if len(draws) < self._count:
                found.append(Measurement(None))
                continue
            votes = [self._metric.vote_key(sample) for sample, _ in draws[: self._count]]
            # Of answers with equally many votes the earliest wins, which favours neither right nor wrong ones.
            winners = [votes.index(vote) for vote, _ in Counter(v for v in votes if v is not None).most_common(1)]
            row: list[float] = []
            for base in self.bases:
                wrong = sum(not verdict[base] for _, verdict in draws)
                row.append(float(any(draws[winner][1][base] for winner in winners)))
                row.append(1 - math.comb(wrong, self._count) / math.comb(len(draws), self._count))
            found.append(Measurement((*row, 1)))
        return found
