"""Training StoryER. A ranked pair goes with one comment, and their four losses are added:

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
from harness_learned.stories.corpus import Sieve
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
_MOST_HELD_OUT = 50
_FEWEST_COMMENTED = 4
_MOST_PROBED = 5000
_RIDGE_STORIES = 1500
"""Divided by the number of stories. This and the next were chosen by cross-validation on the default pairs."""
_LENGTH_SCALE = 6
_PAIRS_PER_STORY = 3
_ENCODER_RATE = 0.1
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
        options, chance, count = self.options, self.chance("examples"), len(self.options.data)
        sieve = Sieve(corpora, options.exclude)
        reader = Reader(Network(options, self.backbone, writes=True), options.passage)
        by_story, choosing, unseen = self._pairs(corpora[:count], sieve)
        taught, held = self._comments(corpora[count:], sieve, by_story) if options.comment_data else ([], [])
        taught = chance.sample(taught, min(len(taught), options.examples))
        if not self.folder.checkpoint.exists():
            self._probe(reader, by_story, taught)
        order = itertools.cycle(chance.sample(list(by_story.values()), len(by_story)))
        remarks = itertools.cycle(taught or [None])
        examples = [_Example(chance.choice(next(order)), next(remarks)) for _ in range(options.examples)]

        def measure() -> Figures:
            of_comments = [figures.of_ratings(reader, held, taught), figures.of_comments(reader, held)] if held else []
            return {k: v for some in (figures.of_preferences(reader, unseen), *of_comments) for k, v in some.items()}

        stage = Stage(
            "joint",
            examples,
            lambda batch: torch.stack([_loss(reader, each) for each in batch]).mean(),
            lambda each: sum(map(reader.size, each.pair.stories)),
            judge=lambda: statistics.fmean(max(0, _MARGIN - lead) for lead in figures.leads(reader, choosing)),
        )
        facts = {**sieve.facts, "caution": _caution(min(len(by_story), _MOST_PROBED), unseen, taught, held)}
        return Plan(reader.network, [stage], measure, facts, start="probe", rates={".encoder.": _ENCODER_RATE})

    def _pairs(
        self, corpora: Sequence[Corpus], sieve: Sieve
    ) -> tuple[dict[str, list[Preference]], list[Preference], list[Preference]]:
        """For training, by story; for choosing a checkpoint; and for the card."""
        pairs = [each for c in corpora for each in sieve.kept(c, preferences_in(c), lambda pair: pair.stories)]
        blank = {text for text in _by_story(pairs) if not story_of(text)}
        pairs = [each for each in pairs if blank.isdisjoint(each.stories)]
        taught, choosing, unseen = self.split_in_three(pairs, lambda each: each.prompt, _MOST_HELD_OUT)
        # A set that names no inputs may have one story on both sides.
        held = _by_story([*choosing, *unseen]).keys()
        if not (taught := [each for each in taught if held.isdisjoint(each.stories)]):
            raise InputError(
                f"{', '.join(self.options.data)}: no pair is left once some stories are held out. Add more."
            )
        return _by_story(taught), choosing, unseen

    def _comments(
        self, corpora: Sequence[Corpus], sieve: Sieve, ranked: Iterable[str]
    ) -> tuple[list[Comment], list[Comment]]:
        """For training and held out. Comments are far fewer than pairs, so twice the share is held out."""
        comments = [each for c in corpora for each in sieve.kept(c, comments_in(c), lambda comment: [comment.story])]
        openings = {text: story_of(text)[:2] for text in {each.story for each in comments}}
        if sum(map(bool, openings.values())) < _FEWEST_COMMENTED:
            raise InputError(
                f"{', '.join(self.options.comment_data)}: give comments on {_FEWEST_COMMENTED} stories or more."
            )
        taught, held = self.split([e for e in comments if openings[e.story]], lambda e: e.story, _MOST_HELD_OUT, 2)
        seen = [story_of(text)[:2] for text in ranked]
        return taught + [e for e in held if openings[e.story] in seen], [
            e for e in held if openings[e.story] not in seen
        ]

    def _probe(self, reader: Reader, by_story: dict[str, list[Preference]], comments: Sequence[Comment]) -> None:
        """Fits the preference. Ratings and confidences start at what is usual."""
        chance = self.chance("probe")
        drawn = chance.sample(list(by_story.values()), min(len(by_story), _MOST_PROBED))
        pairs = [each for own in drawn for each in chance.choices(own, k=_PAIRS_PER_STORY)]
        with reader.network.computing(is_training=False):
            found = {e: reader.features(e).cpu() for e in tqdm(_by_story(pairs), "probe", leave=False, disable=None)}
            every = torch.stack(list(found.values()))
            scale = 1 / every.std(0).clamp(min=1e-4)
            scale[-1] *= _LENGTH_SCALE
            leads = torch.stack([found[each.better] - found[each.worse] for each in pairs]) * scale
            weights = torch.from_numpy(ranker(leads.numpy(), _RIDGE_STORIES / len(found))) * scale
            counts, head = Counter(each.aspect for each in comments), reader.head
            head.weight.zero_()[outputs.PREFERENCE] = weights
            head.bias[outputs.PREFERENCE] = -every.mean(0) @ weights
            head.bias[outputs.RATINGS] = (
                torch.tensor([0.5, *(share_of(each.rating) for each in comments)]).mean().logit()
            )
            head.bias[outputs.CONFIDENCES] = torch.tensor([1.0 + counts[each] for each in range(len(ASPECTS))]).log()


def _by_story(pairs: Sequence[Preference]) -> dict[str, list[Preference]]:
    """Drawing by story gives each about the same weight, however many pairs it is in."""
    found = defaultdict(list)
    for each in pairs:
        found[each.better].append(each)
        found[each.worse].append(each)
    return found


def _loss(reader: Reader, example: _Example) -> Tensor:
    better, worse = (reader.logits(e)[outputs.PREFERENCE].sigmoid() for e in example.pair.stories)
    loss = (_MARGIN - (better - worse)).relu()
    if comment := example.comment:
        logits = reader.logits(comment.story)
        rating = logits[outputs.RATINGS][comment.aspect]
        loss = loss + torch.nn.functional.binary_cross_entropy_with_logits(
            rating, rating.new_tensor(share_of(comment.rating))
        )
        loss = loss - logits[outputs.CONFIDENCES].log_softmax(0)[comment.aspect] + reader.comment_nats([comment])[0]
    return loss


def _caution(ranked: int, pairs: Sequence[Preference], taught: Sequence[Comment], held: Sequence[Comment]) -> str:
    def counted(comments: Sequence[Comment]) -> str:
        return f"{len(comments)} comments on {len({each.story for each in comments})} stories"

    return (
        f"The preference was learnt from {ranked} stories, and measured on {len(pairs)} pairs. Ratings, confidences "
        f"and comments were learnt from at most {counted(taught)}, and measured on {counted(held)}. Trust them only "
        "as far as those figures beat the ones beside them, which ignore the story or have the wrong one. A comment "
        "may describe what the story does not hold."
    )
