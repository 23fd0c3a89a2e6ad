"""What `run` returns, and what it raises when only part of the work could be done."""

from collections.abc import Mapping
from typing import Any

from harness.api.errors import HarnessError, InputError, RunError
from harness.result.schema import Result


class Results(list[Result]):
    """One result for each task, in order."""

    def __init__(self) -> None:
        super().__init__()
        self.suites: list[dict[str, Any]] = []
        """The contents of each suite's `suite.json`, with its `path`."""


class PartialRunError(RunError):
    """Some work failed. ``results`` holds what was stored, and ``failures`` the error of each task."""

    def __init__(self, results: Results, failures: Mapping[str, HarnessError]) -> None:
        super().__init__("\n".join(f"{name}: {error}" for name, error in failures.items()))
        self.results = results
        self.failures = dict(failures)


def conclude(results: Results, failures: Mapping[str, HarnessError], max_missing: float | None = None) -> Results:
    """Return the results, unless some work failed or a score lacks more than ``max_missing`` of its samples."""
    failures = dict(failures)
    for result in results if max_missing is not None else ():
        name = result.task.name if result.task.spec else result.model.name
        if name not in failures and (error := _too_many_missing(result, max_missing or 0)):
            failures[name] = error
    if not failures:
        return results
    first = next(iter(failures.values()))
    if not results and len(failures) == 1:
        raise first
    raise PartialRunError(results, failures) from first


def check_max_missing(share: float | None) -> None:
    if share is not None and not 0 <= share <= 1:
        raise InputError(f"--max-missing is a share of the samples, from 0 to 1, such as 0.05; not {share}.")


def _too_many_missing(result: Result, share: float) -> RunError | None:
    total = result.counts["samples"]
    name, estimate = max(result.scores.items(), key=lambda score: score[1].missing, default=("", None))
    if estimate is None or estimate.missing / total <= share:
        return None
    return RunError(
        f"{name} is missing {estimate.missing} of {total} samples, which is over --max-missing {share:g}. The result "
        "is stored. The same command tries only those samples again; to accept it as it is, raise --max-missing."
    )
