"""What one model's requests have cost so far, and when the next may be sent."""

import logging
import secrets
import time
from typing import Any

from harness import RunError
from harness_openai import replies
from harness_openai.options import ServerOptions

_log = logging.getLogger("harness.openai")


class BudgetError(RunError):
    """The budget is spent, so no further request is started."""


class Meter:
    """It counts every reply as it arrives, also those that are asked for again."""

    def __init__(self, name: str, options: ServerOptions) -> None:
        self._name, self._options = name, options
        self._own, self._earlier = (0, 0), (0, 0)
        self._id = secrets.token_hex(8)
        self._lacks_counts = False
        self._next_turn = 0.0

    @property
    def _tokens(self) -> tuple[int, int]:
        """The input and output tokens that count against the budget."""
        return self._own[0] + self._earlier[0], self._own[1] + self._earlier[1]

    def note(self) -> list[Any]:
        return [self._id, *self._tokens]

    def resume(self, note: list[Any]) -> None:
        """Count what an earlier attempt at this run had spent, by its ``note``."""
        if note[0] != self._id:
            self._earlier = max(self._earlier, (note[1], note[2]))

    def charge(self, reply: Any) -> None:
        used = replies.usage(reply)
        self._own = self._own[0] + used["input_tokens"], self._own[1] + used["output_tokens"]
        if not any(used.values()):
            if self._options.prices and not self._lacks_counts:
                _log.warning(
                    "the server of %s does not count every reply's tokens, so the cost is too low.", self._name
                )
            self._lacks_counts = True

    def take_turn(self) -> float:
        """Return the seconds to wait before a request. They are spaced evenly, since servers punish bursts too."""
        if not (rate := self._options.requests_per_minute):
            return 0
        now = time.monotonic()
        turn = max(now, self._next_turn)
        self._next_turn = turn + 60 / rate
        return turn - now

    def check(self) -> None:
        """Raise if no further request may be started."""
        options, tokens = self._options, self._tokens
        if self._lacks_counts and (options.budget or options.token_budget):
            raise RunError(f"the server of {self._name} left a reply's tokens uncounted, so no budget can be kept.")
        cost = sum(count * price for count, price in zip(tokens, options.prices or (0, 0), strict=True)) / 1e6
        for option, spent, text in (("token_budget", sum(tokens), f"{sum(tokens):,}"), ("budget", cost, f"{cost:.4f}")):
            if (limit := getattr(options, option)) and spent >= limit:
                raise BudgetError(
                    f"{self._name} has spent {text} of its {option} of {limit:,}. "
                    f"Run again with a higher {option} to go on: no cached answer is paid for twice."
                )
