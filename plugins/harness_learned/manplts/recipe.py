"""Trains MANPLTS's classifier, on our own pipeline's negatives and on any that are given."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness import Corpus, InputError
from harness_learned.damage import antonyms_in
from harness_learned.manplts.options import RELEASED, ManpltsRecipeOptions
from harness_learned.manplts.pipeline import GENERATOR_TIME, Pipeline
from harness_learned.stories import classifier
from harness_learned.stories.classifier import MAX_HELD_OUT
from harness_learned.stories.corpus import OverlapFilter, text_of
from harness_learned.stories.text import PASSAGE, Story, passages, story_of
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Plan, Stage
from harness_learned.training.network import Network
from harness_learned.training.recipe import LoopRecipe

_Contrast = Sequence[Story]
"""A contrast is a good story, followed by its negatives."""
_SHARED_SENTENCES = 3


class ManpltsRecipe(LoopRecipe):
    options: ManpltsRecipeOptions

    def corpora(self) -> list[Corpus]:
        more = [*self.options.negative_data, *filter(None, [self.options.antonyms] if self.options.data else [])]
        return [*super().corpora(), *map(corpus_named, more)]

    def also_seen(self, corpora: Sequence[Corpus]) -> list[str]:
        return ["rocstories"] if any(corpus.name == RELEASED for corpus in corpora) else []

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, rng = self.options, self.rng("examples")
        data_end, negatives_end = len(options.data), len(options.data) + len(options.negative_data)
        network, overlap_filter = Network(options, self.backbone, outputs=1), OverlapFilter(corpora, options.exclude)
        released = [
            ranking for corpus in corpora[data_end:negatives_end] for ranking in _ranked_in(corpus, overlap_filter)
        ]
        generated = (
            Pipeline(self, options, corpora[:data_end]).negatives(overlap_filter, antonyms_in(corpora[negatives_end:]))
            if data_end
            else {}
        )
        texts = [[entry["story"], *entry["negatives"]] for entry in generated.get("stories", ())]
        facts = {**overlap_filter.facts, "filtering": generated | {"stories": len(texts)}}
        texts += rng.sample(released, min(len(released), max(0, options.examples + 2 * MAX_HELD_OUT - len(texts))))
        contrasts = [contrast for contrast in map(_contrast, texts) if len(contrast) > 1]
        train, validation, test = self.split_in_three(contrasts, lambda contrast: contrast[0][0], MAX_HELD_OUT)

        def groups(part: Sequence[_Contrast]) -> list[classifier.Group]:
            drawn = ([good, *rng.sample(bad, min(options.negatives, len(bad)))] for good, *bad in part)
            return [classifier.encoded(network, stories) for stories in drawn]

        examples, validation_groups, test_groups = map(groups, (train[: options.examples], validation, test))
        stage = Stage(
            "classifier",
            examples,
            lambda batch: classifier.cross_entropy(classifier.read(network, batch)[1]),
            classifier.size,
            validation_loss=lambda: classifier.held_out_loss(network, validation_groups),
        )
        time_share = 1 - GENERATOR_TIME if data_end else 1
        return Plan(network, [stage], lambda: classifier.figures(network, test_groups), facts, time_share)


def _contrast(texts: Iterable[str]) -> _Contrast:
    """Return a good story and its negatives. Long stories are cut to the passage in which they start to differ."""
    stories = list(map(story_of, texts))
    if len(passages(stories[0], PASSAGE)) > 1:
        shared = itertools.takewhile(lambda same: len(set(same)) == 1, zip(*stories, strict=False))
        start = max(0, len(list(shared)) - _SHARED_SENTENCES)
        stories = [next(iter(passages(story[start:], PASSAGE)), []) for story in stories]
    good, *bad = stories
    return [good, *(story for story in bad if good and story and story != good)]


def _ranked_in(corpus: Corpus, overlap_filter: OverlapFilter) -> list[list[str]]:
    """Return, for each input of a rated set, its best story and then those that are rated lower."""
    ratings: dict[int, dict[str, float]] = defaultdict(dict)
    for item in corpus.items:
        if values := [value for value in item.human.values() if value is not None]:
            ratings[item.input][text_of(item.sample)] = sum(values) / len(values)
    ranked = [
        [max(by_text, key=by_text.__getitem__), *(text for text in by_text if by_text[text] < max(by_text.values()))]
        for by_text in ratings.values()
    ]
    if not (ranked := [texts for texts in ranked if len(texts) > 1]):
        raise InputError(f"{corpus.name} has no input with two stories that are rated differently. See docs/meta.md.")
    return overlap_filter.kept(corpus, ranked, iter)
