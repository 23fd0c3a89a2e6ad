"""Does what every recipe needs done: it reads the data, claims the folder, runs the loop and writes the card."""

import json
import logging
import random
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from harness import Corpus, InputError, ModelClient, ModelRef, Recipe
from harness_learned.training.data import corpus_named
from harness_learned.training.folder import Folder
from harness_learned.training.options import TrainingOptions

if TYPE_CHECKING:
    from harness_learned.training.loop import Plan, Progress

_log = logging.getLogger("harness.learned")
Item = TypeVar("Item")
_LIBRARIES = ("metric-harness", "torch", "transformers", "peft")
_MIN_INPUTS = 2
_FEW_HELD_OUT = 10


class LoopRecipe(Recipe):
    version: ClassVar[int] = 1
    """Raise it when a change alters the weights, so that no checkpoint of the old recipe is continued."""
    options: TrainingOptions
    folder: Folder
    """This is set before ``plan`` is called."""

    def corpora(self) -> list[Corpus]:
        """Return every corpus that the recipe learns from."""
        return list(map(corpus_named, self.options.data))

    def also_seen(self, corpora: Sequence[Corpus]) -> list[str]:
        """Return the tasks or sets whose texts these corpora hold under another name."""
        return []

    def plan(self, corpora: Sequence[Corpus]) -> "Plan":
        raise NotImplementedError

    @property
    def backbone(self) -> ModelClient:
        return self.helper(self.options.backbone, "tokenize")

    def helper(self, model: ModelRef, needs: str) -> ModelClient:
        return self.resources.model(model, needs=needs, defaults={"device": self.options.device})

    def rng(self, *purpose: object) -> random.Random:
        return random.Random(" ".join(map(str, (self.options.seed, *purpose))))

    def split(
        self, items: Sequence[Item], input_of: Callable[[Item], str], max_held_out: int = sys.maxsize, times: int = 1
    ) -> tuple[list[Item], list[Item]]:
        """Return the training and the held-out items, with no input in both.

        ``times`` the usual share of inputs is held out, up to ``max_held_out``.
        """
        inputs = sorted(set(map(input_of, items)))
        if len(inputs) < 2 * _MIN_INPUTS:
            raise InputError(
                f"{', '.join(self.options.data)}: {len(inputs)} distinct inputs suit the recipe {self.name}, and it "
                f"needs {2 * _MIN_INPUTS} or more. docs/training.md says which columns it reads."
            )
        count = min(max_held_out, max(_MIN_INPUTS, int(len(inputs) * self.options.held_out * times)))
        if count < _FEW_HELD_OUT:
            _log.warning("only %d of %d inputs are held out, so the figures on them mean little", count, len(inputs))
        held = set(self.rng("split").sample(inputs, count))
        return [item for item in items if input_of(item) not in held], [
            item for item in items if input_of(item) in held
        ]

    def split_in_three(
        self, items: Sequence[Item], input_of: Callable[[Item], str], max_held_out: int
    ) -> tuple[list[Item], list[Item], list[Item]]:
        """Return the training, validation and test items.

        The validation items choose a checkpoint, and the test items give the card's figures. Each of the two has up to
        ``max_held_out`` inputs.
        """
        training, held = self.split(items, input_of, 2 * max_held_out)
        validation = set(sorted(set(map(input_of, held)))[::2])
        return (
            training,
            [item for item in held if input_of(item) in validation],
            [item for item in held if input_of(item) not in validation],
        )

    def train(self, folder: Path) -> None:
        if self.backbone.file("adapter_config.json"):
            raise InputError(f"{self.options.backbone} is an adapter. Name a whole model as the backbone.")
        corpora = self.corpora()
        inherited = self.backbone.card.get("trained_on", [])
        settings = {
            "recipe": self.name,
            "recipe_version": self.version,
            "options": self.options.model_dump(mode="json", exclude=set(self.options.neutral)),
            "backbone_signature": self.backbone.signature,
            "corpora": [corpus.terms for corpus in corpora],
            "trained_on": list(
                dict.fromkeys([*inherited, *(corpus.name for corpus in corpora), *self.also_seen(corpora)])
            ),
        }
        self.folder = Folder(folder, settings)
        if self.folder.is_finished:
            _log.info("%s already holds this training", folder)
            return
        with self.folder.claimed():
            self._run(self.plan(corpora), self.folder, settings)

    def _run(self, plan: "Plan", folder: Folder, settings: dict[str, Any]) -> None:
        from harness_learned.training.loop import Loop

        def outcome(progress: "Progress") -> dict[str, Any]:
            environment = {"versions": {name: version(name) for name in _LIBRARIES}, "device": plan.network.device.type}
            return {"stages": progress.stages, "held_out": progress.held_out, **plan.facts, **environment}

        def keep(stage: str, progress: "Progress") -> None:
            plan.network.save(folder.path / stage)
            (folder.path / stage / self.card_file).write_text(json.dumps(settings | outcome(progress), indent=2))

        folder.begin()
        progress = Loop(plan, self.options, folder).run(keep)
        plan.network.save(folder.draft)
        folder.finish(outcome(progress))
