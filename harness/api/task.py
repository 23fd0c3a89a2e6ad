"""The interface of a task: samples, and how a model answers them. YAML files and task providers both implement it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.api.metric import Measurement, Metric
from harness.api.resources import ModelClient
from harness.api.sample import Sample


@dataclass(frozen=True, slots=True)
class Prediction:
    """A sample with the model's answers filled in, and what happened on the way."""

    sample: Sample
    raw: tuple[str | None, ...] = ()
    """Each draw as the model wrote it, or None where it failed."""
    flags: tuple[str, ...] = ()
    """Labels that the result counts, and that the user is warned of."""
    error: str | None = None
    """The reason why a request failed. A sample with an error and no output is missing, and not wrong."""
    dropped_settings: frozenset[str] = frozenset()
    """The task's settings that the model did not take for some draw."""
    measurements: Mapping[str, Measurement] = field(default_factory=dict)
    """In a task that grades its own answers, the sample's row for each metric with ``rows_from_task``, by label."""

    @property
    def is_missing(self) -> bool:
        return self.error is not None and not self.sample.outputs


@dataclass(frozen=True, slots=True)
class Membership:
    """A task's place in a suite that its provider defines, such as a group of subjects with an average."""

    suite: str
    score: str | None = None
    """The score that is averaged. A suite whose members name none has no average."""
    size: int | None = None
    """The task's weight in a micro average. Without it, the tasks weigh the same."""


class Task:
    """A task that is made in Python. The harness does the rest: subsets, shards, the cache, metrics and the result."""

    name: str
    version: int = 1
    """Raise it when a change alters the scores, and neither the samples nor ``spec`` show that."""
    kind: str = "generate"
    """The kind of task.

    It is ``generate`` if ``predict`` fills in ``outputs``, and ``choice`` or ``likelihood`` if it fills in
    ``likelihoods``.
    """
    metrics: Sequence[str | Mapping[str, Any] | type[Metric]] = ()
    """They are read again after ``predict``, as is ``score``, for a task that learns its scores only by grading."""
    score: str | None = None
    """The main score. By default it is the first."""

    def spec(self) -> Mapping[str, Any]:
        """Return, as JSON-like data, all besides the samples that decides the scores. It is stored and signed."""
        return {}

    def load(self) -> Sequence[Sample]:
        """Return every sample, each with an id of its own, and always in the same order."""
        raise NotImplementedError

    def render(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        """Complete the samples that will be run. Override this if ``load`` gives only ids, groups and rows."""
        return samples

    def predict(self, samples: Sequence[Sample], model: ModelClient) -> Sequence[Prediction]:
        """Ask the model, with all requests in one call where that is possible, and return the samples in order."""
        raise NotImplementedError

    def memberships(self) -> Sequence[Membership]:
        """Return the provider's suites that it is in. This is asked when the run ends, also of a task that failed."""
        return ()

    def close(self) -> None:
        """Release processes and memory."""
