"""What chat maths is measured against, besides an earlier commit: llama.cpp's server, and bare matrix products."""

import collections
import concurrent.futures
import json
import os
import time
import urllib.request
from collections.abc import Sequence

import torch

from benchmarks.engine import maths
from harness import GenerationRequest, Prompt
from harness_hf import HFModel
from harness_hf.engine import kernels
from support import llama_cpp

_SETTINGS = [(64, "on"), (64, "off"), (16, "on")]
"""The numbers of slots to try, with flash attention on or off."""
_PILOT_QUESTIONS, _PILOT_TOKENS = 64, 16
_CONTEXT = 512


def _served(server: str, gguf: str, setting: tuple[int, str], prompts: Sequence[str], max_tokens: int) -> maths.Replies:
    slots, flash = setting
    flags = {"-m": gguf, "-np": slots, "-c": slots * _CONTEXT, "-fa": flash, "-t": os.cpu_count(), "--cache-ram": 0}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with llama_cpp.running(server, *(str(part) for flag in flags.items() for part in flag)) as url:

        def ask(prompt: str) -> dict:
            body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": max_tokens, "temperature": 0}
            with direct.open(f"{url}/chat/completions", json.dumps(body).encode()) as response:
                return json.load(response)["choices"][0]

        start = time.perf_counter()
        with concurrent.futures.ThreadPoolExecutor(slots) as pool:
            choices = list(pool.map(ask, prompts))
        seconds = time.perf_counter() - start
    texts = [choice["message"]["content"] for choice in choices]
    return maths.Replies(seconds, texts, [choice["finish_reason"] == "stop" for choice in choices])


def llama_server(server: str, dtype: str, prompts: Sequence[str]) -> tuple[tuple[int, str], maths.Replies]:
    """Return the setting that was quickest in a short trial, and the whole work with it."""
    gguf = llama_cpp.write_gguf(maths.MODEL, "model.gguf", dtype)
    best = min(
        _SETTINGS, key=lambda each: _served(server, gguf, each, prompts[:_PILOT_QUESTIONS], _PILOT_TOKENS).seconds
    )
    return best, _served(server, gguf, best, prompts, maths.MAX_TOKENS)


def products_alone(prompts: Sequence[str]) -> tuple[float, int]:
    """Return the share of a run that goes to the products with the weights, and how many tokens it writes."""
    spent, rows = [0.0], collections.Counter()
    model, tokenizer = maths.load()

    def clocked(product):
        def run(*arguments, **settings):
            start = time.perf_counter()
            result = product(*arguments, **settings)
            spent[0] += time.perf_counter() - start
            return result

        return run

    kernels._onednn_linear = clocked(kernels._onednn_linear)
    torch.nn.functional.linear = clocked(torch.nn.functional.linear)
    adapter = HFModel.from_object(model, tokenizer, chat=True)
    adapter.describe()
    model.lm_head.register_forward_hook(lambda layer, given, logits: rows.update(written=logits.shape[1]))
    spent[0], start = 0.0, time.perf_counter()
    list(adapter.generate([GenerationRequest(Prompt(prompt), maths.MAX_TOKENS) for prompt in prompts]))
    return spent[0] / (time.perf_counter() - start), rows["written"]
