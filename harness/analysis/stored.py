"""A stored result's rows, with the metrics that turn them into scores."""

import logging
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from harness.api.errors import HarnessError, InputError
from harness.api.metric import Metric, Score
from harness.api.options import Options
from harness.digest import digest
from harness.folders import PathLike
from harness.registry import registry
from harness.result.schema import RESULT, SUITE, MetricRecord, Result
from harness.runner.metrics import Chosen, bind
from harness.runner.session import Lender, Session
from harness.runner.summarize import Row, is_mean
from harness.spec.selector import Origin, Selector

_log = logging.getLogger(__name__)
Line = Mapping[str, Any]
Stored: TypeAlias = Result | PathLike


def stored_files(paths: Stored | Iterable[Stored], names: Sequence[str] = (RESULT, SUITE)) -> list[Path]:
    """The files that are named, and those below the folders that are, each once."""
    listed = [paths] if isinstance(paths, str | os.PathLike | Result) else paths
    given = [each.path if isinstance(each, Result) else Path(each).expanduser() for each in listed]
    below = {path: [path] if path.is_file() else sorted(f for f in _walk(path) if f.name in names) for path in given}
    for path in (path for path in given if not below[path]):
        if not (path.exists() and any(below.values())):
            raise InputError(f"there is no {RESULT} in or below {path}. Name a folder that runs were written to.")
        _log.warning("there is no %s in or below %s", RESULT, path)
    return list({os.path.realpath(file): file for files in below.values() for file in files}.values())


def _walk(folder: Path) -> Iterable[Path]:
    """Through links too, since that is how many people's folders are gathered."""
    seen = set()
    for parent, children, files in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            children.clear()
            continue
        seen.add(real)
        yield from (Path(parent, name) for name in files)


def _refuse_unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise InputError(f"cannot read the folder {error.filename}: {error.strerror}. Allow it, or move it away.")


def is_same(stored: float | None, found: float | None) -> bool:
    """Equal but for the order in which floats were added."""
    if stored is None or found is None:
        return stored is found
    return math.isclose(stored, found, rel_tol=1e-9, abs_tol=1e-12)


def chosen_again(record: MetricRecord, result: Result, custom: Sequence[type[Metric]], folder: Path) -> Chosen:
    """The metric that a result names. The file may be a stranger's, and is trusted no more than a task's."""
    origin = Origin(lambda *keys: ": ".join((str(result.path), f"metric {record.label}", *keys)), folder)
    made = next((each for each in custom if each.__name__ == record.name), None)
    return Chosen(Selector(record.name, record.options | {"as": record.label}, origin), made)


@dataclass(frozen=True)
class StoredMetric:
    metric: Metric
    label: str
    scores: Mapping[str, Score]
    """By their names in the result."""

    def rows(self, lines: Sequence[Line]) -> list[Row | None]:
        return [line["rows"][self.label] for line in lines]


class _Mean(Metric):
    """Stands in for a metric whose plugin is absent, and whose scores are plain means."""

    declared: Sequence[Score] = ()

    def scores(self) -> Sequence[Score]:
        return self.declared


class StoredMetrics:
    """Makes each metric once for any number of results. No model is loaded: only `summarize` is called."""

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
            if not record.is_mean or self._has_version_of(record):
                installed = self._installed(result, record)
                # A metric of the user's own may share its name with an installed one.
                if not record.is_mean or (is_mean(installed.metric) and list(installed.scores) == record.scores):
                    return installed
        except HarnessError as error:
            raise InputError(f"{error} Its rows can be read only by that metric's plugin.") from error
        mean = _Mean(record.name, Options(), Lender(self._session, Origin.user(record.name)))
        estimates = {name: result.scores[name] for name in record.scores}
        mean.declared = [Score(name, each.higher_is_better, each.bounds) for name, each in estimates.items()]
        return StoredMetric(mean, record.label, {score.name: score for score in mean.declared})

    def _has_version_of(self, record: MetricRecord) -> bool:
        if any(each.__name__ == record.name and each.version == record.version for each in self._custom):
            return True
        is_known = record.name in registry().names("metrics")
        return is_known and registry().find("metrics", record.name).load().version == record.version

    def _installed(self, result: Result, record: MetricRecord) -> StoredMetric:
        key = digest([record.name, record.label, record.options])
        if key not in self._made:
            [bound] = bind(self._session, [chosen_again(record, result, self._custom, Path())], None)
            scores = {bound.shown(score.name): score for score in bound.metric.scores()}
            self._made[key] = StoredMetric(bound.metric, record.label, scores)
        return self._made[key]
