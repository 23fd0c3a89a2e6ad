"""A stored result's rows, with the metrics that turn them into scores."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.api.errors import DataError, HarnessError, InputError
from harness.api.metric import Metric, Score
from harness.api.options import Options
from harness.digest import digest
from harness.registry import registry
from harness.result.schema import MetricRecord, Result
from harness.runtime.metrics import ChosenMetric, bind
from harness.runtime.resources import MetricResources
from harness.runtime.session import Session
from harness.scoring.recompute import StoredMetric
from harness.scoring.summarize import is_mean
from harness.spec.selector import Origin, Selector


def chosen_again(record: MetricRecord, result: Result, custom: Sequence[type[Metric]], folder: Path) -> ChosenMetric:
    """Return the metric that a result names. The file may be a stranger's, and is trusted no more than a task's."""
    origin = Origin(lambda *keys: ": ".join((str(result.path), f"metric {record.label}", *keys)), folder)
    made = next((each for each in custom if each.__name__ == record.name), None)
    return ChosenMetric(Selector(record.name, record.options | {"as": record.label}, origin, record.file), made)


class _Mean(Metric):
    """A stand-in for a metric whose plugin is absent, and whose scores are plain means."""

    declared: Sequence[Score] = ()

    def scores(self) -> Sequence[Score]:
        return self.declared


class StoredMetrics:
    """The metrics of stored results, each made once. No model is loaded, because only `summarize` is called."""

    def __init__(self, custom: Iterable[type[Metric]] = ()) -> None:
        self._custom = list(custom)
        self._session = Session(cache=False)
        self._made: dict[str, StoredMetric] = {}

    def of_score(self, result: Result, score: str) -> StoredMetric:
        record = next((each for each in result.metrics if score in each.scores), None)
        if record is None:
            raise InputError(f"{result.path}: none of its metrics gives its score {score!r}.")
        return self.of(result, record)

    def of(self, result: Result, record: MetricRecord) -> StoredMetric:
        try:
            if not record.is_mean or (not record.derived_from and self._has_version_of(record)):
                installed = self._installed(result, record)
                # A metric of the user's own may share its name with an installed one.
                if not record.is_mean or (is_mean(installed.metric) and list(installed.scores) == record.scores):
                    return installed
        except HarnessError as error:
            # A mean can be checked without a data file that its plugin would read.
            if not (record.is_mean and isinstance(error, DataError)):
                raise InputError(f"{error} Its rows can be read only by that metric's plugin.") from error
        mean = _Mean(record.name, Options(), MetricResources(self._session, Origin.user(record.name)))
        estimates = {name: result.scores[name] for name in record.scores}
        mean.declared = [Score(name, each.higher_is_better, each.bounds) for name, each in estimates.items()]
        return StoredMetric(mean, record.label, {score.name: score for score in mean.declared})

    def _has_version_of(self, record: MetricRecord) -> bool:
        if any(each.__name__ == record.name and each.version == record.version for each in self._custom):
            return True
        is_known = not record.file and record.name in registry().names("metrics")
        return is_known and registry().find("metrics", record.name).load().version == record.version

    def _installed(self, result: Result, record: MetricRecord) -> StoredMetric:
        key = digest([record.name, record.label, record.options, record.file])
        if key not in self._made:
            [bound] = bind(self._session, [chosen_again(record, result, self._custom, Path())], None)
            scores = {bound.shown(score.name): score for score in bound.metric.scores()}
            self._made[key] = StoredMetric(bound.metric, record.label, scores)
        return self._made[key]
