"""Documents to train on, less those by which the metrics are then judged."""

import dataclasses
import logging
import random
import re
from collections.abc import Iterable, Iterator, Sequence

from pydantic import Field

from harness import Corpus, Sample, read_corpus
from harness_learned.english import sentences
from harness_learned.training.options import TrainingOptions

_log = logging.getLogger("harness.learned")
_RUN_OF_WORDS = 8
_MOST_SHARED = 0.2
"""Reports of one event share a few quotations. Two copies of an article share most of their runs of words."""
_NEWS, _JUDGED_ON = "realsumm", ("summeval", "qags_cnndm", "qags_xsum")


class DocumentOptions(TrainingOptions):
    data: tuple[str, ...] = (_NEWS,)
    held_out: float = Field(0.15, gt=0, le=0.5)
    exclude: tuple[str, ...] = ()

    @property
    def excluded(self) -> tuple[str, ...]:
        has_news = any(name.partition(":")[0] == _NEWS for name in self.data)
        return (*self.exclude, *_JUDGED_ON * has_news)


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[at : at + _RUN_OF_WORDS]) for at in range(max(1, len(words) - _RUN_OF_WORDS + 1))}


def _is_new(runs: set[tuple[str, ...]], known: set[tuple[str, ...]]) -> bool:
    return len(runs & known) <= _MOST_SHARED * len(runs)


def documents(corpora: Iterable[Corpus], exclude: Sequence[str]) -> list[Sample]:
    """One sample for each distinct source and good text. The outputs of a rated set are a system's, and are dropped."""
    found = {}
    for item in (item for corpus in corpora for item in corpus.items):
        sample = item.sample
        good = (*(() if item.human else sample.outputs), *sample.references[:1])
        if source := sample.source or sample.text:
            found[source, good] = dataclasses.replace(sample, source=source, outputs=good, references=())
    banned = (item.sample for name in exclude for item in read_corpus(name).items)
    texts = {text for each in banned for text in (each.source, each.text, *each.references, *each.outputs) if text}
    known = {run for text in texts for run in _runs(text)}
    kept = [each for (text, _), each in found.items() if _is_new(_runs(text), known)]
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
