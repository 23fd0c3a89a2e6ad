"""The tokens that served models have charged for, and what they cost at the user's prices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from harness.api.model import Identity

_ALWAYS = ("input_tokens", "output_tokens")
_CHARGED = ("input_tokens", "output_tokens", "reasoning_tokens")
_ESTIMATED = "estimated_reasoning_tokens"
_Accounts = defaultdict[str, tuple[Counter[str], Counter[str]]]


def cost_of(prices: tuple[float, float], input_tokens: int, output_tokens: int) -> float:
    return (input_tokens * prices[0] + output_tokens * prices[1]) / 1e6


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}" if amount >= 1e-4 or not amount else "under 0.0001"


class Ledger:
    """The tokens of each model's answers, both of the new ones and of those that came from the cache."""

    def __init__(self) -> None:
        self._of_task: _Accounts = defaultdict(lambda: (Counter(), Counter()))
        self._of_command: _Accounts = defaultdict(lambda: (Counter(), Counter()))

    def add(self, model: str, identity: Identity, answers: Iterable[Mapping[str, Any]], *, are_new: bool) -> None:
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
        for accounts in (self._of_task, self._of_command):
            new, cached = accounts[model]
            (new if are_new else cached).update(found)

    def start_task(self) -> None:
        self._of_task.clear()

    def of_task(self) -> dict[str, Any]:
        """Return the fields `usage` and `cost` of the task's result."""
        usage, cost = {}, {}
        for model, (new, cached) in self._of_task.items():
            keys = [key for key in (*_CHARGED, _ESTIMATED) if key in _ALWAYS or new[key] + cached[key]]
            usage[model] = {key: new[key] + cached[key] for key in keys} | {f"new_{key}": new[key] for key in keys}
            if "cost" in new or "cost" in cached:
                cost[model] = {"total": new["cost"] + cached["cost"], "new": new["cost"]}
        return {"usage": usage, "cost": cost}

    def sentences(self) -> Iterator[str]:
        """Yield what each model has charged in the whole command, and what the cache has saved."""
        for model, (new, cached) in self._of_command.items():
            yield f"Usage of {model}: {_words(new, 'at a cost of')}." + (
                f" The cache saved {_words(cached, 'worth')}." if cached else ""
            )


def _words(counts: Counter[str], before_cost: str) -> str:
    if not counts:
        return "no new tokens"
    words = f"{counts['input_tokens']:,} input and {counts['output_tokens']:,} output tokens"
    if reasoning := counts["reasoning_tokens"] + counts[_ESTIMATED]:
        words += f" ({'about ' if counts[_ESTIMATED] else ''}{reasoning:,} of them reasoning)"
    return words + (f", {before_cost} {money(counts['cost'])}" if "cost" in counts else "")
