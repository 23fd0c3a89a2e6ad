"""Finds the paraphrases and the human rankings in a corpus."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness import Corpus, InputError, Rated

MIN_GAP = 1
"""WMT counts a pair only if its ratings are 25 points apart, which is about one standard deviation."""
_WELL_RATED = 0.8
"""An output is well rated if it is this far up the scale in every aspect."""
Gaps = dict[tuple[str, str], float]
"""Maps two outputs to how far people put the first above the second."""


def _by_input(corpus: Corpus) -> list[list[Rated]]:
    groups = defaultdict(list)
    for item in corpus.items:
        groups[item.input].append(item)
    return list(groups.values())


def meanings_in(corpus: Corpus) -> list[tuple[str, list[str]]]:
    """Return groups of paraphrases.

    A group is an input's references and well-rated outputs, or an unrated source and its reference.
    """
    ratings = [rating for item in corpus.items for rating in item.human.values() if rating is not None] or [0]
    threshold = min(ratings) + _WELL_RATED * (max(ratings) - min(ratings))
    meanings = []
    for items in _by_input(corpus):
        sample = items[0].sample
        if items[0].human:
            more = [
                item.sample.output
                for item in items
                if all(v is not None and v >= threshold for v in item.human.values())
            ]
        else:
            more = [sample.source or ""] if len(sample.references) == 1 else []
        texts = list(dict.fromkeys(filter(str.strip, [*sample.references, *more])))
        meanings += [(texts[0], texts)] if len(texts) > 1 else []
    if not meanings:
        raise InputError(f"{corpus.name} has no paraphrases. A row needs two references, or a source and a reference.")
    return meanings


def rankings_in(corpus: Corpus) -> list[tuple[str, Gaps]]:
    """Return each input's reference, or else its source, with the gaps between its outputs."""
    ratings = [rating for item in corpus.items if (rating := _rating(item)) is not None]
    spread = statistics.pstdev(ratings) if ratings else 1
    rankings = []
    for items in _by_input(corpus):
        sample, gaps = items[0].sample, dict(_preferences(items) if corpus.is_pairs else _gaps(items, spread))
        if gaps and (anchor := next(iter(sample.references), sample.source)):
            rankings.append((anchor, gaps))
    if not rankings:
        raise InputError(
            f"{corpus.name} has no input with a reference or source and two outputs that people rated differently. "
            "--data takes a set as docs/meta.md defines one, and a file of paraphrases goes in paraphrase_data=FILE."
        )
    return rankings


def _rating(item: Rated) -> float | None:
    ratings = [each for each in item.human.values() if each is not None]
    return statistics.fmean(ratings) if ratings else None


def _preferences(items: Sequence[Rated]) -> Iterator[tuple[tuple[str, str], float]]:
    for pair in zip(items[::2], items[1::2], strict=True):
        worse, better = sorted(pair, key=lambda item: _rating(item) or 0)
        if _rating(worse) != _rating(better) and worse.sample.output != better.sample.output:
            yield (better.sample.output, worse.sample.output), MIN_GAP


def _gaps(items: Sequence[Rated], spread: float) -> Iterator[tuple[tuple[str, str], float]]:
    ratings = defaultdict(list)
    for item in (item for item in items if _rating(item) is not None):
        ratings[item.sample.output].append(_rating(item) or 0)
    means = {output: statistics.fmean(values) for output, values in ratings.items()}
    for better, worse in itertools.permutations(means, 2):
        if means[better] > means[worse]:
            yield (better, worse), (means[better] - means[worse]) / spread
