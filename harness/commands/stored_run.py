"""Measuring the samples of a stored run, as `rescore` and `merge` do."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import RunError
from harness.api.metric import TaskInfo
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.result.schema import SAMPLE_FACTS, Result
from harness.result.write import slug
from harness.runner.baselines import Baselines
from harness.runner.records import fields_of
from harness.runtime.client import Client
from harness.runtime.metrics import BoundMetric, ChosenMetric, bind, check
from harness.runtime.session import Session


def checked_metrics(
    session: Session, chosen: Sequence[ChosenMetric], result: Result, predictions: Sequence[Prediction]
) -> list[BoundMetric]:
    model: Any = _StoredModel(session, result)
    bound = bind(session, chosen, None if result.model.holds_outputs else lambda _: model)
    samples, draws = [each.sample for each in predictions], max(1, min(len(each.raw) for each in predictions))
    has_turns = result.task.provider or (result.task.spec or {}).get("turns")
    fields = fields_of(samples) | ({"turns"} if has_turns else set())
    check(bound, TaskInfo(result.task.kind, samples, draws), fields, stored_baselines(result, samples))
    return bound


def sample_facts(statistics: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [{key: line[key] for key in SAMPLE_FACTS if key in line} for line in statistics]


def results_folder(result: Result) -> Path:
    """Return the `<out>` of `<out>/<model>/<task>/<run>/`, or the default one for a run that was moved."""
    parents = result.path.absolute().parents
    in_place = len(parents) > 3 and parents[1].name == slug(result.task.name)
    return parents[3] if in_place else Path("results")


def stored_baselines(result: Result, samples: Sequence[Sample]) -> Baselines:
    # The ids past a limit are not stored. Row numbers are right for any task that has no `id`.
    rest = [Sample(id=str(number)) for number in range(len(samples), result.dataset.rows)]
    corpus = [*samples, *rest]
    if result.task.subset:
        is_numbered = not result.task.provider and "id" not in (result.task.spec or {})
        corpus = [Sample(id=str(number)) for number in range(result.dataset.rows)] if is_numbered else list(samples)
    return Baselines(samples, result.task.spec, corpus)


class _StoredModel:
    """The model under test, which is found again only if a metric has something new to ask of it."""

    def __init__(self, session: Session, result: Result) -> None:
        self._session = session
        self._result = result

    def describe(self) -> Mapping[str, Any]:
        return self._result.model.details

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    @functools.cached_property
    def _client(self) -> Client:
        client = self._session.stored_client(self._result.model, self._result.path, Path())
        if client.identity.revision != self._result.model.revision:
            raise RunError(f"{client.label} has changed since this run, so its answers would not belong to it.")
        return client
