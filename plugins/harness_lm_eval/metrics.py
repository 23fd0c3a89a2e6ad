"""The metrics that summarize the rows of an `lm-eval:` task, one for each score. The task itself gives the rows."""

import math
from collections.abc import Collection, Mapping, Sequence

from harness import InputError, Metric, Options, Resources, Score
from harness_lm_eval.catalogue import SERIES
from harness_lm_eval.forms import FROM_ROWS, FROM_SUMS, VALUE, Row

_OPEN_BOUNDS = dict.fromkeys(("perplexity", "bits_per_byte", "ter"), (0, math.inf))
"""JSON has no infinity, so these cannot be stored options."""


class ScoreOptions(Options):
    score: str = ""
    """lm-eval's name for the score, with its filter's."""
    form: str = "mean"
    higher_is_better: bool = True
    bounds: tuple[float, float] | None = None
    note: str = ""


class _OneScore(Metric):
    rows_from_task = True
    libraries = ("lm_eval", "datasets", "sacrebleu")
    options: ScoreOptions
    _forms: Collection[str]

    def __init__(self, name: str, options: ScoreOptions, resources: Resources) -> None:
        if not options.score or options.form not in self._forms:
            raise InputError(f"{name} holds the scores of an `lm-eval:` task, and cannot be used by itself.")
        super().__init__(name, options, resources)

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs",) if kind == "generate" else ("likelihoods",)

    def scores(self) -> Sequence[Score]:
        options = self.options
        bounds = options.bounds or _OPEN_BOUNDS.get(options.form)
        return [Score(self.name, options.higher_is_better, bounds, has_interval=options.form != VALUE)]

    def signature(self, score: str) -> Mapping[str, object]:
        return {"score": self.options.score, "form": self.options.form, "lm-eval": SERIES}

    def describe(self) -> Mapping[str, str]:
        return {"no_interval": self.options.note} if self.options.note else {}


class FromSums(_OneScore):
    _forms = FROM_SUMS

    def summarize(self, totals: Row) -> Mapping[str, float]:
        return {self.name: FROM_SUMS[self.options.form](totals)}

    def summarize_sample(self, row: Row) -> Mapping[str, float]:
        return {} if self.options.form == VALUE else self.summarize(row)


class FromRows(_OneScore):
    _forms = FROM_ROWS

    def summarize_rows(self, rows: Sequence[Row]) -> Mapping[str, float]:
        return {self.name: FROM_ROWS[self.options.form](rows)}
