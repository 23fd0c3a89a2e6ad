"""Decides which fast paths a model may take, by its configuration and by trials against the plain path."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch

from harness import Generation, GenerationRequest, Prompt
from harness_hf.engine.attention import UnsupportedError
from harness_hf.engine.batching import ContinuousBatcher
from harness_hf.engine.draws import Draw
from harness_hf.engine.head import LMHead
from harness_hf.engine.own_cache import CachedModel
from harness_hf.engine.own_cache_batching import OwnCacheBatcher
from harness_hf.engine.own_cache_scoring import OwnCacheScorer
from harness_hf.engine.packs import PackRunner
from harness_hf.engine.plain import PlainPath, SpanScore, agree, tolerance, unwrapped
from harness_hf.engine.seq2seq import SourceScorer
from harness_hf.engine.tree_scoring import TreeScorer
from harness_hf.spans import Span

# Branches at several depths, and a budget that cuts one of them, show a leak between siblings, a position
# that is ignored, and state that is lost between passes or at the tokens that are not scored.
_TRIAL_TOKENS = [(11, 12, 13, 14, 15, 16, 17), (11, 12, 13, 21, 22, 23, 24, 25), (11, 31, 32), (41, 42, 43, 44)]
_TRIAL_BUDGET = 9
_TRIAL_STEPS = 2
_TWO_ROWS = 32
_ROOM_TO_RECORD = 64
_DIFFERED = "its answers in a trial differed from the plain path's"


class Scorer(Protocol):
    def score(self, spans: Mapping[int, Span], budget: int) -> Iterator[dict[int, SpanScore]]: ...


class Batcher(Protocol):
    def generate(self, draws: Mapping[int, Draw], budget: int) -> Iterator[list[int]]: ...


@dataclass(frozen=True)
class Path:
    """Describes one way to run a model."""

    name: str
    scorer: Scorer
    batcher: Batcher | None
    max_length: float = math.inf
    """Longer sequences take a later path."""
    head: LMHead | None = None
    decoding_fault: str = ""
    """The reason why it has no batcher."""


def fast_paths(model: Any, plain: PlainPath) -> tuple[list[Path], str]:
    """Return the fast paths that a model may take, the best first, and the reason why it may not take a better one."""
    paths: list[Path] = []
    reasons = []
    for build in (_shared_sources,) if model.config.is_encoder_decoder else (_packed, _own_cache):
        if paths and paths[0].batcher and paths[0].max_length >= rope_max_length(model):
            break
        try:
            _check_adapters(model)
            paths.append(build(model, plain, paths[0].head if paths and paths[0].head else LMHead(model)))
        except UnsupportedError as reason:
            reasons.append("" if paths else str(reason))
        except Exception as error:  # Any architecture may turn up, and the plain path is always there.
            reasons.append("" if paths else f"a trial of the fast path raised {type(error).__name__}")
    return paths, "; ".join(filter(None, dict.fromkeys(reasons)))


def _check_adapters(model: Any) -> None:
    for adapter in getattr(model, "peft_config", {}).values():
        if adapter.is_prompt_learning:
            raise UnsupportedError("its adapter adds tokens of its own")
        if getattr(adapter, "alora_invocation_tokens", None):
            raise UnsupportedError("its adapter looks for its invocation in the whole text")


def _shared_sources(model: Any, plain: PlainPath, head: LMHead) -> Path:
    scorer = SourceScorer(model, head)
    if not _scores_alike(scorer, plain, model, [(5, 6, 7), (5, 6, 7), (8, 9), (5, 6, 7)]):
        raise UnsupportedError(_DIFFERED)
    return Path("shared_sources", scorer, None, head=head)


def _packed(model: Any, plain: PlainPath, head: LMHead) -> Path:
    config = model.config.get_text_config()
    if others := set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise UnsupportedError(f"it has layers of the type {min(others)}")
    if getattr(config, "alibi", False) or "position_ids" not in inspect.signature(unwrapped(model).forward).parameters:
        raise UnsupportedError("it takes no explicit positions, as with ALiBi and state-space layers")
    runner = PackRunner(model, head)
    scorer = TreeScorer(runner, head)
    if not _scores_alike(scorer, plain, model):
        raise UnsupportedError(_DIFFERED)
    windows = [layer.window for layer in runner.layers()]
    if len(windows) != config.num_hidden_layers:
        raise UnsupportedError("not all of its layers use transformers' attention interface")
    max_length = min(rope_max_length(model), _sliding_window_max_length(config, windows))
    fault = _decoding_fault(ContinuousBatcher(model, head, runner, shortest_prefix=1), plain, model)
    return Path("packed", scorer, None if fault else ContinuousBatcher(model, head, runner), max_length, head, fault)


def _own_cache(model: Any, plain: PlainPath, head: LMHead) -> Path:
    variants = (CachedModel(model, head, records_states=records) for records in (False, True))
    if not (cached := next(filter(CachedModel.continues_its_state, variants), None)):
        raise UnsupportedError("it cannot go on from a copy of its cache")
    if not _scores_alike(OwnCacheScorer(cached, head, shortest_prefix=1), plain, model, budget=_ROOM_TO_RECORD):
        raise UnsupportedError(_DIFFERED)
    config, max_length = model.config.get_text_config(), rope_max_length(model)
    if cached.has_sliding_cache() and not getattr(config, "layer_types", None):
        # The cache then guesses at a window, which the model's own mask may not apply.
        max_length = min(max_length, _sliding_window_max_length(config, [None]))
    fault = _decoding_fault(batcher := OwnCacheBatcher(cached), plain, model)
    return Path("own_cache", OwnCacheScorer(cached, head), None if fault else batcher, max_length, head, fault)


def _scores_alike(
    scorer: Scorer, plain: PlainPath, model: Any, sources: Sequence[tuple[int, ...]] = (), budget: int = _TRIAL_BUDGET
) -> bool:
    pairs = enumerate(zip(_TRIAL_TOKENS, sources or [()] * len(_TRIAL_TOKENS), strict=True))
    spans = {index: Span(tokens, len(tokens) - 2, source) for index, (tokens, source) in pairs}
    by_path = []
    for batches in (scorer.score(spans, budget), plain.score(spans, 64)):
        scored = {index: logprobs for batch in batches for index, (logprobs, _) in batch.items()}
        by_path.append(torch.tensor([logprob for index in spans for logprob in scored[index]]))
    return agree(by_path[0], by_path[1], model.dtype)


class _ForcedDraw(Draw):
    """Takes a span's scored tokens whatever the model prefers (teacher forcing)."""

    def __init__(self, span: Span) -> None:
        self.request = GenerationRequest(Prompt(), span.scored)
        self.prompt, self._forced = span.tokens[: -span.scored], span.tokens[-span.scored :]
        self.tokens, self.result = [], None

    def add(self, token: int) -> None:
        self.tokens.append(self._forced[len(self.tokens)])
        self.result = Generation("") if len(self.tokens) == len(self._forced) else None


def _decoding_fault(batcher: ContinuousBatcher | OwnCacheBatcher, plain: PlainPath, model: Any) -> str:
    """Return any reason why decoding lacks the plain path's distributions, after a shared prefix or with none."""
    spans = [Span(tokens, _TRIAL_STEPS) for tokens in _TRIAL_TOKENS]
    seen: dict[Draw, list[torch.Tensor]] = {_ForcedDraw(span): [] for span in spans}

    def note(draws: Sequence[Draw], logits: torch.Tensor) -> list[int]:
        for draw, row in zip(draws, logits, strict=True):
            seen[draw].append(row)
        return [0] * len(draws)

    try:
        for pair in (list(seen)[:2], list(seen)[2:]):
            list(batcher.generate(dict(enumerate(pair)), _TWO_ROWS, note))
    except Exception as error:  # A model that cannot decode here may still score.
        return f"a trial raised {type(error).__name__}"
    actual = torch.stack([row for rows in seen.values() for row in rows]).float().softmax(-1)
    expected = torch.cat(plain.logits(spans)).float().softmax(-1)
    total_variation = (actual - expected).abs().sum(-1) / 2
    return "" if total_variation.mean() <= tolerance(model.dtype) else "its answers in a trial differed"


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
