"""Stories to train on, less those by which the metrics are then judged."""

import logging
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from harness import Corpus, InputError, Sample
from harness_learned.stories.damage import FEWEST_SENTENCES
from harness_learned.stories.text import PASSAGE, Story, passages, story_of
from harness_learned.training.overlap import Judged

_log = logging.getLogger("harness.learned")
Item = TypeVar("Item")
_BUNDLED = {"rocstories", "roc_train", "writingprompts", "manplts_negatives", "storyer_pairs", "storyer_comments"}
_JUDGED_ON = (
    *("hanna", "manplts_roc", "manplts_wp", "openmeva_roc", "openmeva_wp"),
    *("storyer_scary", "storyer_wp", "union_roc", "union_wp"),
)


class Sieve:
    """Drops what overlaps ``exclude``, and the bundled sets of rated stories if any corpus is a bundled one."""

    def __init__(self, corpora: Sequence[Corpus], exclude: Sequence[str]) -> None:
        self._names = [*exclude, *_JUDGED_ON * any(each.name in _BUNDLED for each in corpora)]
        self._judged = Judged(self._names)
        self._left_out: dict[str, int] = {}

    def kept(self, corpus: Corpus, items: Sequence[Item], texts: Callable[[Item], Iterable[str]]) -> list[Item]:
        judged = self._judged
        found = [e for e in items if not any(judged.shares_opening(t) or judged.shares_text(t) for t in texts(e))]
        self._left_out[corpus.name] = count = len(items) - len(found)
        if count and not found:
            raise InputError(
                f"all of {corpus.name} overlaps {', '.join(self._names)}, which are kept to judge by. "
                "The bundled ones are kept whenever bundled training data is used, so give your own alone."
            )
        if count:
            _log.info("%s: left out %d of %d, which overlap the sets to judge by", corpus.name, count, len(items))
        return found

    @property
    def facts(self) -> Mapping[str, object]:
        return {"excluded": {"sets": self._names, "left_out": self._left_out}}


def text_of(sample: Sample) -> str:
    return " ".join(filter(None, (sample.source, sample.text, *(sample.outputs or sample.references)[:1])))


def good_stories(corpora: Sequence[Corpus], sieve: Sieve, count: int, chance: random.Random) -> list[Story]:
    """Up to ``count``, in random order. A long story gives one of its passages."""
    for corpus in (each for each in corpora if any(item.human for item in each.items)):
        raise InputError(f"{corpus.name} holds rated outputs. --data takes good stories, such as a file of one a line.")
    texts: list[str] = []
    for corpus in corpora:
        texts += sieve.kept(corpus, list(dict.fromkeys(text_of(item.sample) for item in corpus.items)), lambda t: [t])
    found: dict[str, Story] = {}
    short = 0
    for text in chance.sample(texts, len(texts)):
        if len(found) == count:
            break
        if usable := [each for each in passages(story_of(text), PASSAGE) if len(each) >= FEWEST_SENTENCES]:
            found.setdefault(" ".join(story := chance.choice(usable)), story)
        short += not usable
    if corpora and not found:
        raise InputError(
            f"{', '.join(each.name for each in corpora)}: no story is left that has {FEWEST_SENTENCES} sentences or "
            "more. A line of a text file is a whole story."
        )
    if short and len(found) < count:
        _log.warning("%d of %d stories are skipped, having under %d sentences", short, len(texts), FEWEST_SENTENCES)
    return list(found.values())
