"""Sending spans and draws down the right path, within the memory that there is."""

import contextlib
import functools
import gc
import logging
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch

from harness import RunError
from harness_hf.engine.attention import UnsupportedError
from harness_hf.engine.batching import KEPT_PER_COMPUTED
from harness_hf.engine.draws import Draw
from harness_hf.engine.layers import Layers
from harness_hf.engine.plain import Plain, Scored, batches, scored_rows
from harness_hf.engine.vetting import Fast, rotary_reach, vet
from harness_hf.loading import is_encoder
from harness_hf.options import HFOptions
from harness_hf.prompts import Tokens
from harness_hf.spans import Span

_log = logging.getLogger("harness.hf")
Work = TypeVar("Work", Span, Draw)
Item = TypeVar("Item")
Done = TypeVar("Done", bound=Collection[int])
Step = TypeVar("Step")
_ROWS_AT_ONCE = 128


class Engine:
    def __init__(self, model: Any, options: HFOptions) -> None:
        self._model = model
        self._modules = list(model.modules())
        self._plain = Plain(model)
        self._budget = options.batch_tokens or (1024 if model.device.type == "cpu" else 8192)
        self._fast: Fast | None = None
        self._why_plain = "engine=plain was asked for"
        if options.engine == "auto" and not is_encoder(model.config):
            try:
                with self._evaluating():
                    self._fast = vet(model, self._plain)
            except UnsupportedError as reason:
                self._why_plain = str(reason)
            except Exception as error:  # Any architecture may turn up, and the plain path is always there.
                self._why_plain = f"a trial of the fast path raised {type(error).__name__}"
        self._reach = self._fast.reach if self._fast else rotary_reach(model)

    def describe(self) -> dict[str, Any]:
        device = self._model.device
        facts = {
            "parameters": sum(each.numel() for each in self._model.parameters()),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        }
        if is_encoder(self._model.config):
            return facts
        if not self._fast:
            return facts | {"engine": "plain", "engine_note": self._why_plain}
        if self._model.config.is_encoder_decoder:
            return facts | {"engine": "shared_sources", "engine_note": "generation takes the plain path"}
        notes = [f"plain past {self._reach} tokens"] if math.isfinite(self._reach) else []
        if not self._fast.batcher:
            notes.append("generation takes the plain path, since its answers in a trial differed")
        return facts | {"engine": "packed"} | ({"engine_note": "; ".join(notes)} if notes else {})

    def score(self, spans: Mapping[int, Span]) -> Iterator[dict[int, Scored]]:
        near, far = self._by_reach(spans)
        yield from self._within_memory((self._fast.scorer if self._fast else self._plain).score, near)
        yield from self._within_memory(self._plain.score, far)

    def generate(self, draws: Mapping[int, Draw]) -> Iterator[list[int]]:
        def attempt(is_fast: bool, some: Mapping[int, Draw], budget: int) -> Iterator[list[int]]:
            for draw in some.values():
                draw.restart()
            if is_fast and self._fast and self._fast.batcher:
                return self._fast.batcher.generate(some, budget)
            return self._plain.generate(some, budget * KEPT_PER_COMPUTED)

        for is_fast, some in zip((True, False), self._by_reach(draws), strict=True):
            yield from self._within_memory(functools.partial(attempt, is_fast), some)

    def distributions(self, spans: Sequence[Span]) -> Iterator[tuple[int, torch.Tensor]]:
        """A span's number with the log-probabilities at some of its scored tokens, all in order."""

        def rows() -> Iterator[tuple[int, torch.Tensor]]:
            for batch in batches(range(len(spans)), lambda n: spans[n].size, int(min(self._budget, self._reach))):
                some = [spans[n] for n in batch]
                if self._fast:
                    states = scored_rows(self._fast.head.hidden(self._plain.inputs(some)), some)
                else:
                    states = self._plain.logits(some)
                for number, own in zip(batch, states, strict=True):
                    for part in own.split(_ROWS_AT_ONCE):
                        for logits in self._fast.head.logits(part, self._budget) if self._fast else [part]:
                            yield number, logits.float().log_softmax(-1).cpu()

        return self._stepwise(rows())

    def embeddings(self, texts: Mapping[int, Tokens], layers: Sequence[int]) -> Iterator[dict[int, Any]]:
        return self._within_memory(functools.partial(Layers(self._model).read, layers), texts)

    def _by_reach(self, work: Mapping[int, Work]) -> tuple[dict[int, Work], dict[int, Work]]:
        near = {index: each for index, each in work.items() if each.size <= self._reach}
        return near, {index: each for index, each in work.items() if index not in near}

    def _within_memory(
        self, run: Callable[[Mapping[int, Item], int], Iterator[Done]], work: Mapping[int, Item]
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

    def _stepwise(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Between steps the caller's code runs, and must find torch and the model as it left them."""
        while True:
            with self._evaluating():
                done = next(steps, None)
            if done is None:
                return
            yield done

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        training = [module for module in self._modules if module.training]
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
