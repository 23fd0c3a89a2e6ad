"""Training MANPLTS's classifier, on our own pipeline's negatives and on any that are given."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness import Corpus, InputError
from harness_learned.damage import antonyms_in
from harness_learned.manplts.options import RELEASED, ManpltsRecipeOptions
from harness_learned.manplts.pipeline import GENERATOR_TIME, Pipeline
from harness_learned.stories import classifier
from harness_learned.stories.classifier import MOST_HELD_OUT
from harness_learned.stories.corpus import Sieve, text_of
from harness_learned.stories.text import PASSAGE, Story, passages, story_of
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Plan, Stage
from harness_learned.training.network import Network
from harness_learned.training.recipe import LoopRecipe

_Contrast = Sequence[Story]
"""A good story, then its negatives."""
_SHARED_SENTENCES = 3


class ManpltsRecipe(LoopRecipe):
    options: ManpltsRecipeOptions

    def corpora(self) -> list[Corpus]:
        more = [*self.options.negative_data, *filter(None, [self.options.antonyms] if self.options.data else [])]
        return [*super().corpora(), *map(corpus_named, more)]

    def also_seen(self, corpora: Sequence[Corpus]) -> list[str]:
        return ["rocstories"] * any(each.name == RELEASED for each in corpora)

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, chance = self.options, self.chance("examples")
        own, given = len(options.data), len(options.data) + len(options.negative_data)
        network, sieve = Network(options, self.backbone, outputs=1), Sieve(corpora, options.exclude)
        released = [each for corpus in corpora[own:given] for each in _ranked_in(corpus, sieve)]
        made = Pipeline(self, options, corpora[:own]).negatives(sieve, antonyms_in(corpora[given:])) if own else {}
        texts = [[each["story"], *each["negatives"]] for each in made.get("stories", ())]
        facts = {**sieve.facts, "filtering": made | {"stories": len(texts)}}
        texts += chance.sample(released, min(len(released), max(0, options.examples + 2 * MOST_HELD_OUT - len(texts))))
        contrasts = [each for each in map(_contrast, texts) if len(each) > 1]
        taught, choosing, unseen = self.split_in_three(contrasts, lambda each: each[0][0], MOST_HELD_OUT)

        def groups(some: Sequence[_Contrast]) -> list[classifier.Group]:
            drawn = ([good, *chance.sample(bad, min(options.negatives, len(bad)))] for good, *bad in some)
            return [classifier.encoded(network, each) for each in drawn]

        examples, checks, tests = map(groups, (taught[: options.examples], choosing, unseen))
        stage = Stage(
            "classifier",
            examples,
            lambda batch: classifier.cross_entropy(classifier.read(network, batch)[1]),
            classifier.size,
            judge=lambda: classifier.held_out_loss(network, checks),
        )
        return Plan(network, [stage], lambda: classifier.figures(network, tests), facts, 1 - GENERATOR_TIME * bool(own))


def _contrast(texts: Iterable[str]) -> _Contrast:
    """Of long stories, the passage in which they part."""
    stories = list(map(story_of, texts))
    if len(passages(stories[0], PASSAGE)) > 1:
        shared = itertools.takewhile(lambda same: len(set(same)) == 1, zip(*stories, strict=False))
        start = max(0, len(list(shared)) - _SHARED_SENTENCES)
        stories = [next(iter(passages(each[start:], PASSAGE)), []) for each in stories]
    good, *bad = stories
    return [good, *(each for each in bad if good and each and each != good)]


def _ranked_in(corpus: Corpus, sieve: Sieve) -> list[list[str]]:
    """For each input of a rated set, its best story and those that are rated lower."""
    ratings: dict[int, dict[str, float]] = defaultdict(dict)
    for item in corpus.items:
        if own := [each for each in item.human.values() if each is not None]:
            ratings[item.input][text_of(item.sample)] = sum(own) / len(own)
    ranked = [
        [max(own, key=own.__getitem__), *(text for text in own if own[text] < max(own.values()))]
        for own in ratings.values()
    ]
    if not (ranked := [each for each in ranked if len(each) > 1]):
        raise InputError(f"{corpus.name} has no input with two stories that are rated differently. See docs/meta.md.")
    return sieve.kept(corpus, ranked, iter)
