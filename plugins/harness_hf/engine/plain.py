"""Runs padded batches through the model's own forward pass, which suits every architecture."""

import collections
import contextlib
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch
import transformers

from harness_hf.engine.devices import to_device
from harness_hf.engine.draws import Draw, advance
from harness_hf.engine.sampling import next_tokens
from harness_hf.prompts import Tokens
from harness_hf.spans import Span

SpanScore = tuple[list[float], bool]
"""A span's log-probabilities, and whether each of its tokens was the model's first choice."""
Work = TypeVar("Work")
_CACHED_PER_BUDGET_TOKEN = 16
_MOST_LEAKED = 0.01


def batches(order: Iterable[Work], size: Callable[[Work], int], budget: int) -> Iterator[list[Work]]:
    """Yield runs of consecutive items, each as many as fit the budget when all are padded to the longest."""
    batch: list[Work] = []
    longest = 0
    for item in order:
        longest = max(longest, size(item))
        if batch and longest * (len(batch) + 1) > budget:
            yield batch
            batch, longest = [], size(item)
        batch.append(item)
    if batch:
        yield batch


def padded(rows: Sequence[Tokens], device: torch.device, *, left: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the rows as one tensor, and the mask of their real tokens."""
    tensors = [torch.tensor(row) for row in rows]
    tokens = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, "left" if left else "right").to(device)
    return tokens.clamp(min=0), (tokens >= 0).long()


class PlainPath:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._is_seq2seq = model.config.is_encoder_decoder
        self._can_skip_logits = "logits_to_keep" in inspect.signature(unwrapped(model).forward).parameters

    def inputs(self, spans: Sequence[Span]) -> dict[str, torch.Tensor]:
        # Padding follows the real tokens, which never look ahead, so it needs no mask.
        tokens, _ = padded([span.tokens[:-1] for span in spans], self._model.device)
        if not self._is_seq2seq:
            return {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        source, mask = padded([span.source for span in spans], self._model.device)
        return {"input_ids": source, "attention_mask": mask, "decoder_input_ids": tokens}

    def logits(self, spans: Sequence[Span]) -> list[torch.Tensor]:
        lengths = [len(span.tokens) - 1 for span in spans]
        needed = max(lengths) - min(length - span.scored for length, span in zip(lengths, spans, strict=True))
        settings = {"logits_to_keep": needed} if self._can_skip_logits else {}
        return scored_rows(self._model(**self.inputs(spans), **settings, use_cache=False).logits, spans)

    def score(self, spans: Mapping[int, Span], budget: int) -> Iterator[dict[int, SpanScore]]:
        # Choices of one token, such as letters, differ only in what is read off the same logits.
        alike = collections.defaultdict(list)
        for index, span in spans.items():
            alike[span.source, span.tokens[:-1], span.scored].append(index)

        def size(indices: list[int]) -> int:
            return spans[indices[0]].size

        # The longest first, so that a lack of memory shows at once.
        for batch in batches(sorted(alike.values(), key=size, reverse=True), size, budget):
            pairs = zip(batch, self.logits([spans[indices[0]] for indices in batch]), strict=True)
            yield {index: _scored(spans[index], logits) for indices, logits in pairs for index in indices}

    @functools.cached_property
    def is_causal(self) -> bool:
        """Whether the model's predictions ignore the tokens after them, as a prefix language model's do not."""
        source = (5, 6) if self._is_seq2seq else ()
        spans = [Span((11, 12, *ending), 5, source) for ending in ((13, 14, 15, 16), (21, 22, 23, 24))]
        first, second = (logits[:2].float().log_softmax(-1) for logits in self.logits(spans))
        return not (first - second).abs().mean() > max(tolerance(self._model.dtype), _MOST_LEAKED)

    def generate(self, draws: Mapping[int, Draw], budget: int) -> Iterator[list[int]]:
        """Yield the indices of the draws that have finished."""

        def shape(index: int) -> tuple[int, int]:
            return draws[index].request.max_tokens, len(draws[index].prompt)

        for draw in draws.values():
            draw.restart()
        order = sorted(draws, key=shape, reverse=True)
        for _, alike in itertools.groupby(order, lambda index: shape(index)[: 1 if self._pads_safely else 2]):
            for batch in batches(alike, lambda index: sum(shape(index)), budget * _CACHED_PER_BUDGET_TOKEN):
                self._finish([draws[index] for index in batch])
                yield batch

    def _finish(self, draws: Sequence[Draw]) -> None:
        def choose(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            chosen = next_tokens(draws, scores)
            advance(draws, chosen)
            return torch.full_like(scores, -torch.inf).scatter_(1, to_device(scores.device, chosen)[0][:, None], 0)

        def finished(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            return torch.tensor([draw.result is not None for draw in draws], device=tokens.device)

        self._generate(
            [draw.prompt for draw in draws],
            max_new_tokens=draws[0].request.max_tokens,
            logits_processor=[choose],
            stopping_criteria=[finished],
        )

    def _generate(self, prompts: Sequence[Tokens], **settings: Any) -> Any:
        tokens, mask = padded(prompts, self._model.device, left=not self._is_seq2seq)
        with _default_generation_config(self._model):
            return self._model.generate(input_ids=tokens, attention_mask=mask, **settings)

    @functools.cached_property
    def _pads_safely(self) -> bool:
        """Whether the model ignores padding. Some recurrent ones do not, and get batches of equally long prompts."""
        settings = {"max_new_tokens": 2, "output_logits": True, "return_dict_in_generate": True}
        alone, together = (
            torch.stack(self._generate(prompts, **settings).logits)[:, 0].log_softmax(-1)
            for prompts in ([(5, 6)], [(5, 6), tuple(range(3, 12))])
        )
        return agree(alone, together, self._model.dtype)


def scored_rows(states: torch.Tensor, spans: Sequence[Span]) -> list[torch.Tensor]:
    """Return the rows of a padded batch that predict each span's scored tokens.

    They are counted from the end, since the start may be cut off, or hold a soft prompt.
    """
    padding = states.shape[1] - max(len(span.tokens) - 1 for span in spans)
    return [row[: padding + len(span.tokens) - 1][-span.scored :] for row, span in zip(states, spans, strict=True)]


def agree(first: torch.Tensor, second: torch.Tensor, dtype: torch.dtype) -> bool:
    """Return whether two sets of log-probabilities differ by no more than rounding explains."""
    return bool((first - second).abs().nan_to_num(torch.inf).mean() <= tolerance(dtype))


def tolerance(dtype: torch.dtype) -> float:
    """Return the mean difference between two paths that rounding in this type explains."""
    return 1e-4 if dtype.itemsize >= 4 else 0.1


def _scored(span: Span, logits: torch.Tensor) -> SpanScore:
    targets = torch.tensor(span.tokens[-span.scored :], device=logits.device)
    logprobs = logits.float().log_softmax(-1).gather(1, targets[:, None])
    return logprobs[:, 0].tolist(), bool((logits.argmax(-1) == targets).all())


def unwrapped(model: Any) -> Any:
    """Return the transformers model inside a PEFT one."""
    return model.get_base_model() if hasattr(model, "get_base_model") else model


@contextlib.contextmanager
def _default_generation_config(model: Any) -> Iterator[None]:
    """Set aside the checkpoint's beams, penalties and sampling, which would silently override the task's."""
    inner = unwrapped(model)
    saved = inner.generation_config
    start = getattr(model.config, "decoder_start_token_id", None)
    inner.generation_config = transformers.GenerationConfig(pad_token_id=0, decoder_start_token_id=start)
    try:
        yield
    finally:
        inner.generation_config = saved
