"""Tiny random models of recent families: the tokens that five-shot MMLU reads, and the memory of a long prompt."""

import logging
import random
import tempfile
from collections.abc import Sequence
from typing import Any

import transformers

import harness
from benchmarks.commits import peak_mb
from benchmarks.engine.maths import MODEL
from harness_hf import HFModel
from support.models import tiny_model

FAMILIES = {
    "Llama": ("llama", {}),
    "Qwen3.5": ("qwen3_5_text", {}),
    "gpt-oss": ("gpt_oss", {"sliding_window": 128}),
    "Llama 4": ("llama4_text", {"attention_chunk_size": 2048, "floor_scale": 2048}),
    "LFM2": ("lfm2", {}),
    "Mamba": ("mamba", {"state_size": 16}),
}
QUESTIONS, LONG_PROMPT = 40, 8000


def _load(family: str) -> tuple[Any, Any]:
    logging.disable(logging.WARNING)
    architecture, changes = FAMILIES[family]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = tiny_model(architecture, vocab_size=len(tokenizer), max_position_embeddings=8192, **changes)
    return model, tokenizer


def mmlu_requests() -> Sequence[harness.LikelihoodRequest]:
    from benchmarks.inference.workloads import Recorder

    recorder = Recorder("recorder", harness.Options())
    with tempfile.TemporaryDirectory() as folder:
        harness.run("mmlu", recorder, limit=QUESTIONS, out=folder, cache=False)
    return recorder.requests


def _totals(adapter: HFModel, requests: Sequence[harness.LikelihoodRequest]) -> list[float]:
    answers = {index: answer for batch in adapter.loglikelihood(requests) for index, answer in batch.items()}
    return [answers[index].total for index in range(len(requests))]


def tokens_read(family: str, requests: Sequence[harness.LikelihoodRequest]) -> tuple[str, int, int, float]:
    """Return the engine, our tokens and lm-eval's, and the largest difference between the log-likelihoods."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model, tokenizer = _load(family)
    adapter, counts = HFModel.from_object(model, tokenizer, window=8192), []
    engine = adapter.describe()["engine"]
    model.get_input_embeddings().register_forward_pre_hook(lambda layer, given: counts.append(given[0].numel()))
    ours = _totals(adapter, requests)
    our_count = sum(counts)
    pairs = [(request.prompt.plain(), request.delimiter + request.text) for request in requests]
    peer = HFLM(model, tokenizer=tokenizer, batch_size=1)
    theirs = peer.loglikelihood([Instance("loglikelihood", {}, pair, 0) for pair in pairs], disable_tqdm=True)
    difference = max(abs(total - other) for total, (other, _) in zip(ours, theirs, strict=True))
    return engine, our_count, sum(counts) - our_count, difference


def long_prompt_mb(family: str) -> float:
    model, tokenizer = _load(family)
    words = random.Random(0).choices([" the", " of", " and", " to", " in"], k=LONG_PROMPT)
    requests = [harness.LikelihoodRequest(harness.Prompt("".join(words)), f" {letter}") for letter in "ABCD"]
    _totals(HFModel.from_object(model, tokenizer, window=8192), requests)
    return peak_mb()
