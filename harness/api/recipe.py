"""The interface of a recipe: how a learned metric is trained."""

from pathlib import Path
from typing import Final

from harness.api.options import Options
from harness.api.resources import Resources


class Recipe:
    """The base class of training recipes.

    The flags of ``harness train`` arrive as options of the same names, so declare those that you support.
    """

    card_file: Final = "card.json"
    options: Options
    """Annotate this with your subclass of ``Options``."""

    def __init__(self, name: str, options: Options, resources: Resources) -> None:
        self.name = name
        self.options = options
        self.resources = resources

    def train(self, folder: Path) -> None:
        """Write a model that the metric's option ``model`` can name, and its card: a JSON object in ``card_file``.

        The harness reads three keys of a card: ``corpora``, the ``terms`` of each corpus that it learned from;
        ``trained_on``, their names and any that its backbone had seen; and ``held_out``, which maps each point of
        the training to its figures.
        """
        raise NotImplementedError
