"""What a recipe leaves to be done for it: reading its data, the folder, the loop and the card."""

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
_FEWEST_INPUTS = 2
_FEW_HELD_OUT = 10


class LoopRecipe(Recipe):
    version: ClassVar[int] = 1
    """Raise it when a change alters the weights, so that no checkpoint of the old recipe is continued."""
    options: TrainingOptions
    folder: Folder
    """Set before ``plan`` is called."""

    def corpora(self) -> list[Corpus]:
        """All that it learns from."""
        return list(map(corpus_named, self.options.data))

    def also_seen(self, corpora: Sequence[Corpus]) -> list[str]:
        """Tasks or sets whose texts those hold under another name."""
        return []

    def plan(self, corpora: Sequence[Corpus]) -> "Plan":
        raise NotImplementedError

    @property
    def backbone(self) -> ModelClient:
        return self.helper(self.options.backbone, "tokenize")

    def helper(self, model: ModelRef, needs: str) -> ModelClient:
        return self.resources.model(model, needs=needs, defaults={"device": self.options.device})

    def chance(self, *purpose: object) -> random.Random:
        return random.Random(" ".join(map(str, (self.options.seed, *purpose))))

    def split(
        self, items: Sequence[Item], input_of: Callable[[Item], str], most: int = sys.maxsize, times: int = 1
    ) -> tuple[list[Item], list[Item]]:
        """For training and held out, with no input in both. ``times`` the usual share is held out, up to ``most``."""
        inputs = sorted(set(map(input_of, items)))
        if len(inputs) < 2 * _FEWEST_INPUTS:
            raise InputError(
                f"{', '.join(self.options.data)}: {len(inputs)} distinct inputs suit the recipe {self.name}, and it "
                f"needs {2 * _FEWEST_INPUTS} or more. docs/training.md says which columns it reads."
            )
        count = min(most, max(_FEWEST_INPUTS, int(len(inputs) * self.options.held_out * times)))
        if count < _FEW_HELD_OUT:
            _log.warning("only %d of %d inputs are held out, so the figures on them mean little", count, len(inputs))
        held = set(self.chance("split").sample(inputs, count))
        return [e for e in items if input_of(e) not in held], [e for e in items if input_of(e) in held]

    def split_in_three(
        self, items: Sequence[Item], input_of: Callable[[Item], str], most: int
    ) -> tuple[list[Item], list[Item], list[Item]]:
        """For training, for choosing a checkpoint, and for the card's figures. ``most`` bounds the last two."""
        training, held = self.split(items, input_of, 2 * most)
        choosing = set(sorted(set(map(input_of, held)))[::2])
        return training, [e for e in held if input_of(e) in choosing], [e for e in held if input_of(e) not in choosing]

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
            "corpora": [each.terms for each in corpora],
            "trained_on": list(dict.fromkeys([*inherited, *(each.name for each in corpora), *self.also_seen(corpora)])),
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
            made = {"versions": {name: version(name) for name in _LIBRARIES}, "device": plan.network.device.type}
            return {"stages": progress.stages, "held_out": progress.held_out, **plan.facts, **made}

        def keep(stage: str, progress: "Progress") -> None:
            plan.network.save(folder.path / stage)
            (folder.path / stage / self.card_file).write_text(json.dumps(settings | outcome(progress), indent=2))

        folder.begin()
        progress = Loop(plan, self.options, folder).run(keep)
        plan.network.save(folder.draft)
        folder.finish(outcome(progress))
