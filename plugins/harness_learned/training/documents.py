"""Selects documents to train on, leaving out those on which the metrics are later evaluated."""

import dataclasses
import logging
import random
from collections.abc import Iterable, Iterator, Sequence

from pydantic import Field

from harness import Corpus, Sample
from harness_learned.english import sentences
from harness_learned.training.options import TrainingOptions
from harness_learned.training.overlap import EvaluationTexts

_log = logging.getLogger("harness.learned")
_NEWS, _EVALUATION_SETS = "realsumm", ("summeval", "qags_cnndm", "qags_xsum")


class DocumentOptions(TrainingOptions):
    data: tuple[str, ...] = (_NEWS,)
    held_out: float = Field(0.15, gt=0, le=0.5)
    exclude: tuple[str, ...] = ()

    @property
    def excluded(self) -> tuple[str, ...]:
        has_news = any(name.partition(":")[0] == _NEWS for name in self.data)
        return (*self.exclude, *_EVALUATION_SETS) if has_news else self.exclude


def documents(corpora: Iterable[Corpus], exclude: Sequence[str]) -> list[Sample]:
    """Return one sample for each distinct source and good text.

    The outputs of a rated set are a system's, and are dropped.
    """
    distinct = {}
    for item in (item for corpus in corpora for item in corpus.items):
        sample = item.sample
        good = (*(() if item.human else sample.outputs), *sample.references[:1])
        if source := sample.source or sample.text:
            distinct[source, good] = dataclasses.replace(sample, source=source, outputs=good, references=())
    evaluation = EvaluationTexts(exclude)
    kept = [document for (text, _), document in distinct.items() if not evaluation.shares_text(text)]
    if len(kept) < len(distinct):
        _log.info(
            "left out %d of %d documents, which %s hold", len(distinct) - len(kept), len(distinct), ", ".join(exclude)
        )
    return kept


def source_of(sample: Sample) -> str:
    return sample.source or ""


def passages(document: str, rng: random.Random, sizes: range) -> Iterator[list[str]]:
    """Yield runs of sentences, cut at random places.

    Each serves as a short document, which costs far less to learn from.
    """
    split = sentences(document)
    start = rng.randrange(min(sizes.start, max(1, len(split) - sizes.start)))
    yield split[start : (end := start + rng.choice(sizes))]
    while len(split) - end >= sizes.start:
        yield split[end : (end := end + rng.choice(sizes))]
