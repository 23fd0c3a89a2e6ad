"""Sends spans and draws down the fast or the plain path, within the memory that there is."""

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
from harness_hf.engine.batching import CACHED_TOKENS_PER_BUDGET_TOKEN
from harness_hf.engine.draws import Draw
from harness_hf.engine.layers import Layers
from harness_hf.engine.plain import PlainPath, SpanScore, batches, scored_rows
from harness_hf.engine.vetting import FastPath, build_fast_path, rope_max_length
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
        self._plain = PlainPath(model)
        self._budget = options.batch_tokens or (1024 if model.device.type == "cpu" else 8192)
        self._fast: FastPath | None = None
        self._fallback_reason = "engine=plain was asked for"
        if options.engine == "auto" and not is_encoder(model.config):
            try:
                with self._eval_mode():
                    self._fast = build_fast_path(model, self._plain)
            except UnsupportedError as reason:
                self._fallback_reason = str(reason)
            except Exception as error:  # Any architecture may turn up, and the plain path is always there.
                self._fallback_reason = f"a trial of the fast path raised {type(error).__name__}"
        self._max_length = self._fast.max_length if self._fast else rope_max_length(model)

    def describe(self) -> dict[str, Any]:
        device = self._model.device
        facts = {
            "parameters": sum(weight.numel() for weight in self._model.parameters()),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        }
        if is_encoder(self._model.config):
            return facts
        if not self._fast:
            return facts | {"engine": "plain", "engine_note": self._fallback_reason}
        if self._model.config.is_encoder_decoder:
            return facts | {"engine": "shared_sources", "engine_note": "generation takes the plain path"}
        notes = [f"plain past {self._max_length} tokens"] if math.isfinite(self._max_length) else []
        if not self._fast.batcher:
            notes.append("generation takes the plain path, since its answers in a trial differed")
        return facts | {"engine": "packed"} | ({"engine_note": "; ".join(notes)} if notes else {})

    def score(self, spans: Mapping[int, Span]) -> Iterator[dict[int, SpanScore]]:
        short, long = self._split_by_length(spans)
        yield from self._retry_out_of_memory((self._fast.scorer if self._fast else self._plain).score, short)
        yield from self._retry_out_of_memory(self._plain.score, long)

    def generate(self, draws: Mapping[int, Draw]) -> Iterator[list[int]]:
        def attempt(is_fast: bool, group: Mapping[int, Draw], budget: int) -> Iterator[list[int]]:
            for draw in group.values():
                draw.restart()
            if is_fast and self._fast and self._fast.batcher:
                return self._fast.batcher.generate(group, budget)
            return self._plain.generate(group, budget * CACHED_TOKENS_PER_BUDGET_TOKEN)

        for is_fast, group in zip((True, False), self._split_by_length(draws), strict=True):
            yield from self._retry_out_of_memory(functools.partial(attempt, is_fast), group)

    def distributions(self, spans: Sequence[Span]) -> Iterator[tuple[int, torch.Tensor]]:
        """Yield, in order, a span's number with the log-probabilities at some of its scored tokens."""

        def rows() -> Iterator[tuple[int, torch.Tensor]]:
            for batch in batches(range(len(spans)), lambda n: spans[n].size, int(min(self._budget, self._max_length))):
                batch_spans = [spans[n] for n in batch]
                if self._fast:
                    states = scored_rows(self._fast.head.hidden(self._plain.inputs(batch_spans)), batch_spans)
                else:
                    states = self._plain.logits(batch_spans)
                for number, span_states in zip(batch, states, strict=True):
                    for part in span_states.split(_ROWS_AT_ONCE):
                        for logits in self._fast.head.logits(part, self._budget) if self._fast else [part]:
                            yield number, logits.float().log_softmax(-1).cpu()

        return self._steps_in_eval_mode(rows())

    def embeddings(self, texts: Mapping[int, Tokens], layers: Sequence[int]) -> Iterator[dict[int, Any]]:
        return self._retry_out_of_memory(functools.partial(Layers(self._model).read, layers), texts)

    def _split_by_length(self, work: Mapping[int, Work]) -> tuple[dict[int, Work], dict[int, Work]]:
        short = {index: item for index, item in work.items() if item.size <= self._max_length}
        return short, {index: item for index, item in work.items() if index not in short}

    def _retry_out_of_memory(
        self, run: Callable[[Mapping[int, Item], int], Iterator[Done]], work: Mapping[int, Item]
    ) -> Iterator[Done]:
        """Run the work. When memory runs out, start what is left again with half the token budget."""
        pending = dict(work)
        while pending:
            try:
                for done in self._steps_in_eval_mode(run(dict(pending), self._budget)):
                    for index in done:
                        del pending[index]
                    yield done
                return
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
            self._halve_budget()

    def _halve_budget(self) -> None:
        if self._budget == 1:
            raise RunError(
                "memory ran out on a single request. Try a smaller window=, a narrower dtype, or device_map."
            )
        self._budget //= 2
        _log.warning("memory ran out; going on with batch_tokens=%d", self._budget)
        gc.collect()
        torch.cuda.empty_cache()

    def _steps_in_eval_mode(self, steps: Iterator[Step]) -> Iterator[Step]:
        """Run each step in evaluation mode. The caller's code between steps finds torch and the model unchanged."""
        while True:
            with self._eval_mode():
                done = next(steps, None)
            if done is None:
                return
            yield done

    @contextlib.contextmanager
    def _eval_mode(self) -> Iterator[None]:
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
    """Return whether memory ran out. Only CUDA has an error type for it, and the other allocators say so in words."""
    has_message = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return has_message or isinstance(error, MemoryError | torch.OutOfMemoryError)
