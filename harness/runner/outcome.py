"""What `run` returns, and what it raises when only part of the work could be done."""

from collections.abc import Mapping
from typing import Any

from harness.api.errors import HarnessError, RunError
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


def conclude(results: Results, failures: Mapping[str, HarnessError]) -> Results:
    if not failures:
        return results
    first = next(iter(failures.values()))
    if not results and len(failures) == 1:
        raise first
    raise PartialRunError(results, failures) from first
