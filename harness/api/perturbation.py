"""The interface of a change that the stress test makes to good texts."""

import random
from collections.abc import Sequence
from typing import ClassVar


class Perturbation:
    is_harmless: ClassVar[bool] = False
    """Whether a metric should ignore the change. If not, a metric should score the changed text worse."""

    def __init__(self, texts: Sequence[str]) -> None:
        """Receive all the unchanged texts, from which the perturbation may borrow."""

    def apply(self, text: str, chance: random.Random) -> str:
        """Return the changed text, or the same text if the change does not apply.

        ``chance`` is the random generator.
        """
        raise NotImplementedError
