"""Running spans and draws on a loaded model, within its memory."""

import contextlib
import gc
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

import torch

from harness import RunError
from harness_hf.draws import Draw
from harness_hf.options import HFOptions
from harness_hf.plain import Plain, Scored
from harness_hf.spans import Span

_log = logging.getLogger("harness.hf")
Work = TypeVar("Work")
Done = TypeVar("Done", bound=Collection[int])
_KEPT_PER_COMPUTED = 16
"""In generation, this many times the budget may wait in the key-value cache."""


class Engine:
    def __init__(self, model: Any, options: HFOptions) -> None:
        self._model = model
        self._plain = Plain(model)
        self._budget = options.batch_tokens or (1024 if model.device.type == "cpu" else 8192)

    def describe(self) -> dict[str, Any]:
        device = self._model.device
        return {
            "parameters": sum(each.numel() for each in self._model.parameters()),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        }

    def score(self, spans: Mapping[int, Span]) -> Iterator[dict[int, Scored]]:
        return self._within_memory(self._plain.score, spans)

    def generate(self, draws: Mapping[int, Draw]) -> Iterator[list[int]]:
        def attempt(some: Mapping[int, Draw], budget: int) -> Iterator[list[int]]:
            for draw in some.values():
                draw.restart()
            return self._plain.generate(some, budget * _KEPT_PER_COMPUTED)

        return self._within_memory(attempt, draws)

    def _within_memory(
        self, run: Callable[[Mapping[int, Work], int], Iterator[Done]], work: Mapping[int, Work]
    ) -> Iterator[Done]:
        """When memory runs out, what is left starts again with half the budget."""
        pending = dict(work)
        while pending:
            try:
                for done in self._stepwise(run(dict(pending), self._budget)):
                    for index in done:
                        del pending[index]
                    yield done
                return
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
            self._shrink()

    def _shrink(self) -> None:
        if self._budget == 1:
            raise RunError(
                "memory ran out on a single request. Try a smaller window=, a narrower dtype, or device_map."
            )
        self._budget //= 2
        _log.warning("memory ran out; going on with batch_tokens=%d", self._budget)
        gc.collect()
        torch.cuda.empty_cache()

    def _stepwise(self, steps: Iterator[Done]) -> Iterator[Done]:
        """Between steps the caller's code runs, and must find torch and the model as it left them."""
        while True:
            with self.evaluating():
                done = next(steps, None)
            if done is None:
                return
            yield done

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        training = [module for module in self._model.modules() if module.training]
        for module in training:
            module.training = False
        try:
            with torch.no_grad():
                yield
        finally:
            for module in training:
                module.training = True


def _is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has a type for it; the CPU's and Apple's allocators say so in words."""
    said = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return said or isinstance(error, MemoryError | torch.OutOfMemoryError)
