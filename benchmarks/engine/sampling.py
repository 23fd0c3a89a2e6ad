"""One step of sampling with `top_p`, for a full batch and a large vocabulary."""

import time
from types import SimpleNamespace

import torch

from harness import GenerationRequest, Prompt
from harness_hf.engine.draws import Draw

ROWS, VOCABULARY = 256, 152_000


def seconds(spread: float) -> float:
    """``spread`` is the logits' standard deviation. The larger it is, the fewer tokens the nucleus has."""
    logits = spread * torch.randn(ROWS, VOCABULARY, generator=torch.Generator().manual_seed(0))
    requests = [GenerationRequest(Prompt(), temperature=0.6, top_p=0.95, seed=seed) for seed in range(ROWS)]
    draws = [SimpleNamespace(request=request, tokens=[], repetition_penalty=1) for request in requests]
    if hasattr(Draw, "choose"):  # The first release sampled a row at a time.
        start = time.perf_counter()
        list(map(Draw.choose, draws, logits))
    else:
        from harness_hf.engine.sampling import next_tokens

        start = time.perf_counter()
        next_tokens(draws, logits)
    return time.perf_counter() - start
