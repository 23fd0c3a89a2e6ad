"""Trains StoryER. A ranked pair goes with one comment, and their four losses are added:

    max(0, 0.3 - (preference of the better - that of the worse)), and the cross-entropies of the commented aspect,
    of its rating, and of the comment's tokens.

A few hundred stories cannot teach a head from nothing that way, so it starts as a probe on the frozen encoder.
"""

import itertools
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from pydantic import Field
from torch import Tensor
from tqdm import tqdm

from harness import Corpus, InputError
from harness_learned.stories.corpus import OverlapFilter
from harness_learned.stories.options import StoryOptions
from harness_learned.stories.text import story_of
from harness_learned.storyer import figures, outputs
from harness_learned.storyer.examples import Comment, Preference, comments_in, preferences_in
from harness_learned.storyer.outputs import ASPECTS, share_of
from harness_learned.storyer.reader import Reader
from harness_learned.training.data import corpus_named
from harness_learned.training.linear import ranker
from harness_learned.training.loop import Figures, Plan, Stage
from harness_learned.training.network import Network
from harness_learned.training.options import Backbone
from harness_learned.training.recipe import LoopRecipe

_MARGIN = 0.3
_MAX_HELD_OUT = 50
_MIN_COMMENTED = 4
_MAX_PROBED = 5000
_RIDGE_STORIES = 1500
"""The ridge penalty is this divided by the number of stories.

It and the next constant were chosen by cross-validation on the default pairs.
"""
_LENGTH_SCALE = 6
_PAIRS_PER_STORY = 3
_ENCODER_LR_SCALE = 0.1
"""The decoder must learn a new task, and the encoder must stay near what the probe was fitted to."""


class StoryErRecipeOptions(StoryOptions):
    backbone: Backbone = "hf:facebook/bart-base"
    data: tuple[str, ...] = Field(("storyer_pairs",), min_length=1)
    comment_data: tuple[str, ...] = ("storyer_comments",)
    examples: int = Field(220, ge=1, le=10**7)
    batch: int = Field(1, ge=1)
    held_out: float = Field(0.12, gt=0, le=0.25)
    passage: int = Field(1800, ge=100, le=100_000)


@dataclass(frozen=True)
class _Example:
    pair: Preference
    comment: Comment | None


class StoryErRecipe(LoopRecipe):
    options: StoryErRecipeOptions

    def corpora(self) -> list[Corpus]:
        return [*super().corpora(), *map(corpus_named, self.options.comment_data)]

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, rng, count = self.options, self.rng("examples"), len(self.options.data)
        overlap_filter = OverlapFilter(corpora, options.exclude)
        reader = Reader(Network(options, self.backbone, writes=True), options.passage)
        by_story, validation, test = self._pairs(corpora[:count], overlap_filter)
        train, held = self._comments(corpora[count:], overlap_filter, by_story) if options.comment_data else ([], [])
        train = rng.sample(train, min(len(train), options.examples))
        if not self.folder.checkpoint.exists():
            self._probe(reader, by_story, train)
        order = itertools.cycle(rng.sample(list(by_story.values()), len(by_story)))
        remarks = itertools.cycle(train or [None])
        examples = [_Example(rng.choice(next(order)), next(remarks)) for _ in range(options.examples)]

        def measure() -> Figures:
            of_comments = [figures.of_ratings(reader, held, train), figures.of_comments(reader, held)] if held else []
            return {k: v for group in (figures.of_preferences(reader, test), *of_comments) for k, v in group.items()}

        stage = Stage(
            "joint",
            examples,
            lambda batch: torch.stack([_loss(reader, example) for example in batch]).mean(),
            lambda example: sum(map(reader.size, example.pair.stories)),
            validation_loss=lambda: statistics.fmean(
                max(0, _MARGIN - margin) for margin in figures.margins(reader, validation)
            ),
        )
        facts = {**overlap_filter.facts, "caution": _caution(min(len(by_story), _MAX_PROBED), test, train, held)}
        return Plan(reader.network, [stage], measure, facts, start="probe", lr_scales={".encoder.": _ENCODER_LR_SCALE})

    def _pairs(
        self, corpora: Sequence[Corpus], overlap_filter: OverlapFilter
    ) -> tuple[dict[str, list[Preference]], list[Preference], list[Preference]]:
        """Return the training pairs by story, the pairs that choose a checkpoint, and those for the card's figures."""
        pairs = [
            pair
            for corpus in corpora
            for pair in overlap_filter.kept(corpus, preferences_in(corpus), lambda pair: pair.stories)
        ]
        blank = {text for text in _by_story(pairs) if not story_of(text)}
        pairs = [pair for pair in pairs if blank.isdisjoint(pair.stories)]
        train, validation, test = self.split_in_three(pairs, lambda pair: pair.prompt, _MAX_HELD_OUT)
        # A set that names no inputs may have one story on both sides.
        held = _by_story([*validation, *test]).keys()
        if not (train := [pair for pair in train if held.isdisjoint(pair.stories)]):
            raise InputError(
                f"{', '.join(self.options.data)}: no pair is left once some stories are held out. Add more."
            )
        return _by_story(train), validation, test

    def _comments(
        self, corpora: Sequence[Corpus], overlap_filter: OverlapFilter, ranked: Iterable[str]
    ) -> tuple[list[Comment], list[Comment]]:
        """Return the training and the held-out comments.

        They are far fewer than pairs, so twice the share is held out.
        """
        comments = [
            comment
            for corpus in corpora
            for comment in overlap_filter.kept(corpus, comments_in(corpus), lambda comment: [comment.story])
        ]
        openings = {text: story_of(text)[:2] for text in {comment.story for comment in comments}}
        if sum(map(bool, openings.values())) < _MIN_COMMENTED:
            raise InputError(
                f"{', '.join(self.options.comment_data)}: give comments on {_MIN_COMMENTED} stories or more."
            )
        train, held = self.split(
            [comment for comment in comments if openings[comment.story]],
            lambda comment: comment.story,
            _MAX_HELD_OUT,
            2,
        )
        seen = [story_of(text)[:2] for text in ranked]
        leaked = [comment for comment in held if openings[comment.story] in seen]
        return train + leaked, [comment for comment in held if openings[comment.story] not in seen]

    def _probe(self, reader: Reader, by_story: dict[str, list[Preference]], comments: Sequence[Comment]) -> None:
        """Fit the preference on the frozen encoder, and start ratings and confidences at their averages."""
        rng = self.rng("probe")
        drawn = rng.sample(list(by_story.values()), min(len(by_story), _MAX_PROBED))
        pairs = [pair for story_pairs in drawn for pair in rng.choices(story_pairs, k=_PAIRS_PER_STORY)]
        with reader.network.computing(is_training=False):
            features = {
                text: reader.features(text).cpu() for text in tqdm(_by_story(pairs), "probe", leave=False, disable=None)
            }
            stacked = torch.stack(list(features.values()))
            scale = 1 / stacked.std(0).clamp(min=1e-4)
            scale[-1] *= _LENGTH_SCALE
            differences = torch.stack([features[pair.better] - features[pair.worse] for pair in pairs]) * scale
            weights = torch.from_numpy(ranker(differences.numpy(), _RIDGE_STORIES / len(features))) * scale
            counts, head = Counter(comment.aspect for comment in comments), reader.head
            head.weight.zero_()[outputs.PREFERENCE] = weights
            head.bias[outputs.PREFERENCE] = -stacked.mean(0) @ weights
            head.bias[outputs.RATINGS] = (
                torch.tensor([0.5, *(share_of(comment.rating) for comment in comments)]).mean().logit()
            )
            head.bias[outputs.CONFIDENCES] = torch.tensor(
                [1.0 + counts[aspect] for aspect in range(len(ASPECTS))]
            ).log()


def _by_story(pairs: Sequence[Preference]) -> dict[str, list[Preference]]:
    """Group pairs by story. Drawing by story gives each about the same weight, however many pairs it is in."""
    by_story = defaultdict(list)
    for pair in pairs:
        by_story[pair.better].append(pair)
        by_story[pair.worse].append(pair)
    return by_story


def _loss(reader: Reader, example: _Example) -> Tensor:
    better, worse = (reader.logits(story)[outputs.PREFERENCE].sigmoid() for story in example.pair.stories)
    loss = (_MARGIN - (better - worse)).relu()
    if comment := example.comment:
        logits = reader.logits(comment.story)
        rating = logits[outputs.RATINGS][comment.aspect]
        loss = loss + torch.nn.functional.binary_cross_entropy_with_logits(
            rating, rating.new_tensor(share_of(comment.rating))
        )
        loss = loss - logits[outputs.CONFIDENCES].log_softmax(0)[comment.aspect] + reader.comment_nats([comment])[0]
    return loss


def _caution(ranked: int, pairs: Sequence[Preference], train: Sequence[Comment], held: Sequence[Comment]) -> str:
    def counted(comments: Sequence[Comment]) -> str:
        return f"{len(comments)} comments on {len({comment.story for comment in comments})} stories"

    return (
        f"The preference was learnt from {ranked} stories, and measured on {len(pairs)} pairs. Ratings, confidences "
        f"and comments were learnt from at most {counted(train)}, and measured on {counted(held)}. Trust them only "
        "as far as those figures beat the ones beside them, which ignore the story or have the wrong one. A comment "
        "may describe what the story does not hold."
    )
