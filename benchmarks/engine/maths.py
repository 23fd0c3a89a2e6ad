"""Chat maths: GSM8K's first 64 questions, alone, to SmolLM2-135M-Instruct as a chat model, greedy, in float32."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from benchmarks.commits import peak_mb
from harness import GenerationRequest, Prompt
from harness_hf import HFModel

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TOKENS = 256


@dataclass(frozen=True)
class Replies:
    seconds: float
    texts: list[str]
    ended: list[bool]
    """Whether each reply ended by itself."""
    peak_mb: float = 0


def questions() -> list[str]:
    lines = Path(os.environ["HARNESS_DATA"], "gsm8k/test.jsonl").read_text().splitlines()
    return [json.loads(line)["question"] for line in lines[:64]]


def load() -> tuple[Any, Any]:
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32").eval()
    return model, transformers.AutoTokenizer.from_pretrained(MODEL)


def replies(prompts: Sequence[str], max_tokens: int) -> Replies:
    """The model is loaded and warm. Packing its weights is in the time."""
    adapter = HFModel.from_object(*load(), chat=True)
    adapter.describe()
    start = time.perf_counter()
    batches = adapter.generate([GenerationRequest(Prompt(prompt), max_tokens) for prompt in prompts])
    answers = {index: answer for batch in batches for index, answer in batch.items()}
    ordered = [answers[index] for index in range(len(prompts))]
    ended = [answer.finish_reason == "stop" for answer in ordered]
    return Replies(time.perf_counter() - start, [answer.text for answer in ordered], ended, peak_mb())
