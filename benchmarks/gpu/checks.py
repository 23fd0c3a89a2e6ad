"""Checks the packed path against the plain one. The model's own pass in float32 is the truth for both."""

import copy
import statistics
from collections.abc import Sequence
from typing import Any

import torch

from benchmarks.gpu import work

TOLERANCE = 1e-3
NEAR_TIES = 0.01
"""In bfloat16 a few near ties fall either way, which moves a mean by up to this much."""
ROUNDING_ALLOWANCE = 2
"""In bfloat16 the packed path may be this many times as far from float32 as the plain path is."""


def shortfalls(model: Any, prompts: Sequence[work.Tokens], replies: Sequence[work.Tokens]) -> list[float]:
    """How far each written token's logit is below the best one. Unlike equal texts, this forgives a near tie."""
    gaps = []
    for prompt, reply in zip(prompts, replies, strict=True):
        tokens = torch.tensor([prompt + reply], device=model.device)
        with torch.no_grad():
            logits = model(tokens[:, :-1], logits_to_keep=len(reply)).logits[0]
        gaps += (logits.amax(-1) - logits.gather(1, tokens[0, len(prompt) :, None])[:, 0]).tolist()
    return gaps


def check(model: Any, size: work.Size) -> bool:
    """Print each path's errors, and return whether the packed path's are small enough."""
    count, steps = max(8, size.questions // 32), max(4, size.reply_tokens // 4)
    prompts = work.questions(size, count, has_shots=True) + work.questions(size, count, has_shots=False)
    pairs = work.with_choices(size, prompts)
    truth = work.loglikelihoods(work.adapter(model, engine="plain"), pairs)
    print(f"{'Error against float32':24}{'log-likelihood':>22}{'greedy logit':>22}")
    print(f"{'':24}" + f"{'mean':>11}{'largest':>11}" * 2)
    errors = {}
    for dtype in ("float32", "bfloat16"):
        typed = model if dtype == "float32" else _in_bfloat16(model)
        for path, engine in (("plain", "plain"), ("packed", "auto")):
            adapter = work.adapter(typed, engine=engine)
            if path == "packed" and (note := adapter.describe().get("engine_note")):
                print(f"{dtype} does not take the packed path: {note}")
                return False
            scoring = [abs(ours - true) for ours, true in zip(work.loglikelihoods(adapter, pairs), truth, strict=True)]
            decoding = shortfalls(model, prompts, work.replies(adapter, prompts, steps))
            errors[dtype, path] = scoring, decoding
            figures = "".join(f"{statistics.mean(kind):11.1e}{max(kind):11.1e}" for kind in errors[dtype, path])
            print(f"{dtype + ', ' + path:24}{figures}", flush=True)
    return max(map(max, errors["float32", "packed"])) <= TOLERANCE and all(
        statistics.mean(packed) <= ROUNDING_ALLOWANCE * statistics.mean(plain) + NEAR_TIES
        for packed, plain in zip(errors["bfloat16", "packed"], errors["bfloat16", "plain"], strict=True)
    )


def _in_bfloat16(model: Any) -> Any:
    return narrowed(copy.deepcopy(model))


def narrowed(model: Any) -> Any:
    """Put the weights in bfloat16. The rotary frequencies stay in float32, as they do when a checkpoint loads."""
    for weight in model.parameters():
        weight.data = weight.data.bfloat16()
    return model
