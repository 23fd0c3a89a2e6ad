"""`fetch`: a task's data ahead of time, for a machine that will have no network."""

from collections.abc import Iterable
from pathlib import Path

from harness.api.errors import HarnessError, RunError
from harness.folders import PathLike, several
from harness.registry import registry
from harness.runtime.metrics import ChosenMetric
from harness.runtime.resources import MetricResources
from harness.runtime.session import Session
from harness.spec.datasets import fetch_dataset
from harness.spec.find import SuiteFile, find
from harness.spec.task import TaskFile


def fetch(tasks: PathLike | Iterable[PathLike]) -> list[Path]:
    """Put the data of tasks and suites into the data folder, and return the files that they read.

    All that can be had is fetched before a failure is raised.
    """
    found = [find(name) for name in several(tasks)]
    files = [task for each in found for task in (each.tasks if isinstance(each, SuiteFile) else [each])]
    paths: list[Path] = []
    failures: list[str] = []
    for file in files:
        if not isinstance(file, TaskFile):
            failures.append(
                f"{file}: a provider keeps its own data. To have it download that, run `harness validate {file}`."
            )
            continue
        try:
            paths += [*_datasets(file), *_data_of_metrics(file)]
        except HarnessError as error:
            failures.append(f"{file.spec.name}: {error}")
    if failures:
        raise RunError("\n".join(failures))
    return list(dict.fromkeys(paths))


def _datasets(file: TaskFile) -> list[Path]:
    shots = [form.spec.fewshot.dataset for form in (file, file.form_for_chat) if form.spec.fewshot]
    return [path for each in (file.spec.dataset, *shots) if each for path in fetch_dataset(each, file.folder)]


def _data_of_metrics(file: TaskFile) -> list[Path]:
    paths: list[Path] = []
    with Session(cache=False) as session:
        # A task's data can be fetched on a machine that lacks the plugin of one of its metrics.
        for selector in (each for each in file.metrics if not each.file and each.name in registry().names("metrics")):
            metric_class, _ = ChosenMetric(selector).find_class()
            paths += metric_class.prefetch_files(selector.options, MetricResources(session, selector.origin))
    return paths
