"""How a piece of work ended, and what a command returns or raises when all of its work has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.api.errors import HarnessError, InputError, RunError
from harness.result.schema import Result, scores_frame


class Results(list[Result]):
    """One result for each task, in order."""

    def __init__(self) -> None:
        super().__init__()
        self.suites: list[dict[str, Any]] = []
        """The contents of each suite's `suite.json`, with its `path`."""

    def to_dict(self) -> dict[str, float | None]:
        """Return each score's value under a flat name such as `gsm8k/numeric_match`, and each suite's average."""
        pairs = [pair for result in self for pair in result.to_dict().items()]
        pairs += [(f"{suite['name']}/average", suite["value"]) for suite in self.suites if suite["average"] != "none"]
        if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise InputError(
                f"several results have the score {repeated[0]}. Use `to_dataframe`, or each one's `to_dict`."
            )
        return dict(pairs)

    def to_dataframe(self) -> Any:
        """Return a pandas DataFrame with a row for each score of each result, and a column for each tag."""
        return scores_frame(self)


class PartialRunError(RunError):
    """Some work failed. ``results`` holds what was stored, and ``failures`` the error of each task."""

    def __init__(self, results: Results, failures: Mapping[str, HarnessError]) -> None:
        names_by_error = defaultdict(list)
        for name, error in failures.items():
            names_by_error[str(error)].append(name)
        super().__init__("\n".join(f"{', '.join(names)}: {error}" for error, names in names_by_error.items()))
        self.results = results
        self.failures = dict(failures)


@dataclass(frozen=True)
class Outcome:
    """One task's stored result, or its error, or both if only some of its metrics failed."""

    name: str
    result: Result | None = None
    error: HarnessError | None = None

    @property
    def whole(self) -> Result | None:
        """The result, if nothing failed."""
        return None if self.error else self.result


def attempt(name: str, work: Callable[[], Outcome]) -> Outcome:
    """Do one task's work, so that its failure does not stop the others."""
    try:
        outcome = work()
    except HarnessError as error:
        return Outcome(name, error=error)
    return Outcome(name, outcome.result, outcome.error)


def collect(
    outcomes: Iterable[Outcome], max_missing: float | None = None, suites: Iterable[dict[str, Any]] = ()
) -> Results:
    """Return the results, unless some work failed or a score lacks more than ``max_missing`` of its samples."""
    results, failures = Results(), dict[str, HarnessError]()
    for outcome in outcomes:
        if outcome.result:
            results.append(outcome.result)
        if error := outcome.error or (outcome.result and _too_many_missing(outcome.result, max_missing)):
            failures[outcome.name] = error
    results.suites += suites
    if not failures:
        return results
    first = next(iter(failures.values()))
    if not results and len(failures) == 1:
        raise first
    raise PartialRunError(results, failures) from first


def check_max_missing(share: float | None) -> None:
    if share is not None and not 0 <= share <= 1:
        raise InputError(f"--max-missing is a share of the samples, from 0 to 1, such as 0.05; not {share}.")


def _too_many_missing(result: Result, share: float | None) -> RunError | None:
    total = result.counts["samples"]
    name, estimate = max(result.scores.items(), key=lambda score: score[1].missing, default=("", None))
    if share is None or estimate is None or estimate.missing / total <= share:
        return None
    return RunError(
        f"{name} is missing {estimate.missing} of {total} samples, which is over --max-missing {share:g}. The result "
        "is stored. The same command tries only those samples again; to accept it as it is, raise --max-missing."
    )
