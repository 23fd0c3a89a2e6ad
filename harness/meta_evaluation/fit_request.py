"""What `meta --fit` is asked for, checked before any metric runs."""

import itertools
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness.api.errors import InputError, suggest
from harness.api.sample import Sample
from harness.digest import digest
from harness.meta_evaluation.agreement import Panel
from harness.result.blend import read_blend
from harness.result.redact import without_secrets
from harness.result.write import check_writable
from harness.runtime.metrics import BoundMetric
from harness.spec.rated import share_inputs

_log = logging.getLogger(__name__)
BASELINE = "length"
FOLDS = 10
_MOST_SHARED = 0.1
_SHORTEST_TELLING_TEXT = 40
"""Two sets can have a shorter text in common by chance."""


class LoadedSet(Protocol):
    name: str
    level: str
    panel: Panel
    samples: list[Sample]
    metrics: list[BoundMetric]


@dataclass(frozen=True)
class FitRequest:
    path: Path
    metrics: Mapping[str, dict[str, Any]]
    """The metric of each score that may be a part."""
    is_chosen: bool
    aspects: Sequence[str]

    @classmethod
    def checked(cls, path: Path, sets: Sequence[LoadedSet], parts: Sequence[str], aspect: str | None) -> "FitRequest":
        check_writable(path.parent)
        if path.exists():
            try:
                read_blend(path)
            except InputError:
                raise InputError(f"{path} exists, and is no blend to replace. Choose another name.") from None
        for first, second in itertools.combinations(sets, 2):
            _check_apart(first, second)
        for rated_set in sets:
            _check_testable(rated_set)
        metrics: dict[str, dict[str, Any]] = {}
        for bound in (each for each in sets[0].metrics if each.label != BASELINE):
            scores = (bound.shown(score.name) for score in bound.metric.scores() if not score.is_diagnostic)
            metrics |= dict.fromkeys(scores, _as_named(bound, path.parent))
        if unknown := next((name for name in parts if name not in metrics), None):
            raise InputError(f"no metric gives a score {unknown!r} to blend. {suggest(unknown, metrics)}")
        chosen = {name: metrics[name] for name in parts} if parts else metrics
        return cls(path, chosen, bool(parts), _aspects(sets, aspect))


def _check_testable(rated_set: LoadedSet) -> None:
    if rated_set.panel.input_count < FOLDS:
        raise InputError(f"{rated_set.name} has under {FOLDS} inputs, which is too few to test a blend on.")
    if rated_set.level == "system":
        raise InputError(
            f"{rated_set.name} is judged by system, and every fold holds the same systems, so a fit would be tested "
            "on what it has seen. Add --level pooled or --level input."
        )


def _check_apart(first: LoadedSet, second: LoadedSet) -> None:
    def shared(key: Callable[[Sample], str | None]) -> float:
        one, other = (set(filter(None, map(key, each.samples))) for each in (first, second))
        return len(one & other) / (min(len(one), len(other)) or 1)

    def telling(text: str | None) -> str | None:
        return text if text and len(text) >= _SHORTEST_TELLING_TEXT else None

    names = f"{first.name} and {second.name}"
    if share_inputs(first.name, second.name) or shared(lambda each: digest([each.row, each.outputs])) > _MOST_SHARED:
        raise InputError(f"{names} share inputs, so neither can test a fit to the other. Name one.")
    share = max(shared(lambda each: telling(each.source)), shared(lambda each: telling(each.output)))
    if share > _MOST_SHARED:
        _log.warning("%s share %.0f%% of their texts, so the blend's figures may be too high.", names, 100 * share)


def _as_named(bound: BoundMetric, folder: Path) -> dict[str, Any]:
    """Return a metric as a file in ``folder`` would name it."""
    selector = bound.selector
    if selector.name == "blend":
        raise InputError("a blend cannot be a part of a blend. Name its metrics instead.")
    if not (bound.plugin or selector.file):
        raise InputError(f"a blend's file cannot name {selector.name}, an object. Give it as FILE.py:{selector.name}.")
    file = selector.file and os.path.relpath(Path(selector.file).expanduser().resolve(), folder.resolve())
    return {"name": f"{file}:{selector.name}" if file else selector.name, **without_secrets(selector.options)}


def _aspects(sets: Sequence[LoadedSet], named: str | None) -> list[str]:
    """Return the aspects to fit. A set that has only one gives that, whatever it is called."""
    every = [list(each.panel.human) for each in sets]
    several = [own for own in every if len(own) > 1]
    shared = [name for name in (several or every)[0] if all(name in own for own in several)]
    if named and named not in (shared if several else {own[0] for own in every}):
        raise InputError(f"the sets do not share an aspect {named!r}. {suggest(named, shared)}")
    if not named and several and not (shared and len(several) == len(every)):
        raise InputError(f"the sets are rated on different aspects. Choose one with --aspect. {suggest('', shared)}")
    aspects = [named] if named else shared
    for rated_set, own in zip(sets, every, strict=True):
        if aspects[0] not in own:
            _log.warning("%s is rated only on %s, which the fit takes for %s.", rated_set.name, own[0], aspects[0])
    return aspects
