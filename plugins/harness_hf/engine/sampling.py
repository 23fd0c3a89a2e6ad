"""Chooses the next token of every row at once, on the device that holds the logits.

A draw is made by the Gumbel-max trick in two stages: first a block of the vocabulary, and then a token in it. The
noise is a hash of the seed and the step, so it is the same in any batch and on any device.
"""

import collections
import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from harness import GenerationRequest, RunError
from harness_hf.engine.devices import to_device
from harness_hf.engine.draws import Draw

Choose = Callable[[Sequence[Draw], Tensor], list[int]]
_BLOCK = 512
_CACHED_LOGITS = 2**21
"""A CPU samples about this many logits at a time, so that they stay in its cache."""
# The constants of SplitMix64 (Steele, Lea and Flood, 2014), as signed integers.
_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_MIXERS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64))


def next_tokens(draws: Sequence[Draw], logits: Tensor) -> list[int]:
    """Return each draw's next token, from its row of the logits."""
    logits = _penalised(draws, logits)
    if not logits.amax(-1).isfinite().all():
        raise RunError("the model gave NaN or infinity. Try a wider dtype, such as dtype=float32.")
    alike = collections.defaultdict(list)
    for row, draw in enumerate(draws):
        alike[draw.request.temperature, draw.request.top_k, draw.request.top_p].append(row)
    chosen: dict[int, int] = {}
    for rows in alike.values():
        group = logits if len(alike) == 1 else logits[to_device(logits.device, rows)[0]]
        chosen.update(zip(rows, _choose([draws[row] for row in rows], group), strict=True))
    return [chosen[row] for row in range(len(draws))]


def _penalised(draws: Sequence[Draw], logits: Tensor) -> Tensor:
    """Apply the repetition penalty of Keskar et al. (2019) to every token that the decoder has read."""
    for penalty in {draw.repetition_penalty for draw in draws} - {1}:
        width = logits.shape[1]
        seen = [row * width + draw.seen for row, draw in enumerate(draws) if draw.repetition_penalty == penalty]
        places, flat = to_device(logits.device, np.concatenate(seen)), logits.float().flatten()
        values = flat[places]
        logits = flat.index_put(places, torch.where(values < 0, values * penalty, values / penalty)).view(-1, width)
    return logits


def _choose(draws: Sequence[Draw], logits: Tensor) -> list[int]:
    """Choose for draws that have the same settings."""
    request, tokens = draws[0].request, list[int]()
    if not request.temperature:
        is_for_numpy = logits.is_cpu and logits.dtype == torch.float32  # Its argmax is several times as quick.
        return tokens + (logits.numpy() if is_for_numpy else logits).argmax(-1).tolist()
    (keys,) = to_device(logits.device, [_key(draw.request.seed, len(draw.tokens)) for draw in draws])
    rows = max(1, _CACHED_LOGITS // logits.shape[1]) if logits.is_cpu else len(logits)
    for part, part_keys in zip(logits.split(rows), keys.split(rows), strict=True):
        tokens += _sample(_weights(part, request), part_keys, request.top_p).tolist()
    return tokens


def _key(seed: int, step: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{seed} {step}".encode(), digest_size=8).digest(), signed=True)


def _weights(logits: Tensor, request: GenerationRequest) -> Tensor:
    """Return numbers in proportion to the probabilities after ``top_k``, as [row, block, token]."""
    rows, size = logits.shape
    padded = logits.new_empty((rows, size + -size % _BLOCK), dtype=torch.float32)
    padded[:, size:] = 0
    weights = padded[:, :size].copy_(logits)
    weights.sub_(weights.amax(-1, keepdim=True)).div_(max(request.temperature, 1e-30)).exp_()
    if request.top_k and request.top_k < size:
        weights.masked_fill_(logits < logits.topk(request.top_k).values[:, -1:], 0)
    return padded.view(rows, -1, _BLOCK)


def _sample(weights: Tensor, keys: Tensor, top_p: float) -> Tensor:
    """Draw a token for each row from its nucleus, with no sorting.

    A token is in the nucleus if the likelier ones weigh less than ``top_p``. If the drawn one is not, the nucleus
    lies among the likelier ones, so the row draws again from those.
    """
    masses = weights.sum(-1)
    tokens = _draw(weights, masses, keys)
    rows, drawn, nucleus = torch.arange(len(tokens), device=tokens.device), tokens, masses.sum(-1) * top_p
    while top_p < 1:
        weights.masked_fill_(weights <= weights.flatten(1).gather(1, drawn[:, None])[..., None], 0)
        masses = weights.sum(-1)
        likelier = masses.sum(-1)
        again = ((likelier >= nucleus) & (likelier > 0)).nonzero()[:, 0]
        if not len(again):
            break
        rows, weights, nucleus, keys = rows[again], weights[again], nucleus[again], _mixed(keys[again])
        tokens[rows] = drawn = _draw(weights, masses[again], keys)
    return tokens


def _draw(weights: Tensor, masses: Tensor, keys: Tensor) -> Tensor:
    """Draw in proportion to the weights. The largest weight over exponential noise is the Gumbel-max trick's choice."""
    noise = _exponential_noise(keys, _BLOCK + masses.shape[1])
    blocks = (masses / noise[:, _BLOCK:]).argmax(-1)
    in_block = weights.gather(1, blocks[:, None, None].expand(-1, 1, _BLOCK))[:, 0]
    return blocks * _BLOCK + (in_block / noise[:, :_BLOCK]).argmax(-1)


def _exponential_noise(keys: Tensor, count: int) -> Tensor:
    bits = _mixed(keys[:, None] + torch.arange(1, count + 1, device=keys.device) * _INCREMENT)
    uniform = (_shifted(bits, 11).float() * 2.0**-53).clamp_(2.0**-53, 1 - 2.0**-24)
    return uniform.neg_().log1p_().neg_()


def _mixed(bits: Tensor) -> Tensor:
    for shift, multiplier in _MIXERS:
        bits = (bits ^ _shifted(bits, shift)) * multiplier
    return bits ^ _shifted(bits, 31)


def _shifted(bits: Tensor, count: int) -> Tensor:
    """Shift to the right as if the integers had no sign."""
    return (bits >> count) & ((1 << 64 - count) - 1)
