"""Selects stories to train on, leaving out those on which the metrics are later evaluated."""

import logging
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from harness import Corpus, InputError, Sample
from harness_learned.stories.damage import MIN_SENTENCES
from harness_learned.stories.text import PASSAGE, Story, passages, story_of
from harness_learned.training.overlap import EvaluationTexts

_log = logging.getLogger("harness.learned")
Item = TypeVar("Item")
_BUNDLED = {"rocstories", "roc_train", "writingprompts", "manplts_negatives", "storyer_pairs", "storyer_comments"}
_EVALUATION_SETS = (
    *("hanna", "manplts_roc", "manplts_wp", "openmeva_roc", "openmeva_wp"),
    *("storyer_scary", "storyer_wp", "union_roc", "union_wp"),
)


class OverlapFilter:
    """Drops what overlaps ``exclude``, and also the bundled sets of rated stories if any corpus is a bundled one."""

    def __init__(self, corpora: Sequence[Corpus], exclude: Sequence[str]) -> None:
        has_bundled = any(corpus.name in _BUNDLED for corpus in corpora)
        self._names = [*exclude, *(_EVALUATION_SETS if has_bundled else ())]
        self._evaluation = EvaluationTexts(self._names)
        self._left_out: dict[str, int] = {}

    def kept(self, corpus: Corpus, items: Sequence[Item], texts: Callable[[Item], Iterable[str]]) -> list[Item]:
        evaluation = self._evaluation
        kept = [
            item
            for item in items
            if not any(evaluation.shares_opening(text) or evaluation.shares_text(text) for text in texts(item))
        ]
        self._left_out[corpus.name] = count = len(items) - len(kept)
        if count and not kept:
            raise InputError(
                f"all of {corpus.name} overlaps {', '.join(self._names)}, which are kept to judge by. "
                "The bundled ones are kept whenever bundled training data is used, so give your own alone."
            )
        if count:
            _log.info("%s: left out %d of %d, which overlap the sets to judge by", corpus.name, count, len(items))
        return kept

    @property
    def facts(self) -> Mapping[str, object]:
        return {"excluded": {"sets": self._names, "left_out": self._left_out}}


def text_of(sample: Sample) -> str:
    return " ".join(filter(None, (sample.source, sample.text, *(sample.outputs or sample.references)[:1])))


def good_stories(
    corpora: Sequence[Corpus], overlap_filter: OverlapFilter, count: int, rng: random.Random
) -> list[Story]:
    """Return up to ``count`` stories, in random order. A long story gives one of its passages."""
    if rated := [corpus.name for corpus in corpora if any(item.human for item in corpus.items)]:
        raise InputError(f"{rated[0]} holds rated outputs. --data takes good stories, such as a file of one a line.")
    texts: list[str] = []
    for corpus in corpora:
        texts += overlap_filter.kept(
            corpus, list(dict.fromkeys(text_of(item.sample) for item in corpus.items)), lambda t: [t]
        )
    stories: dict[str, Story] = {}
    short = 0
    for text in rng.sample(texts, len(texts)):
        if len(stories) == count:
            break
        if usable := [passage for passage in passages(story_of(text), PASSAGE) if len(passage) >= MIN_SENTENCES]:
            stories.setdefault(" ".join(story := rng.choice(usable)), story)
        short += not usable
    if corpora and not stories:
        raise InputError(
            f"{', '.join(corpus.name for corpus in corpora)}: no story is left that has {MIN_SENTENCES} sentences or "
            "more. A line of a text file is a whole story."
        )
    if short and len(stories) < count:
        _log.warning("%d of %d stories are skipped, having under %d sentences", short, len(texts), MIN_SENTENCES)
    return list(stories.values())
