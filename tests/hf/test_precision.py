"""In 16 bits, the packed paths stay as close to float32 as the plain path does."""

import copy

import pytest
import torch
from transformers.models.gemma2 import modeling_gemma2

from harness_hf.engine import sampling
from harness_hf.engine.decoding import DecodeStep
from support.asking import adapter, generations, likelihoods
from support.models import PROSE, tiny_model

APART = [line[:30] for line in PROSE[:4]]
SHARING = [" ".join(PROSE[4:])[:150] + prompt for prompt in APART]


def large_scores(architecture="qwen2", **changes):
    """A model whose first layer adds about 2,048 to every attention score, as Qwen2's biases do."""
    rope = {"rope_type": "default", "rope_theta": 1e30}
    model = tiny_model(architecture, rope_parameters=rope, attention_bias=True, **changes)
    attention = model.model.layers[0].self_attn
    with torch.no_grad():
        for projection in (attention.q_proj, attention.k_proj):
            # Each head's last feature hardly rotates with the position.
            projection.weight[7::8] = 0
            projection.bias[7::8] = (2048 / attention.scaling) ** 0.5
    # Weights that both types hold exactly, so that only the arithmetic differs.
    return model.bfloat16().float()


def decoding_logprobs(model, prompts, monkeypatch, **options):
    """The distribution at each of eight steps, with the same tokens chosen whatever the model prefers."""
    seen = {}

    def choose(draws, logits):
        for draw, row in zip(draws, logits, strict=True):
            seen[draw.request.seed, len(draw.tokens)] = row.double().log_softmax(-1)
        return [50 + len(draw.tokens) for draw in draws]

    monkeypatch.setattr(sampling, "_choose", choose)
    wrapped = adapter(model, **options)
    generations(wrapped, prompts, max_tokens=8, temperature=1.0)
    assert options or "engine_note" not in wrapped.describe()
    return torch.stack([seen[key] for key in sorted(seen)])


def kl_nats(exact, found):
    return float((exact.exp() * (exact - found)).sum(-1).mean())


def soft_capped():
    return large_scores("gemma2", attn_logit_softcapping=1e4, final_logit_softcapping=None)


@pytest.fixture(autouse=True)
def _exact_soft_cap(monkeypatch):
    """transformers rounds soft-capped scores to 16 bits itself, which would make its plain path a poor reference."""
    eager = modeling_gemma2.eager_attention_forward

    def in_float32(module, query, key, value, *others, **settings):
        output, weights = eager(module, query.float(), key.float(), value.float(), *others, **settings)
        return output.to(query.dtype), weights

    monkeypatch.setattr(modeling_gemma2, "eager_attention_forward", in_float32)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("prompts", [APART, SHARING], ids=["apart", "shared prefix"])
@pytest.mark.parametrize("make", [large_scores, soft_capped])
def test_packed_decoding_is_as_close_to_float32_as_plain(make, prompts, dtype, monkeypatch):
    model = make()
    narrow = copy.deepcopy(model).to(dtype)
    exact = decoding_logprobs(model, prompts, monkeypatch, engine="plain")
    plain = kl_nats(exact, decoding_logprobs(narrow, prompts, monkeypatch, engine="plain"))
    packed = kl_nats(exact, decoding_logprobs(narrow, prompts, monkeypatch))
    assert packed < 2 * plain < 0.01


def test_scoring_under_a_soft_cap_is_as_close_to_float32_as_plain():
    def logprobs(model, **options):
        found = likelihoods(adapter(model, **options), [("", text) for text in SHARING])
        return torch.tensor([value for each in found for value in each.logprobs])

    exact, narrow = logprobs(soft_capped(), engine="plain"), soft_capped().bfloat16()
    assert adapter(narrow).describe()["engine"] == "packed"
    assert (logprobs(narrow) - exact).abs().mean() < 2 * (logprobs(narrow, engine="plain") - exact).abs().mean()


@pytest.mark.parametrize("after_prefix", [True, False])
def test_a_model_that_fails_the_decoding_trial_generates_through_its_own_cache(after_prefix, monkeypatch):
    decode = DecodeStep.__call__

    def faulty(step, layer):
        return decode(step, layer) * (0 if bool(step._prefix_length) is after_prefix else 1)

    monkeypatch.setattr(DecodeStep, "__call__", faulty)
    model, prompts = tiny_model("llama"), SHARING if after_prefix else APART
    wrapped, plain = adapter(model), adapter(model, engine="plain")
    assert generations(wrapped, prompts, max_tokens=6) == generations(plain, prompts, max_tokens=6)
    assert "generation takes the own_cache path" in wrapped.describe()["engine_note"]
