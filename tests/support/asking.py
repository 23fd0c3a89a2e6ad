"""Requests put straight to the `hf` adapter, and the same answers from transformers alone."""

import hashlib
from types import SimpleNamespace

import torch

from harness import GenerationRequest, LikelihoodRequest, Prompt
from harness_hf import HFModel
from support.models import tiny_tokenizer

RESOURCES = SimpleNamespace(file_digest=lambda path: hashlib.sha256(path.read_bytes()).hexdigest())


def adapter(model, tokenizer=None, **options):
    return HFModel.from_object(model, tokenizer or tiny_tokenizer(), **options)


def _in_order(batches, count):
    answers = {}
    for batch in batches:
        assert not answers.keys() & batch.keys()
        answers |= batch
    return [answers[index] for index in range(count)]


def _prompt(given):
    return Prompt(given) if isinstance(given, str) else given


def likelihoods(model, pairs, **fields):
    requests = [LikelihoodRequest(_prompt(prompt), text, **fields) for prompt, text in pairs]
    return _in_order(model.loglikelihood(requests), len(requests))


def generations(model, prompts, **fields):
    requests = [GenerationRequest(_prompt(prompt), **{"seed": n} | fields) for n, prompt in enumerate(prompts)]
    return _in_order(model.generate(requests), len(requests))


@torch.no_grad()
def direct_logprobs(model, tokens, scored):
    """Of the last ``scored`` tokens, from one unbatched forward pass of a causal model."""
    logprobs = model(input_ids=torch.tensor([tokens[:-1]])).logits[0].log_softmax(-1)
    return logprobs[range(len(tokens) - 1), tokens[1:]][-scored:].tolist()
