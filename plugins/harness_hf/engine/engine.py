"""Sends spans and draws down the quickest path that suits the model, within the memory that there is."""

import contextlib
import functools
import gc
import logging
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from harness import InputError, RunError
from harness_hf.engine.devices import is_out_of_memory, keep_freed_memory
from harness_hf.engine.draws import Draw
from harness_hf.engine.layers import Layers
from harness_hf.engine.plain import PlainPath, SpanScore, batches, scored_rows
from harness_hf.engine.vetting import Path, fast_paths, rope_max_length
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
_NO_MEMORY = "memory ran out on a single request. Try a smaller window=, a narrower dtype, or device_map."
_ATTENTION_KERNELS = [
    SDPBackend.FLASH_ATTENTION,
    SDPBackend.EFFICIENT_ATTENTION,
    SDPBackend.OVERRIDEABLE,
    SDPBackend.MATH,
]
"""All but cuDNN's, which is compiled anew for each shape, and no two passes have the same one."""


class Engine:
    def __init__(self, model: Any, options: HFOptions) -> None:
        keep_freed_memory()
        self._model = model
        self._modules = list(model.modules())
        self._plain = PlainPath(model)
        self._budget = options.batch_tokens or (1024 if model.device.type == "cpu" else 8192)
        fast: list[Path] = []
        self._fallback_reason = "engine=plain was asked for"
        if options.engine == "auto" and not is_encoder(model.config):
            with self._eval_mode():
                fast, self._fallback_reason = fast_paths(model, self._plain)
        # The plain path stands twice, so that LongRoPE's short and long sequences never share a batch.
        lengths = (rope_max_length(model), math.inf)
        self._paths = [*fast, *(Path("plain", self._plain, self._plain, length) for length in lengths)]
        """Each span or draw takes the first of these that can serve it."""

    def describe(self) -> dict[str, Any]:
        device = self._model.device
        facts = {
            "parameters": sum(weight.numel() for weight in self._model.parameters()),
            "dtype": str(self._model.dtype).removeprefix("torch."),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        }
        if is_encoder(self._model.config):
            return facts
        best = self._paths[0]
        notes = [self._fallback_reason] if self._fallback_reason else []
        if best.name != "plain" and math.isfinite(best.max_length):
            later = next(path for path in self._paths if path.max_length > best.max_length)
            notes.append(f"{later.name} past {best.max_length} tokens")
        if not best.batcher:
            later = next(path for path in self._paths if path.batcher)
            reason = best.decoding_fault and f", since {best.decoding_fault}"
            notes.append(f"generation takes the {later.name} path{reason}")
        return facts | {"engine": best.name} | ({"engine_note": "; ".join(notes)} if notes else {})

    def score(self, spans: Mapping[int, Span]) -> Iterator[dict[int, SpanScore]]:
        self._require_causal()
        for path, share in _shares(self._paths, spans):
            yield from self._retry_out_of_memory(path.scorer.score, share)

    def generate(self, draws: Mapping[int, Draw]) -> Iterator[list[int]]:
        for path, share in _shares([path for path in self._paths if path.batcher], draws):
            assert path.batcher
            if path.head:
                with self._eval_mode():
                    path.head.prepare_decoding()
            yield from self._retry_out_of_memory(path.batcher.generate, share)

    def distributions(self, spans: Sequence[Span]) -> Iterator[tuple[int, torch.Tensor]]:
        """Yield, in order, a span's number with the log-probabilities at some of its scored tokens."""

        def rows() -> Iterator[tuple[int, torch.Tensor]]:
            head, budget = self._paths[0].head, int(min(self._budget, rope_max_length(self._model)))
            for batch in batches(range(len(spans)), lambda n: spans[n].size, budget):
                batch_spans = [spans[n] for n in batch]
                if head:
                    states = scored_rows(head.hidden(self._plain.inputs(batch_spans)), batch_spans)
                else:
                    states = self._plain.logits(batch_spans)
                for number, span_states in zip(batch, states, strict=True):
                    for part in span_states.split(_ROWS_AT_ONCE):
                        for logits in head.logits(part, self._budget) if head else [part]:
                            yield number, logits.float().log_softmax(-1).cpu()

        self._require_causal()
        return self._steps_in_eval_mode(rows())

    def _require_causal(self) -> None:
        """A fast path is causal by its making, and has agreed with the model in a trial."""
        try:
            with self._eval_mode():
                is_causal = self._paths[0].name != "plain" or self._plain.is_causal
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise RunError(_NO_MEMORY) from None
        if not is_causal:
            raise InputError(
                f"this {self._model.config.model_type} model lets each token see those after it, so it cannot "
                "score a text. For a task with choices, pass --answer-by letter."
            )

    def embeddings(self, texts: Mapping[int, Tokens], layers: Sequence[int]) -> Iterator[dict[int, Any]]:
        return self._retry_out_of_memory(functools.partial(Layers(self._model).read, layers), texts)

    def _retry_out_of_memory(
        self, run: Callable[[Mapping[int, Item], int], Iterator[Done]], work: Mapping[int, Item]
    ) -> Iterator[Done]:
        """Run the work. When memory runs out, go on with what is left and half the token budget."""
        pending = dict(work)
        while pending:
            try:
                for done in self._steps_in_eval_mode(run(dict(pending), self._budget)):
                    for index in done:
                        del pending[index]
                    yield done
                return
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            self._halve_budget()

    def _halve_budget(self) -> None:
        if self._budget == 1:
            raise RunError(_NO_MEMORY)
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
            with torch.no_grad(), sdpa_kernel(_ATTENTION_KERNELS):
                yield
        finally:
            for module in training:
                module.training = True


def _shares(paths: Sequence[Path], work: Mapping[int, Work]) -> Iterator[tuple[Path, dict[int, Work]]]:
    """Yield each path with the work that is too long for those before it, and not for it."""
    shorter = -math.inf
    for path in paths:
        if share := {index: item for index, item in work.items() if shorter < item.size <= path.max_length}:
            yield path, share
        shorter = max(shorter, path.max_length)
