"""Decides whether a model may take the fast paths, by its configuration and by a trial against the plain path."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import torch

from harness import Generation, GenerationRequest, Prompt
from harness_hf.engine.attention import UnsupportedError
from harness_hf.engine.batching import ContinuousBatcher
from harness_hf.engine.draws import Draw
from harness_hf.engine.head import LMHead
from harness_hf.engine.plain import PlainPath, agree, tolerance, unwrapped
from harness_hf.engine.seq2seq import SourceScorer
from harness_hf.engine.tree_scoring import TreeScorer
from harness_hf.spans import Span

# Branches at several depths, and a budget that cuts one of them, show a leak between siblings, a position
# that is ignored, and state that is lost between packs or at the tokens that are not scored.
_TRIAL_TOKENS = [(11, 12, 13, 14, 15, 16, 17), (11, 12, 13, 21, 22, 23, 24, 25), (11, 31, 32), (41, 42, 43, 44)]
_TRIAL_BUDGET = 9
_TRIAL_STEPS = 2
_TWO_SLOTS = 32


@dataclass(frozen=True)
class FastPath:
    head: LMHead
    scorer: TreeScorer | SourceScorer
    batcher: ContinuousBatcher | None
    max_length: float
    """Longer sequences take the plain path."""


def build_fast_path(model: Any, plain: PlainPath) -> FastPath:
    """Return the fast path, or raise ``UnsupportedError`` with the reason why the model must take the plain one."""
    config = model.config.get_text_config()
    if model is not unwrapped(model) and any(adapter.is_prompt_learning for adapter in model.peft_config.values()):
        raise UnsupportedError("its adapter adds tokens of its own")
    head = LMHead(model)
    if model.config.is_encoder_decoder:
        source_scorer = SourceScorer(model, head)
        _compare(source_scorer, plain, model, [(5, 6, 7), (5, 6, 7), (8, 9), (5, 6, 7)])
        return FastPath(head, source_scorer, None, math.inf)
    _check_configuration(model, config)
    scorer = TreeScorer(model, head)
    _compare(scorer, plain, model, [()] * len(_TRIAL_TOKENS))
    if len(scorer.windows) != config.num_hidden_layers:
        raise UnsupportedError("not all of its layers use transformers' attention interface")
    batcher = ContinuousBatcher(model, head)
    max_length = min(rope_max_length(model), _sliding_window_max_length(config, scorer.windows))
    return FastPath(head, scorer, batcher if _decodes_like_plain_path(batcher, plain, model) else None, max_length)


def _check_configuration(model: Any, config: Any) -> None:
    if others := set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise UnsupportedError(f"it has layers of the type {min(others)}")
    if getattr(config, "alibi", False) or "position_ids" not in inspect.signature(unwrapped(model).forward).parameters:
        raise UnsupportedError("it takes no explicit positions, as with ALiBi and state-space layers")


def _compare(scorer: TreeScorer | SourceScorer, plain: PlainPath, model: Any, sources: list[tuple[int, ...]]) -> None:
    pairs = enumerate(zip(_TRIAL_TOKENS, sources, strict=True))
    spans = {index: Span(tokens, len(tokens) - 2, source) for index, (tokens, source) in pairs}
    by_path = []
    for batches in (scorer.score(spans, _TRIAL_BUDGET), plain.score(spans, 64)):
        scored = {index: logprobs for batch in batches for index, (logprobs, _) in batch.items()}
        by_path.append(torch.tensor([logprob for index in spans for logprob in scored[index]]))
    if not agree(by_path[0], by_path[1], model.dtype):
        raise UnsupportedError("its answers in a trial differed from the plain path's")


class _ForcedDraw(Draw):
    """Takes a span's scored tokens whatever the model prefers (teacher forcing), and keeps each step's logits."""

    def __init__(self, span: Span) -> None:
        self.request = GenerationRequest(Prompt(), span.scored, temperature=1)
        self.prompt, self._forced = span.tokens[: -span.scored], span.tokens[-span.scored :]
        self.tokens, self.result = [], None
        self.logits: list[torch.Tensor] = []

    def choose(self, logits: torch.Tensor) -> int:
        self.logits.append(logits)
        return self._forced[len(self.tokens)]

    def add(self, token: int) -> None:
        self.tokens.append(token)
        self.result = Generation("") if len(self.tokens) == len(self._forced) else None


def _decodes_like_plain_path(batcher: ContinuousBatcher, plain: PlainPath, model: Any) -> bool:
    """Return whether packed decoding gives the plain path's distributions, both after a shared prefix and with none."""
    spans = [Span(tokens, _TRIAL_STEPS) for tokens in _TRIAL_TOKENS]
    draws = [_ForcedDraw(span) for span in spans]
    for pair in (draws[:2], draws[2:]):
        list(batcher.generate(dict(enumerate(pair)), _TWO_SLOTS))
    actual = torch.stack([logits for draw in draws for logits in draw.logits]).float().softmax(-1)
    expected = torch.cat(plain.logits(spans)).float().softmax(-1)
    total_variation = (actual - expected).abs().sum(-1) / 2
    return bool(total_variation.mean() <= tolerance(model.dtype))


def _sliding_window_max_length(config: Any, seen: list[int | None]) -> float:
    """Return the length past which a window that only the model's own mask applies would be lost."""
    window = getattr(config, "sliding_window", None) if getattr(config, "use_sliding_window", True) else None
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * len(seen)
    expected = [window if kind == "sliding_attention" else None for kind in kinds]
    sizes = [getattr(config, key, None) for key in ("attention_chunk_size", "window_size", "index_topk")]
    sizes += [] if seen == expected else [window, *seen]
    return min((size for size in sizes if isinstance(size, int) and size > 0), default=math.inf)


def rope_max_length(model: Any) -> float:
    """Return the length past which LongRoPE switches frequencies for a whole batch, so short and long must not mix."""
    config = model.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") != "longrope":
        return math.inf
    return int(rope.get("original_max_position_embeddings") or config.original_max_position_embeddings)
