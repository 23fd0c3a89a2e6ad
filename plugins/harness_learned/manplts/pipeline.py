"""Makes negatives from plain stories: it trains a generator, has it write from corrupted plots, and filters."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness import Corpus, InputError, ModelRef
from harness_learned.manplts import writer
from harness_learned.manplts.filtering import filtered
from harness_learned.manplts.options import MIN_PLOTS, ManpltsRecipeOptions
from harness_learned.manplts.plots import Manipulator, plot_of
from harness_learned.stories.corpus import OverlapFilter, good_stories
from harness_learned.stories.reading import mean_states
from harness_learned.stories.text import Story, written
from harness_learned.training.folder import atomic_write
from harness_learned.training.recipe import LoopRecipe

_log = logging.getLogger("harness.learned")
GENERATOR_TIME = 0.15
_FILE = "negatives.json"
_FILTER_LAYER = -2


class Pipeline:
    def __init__(self, recipe: LoopRecipe, options: ManpltsRecipeOptions, corpora: Sequence[Corpus]) -> None:
        self._recipe, self._options, self._corpora = recipe, options, corpora
        self._rng = recipe.rng("negatives")

    def negatives(self, overlap_filter: OverlapFilter, antonyms: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        """Return the contents of the negatives' file.

        It is made only once, since a resumed training must split the same stories.
        """
        options, folder = self._options, self._recipe.folder
        stories = good_stories(self._corpora, overlap_filter, options.plots + options.generator_examples, self._rng)
        if not (folder.path / _FILE).exists():
            contents = self._make_negatives(stories, antonyms)
            with atomic_write(folder.part(_FILE)) as draft:
                draft.write_text(json.dumps(contents, indent=1))
        folder.keep_inner("generator")
        return dict(json.loads((folder.path / _FILE).read_bytes()))

    def _make_negatives(self, stories: Sequence[Story], antonyms: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        options, rng = self._options, self._rng
        if len(stories) < 2 * MIN_PLOTS:
            raise InputError(f"{', '.join(options.data)}: {len(stories)} stories are too few. Give {2 * MIN_PLOTS}.")
        encoder = self._recipe.helper(options.filter, "embeddings")
        made_by = encoder.signature  # Before the long steps, since it shows a mistyped name.
        count = max(MIN_PLOTS, len(stories) * options.plots // (options.plots + options.generator_examples))
        generator = self._recipe.helper(self._generator(stories[count:]), "generate")
        manipulator = Manipulator(list(map(plot_of, stories)), antonyms)
        drafts = writer.candidates(generator, stories[:count], manipulator, options.draws, rng)
        groups = [
            list(map(written, [story, *negatives]))
            for story, negatives in zip(stories, drafts, strict=False)
            if negatives
        ]
        if len(groups) < MIN_PLOTS:
            raise InputError(
                f"the generator ended only {len(groups)} of {count} stories in whole sentences. "
                "Give it more stories or more `epochs`, in a new folder."
            )
        encoded_groups = (mean_states(encoder, [[text] for text in group], _FILTER_LAYER) for group in groups)
        vectors = [np.stack([encoding.mean for encoding in encoded]) for encoded in encoded_groups]
        result = filtered(vectors, max(1, options.draws // 2), options.rounds, rng)
        _log.info("filtering: accuracy %s", " ".join(f"{accuracy:.2f}" for accuracy in result.accuracies))
        listed = [
            {"story": group[0], "negatives": [group[at] for at in last], "unfiltered": [group[at] for at in first]}
            for group, first, last in zip(groups, result.first, result.last, strict=True)
        ]
        return {
            "filter": made_by,
            "accuracies": [round(accuracy, 2) for accuracy in result.accuracies],
            "stories": listed,
        }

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
