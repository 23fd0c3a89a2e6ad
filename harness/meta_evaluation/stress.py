"""`meta --stress`: metrics on good texts and on changed copies of them."""

import dataclasses
import logging
import random
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.api.metric import TaskInfo
from harness.api.perturbation import Perturbation
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.digest import digest
from harness.folders import PathLike, several
from harness.meta_evaluation.reactions import concluded
from harness.meta_evaluation.study import MOST_OUTPUTS, run_each, warn_if_trained_on, with_length
from harness.registry import registry
from harness.result.kinds import StressResult
from harness.result.schema import DatasetRecord, ModelRecord, TaskRecord
from harness.runner.baselines import Baselines
from harness.runner.outcome import Outcome
from harness.runner.steps import Header, Stopwatch, build_result, grade, store
from harness.runtime.metrics import ChosenMetric, MetricRef, bind, check
from harness.runtime.session import Session
from harness.spec.corpus import Corpus, read_corpus

_log = logging.getLogger(__name__)


def stress(
    texts: PathLike | Iterable[PathLike],
    metrics: MetricRef | Iterable[MetricRef],
    *,
    changes: str | Iterable[str] = (),
    limit: int | None = None,
    out: PathLike = "results",
    cache: bool = True,
    allow: Collection[str] = (),
) -> list[StressResult]:
    """Measure how often metrics notice damage to good texts, and how far harmless changes move them.

    Each of ``texts`` is a file, or a task or rated set whose references serve. ``changes`` are names from
    ``catalog("perturbations")``, by default all. ``limit`` keeps the first texts.
    """
    chosen = with_length(metrics, limit)
    names = list(map(str, several(changes))) or registry().names("perturbations")
    kinds = {name: registry().find("perturbations", name).load() for name in names}
    with Session(cache=cache, allow=allow) as session:
        trials = [_Trial(session, str(source), chosen, kinds, limit) for source in several(texts)]
        return [each for each in run_each(trials, out) if isinstance(each, StressResult)]


class _Trial:
    """One corpus with its metrics. Making one checks them, and loads no model."""

    def __init__(
        self,
        session: Session,
        source: str,
        chosen: Sequence[ChosenMetric],
        kinds: Mapping[str, type[Perturbation]],
        limit: int | None,
    ) -> None:
        self._session, self._source, self._corpus = session, source, read_corpus(source)
        self.name, good = self._corpus.name, _good_texts(self._corpus)
        self._spec = {"limit": limit, "changes": list(kinds)}
        if len(good[:limit]) * (1 + len(kinds)) > MOST_OUTPUTS:
            raise InputError(f"{self.name} makes over {MOST_OUTPUTS:,} texts to score. Take some, with --limit.")
        changes = {name: kind([each.output for each in good]) for name, kind in kinds.items()}
        self._samples, self._lines = zip(
            *(v for each in good[:limit] for v in _with_perturbed_copies(each, changes)), strict=True
        )
        damages = [name for name, kind in kinds.items() if not kind.is_harmless]
        if not any(line.get("change") in (damages or kinds) for line in self._lines):
            raise InputError(
                f"{self.name}: no damage suits its texts. Each line should be a story of three sentences or more."
            )
        fields = {"id", "row", "outputs", "references"}
        fields |= {key for key in ("source", "context") if all(getattr(each, key) for each in good)}
        self._metrics = bind(session, chosen, None)
        check(self._metrics, TaskInfo("generate", self._samples), fields, Baselines(self._samples))
        warn_if_trained_on(self.name, self._corpus.terms["files"], self._metrics)
        if unused := sorted(kinds.keys() - {line.get("change") for line in self._lines}):
            _log.info("%s: no text suits %s", self.name, ", ".join(unused))
        if any(each.output in each.references for each in good):
            for each in (each for each in self._metrics if "references" in each.metric.needs("generate")):
                _log.warning("%s: a good text is its own reference, so %s notices any edit", self.name, each.label)

    def run(self, out: Path) -> Outcome:
        fingerprint = digest([[each.outputs, each.references, each.source] for each in self._samples])
        task = TaskRecord(
            name=self.name, version=1, kind="stress", fingerprint=fingerprint, source=self._source, spec=self._spec
        )
        dataset = DatasetRecord(rows=len(self._samples), files=self._corpus.terms["files"])
        predictions = [Prediction(each, each.outputs) for each in self._samples]
        stopwatch = Stopwatch(self._session)
        grades = grade(self._session, task, self._metrics, predictions, self._lines)
        header = Header(task, dataset, ModelRecord(adapter="set", name="stress"))
        result = build_result(header, grades, stopwatch.circumstances(self._metrics))
        return store(concluded(self._lines, result, grades.sample_scores()), grades, out)


def _good_texts(corpus: Corpus) -> list[Sample]:
    """Return the distinct good texts as outputs. A text that has no reference is its own reference."""
    found: dict[str, Sample] = {}
    for item in corpus.items:
        sample = item.sample
        # A rated set's outputs are some system's, and need not be good.
        own = () if item.human else (*sample.outputs, sample.text or "")
        if text := next(filter(str.strip, (*own, *sample.references)), ""):
            sample = dataclasses.replace(sample, outputs=(text,), references=sample.references or (text,))
        elif not item.human and (text := sample.source or "").strip():
            sample = Sample(row=sample.row, outputs=(text,), references=(text,))
        else:
            continue
        found.setdefault(text, dataclasses.replace(sample, id=str(len(found)), group=None))
    if not found:
        raise InputError(f"{corpus.name} has no references to serve as good texts. Give a file of one story a line.")
    return list(found.values())


def _with_perturbed_copies(
    good: Sample, changes: Mapping[str, Perturbation]
) -> Iterator[tuple[Sample, dict[str, Any]]]:
    """Yield the good text and then each perturbed copy, each with its line in the statistics."""
    yield good, {}
    for name, change in changes.items():
        if (text := change.apply(good.output, random.Random(digest([name, good.output])))) != good.output:
            line = {"original": good.id, "change": name, "harmless": change.is_harmless}
            yield dataclasses.replace(good, id=f"{good.id}:{name}", outputs=(text,)), line
