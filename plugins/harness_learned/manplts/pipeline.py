"""From plain stories to filtered negatives: train a generator, have it write from spoilt plots, and filter."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness import Corpus, InputError, ModelRef
from harness_learned.manplts import writer
from harness_learned.manplts.filtering import filtered
from harness_learned.manplts.options import FEWEST_PLOTS, ManpltsRecipeOptions
from harness_learned.manplts.plots import Manipulator, plot_of
from harness_learned.stories.corpus import Sieve, good_stories
from harness_learned.stories.reading import mean_states
from harness_learned.stories.text import Story, written
from harness_learned.training.folder import whole
from harness_learned.training.recipe import LoopRecipe

_log = logging.getLogger("harness.learned")
GENERATOR_TIME = 0.15
_FILE = "negatives.json"
_FILTER_LAYER = -2


class Pipeline:
    def __init__(self, recipe: LoopRecipe, options: ManpltsRecipeOptions, corpora: Sequence[Corpus]) -> None:
        self._recipe, self._options, self._corpora = recipe, options, corpora
        self._chance = recipe.chance("negatives")

    def negatives(self, sieve: Sieve, antonyms: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        """The contents of its file, which is made once: a resumed training must split the same stories."""
        options, folder = self._options, self._recipe.folder
        stories = good_stories(self._corpora, sieve, options.plots + options.generator_examples, self._chance)
        if not (folder.path / _FILE).exists():
            made = self._made(stories, antonyms)
            with whole(folder.part(_FILE)) as draft:
                draft.write_text(json.dumps(made, indent=1))
        folder.keep_inner("generator")
        return dict(json.loads((folder.path / _FILE).read_bytes()))

    def _made(self, stories: Sequence[Story], antonyms: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        options, chance = self._options, self._chance
        if len(stories) < 2 * FEWEST_PLOTS:
            raise InputError(f"{', '.join(options.data)}: {len(stories)} stories are too few. Give {2 * FEWEST_PLOTS}.")
        encoder = self._recipe.helper(options.filter, "embeddings")
        made_by = encoder.signature  # Before the long steps, since it shows a mistyped name.
        count = max(FEWEST_PLOTS, len(stories) * options.plots // (options.plots + options.generator_examples))
        generator = self._recipe.helper(self._generator(stories[count:]), "generate")
        manipulator = Manipulator(list(map(plot_of, stories)), antonyms)
        drafts = writer.candidates(generator, stories[:count], manipulator, options.draws, chance)
        groups = [list(map(written, [story, *own])) for story, own in zip(stories, drafts, strict=False) if own]
        if len(groups) < FEWEST_PLOTS:
            raise InputError(
                f"the generator ended only {len(groups)} of {count} stories in whole sentences. "
                "Give it more stories or more `epochs`, in a new folder."
            )
        readings = (mean_states(encoder, [[text] for text in group], _FILTER_LAYER) for group in groups)
        vectors = [np.stack([each.mean for each in own]) for own in readings]
        found = filtered(vectors, max(1, options.draws // 2), options.rounds, chance)
        _log.info("filtering: accuracy %s", " ".join(f"{each:.2f}" for each in found.accuracies))
        listed = [
            {"story": group[0], "negatives": [group[at] for at in last], "unfiltered": [group[at] for at in first]}
            for group, first, last in zip(groups, found.first, found.last, strict=True)
        ]
        return {"filter": made_by, "accuracies": [round(each, 2) for each in found.accuracies], "stories": listed}

    def _generator(self, stories: Sequence[Story]) -> ModelRef:
        options, folder = self._options, self._recipe.folder.inner
        settings = writer.WriterOptions(
            **options.model_dump(include={"data", "full", "epochs", "seed", "dtype", "device", "save_seconds"}),
            backbone=options.generator,
            examples=options.generator_examples,
            held_out=0.05,
            minutes=options.minutes and options.minutes * GENERATOR_TIME,
            stories_sha256=hashlib.sha256(json.dumps(stories).encode()).hexdigest(),
        )
        recipe = writer.WriterRecipe("manplts.generator", settings, self._recipe.resources)
        recipe.stories, recipe.given = stories, self._corpora
        recipe.train(folder)
        return {"name": f'hf:"{folder.resolve()}"', "dtype": options.dtype}
