"""`meta --fit`: a ridge blend of scores, fitted to people's ratings and judged on outputs that it has not seen."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.api.errors import RunError
from harness.meta_evaluation.agreement import Panel, p_value
from harness.meta_evaluation.fit_request import BASELINE, FOLDS, FitRequest
from harness.result.blend import Blend, BlendAgreement, BlendPart, FittedSet, Formula
from harness.result.kinds import MetaResult
from harness.stats import regression
from harness.stats.intervals import SEED, Array
from harness.stats.paired import LEVEL

_log = logging.getLogger(__name__)
Mask = NDArray[np.bool_]


class _Outputs:
    """The rated outputs of all the sets, as the rows of one table."""

    def __init__(self, results: Sequence[MetaResult], request: FitRequest) -> None:
        self.results = results
        lines = [list(result.statistics()) for result in results]
        self.panels = [Panel(own, is_pairs=r.task.kind == "preferences") for r, own in zip(results, lines, strict=True)]
        scores = [record["scores"] for result in results for record in result.samples()]
        columns = {name: np.array([each.get(name) for each in scores], dtype=float) for name in request.metrics}
        self.sets = np.repeat(np.arange(len(results)), list(map(len, lines)))
        self.names = [name for name, column in columns.items() if self._is_usable(name, column, request)]
        if not self.names:
            raise RunError("no score varies in every set, so there is nothing to blend.")
        self.parts = np.column_stack([columns[name] for name in self.names])
        self.lengths = np.array([each.get(BASELINE) for each in scores], dtype=float)
        self.folds = np.concatenate([_folds(own) for own in lines])
        within = np.concatenate([_compared_within(result, own) for result, own in zip(results, lines, strict=True)])
        self.groups = self.sets * len(self.sets) + within

    def _is_usable(self, name: str, column: Array, request: FitRequest) -> bool:
        has_values = all(np.isfinite(column[self.sets == number]).any() for number in range(len(self.results)))
        if has_values and np.ptp(regression.fences(column[np.isfinite(column)])):
            return True
        if request.is_chosen or np.isfinite(column).any():
            _log.warning("%s is left out of the blend, since a set lacks it or it hardly varies.", name)
        return False

    def ratings(self, aspect: str) -> Array:
        return np.concatenate([panel.human[_own_aspect(panel, aspect)] for panel in self.panels])


def _own_aspect(panel: Panel, aspect: str) -> str:
    return aspect if aspect in panel.human else next(iter(panel.human))


def _folds(lines: Sequence[Mapping[str, Any]]) -> NDArray[np.int64]:
    """Deal out whole inputs, so that no output is predicted by a fit to another output for the same input."""
    inputs = np.array([line["input"] for line in lines])
    folds: NDArray[np.int64] = (np.random.RandomState(SEED).permutation(inputs.max() + 1) % FOLDS)[inputs]
    return folds


def _compared_within(result: MetaResult, lines: Sequence[Mapping[str, Any]]) -> NDArray[np.int64]:
    """Number the groups within which outputs are compared: pairs, inputs or the whole set. The fit is to those gaps."""
    if result.task.kind == "preferences":
        return np.arange(len(lines)) // 2
    return np.array([line["input"] * (result.level == "input") for line in lines])


@dataclass(frozen=True)
class _Scale:
    """What makes the parts comparable."""

    low: Array
    high: Array
    mean: Array
    deviation: Array

    @classmethod
    def of(cls, parts: Array) -> "_Scale":
        parts = parts[np.isfinite(parts).all(axis=1)]
        if len(parts) < FOLDS:
            raise RunError("too few outputs have every part's score. Leave out the part that is missing, with --part.")
        held = parts.clip(*(fences := regression.fences(parts)))
        return cls(*fences, held.mean(axis=0), np.where(np.ptp(held, axis=0) > 0, held.std(axis=0), 1))

    def applied(self, parts: Array) -> Array:
        scaled: Array = (parts.clip(self.low, self.high) - self.mean) / self.deviation
        return scaled


def _slopes(outputs: _Outputs, scaled: Array, ratings: Array, rows: Mask) -> Array:
    """Fit to some rows. Each set's ratings are put on one scale, and each set weighs the same."""
    rows = rows & np.isfinite(scaled).all(axis=1) & np.isfinite(ratings)
    if not rows.any():
        raise RunError("no rated output has every part's score. Leave out the part that is missing, with --part.")
    sets, groups = outputs.sets[rows], outputs.groups[rows]
    target, weights = regression.centred(ratings[rows], groups), np.ones(len(sets))
    for own in (sets == number for number in np.unique(sets)):
        target[own] /= ratings[rows][own].std() or 1
        weights[own] = len(sets) / len(np.unique(sets)) / own.sum()
    return regression.ridge(regression.centred(scaled[rows], groups), target, weights)


def _held_out(outputs: _Outputs, ratings: Array, splits: NDArray[np.int64]) -> Array:
    """Return each output's blend by a fit that has seen nothing of its split, not even the parts' scale."""
    predictions = np.empty(len(ratings))
    for own in (splits == split for split in np.unique(splits)):
        scaled = _Scale.of(outputs.parts[~own]).applied(outputs.parts)
        predictions[own] = scaled[own] @ _slopes(outputs, scaled, ratings, ~own)
    return predictions


def _agreement(
    outputs: _Outputs, number: int, aspect: str, held_out: Literal["inputs", "set"], predictions: Array
) -> BlendAgreement:
    result, panel, own = outputs.results[number], outputs.panels[number], outputs.sets == number
    aspect = _own_aspect(panel, aspect)

    def draws(values: Array) -> Array:
        """All scores are judged on the same outputs: those that have a blend."""
        shared = np.where(np.isfinite(predictions[own]), values[own], np.nan)
        return panel.agreement(shared, aspect, result.level)[0][result.coefficient]

    def tested(gaps: Array) -> float | None:
        return None if panel.interval(gaps).low is None else p_value(gaps)

    signs = [1 if result.scores[name].higher_is_better else -1 for name in outputs.names]
    singles = dict(zip(outputs.names, map(draws, (outputs.parts * signs).T), strict=True))
    best = max(singles, key=lambda name: np.nan_to_num(singles[name][0], nan=-1))
    gaps = (blend := draws(predictions)) - singles[best]
    found, difference = panel.interval(blend), panel.interval(gaps)
    p_of_best = tested(gaps)
    verdict: Any = "no better" if p_of_best is None or p_of_best >= LEVEL else "better" if gaps[0] > 0 else "worse"
    # People may prefer longer outputs or shorter ones, so the blend has to beat both guesses.
    length = draws(outputs.lengths)
    over_length = blend - max(length, draws(-outputs.lengths), key=lambda each: each[0])
    p_of_length = tested(over_length)
    # By chance, a score wins half of the pairs.
    chance = 0.5 if result.coefficient == "accuracy" else 0
    return BlendAgreement(
        set=result.task.name,
        aspect=aspect,
        held_out=held_out,
        level=result.level,
        coefficient=result.coefficient,
        n=int((np.isfinite(predictions[own]) & np.isfinite(panel.human[aspect])).sum()),
        blend=found,
        best_part=best,
        best=panel.interval(singles[best]),
        length=panel.interval(length),
        beats_length=None if p_of_length is None else bool(p_of_length < LEVEL and over_length[0] > 0),
        difference=difference,
        p_value=p_of_best,
        verdict="no agreement" if found.low is None or found.low <= chance else verdict,
    )


def _formula(outputs: _Outputs, scaled: Array, ratings: Array, *, has_own_scale: bool) -> Formula:
    rows = np.isfinite(scaled).all(axis=1) & np.isfinite(ratings)
    weights, intercept = _slopes(outputs, scaled, ratings, rows), 0
    if has_own_scale:
        weights = weights * ratings[rows].std()
        intercept = (ratings[rows] - scaled[rows] @ weights).mean()
    return Formula(intercept=intercept, weights=dict(zip(outputs.names, weights, strict=True)))


def fitted(results: Sequence[MetaResult], request: FitRequest) -> Blend:
    outputs = _Outputs(results, request)
    scale, formulas, agreement = _Scale.of(outputs.parts), {}, []
    has_own_scale = len(results) == 1 and results[0].task.kind != "preferences"
    splits: dict[Any, NDArray[np.int64]] = {"inputs": outputs.folds} | ({"set": outputs.sets} if results[1:] else {})
    scaled = scale.applied(outputs.parts)
    for aspect in request.aspects:
        ratings = outputs.ratings(aspect)
        formulas[aspect] = _formula(outputs, scaled, ratings, has_own_scale=has_own_scale)
        for held_out, split in splits.items():
            predictions = _held_out(outputs, ratings, split)
            agreement += [_agreement(outputs, n, aspect, held_out, predictions) for n in range(len(results))]
    parts = [
        BlendPart(
            score=name,
            metric=request.metrics[name],
            signature=results[0].scores[name].signature.rpartition("|task:")[0],
            **{key: values[index] for key, values in vars(scale).items()},
        )
        for index, name in enumerate(outputs.names)
    ]
    return Blend(
        schema_version=1,
        kind="blend",
        unit="the set's own rating scale" if has_own_scale else "standard deviations of people's ratings, from 0",
        formulas=formulas,
        parts=parts,
        fitted_to=[
            FittedSet(name=each.task.name, files=[{"sha256": file["sha256"]} for file in each.dataset.files])
            for each in results
        ],
        agreement=agreement,
    )
