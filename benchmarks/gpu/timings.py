"""Times the engine beside transformers' padded batches and its continuous batching."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers

from benchmarks.gpu import work
from harness_hf.engine.plain import padded

SAMPLING = {"temperature": 0.6, "top_p": 0.95}
_SCORING_BATCH = 64


@torch.no_grad()
def padded_scoring(model: Any, pairs: Sequence[work.Pair]) -> None:
    """Score sorted batches, with logits only for the last few positions."""
    ordered = sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]))
    for start in range(0, len(ordered), _SCORING_BATCH):
        batch = ordered[start : start + _SCORING_BATCH]
        tokens, mask = padded([prompt + text for prompt, text in batch], model.device, left=True)
        kept = max(len(text) for _, text in batch)
        logits = model(tokens[:, :-1], mask[:, :-1], logits_to_keep=kept, use_cache=False).logits
        logits.float().log_softmax(-1).gather(2, tokens[:, -kept:, None]).tolist()


def _settings(max_tokens: int, sampling: dict[str, float]) -> Any:
    # transformers keeps the 50 likeliest tokens unless it is told not to.
    sampling = sampling and {"do_sample": True, "top_k": 0, **sampling}
    return transformers.GenerationConfig(max_new_tokens=max_tokens, pad_token_id=0, **sampling)


def padded_generation(model: Any, prompts: Sequence[work.Tokens], max_tokens: int, **sampling: float) -> None:
    tokens, mask = padded(prompts, model.device, left=True)
    model.generate(tokens, _settings(max_tokens, sampling), attention_mask=mask).tolist()


def continuous_generation(model: Any, prompts: Sequence[work.Tokens], max_tokens: int, **sampling: float) -> None:
    # On a CPU it would otherwise take most of the memory for its cache.
    small = {"num_blocks": 64, "max_batch_tokens": 256} if model.device.type == "cpu" else {}
    batching = transformers.ContinuousBatchingConfig(**small)
    outputs = model.generate_batch(list(prompts), _settings(max_tokens, sampling), batching)
    if sum(len(output.generated_tokens) for output in outputs.values()) != len(prompts) * max_tokens:
        raise RuntimeError("generate_batch did not write every reply")


def _seconds(run: Callable[..., Any], items: Sequence[Any], *arguments: Any, **settings: Any) -> str:
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    start = time.perf_counter()
    run(items, *arguments, **settings)
    return f"{time.perf_counter() - start:14.2f} s"


def time_all(model: Any, size: work.Size) -> None:
    adapter = work.adapter(model)
    bare, with_shots = (work.questions(size, size.questions, has_shots=shots) for shots in (False, True))
    scorers = [functools.partial(work.loglikelihoods, adapter), functools.partial(padded_scoring, model)]
    writers = [functools.partial(work.replies, adapter)]
    writers += [functools.partial(peer, model) for peer in (padded_generation, continuous_generation)]
    for score in scorers:
        score(work.with_choices(size, bare[:2]))
    for write in writers:
        write(bare[:2], 2)
    print(f"{'':32}{'harness':>16}{'padded batches':>16}{'generate_batch':>16}")
    for name, prompts in (("no shots", bare), ("shared shots", with_shots)):
        times = [_seconds(score, work.with_choices(size, prompts)) for score in scorers]
        print(f"{'Scoring, ' + name:32}{''.join(times)}", flush=True)
    for name, prompts, sampling in (
        ("no shots", bare, {}),
        ("shared shots", with_shots, {}),
        ("top_p", bare, SAMPLING),
    ):
        times = [_seconds(write, prompts, size.reply_tokens, **sampling) for write in writers]
        print(f"{'Generation, ' + name:32}{''.join(times)}", flush=True)
