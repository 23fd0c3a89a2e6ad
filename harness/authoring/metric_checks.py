"""The checks that every metric must pass for its intervals, shards and cached rows to be right."""

import dataclasses
import itertools
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from harness.api.errors import InputError, explain
from harness.api.metric import Metric, TaskInfo
from harness.api.sample import Sample
from harness.authoring.samples import Samples, for_each_kind
from harness.runner.baselines import Baselines
from harness.runtime.metrics import ChosenMetric, bind, check
from harness.runtime.rows import measured
from harness.runtime.session import Session
from harness.scoring.summarize import Row, is_additive, values_of

Rows = dict[str, Row | None]
_TOLERANCE = 1e-4
"""A model's arithmetic depends a little on what else is in its batch."""
_HAVE_A_RIGHT_ANSWER = {"references", "programs", "likelihoods"}


def metric_problems(session: Session, chosen: ChosenMetric) -> list[str]:
    """Return the problems that a metric shows on every kind of task that it accepts."""
    problems, refusals = list[str](), []
    kinds = for_each_kind(chosen.find_class()[0])
    for samples in kinds:
        try:
            trial = _Trial(session, chosen, samples)
        except InputError as error:
            refusals.append(error)
            continue
        try:
            problems.extend(trial.problems())
        except Exception as error:
            problems.append(f"it fails on a {samples.kind} task: {explain(error)}")
    if len(refusals) == len(kinds):
        raise refusals[0]
    return list(dict.fromkeys(problems))


class _Trial:
    def __init__(self, session: Session, chosen: ChosenMetric, samples: Samples) -> None:
        self._session, self._chosen, self._samples = session, chosen, samples
        self._metric = self._fresh(samples.every)

    def _fresh(self, corpus: Sequence[Sample]) -> Metric:
        bound = bind(self._session, [self._chosen], None)
        check(bound, TaskInfo(self._samples.kind, corpus), self._samples.fields, Baselines(corpus))
        return bound[0].metric

    def _rows(self, corpus: Sequence[Sample], batches: Sequence[Sequence[Sample]]) -> Rows:
        metric, found = self._fresh(corpus), {}
        metric.prepare(corpus)
        for batch in batches:
            for sample, each in zip(batch, measured(metric, batch), strict=True):
                found[sample.id] = (math.nan,) if "not_finite" in each.flags else each.row
        return found

    def problems(self) -> Iterator[str]:
        every = self._samples.every
        unreferenced = [dataclasses.replace(each, references=("",)) for each in every[:1] if each.references]
        for sample in (*every, *unreferenced):
            try:
                row = self._rows(every if sample in every else [sample], [[sample]])[sample.id]
            except Exception as error:
                if isinstance(error, InputError) and sample in unreferenced:
                    continue  # A fault of the data, which it may refuse.
                yield f"it fails on {_shown(sample)}: {explain(error)}"
                return
            if not all(map(math.isfinite, row or ())):
                yield f"it is not finite on {_shown(sample)}. Give the worst score, or None if there can be none"
                return
        rows = self._rows(every, [every])
        others = {
            "it is not deterministic": self._rows(every, [every]),
            "it depends on the order of the samples": self._rows(every[::-1], [every[::-1]]),
            "it depends on the batch": self._rows(every, [every[:1], every[1:4], every[4:]]),
        }
        for fault, other in others.items():
            for sample in (each for each in every if not _are_close(rows[each.id], other[each.id])):
                yield f"{fault}: {_shown(sample)} gave {rows[sample.id]} and then {other[sample.id]}"
                return
        yield from self._summary_problems(rows)

    def _summary_problems(self, rows: Rows) -> Iterator[str]:
        metric, samples = self._metric, self._samples
        good, bad, every = (
            [row for e in some if (row := rows[e.id])] for some in (samples.good, samples.bad, samples.every)
        )
        if not good or len(set(map(len, every))) > 1:
            yield "its rows differ in length" if good else "it gives None for ordinary samples"
            return
        whole, scores = values_of(metric, every), {score.name: score for score in metric.scores()}
        if not (whole.keys() & scores.keys() and all(math.isfinite(whole.get(name, 0)) for name in scores)):
            yield f"it declares {list(scores)}, and gives {dict(whole)}"
            return
        again = values_of(metric, every[::-1] * (2 if is_additive(metric) else 1))
        for name in (name for name in scores if not _are_close([whole.get(name, 0)], [again.get(name, 0)])):
            yield f"its statistics do not add up: {name} changes when the same rows come twice, or in another order"
        for values, score in itertools.product([whole, *(values_of(metric, [row]) for row in every)], scores.values()):
            low, high = score.bounds or (-math.inf, math.inf)
            if (value := values.get(score.name)) is not None and not low - 1e-6 <= value <= high + 1e-6:
                yield f"{score.name} leaves its bounds, {score.bounds}"
        if _HAVE_A_RIGHT_ANSWER & {*metric.needs(samples.kind)}:
            yield from self._direction_problems(values_of(metric, good), values_of(metric, bad))

    def _direction_problems(self, good: Mapping[str, float], bad: Mapping[str, float]) -> Iterator[str]:
        if good == bad:
            yield "right answers and wrong ones get the same scores"
        for score in (each for each in self._metric.scores() if each.name in good.keys() & bad.keys()):
            if (good[score.name] - bad[score.name]) * (1 if score.higher_is_better else -1) < 0:
                yield (
                    f"{score.name} declares higher_is_better={score.higher_is_better}, but right answers get "
                    f"{good[score.name]:.4g} and wrong ones {bad[score.name]:.4g}"
                )


def _shown(sample: Sample) -> str:
    if sample.references == ("",):
        return "an empty reference"
    return repr(textwrap.shorten(text, 40) if len(text := _text_of(sample)) > 40 else text)


def _text_of(sample: Sample) -> str:
    return next(iter((*sample.outputs, *sample.choices)), sample.text or "")


def _are_close(first: Row | None, second: Row | None) -> bool:
    if first is None or second is None or len(first) != len(second):
        return first == second
    return all(math.isclose(a, b, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE) for a, b in zip(first, second, strict=True))
