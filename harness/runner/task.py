"""What the runner knows of a task beyond the public interface, so that it can check, sign and describe a run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.api.errors import InputError, UnsupportedError
from harness.api.sample import Sample
from harness.api.task import Task
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric
from harness.spec.task import without_credentials


@dataclass(frozen=True)
class Provenance:
    """What a result says of the rendered samples."""

    content: str
    """A hash of what is asked and how it is marked."""
    lines: Sequence[Mapping[str, Any]]
    """What the statistics say of each sample before it is measured."""
    fields: Collection[str]
    """The fields of ``Sample`` that the samples will have when they are answered."""
    files: Sequence[Mapping[str, Any]] = ()
    seeds: Mapping[str, int] = field(default_factory=dict)
    draws: int = 1
    """The fewest outputs that any sample will have."""
    is_uncut: bool = False
    """Stored outputs run past a stop string, so the scores do not compare with a model's."""
    record: Mapping[str, Any] = field(default_factory=dict)
    """More fields for the result's record of the task."""


class RunnableTask(Task):
    """A task together with its model, if it has one. Making it checks all that needs no data."""

    source: str | None
    """The name or path by which it was found."""

    def chosen_metrics(self) -> Sequence[ChosenMetric]:
        raise NotImplementedError

    def place(self, *keys: str) -> str:
        """Return where a key of the task stands, for a message."""
        raise NotImplementedError

    def provenance(self, samples: Sequence[Sample]) -> Provenance:
        """Describe the samples that ``render`` returned."""
        raise NotImplementedError


def check_model(model: Client, capability: str, task: str, remedy: str = "") -> None:
    """Refuse a model that lacks what a task needs of it, before anything runs."""
    try:
        model.check_capability(capability)
    except InputError as error:
        raise UnsupportedError(f"{task}: {error} {remedy}".rstrip()) from error


def stored_overrides(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the overrides as a result may hold them, without the passwords of URLs."""
    # A result records its metrics apart.
    return dict(without_credentials({key: value for key, value in overrides.items() if key != "metrics"}))
