"""Finds the preferences and the comments in a corpus."""

import itertools
import statistics
from collections import defaultdict
from dataclasses import dataclass

from harness import Corpus, InputError, Rated
from harness_learned.stories.corpus import text_of
from harness_learned.storyer.outputs import ASPECTS, HIGHEST_RATING, LOWEST_RATING

_ASPECT_NUMBERS = {
    spelling: number for number, names in enumerate(ASPECTS.items()) for spelling in (*names, str(number + 1))
}


@dataclass(frozen=True)
class Preference:
    prompt: str
    """Pairs with the same prompt stay on one side of the split."""
    better: str
    worse: str

    @property
    def stories(self) -> tuple[str, str]:
        return self.better, self.worse


@dataclass(frozen=True)
class Comment:
    story: str
    aspect: int
    """This is an index into ``ASPECTS``, counted from 0."""
    rating: float
    text: str


def preferences_in(corpus: Corpus) -> list[Preference]:
    """Return a set's pairs, or else every two stories for one input that are rated differently."""
    groups: dict[int, list[tuple[float, Rated]]] = defaultdict(list)
    for number, item in enumerate(corpus.items):
        if ratings := [rating for rating in item.human.values() if rating is not None]:
            groups[number // 2 if corpus.is_pairs else item.input].append((statistics.fmean(ratings), item))
    preferences = [
        Preference(better.sample.source or f"{corpus.name} {better.input}", better.sample.output, worse.sample.output)
        for group in groups.values()
        for (high, better), (low, worse) in itertools.permutations(group, 2)
        if high > low
    ]
    if not preferences:
        raise InputError(
            f"{corpus.name} has no input with two stories that people rated differently. --data takes a set as "
            "docs/meta.md defines one, whose `input` or `source` says which stories to compare."
        )
    return preferences


def comments_in(corpus: Corpus) -> list[Comment]:
    return [_comment(item, f"{corpus.name}: item {number}") for number, item in enumerate(corpus.items, 1)]


def _comment(item: Rated, place: str) -> Comment:
    row = {key.strip().lower(): str(value).strip() for key, value in item.sample.row.items() if value is not None}
    if missing := [column for column in ("aspect", "rating", "comment") if not row.get(column)]:
        raise InputError(f"{place} has no {missing[0]!r}. A row has the columns text, aspect, rating and comment.")
    if (aspect := _ASPECT_NUMBERS.get(row["aspect"].lower())) is None:
        raise InputError(f"{place}: the aspect {row['aspect']!r} is not 1 to 10, nor one of {', '.join(ASPECTS)}.")
    rating = row["rating"].replace(",", ".")
    if not (rating.replace(".", "", 1).isdecimal() and LOWEST_RATING <= float(rating) <= HIGHEST_RATING):
        raise InputError(f"{place}: the rating {row['rating']!r} is not from {LOWEST_RATING} to {HIGHEST_RATING}.")
    return Comment(text_of(item.sample), aspect, float(rating), row["comment"])
