"""A weighted sum of other metrics' scores, as `meta --fit` fitted it to people's ratings.

    blend = intercept + sum of weight * (score - mean) / deviation

Each score is first held within the limits that the file gives it.
"""

import functools
import logging
import statistics
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

from harness.api.errors import DataError, InputError, suggest
from harness.api.metric import Measurement, Metric, Score, TaskInfo
from harness.api.options import Options
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.digest import digest
from harness.result.blend import Blend, BlendPart, Formula, read_blend
from harness.result.differences import in_words, metric_differences, signature_fields
from harness.runner.grade import metric_signature
from harness.runner.measure import measure
from harness.runtime.metrics import BoundMetric, bind, check, choose
from harness.runtime.resources import MetricResources
from harness.runtime.session import Session
from harness.scoring.summarize import finite, values_of_each

_log = logging.getLogger(__name__)
_OUT_OF_RANGE = "have a part's score far outside what the blend was fitted to, which counts as its limit"
_ESSENTIAL = ("metric", "code", "model")
"""The fields of a signature with which a part is another metric. Others, such as a number of references, may vary."""


class BlendOptions(Options):
    file: str
    """A file that `meta --fit` wrote, or the name of a blend that comes with the harness."""


class BlendMetric(Metric):
    options: BlendOptions
    resources: MetricResources
    # A part may need the whole corpus, and keeps its own cache.
    batch_size = 2**20

    @property
    def flag_warnings(self) -> Mapping[str, str]:  # type: ignore[override]
        of_parts = {flag: words for each in self._distinct for flag, words in each.metric.flag_warnings.items()}
        return of_parts | {"out_of_range": _OUT_OF_RANGE}

    @functools.cached_property
    def _path(self) -> Path:
        name = self.options.file
        if not name.isidentifier() or Path(name).exists():
            return self.resources.data_file(name)
        shipped = {path.stem: path for path in Path(str(files("harness_weights")), "blends").glob("*.json")}
        if name not in shipped:
            raise DataError(f"{name} is neither a file nor one of our own blends. {suggest(name, shipped)}")
        return shipped[name]

    @property
    def _session(self) -> Session:
        return cast(Session, self.resources.shared)

    @functools.cached_property
    def _blend(self) -> Blend:
        return read_blend(self._path)

    @functools.cached_property
    def _metrics(self) -> dict[str, BoundMetric]:
        """The metric of each part. The file may be a stranger's, so they are trusted no more than a task file's."""
        distinct = {digest(part.metric): part.metric for part in self._blend.parts}
        if any(each.get("name") == self.name for each in distinct.values()):
            raise InputError(f"{self._path}: a blend cannot be a part of a blend. Fit one to all their parts.")
        bound = bind(self._session, choose(distinct.values(), self._path.parent), None)
        by_digest = dict(zip(distinct, bound, strict=True))
        return {part.score: by_digest[digest(part.metric)] for part in self._blend.parts}

    @property
    def _distinct(self) -> list[BoundMetric]:
        return list({each.label: each for each in self._metrics.values()}.values())

    def needs(self, kind: str) -> Collection[str]:
        return {"outputs", *(field for each in self._distinct for field in each.metric.needs(kind))}

    def scores(self) -> Sequence[Score]:
        aspects = list(self._blend.formulas)
        return [Score(self.name), *(Score(f"{self.name}.{aspect}") for aspect in aspects if aspects[1:])]

    def check(self, task: TaskInfo) -> None:
        check(self._distinct, task, self.needs(task.kind), self.resources.baselines)
        for part in self._blend.parts:
            bound, fitted = self._metrics[part.score], signature_fields(part.signature)
            now = signature_fields(metric_signature(bound, self._own_name(part), settings={}))
            if changed := next((key for key in _ESSENTIAL if fitted.get(key) != now.get(key)), None):
                raise InputError(
                    f"{self._path}: {part.score} was fitted with the {changed} {fitted.get(changed)}, and is now "
                    f"{now.get(changed)}. Fit the blend again."
                )
            for client in bound.models.named:
                self.resources.models.add(client, is_named=True)

    def _own_name(self, part: BlendPart) -> str:
        """Return the name that a part's score has in its metric, before any `as=`."""
        bound = self._metrics[part.score]
        names = {bound.shown(score.name): score.name for score in bound.metric.scores()}
        if part.score not in names:
            raise InputError(f"{self._path}: {bound.label} gives no score {part.score!r}. Fit the blend again.")
        return names[part.score]

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        predictions, parts = [Prediction(sample) for sample in batch], self._blend.parts
        measured = {each.label: measure(each, predictions, self._session) for each in self._distinct}
        columns = []
        for part in parts:
            bound, name = self._metrics[part.score], self._own_name(part)
            own = values_of_each(bound.metric, [each.row for each in measured[bound.label]])
            columns.append([finite(values.get(name)) for values in own])
            if changes := metric_differences(part.signature, metric_signature(bound, name)):
                _log.warning(
                    "%s: %s differs from when it was fitted, in %s.", self._path, part.score, in_words(changes)
                )
        for sample, values, *of_metrics in zip(batch, zip(*columns, strict=True), *measured.values(), strict=True):
            yield self._blended(sample, dict(zip((part.score for part in parts), values, strict=True)), of_metrics)

    def _blended(self, sample: Sample, values: Mapping[str, float | None], own: Sequence[Measurement]) -> Measurement:
        flags = {flag for each in own for flag in each.flags}
        lacking = [name for name, value in values.items() if value is None]
        if lacking and sample.output.strip():
            causes = filter(None, ((each.details or {}).get("error") for each in own if each.row is None))
            return Measurement(None, {"error": f"{lacking[0]}: {next(causes, 'it has no value')}"}, sorted(flags))
        measured = ((part, value) for part in self._blend.parts if (value := values[part.score]) is not None)
        if not all(part.low <= value <= part.high for part, value in measured):
            flags.add("out_of_range")
        aspects = [self._sum(formula, values) for formula in self._blend.formulas.values()]
        row = [statistics.fmean(aspects), *(aspects if aspects[1:] else ()), 1]
        return Measurement(row, dict(values), sorted(flags))

    def _sum(self, formula: Formula, values: Mapping[str, float | None]) -> float:
        total = formula.intercept
        for part in self._blend.parts:
            weight, value = formula.weights[part.score], values[part.score]
            # An empty output gets the worst of a part that cannot measure it.
            held = (part.low if weight > 0 else part.high) if value is None else min(max(value, part.low), part.high)
            total += weight * (held - part.mean) / part.deviation
        return total

    def signature(self, score: str) -> Mapping[str, object]:
        blend = self._blend
        parts = [metric_signature(self._metrics[part.score], self._own_name(part)) for part in blend.parts]
        weights = sorted({own["weights"] for own in map(signature_fields, parts) if "weights" in own})
        limits = [[part.low, part.high, part.mean, part.deviation] for part in blend.parts]
        return {
            "fit": digest([parts, limits, blend.model_dump(include={"formulas"})])[:12],
            "parts": [part.score for part in blend.parts],
            **({"weights": weights} if weights else {}),
        }

    def describe(self) -> Mapping[str, Any]:
        return self._blend.model_dump(include={"unit", "fitted_to"})
