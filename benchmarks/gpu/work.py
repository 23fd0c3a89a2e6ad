"""The random model and the random requests with which the engine is tried on an accelerator."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tokenizers
import torch
import transformers

from harness import GenerationRequest, LikelihoodRequest, Prompt
from harness_hf import HFModel

Tokens = list[int]
Pair = tuple[Tokens, Tokens]


@dataclass(frozen=True)
class Size:
    config: Mapping[str, int]
    questions: int
    question_tokens: int
    """The mean. The shared shots are five times as long."""
    reply_tokens: int


def _config(layers: int, width: int, heads: int, vocabulary: int) -> dict[str, int]:
    return {
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": width * 11 // 4,
        "num_attention_heads": heads,
        "num_key_value_heads": heads // 4,
        "vocab_size": vocabulary,
    }


BILLION = Size(_config(16, 2048, 32, 128_256), questions=512, question_tokens=120, reply_tokens=256)
TINY = Size(_config(2, 64, 4, 300), questions=8, question_tokens=8, reply_tokens=4)


def random_model(size: Size, device: torch.device) -> Any:
    """A Llama in float32 with no end token, whose weights bfloat16 holds exactly."""
    config = transformers.LlamaConfig(**size.config, max_position_embeddings=8192, bos_token_id=0, eos_token_id=None)
    torch.manual_seed(0)
    with device:
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for name, weight in model.named_parameters():
        if weight.dim() > 1:
            # Sharp attention, so that a wrong key or position changes the answer.
            gain = 1.5 if "q_proj" in name or "k_proj" in name else 1
            weight.data = (torch.randn_like(weight) * gain / weight.shape[1] ** 0.5).bfloat16().float()
    return model


def adapter(model: Any, **options: Any) -> HFModel:
    """The `hf` adapter, with a tokenizer that spells each token as its number."""
    vocabulary = {str(token): token for token in range(model.config.vocab_size)}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "0"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return HFModel.from_object(model, transformers.PreTrainedTokenizerFast(tokenizer_object=backend), **options)


def questions(size: Size, count: int, *, has_shots: bool) -> list[Tokens]:
    rng, mean = random.Random(count), size.question_tokens
    words = range(1, size.config["vocab_size"])
    shots = rng.choices(words, k=5 * mean * has_shots)
    return [shots + rng.choices(words, k=rng.randint(mean // 4, mean * 7 // 4)) for _ in range(count)]


def with_choices(size: Size, prompts: Sequence[Tokens]) -> list[Pair]:
    rng, words = random.Random(0), range(1, size.config["vocab_size"])
    return [(prompt, rng.choices(words, k=rng.randint(1, 8))) for prompt in prompts for _ in range(4)]


def loglikelihoods(model: HFModel, pairs: Sequence[Pair]) -> list[float]:
    requests = [LikelihoodRequest(Prompt(_spelt(prompt)), " " + _spelt(text)) for prompt, text in pairs]
    return [answer.total for answer in _in_order(model.loglikelihood(requests))]


def replies(model: HFModel, prompts: Sequence[Tokens], max_tokens: int, **sampling: Any) -> list[Tokens]:
    requests = [
        GenerationRequest(Prompt(_spelt(prompt)), max_tokens, seed=seed, **sampling)
        for seed, prompt in enumerate(prompts)
    ]
    return [list(map(int, answer.text.split())) for answer in _in_order(model.generate(requests))]


def _spelt(tokens: Tokens) -> str:
    return " ".join(map(str, tokens))


def _in_order(batches: Iterable[Mapping[int, Any]]) -> list[Any]:
    answers = {index: answer for batch in batches for index, answer in batch.items()}
    return [answers[index] for index in sorted(answers)]
