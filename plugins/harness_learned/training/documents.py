"""Documents to train on, less those by which the metrics are then judged."""

import dataclasses
import logging
import random
from collections.abc import Iterable, Iterator, Sequence

from pydantic import Field

from harness import Corpus, Sample
from harness_learned.english import sentences
from harness_learned.training.options import TrainingOptions
from harness_learned.training.overlap import Judged

_log = logging.getLogger("harness.learned")
_NEWS, _JUDGED_ON = "realsumm", ("summeval", "qags_cnndm", "qags_xsum")


class DocumentOptions(TrainingOptions):
    data: tuple[str, ...] = (_NEWS,)
    held_out: float = Field(0.15, gt=0, le=0.5)
    exclude: tuple[str, ...] = ()

    @property
    def excluded(self) -> tuple[str, ...]:
        has_news = any(name.partition(":")[0] == _NEWS for name in self.data)
        return (*self.exclude, *_JUDGED_ON * has_news)


def documents(corpora: Iterable[Corpus], exclude: Sequence[str]) -> list[Sample]:
    """One sample for each distinct source and good text. The outputs of a rated set are a system's, and are dropped."""
    found = {}
    for item in (item for corpus in corpora for item in corpus.items):
        sample = item.sample
        good = (*(() if item.human else sample.outputs), *sample.references[:1])
        if source := sample.source or sample.text:
            found[source, good] = dataclasses.replace(sample, source=source, outputs=good, references=())
    judged = Judged(exclude)
    kept = [each for (text, _), each in found.items() if not judged.shares_text(text)]
    if len(kept) < len(found):
        _log.info("left out %d of %d documents, which %s hold", len(found) - len(kept), len(found), ", ".join(exclude))
    return kept


def source_of(sample: Sample) -> str:
    return sample.source or ""


def passages(document: str, chance: random.Random, sizes: range) -> Iterator[list[str]]:
    """Runs of sentences, cut at random places. Each serves as a short document, which costs far less to learn from."""
    own = sentences(document)
    start = chance.randrange(min(sizes.start, max(1, len(own) - sizes.start)))
    yield own[start : (end := start + chance.choice(sizes))]
    while len(own) - end >= sizes.start:
        yield own[end : (end := end + chance.choice(sizes))]
