"""The interface of a change that the stress test makes to good texts."""

import random
from collections.abc import Sequence
from typing import ClassVar


class Perturbation:
    is_harmless: ClassVar[bool] = False
    """A metric should ignore it. Otherwise a metric should score the changed text worse."""

    def __init__(self, texts: Sequence[str]) -> None:
        """It is shown all the good texts, from which it may borrow."""

    def apply(self, text: str, chance: random.Random) -> str:
        """The changed text, or the same one if the change does not suit it."""
        raise NotImplementedError
