"""The tokens that served models have charged for, and what they cost at the user's prices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from harness.api.model import Identity

_ALWAYS = ("input_tokens", "output_tokens", "new_input_tokens", "new_output_tokens")
_CHARGED = ("input_tokens", "output_tokens", "reasoning_tokens")
_ESTIMATED = "estimated_reasoning_tokens"


def cost_of(prices: tuple[float, float], input_tokens: int, output_tokens: int) -> float:
    return (input_tokens * prices[0] + output_tokens * prices[1]) / 1e6


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}"


class Usage:
    """Counts by model. A name that starts with `new_` counts only the answers that were not in the cache."""

    def __init__(self) -> None:
        self._of_task: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._of_command: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, model: str, identity: Identity, answers: Iterable[Mapping[str, Any]], prefix: str = "") -> None:
        counts: Counter[str] = Counter()
        for answer in (each for each in answers if "input_tokens" in each or "output_tokens" in each):
            counts.update({key: answer[key] for key in _CHARGED if key in answer})
            if "reasoning_tokens" not in answer and (text := answer.get("text")):
                # Many servers send the thinking and do not count it apart.
                share = 1 - len(identity.thinking.answer(text) or "") / len(text)
                counts[_ESTIMATED] += round(share * answer.get("output_tokens", 0))
        if not counts:
            return
        found: dict[str, Any] = dict(+counts)
        if identity.prices:
            found["cost"] = cost_of(identity.prices, counts["input_tokens"], counts["output_tokens"])
        for totals in (self._of_task, self._of_command):
            totals[model].update({prefix + key: count for key, count in found.items()})

    def start_task(self) -> None:
        self._of_task.clear()

    def of_task(self) -> dict[str, Any]:
        """Return the fields `usage` and `cost` of the task's result."""
        return {
            "usage": {
                model: dict.fromkeys(_ALWAYS, 0) | {key: count for key, count in counts.items() if "tokens" in key}
                for model, counts in self._of_task.items()
            },
            "cost": {
                model: {"total": counts["cost"], "new": counts["new_cost"]}
                for model, counts in self._of_task.items()
                if "cost" in counts
            },
        }

    def sentences(self) -> Iterator[str]:
        """Yield what each model has charged in the whole command, and what the cache has saved."""
        for model, counts in self._of_command.items():
            new = Counter({key.removeprefix("new_"): count for key, count in counts.items() if key.startswith("new_")})
            saved = Counter({key: count - new[key] for key, count in counts.items() if not key.startswith("new_")})
            has_saved = saved["input_tokens"] + saved["output_tokens"] > 0
            yield f"Usage of {model}: {_words(new)}." + (f" The cache saved {_words(saved)}." if has_saved else "")


def _words(counts: Counter[str]) -> str:
    if not counts:
        return "no new tokens"
    words = f"{counts['input_tokens']:,} input and {counts['output_tokens']:,} output tokens"
    if reasoning := counts["reasoning_tokens"] + counts[_ESTIMATED]:
        words += f" ({'about ' if counts[_ESTIMATED] else ''}{reasoning:,} of them reasoning)"
    return words + (f", at a cost of {money(counts['cost'])}" if "cost" in counts else "")
