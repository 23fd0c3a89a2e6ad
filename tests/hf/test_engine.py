"""The fast paths give the plain path's answers, or are not taken."""

import functools
import random

import numpy as np
import pytest
import torch

from harness import LikelihoodRequest, Prompt, RunError
from harness_hf.engine import draws
from support.asking import adapter, direct_logprobs, generations, likelihoods
from support.models import ARCHITECTURES, PROSE, tiny_model, tiny_tokenizer

ENGINES = dict.fromkeys(ARCHITECTURES, "packed")
ENGINES |= dict.fromkeys(("bloom", "mamba", "lfm2"), "own_cache") | dict.fromkeys(("t5", "bart"), "shared_sources")
SHOTS = PROSE[0][:50] + "\n"
PAIRS = [
    *((SHOTS + line[:size], f" {word}") for line, size in [(PROSE[1], 9), (PROSE[2], 30)] for word in line.split()[:4]),
    *[(SHOTS, "the"), (SHOTS, "the other"), (SHOTS + "the", " other one"), ("A", " b"), ("A", " b"), ("", "x")],
    ("", PROSE[4]),
]
PROMPTS = [SHOTS + line[:size] for line, size in zip(PROSE, (3, 25, 1, 14, 40, 8), strict=False)]
PROMPTS += [SHOTS, SHOTS, PROMPTS[1], PROMPTS[1] + " and", "A"]


def answers(model):
    found = likelihoods(model, PAIRS)
    greedy = generations(model, PROMPTS, max_tokens=7)
    # Without the prompt that shares nothing, the others have a common prefix; the stop frees slots unevenly.
    drawn = generations(model, PROMPTS[:-1], max_tokens=9, temperature=1.5, stop=("e", "t"))
    return [value for each in found for value in each.logprobs], ([each.greedy for each in found], greedy, drawn)


@functools.cache
def plain_answers(architecture):
    return answers(adapter(tiny_model(architecture), engine="plain", batch_tokens=1))


@pytest.mark.parametrize("budget", [1, 7, 48, 4096])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_fast_and_plain_agree_at_any_budget(architecture, budget):
    model = adapter(tiny_model(architecture), batch_tokens=budget)
    logprobs, others = answers(model)
    assert model.describe()["engine"] == ENGINES[architecture]
    assert logprobs == pytest.approx(plain_answers(architecture)[0], abs=2e-4)
    assert others == plain_answers(architecture)[1]


@pytest.mark.parametrize("seed", range(8))
def test_random_trees_and_batches(seed, monkeypatch):
    monkeypatch.setattr(draws, "_LONG_PREFIX", 3)
    monkeypatch.setattr(draws, "_TOKENS_PER_ROW", 3)
    chance, model = random.Random(seed), tiny_model("mistral")
    texts = ["".join(chance.choices("XY", k=chance.randint(1, 30 if n % 9 else 90))) for n in range(60)]
    fast, plain = adapter(model, batch_tokens=chance.randint(5, 300)), adapter(model, engine="plain")
    pairs = [(text[: len(text) // 2], text[len(text) // 2 :]) for text in texts]
    for first, second in zip(likelihoods(fast, pairs), likelihoods(plain, pairs), strict=True):
        assert first.logprobs == pytest.approx(second.logprobs, abs=2e-4)
    settings = {"max_tokens": 8, "temperature": 1.0, "stop": ("e", "a", "o")}
    assert generations(fast, texts + texts[:9], **settings) == generations(plain, texts + texts[:9], **settings)


def count_rows(layer):
    """A list whose one item is the number of token rows that have gone through a layer."""
    seen = [0]
    layer.register_forward_pre_hook(lambda _, given: seen.__setitem__(0, seen[0] + given[0].shape[:2].numel()))
    return seen


def test_each_distinct_prefix_is_computed_once():
    model, ids = tiny_model("llama"), tiny_tokenizer().encode
    fast = adapter(model, batch_tokens=16)
    fast.describe()
    computed = count_rows(model.model.layers[0].mlp)
    likelihoods(fast, PAIRS[:8])
    wholes = [tuple(ids(prompt + text)) for prompt, text in PAIRS[:8]]
    assert computed[0] == len({whole[:size] for whole in wholes for size in range(1, len(whole))})
    computed[0] = 0
    generations(fast, [SHOTS] * 10 + [SHOTS + "A"] * 10, max_tokens=1, temperature=1.0)
    assert computed[0] == len(ids(SHOTS)) + 20


def test_the_last_block_finishes_only_the_tokens_that_are_read():
    model = tiny_model("llama")
    finished = count_rows(model.model.layers[-1].mlp.down_proj)
    fast = adapter(model)
    fast.describe()
    finished[0] = 0
    (found,) = likelihoods(fast, [(PROSE[0][:90], " the end")])
    assert finished[0] == len(found.logprobs)


def test_a_source_is_encoded_and_projected_once(monkeypatch):
    from harness_hf.engine import kernels

    model = tiny_model("bart")
    key_weight, linear, rows = model.model.decoder.layers[0].encoder_attn.k_proj.weight, kernels.linear, []

    def counted(inputs, weight, bias):
        rows.extend([inputs.shape[:2].numel()] if weight is key_weight else [])
        return linear(inputs, weight, bias)

    monkeypatch.setattr(kernels, "linear", counted)
    monkeypatch.setattr(kernels, "_suits_onednn", lambda weight: weight is key_weight or False)
    monkeypatch.setattr(kernels, "_FEWEST_ROWS", 10**6)
    fast = adapter(model, batch_tokens=8)
    fast.describe()
    encoded = count_rows(model.model.encoder.layers[0].fc1)
    rows.clear()
    likelihoods(fast, [(PROSE[0], word) for word in PROSE[1].split()])
    assert [encoded[0]] == rows == [len(tiny_tokenizer().encode(PROSE[0]))]


def test_a_tie_goes_to_the_first_token_as_in_argmax():
    model = tiny_model(tie_word_embeddings=False, vocab_size=5000)
    torch.nn.init.zeros_(model.lm_head.weight)
    found = likelihoods(adapter(model), [(PROSE[n % 9][:n], text) for n in range(1, 99) for text in ("<s>", "</s>")])
    assert [each.greedy for each in found if len(each.logprobs) == 1][:2] == [True, False]
    assert found[0].logprobs == pytest.approx([-np.log(5000)])


def test_a_model_that_fails_the_trial_takes_the_plain_path():
    model = tiny_model("llama")
    model.model.layers[0].mlp.register_forward_hook(lambda layer, given, output: output.cumsum(1))
    wrapped = adapter(model)
    assert "trial differed" in wrapped.describe()["engine_note"]
    tokens = tiny_tokenizer().encode(PROSE[0][:40])
    found = likelihoods(wrapped, [("", PROSE[0][:40]), ("", PROSE[1])])[0]
    assert found.logprobs == pytest.approx(direct_logprobs(model, [0, *tokens], len(tokens)), abs=2e-4)


def test_a_window_that_is_only_in_the_models_mask_is_respected():
    """The trial is shorter than this window, and Llama's attention does not pass it on."""
    model = tiny_model("llama", sliding_window=20)
    wrapped, tokens = adapter(model, batch_tokens=8), tiny_tokenizer().encode(PROSE[0])
    assert wrapped.describe()["engine_note"] == "plain past 20 tokens"
    (found,) = likelihoods(wrapped, [("", PROSE[0])])
    assert found.logprobs == pytest.approx(direct_logprobs(model, [0, *tokens], len(tokens)), abs=2e-4)


def test_long_and_short_texts_do_not_share_longropes_frequencies():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
    model = tiny_model("phi3", **ARCHITECTURES["llama"], rope_parameters=rope, original_max_position_embeddings=16)
    texts = [PROSE[0][:15], PROSE[1]]
    for engine in ("auto", "plain"):
        for text, found in zip(
            texts, likelihoods(adapter(model, engine=engine), [("", t) for t in texts]), strict=True
        ):
            tokens = tiny_tokenizer().encode(text)
            assert found.logprobs == pytest.approx(direct_logprobs(model, [0, *tokens], len(tokens)), abs=2e-4)


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "t5"])
def test_bfloat16_goes_through_the_same_code(architecture):
    model = adapter(tiny_model(architecture).bfloat16())
    logprobs, (_, greedy, _) = answers(model)
    assert model.describe()["engine"] == ENGINES[architecture]
    assert np.abs(np.subtract(logprobs, plain_answers(architecture)[0])).mean() < 0.1
    assert len(greedy) == len(PROMPTS)


def test_a_model_spread_by_device_map():
    import transformers

    tiny_model("llama").save_pretrained("model")
    places = {"model.layers.1": "disk", "lm_head": "disk"}
    places |= dict.fromkeys(("model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb"), "cpu")
    model = adapter(transformers.AutoModelForCausalLM.from_pretrained("model", device_map=places, offload_folder="o"))
    logprobs, others = answers(model)
    assert model.describe()["engine"] == "packed"
    assert (logprobs, others) == (pytest.approx(plain_answers("llama")[0], abs=2e-4), plain_answers("llama")[1])


def test_the_budget_shrinks_when_memory_runs_out(caplog):
    model, most = tiny_model("llama"), [40]

    def allocate(layer, given):
        if given[0].shape[1] > most[0]:
            raise torch.OutOfMemoryError("out of memory")

    model.model.layers[0].mlp.register_forward_pre_hook(allocate)
    logprobs, others = answers(adapter(model))
    assert (logprobs, others) == (pytest.approx(plain_answers("llama")[0], abs=2e-4), plain_answers("llama")[1])
    assert generations(adapter(model), PROMPTS, max_tokens=7) == others[1]
    assert "batch_tokens=32" in caplog.text
    most[0] = 0
    with pytest.raises(RunError, match="memory ran out on a single request"):
        likelihoods(adapter(model), PAIRS)


def test_the_users_model_is_left_as_it_was():
    model = tiny_model()
    answers(adapter(model))
    assert model.config._attn_implementation == tiny_model().config._attn_implementation
    assert not any("forward" in vars(layer) or layer._forward_pre_hooks for layer in model.modules())
    assert model(torch.tensor([[3, 4]])).logits.requires_grad


@pytest.mark.parametrize("architecture", ["gpt2", "gemma2", "mamba", "t5"])
def test_distributions_hold_the_likelihoods(architecture):
    model, text = adapter(tiny_model(architecture), window=100), PROSE[4] * (1 if architecture == "t5" else 3)
    parts = list(model.distributions([LikelihoodRequest(Prompt(), each) for each in ("a", "", text)]))
    rows = np.concatenate([part.logprobs for part in parts if part.request == 2])
    tokens = tiny_tokenizer().encode(text)
    assert np.exp(rows).sum(-1) == pytest.approx(1, abs=1e-4)
    assert rows[range(len(tokens)), tokens] == pytest.approx(likelihoods(model, [("", text)])[0].logprobs, abs=2e-4)
