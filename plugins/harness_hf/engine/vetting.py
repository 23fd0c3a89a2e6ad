"""Whether a model may take the fast paths: first by its configuration, then by a trial against the plain path."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import torch

from harness import Generation, GenerationRequest, Prompt
from harness_hf.engine.attention import UnsupportedError
from harness_hf.engine.batching import Batcher
from harness_hf.engine.draws import Draw
from harness_hf.engine.head import Head
from harness_hf.engine.plain import Plain, agree, tolerance, unwrapped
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
class Fast:
    head: Head
    scorer: TreeScorer | SourceScorer
    batcher: Batcher | None
    reach: float
    """Longer sequences take the plain path."""


def vet(model: Any, plain: Plain) -> Fast:
    """Raises ``UnsupportedError``, with the reason, for a model that must take the plain path."""
    config = model.config.get_text_config()
    if model is not unwrapped(model) and any(each.is_prompt_learning for each in model.peft_config.values()):
        raise UnsupportedError("its adapter adds tokens of its own")
    head = Head(model)
    if model.config.is_encoder_decoder:
        source_scorer = SourceScorer(model, head)
        _compare(source_scorer, plain, model, [(5, 6, 7), (5, 6, 7), (8, 9), (5, 6, 7)])
        return Fast(head, source_scorer, None, math.inf)
    _check_configuration(model, config)
    scorer = TreeScorer(model, head)
    _compare(scorer, plain, model, [()] * len(_TRIAL_TOKENS))
    if len(scorer.windows) != config.num_hidden_layers:
        raise UnsupportedError("not all of its layers use transformers' attention interface")
    batcher = Batcher(model, head)
    reach = min(rotary_reach(model), _window_reach(config, scorer.windows))
    return Fast(head, scorer, batcher if _decodes_alike(batcher, plain, model) else None, reach)


def _check_configuration(model: Any, config: Any) -> None:
    if others := set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise UnsupportedError(f"it has layers of the type {min(others)}")
    if getattr(config, "alibi", False) or "position_ids" not in inspect.signature(unwrapped(model).forward).parameters:
        raise UnsupportedError("it takes no explicit positions, as with ALiBi and state-space layers")


def _compare(scorer: TreeScorer | SourceScorer, plain: Plain, model: Any, sources: list[tuple[int, ...]]) -> None:
    pairs = enumerate(zip(_TRIAL_TOKENS, sources, strict=True))
    spans = {index: Span(tokens, len(tokens) - 2, source) for index, (tokens, source) in pairs}
    found = []
    for batches in (scorer.score(spans, _TRIAL_BUDGET), plain.score(spans, 64)):
        scored = {index: logprobs for batch in batches for index, (logprobs, _) in batch.items()}
        found.append(torch.tensor([each for index in spans for each in scored[index]]))
    if not agree(found[0], found[1], model.dtype):
        raise UnsupportedError("its answers in a trial differed from the plain path's")


class _ForcedDraw(Draw):
    """A draw that takes a span's scored tokens whatever the model prefers, and keeps each step's logits."""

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


def _decodes_alike(batcher: Batcher, plain: Plain, model: Any) -> bool:
    """Return whether packed decoding gives the plain path's distributions, both after a shared prefix and with none."""
    spans = [Span(tokens, _TRIAL_STEPS) for tokens in _TRIAL_TOKENS]
    draws = [_ForcedDraw(span) for span in spans]
    for pair in (draws[:2], draws[2:]):
        list(batcher.generate(dict(enumerate(pair)), _TWO_SLOTS))
    found = torch.stack([logits for draw in draws for logits in draw.logits]).float().softmax(-1)
    expected = torch.cat(plain.logits(spans)).float().softmax(-1)
    total_variation = (found - expected).abs().sum(-1) / 2
    return bool(total_variation.mean() <= tolerance(model.dtype))


def _window_reach(config: Any, seen: list[int | None]) -> float:
    """A window that the model applies only in its own mask would be lost, and a short trial cannot show that."""
    window = getattr(config, "sliding_window", None) if getattr(config, "use_sliding_window", True) else None
    kinds = getattr(config, "layer_types", None) or ["sliding_attention"] * len(seen)
    expected = [window if kind == "sliding_attention" else None for kind in kinds]
    sizes = [getattr(config, key, None) for key in ("attention_chunk_size", "window_size", "index_topk")]
    sizes += [] if seen == expected else [window, *seen]
    return min((size for size in sizes if isinstance(size, int) and size > 0), default=math.inf)


def rotary_reach(model: Any) -> float:
    """Past this length LongRoPE switches frequencies for a whole batch, so short and long must not mix."""
    config = model.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") != "longrope":
        return math.inf
    return int(rope.get("original_max_position_embeddings") or config.original_max_position_embeddings)
