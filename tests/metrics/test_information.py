"""Entropy, cross entropy and KL divergence: as functions, and of models on text."""

import math

import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import InputError, RunError
from harness_likelihood import cross_entropy, entropy, kl_divergence, perplexity
from support import wikitext
from support.command import cli
from support.files import choice_task, text_task, write
from support.models import PROSE, hub_model, saved, tiny_model, tiny_tokenizer

weights = st.lists(st.integers(0, 50), min_size=5, max_size=5).filter(any).map(lambda each: np.divide(each, sum(each)))
TEXTS = [PROSE[0][:60], PROSE[1][:90], "a"]


@given(weights, weights)
def test_the_functions_equal_scipys(p, q):
    assert entropy(p, unit="bits") == pytest.approx(scipy.stats.entropy(p, base=2))
    assert kl_divergence(p, q) == pytest.approx(scipy.stats.entropy(p, q))
    assert cross_entropy(p, q) == pytest.approx(entropy(p) + kl_divergence(p, q))
    assert kl_divergence(p, p) == 0


def test_worked_examples():
    fair, loaded = [0.5, 0.5], [0.25, 0.75]
    assert kl_divergence(fair, loaded, unit="bits") == pytest.approx(1 - math.log2(3) / 2)
    assert kl_divergence(loaded, fair, unit="bits") == pytest.approx(0.75 * math.log2(3) - 1)
    assert cross_entropy(fair, loaded) != pytest.approx(cross_entropy(loaded, fair))
    assert (perplexity([0.25] * 4), perplexity([1, 0], loaded)) == pytest.approx((4, 4))
    assert entropy([fair, [1, 0]], unit="bits").tolist() == [1, 0]


@pytest.mark.parametrize("p", [[1, 1], [1.5, -0.5], [math.nan, 1], [1]])
def test_what_is_no_distribution_is_refused(p):
    with pytest.raises(InputError):
        kl_divergence(p, [0.5, 0.5])


@torch.no_grad()
def direct(model):
    """The next-token distribution before each token of the texts, from transformers alone."""
    inputs = [torch.tensor([[0, *tiny_tokenizer().encode(text)[:-1]]]) for text in TEXTS]
    return torch.cat([model(each).logits[0].double().softmax(-1) for each in inputs]).numpy()


def test_two_models_on_text():
    first, second = tiny_model("llama"), tiny_model("gpt2", seed=1)
    p, q, other = direct(first), direct(second), saved("second", second) + ",batch_tokens=1"
    metrics = ["entropy", {"name": "kl_divergence", "model": other}]
    metrics += [{"name": "kl_divergence", "model": other, "reverse": True, "as": "back"}]
    (result,) = harness.run(text_task(TEXTS), saved("first", first), metrics=metrics)
    found = {name: score.value for name, score in result.scores.items()}
    assert found["entropy"] == pytest.approx(scipy.stats.entropy(p, axis=1).mean(), rel=1e-5)
    assert found["kl_divergence"] == pytest.approx(scipy.stats.entropy(p, q, axis=1).mean(), rel=1e-5)
    assert found["back"] == pytest.approx(scipy.stats.entropy(q, p, axis=1).mean(), rel=1e-5)
    assert found["back"] != pytest.approx(found["kl_divergence"], rel=1e-3)
    assert result.metrics[2].details["cross_entropy"] == pytest.approx(found["entropy"] + found["kl_divergence"])
    assert result.scores["back"].signature != result.scores["kl_divergence"].signature


def test_a_models_divergence_from_itself_is_zero():
    model = saved()
    result = harness.score([*TEXTS, "", PROSE[0] * 3], metrics={"name": "kl_divergence", "of": model, "model": model})
    assert (result.scores["kl_divergence"].value, result.metrics[0].details["same_top"]) == (0, 1)


def test_new_weights_get_no_old_rows():
    def value(seed):
        return harness.run(text_task(TEXTS, metrics=["entropy"]), saved(model=tiny_model(seed=seed)))[0]

    first, second, again = map(value, (0, 1, 0))
    assert first.scores == again.scores != second.scores
    assert again.cache["computed"] == 0


def test_models_that_cannot_be_compared_are_refused():
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["the"])
    other = saved("other", tiny_model(vocab_size=401), tokenizer)
    with pytest.raises(InputError, match="different vocabularies"):
        harness.run(text_task(TEXTS, metrics=[f"kl_divergence:model={other}"]), saved())
    with pytest.raises(RunError, match="different tokens"):
        harness.run(text_task(["b"], prompt="a ", metrics=["kl_divergence:model=hf:model,model.chat=true"]), saved())
    with pytest.raises(InputError, match="both models named"):
        harness.score(TEXTS, metrics="kl_divergence:model=hf:model")
    with pytest.raises(InputError, match="one text a sample"):
        harness.validate(choice_task(metrics=["perplexity"]))


def test_an_output_layer_may_be_padded():
    model = tiny_model()
    plain = saved("plain", model)
    model.resize_token_embeddings(448)
    result = harness.score(TEXTS, metrics={"name": "kl_divergence", "of": saved("padded", model), "model": plain})
    assert result.scores["kl_divergence"].value == pytest.approx(0, abs=1e-6)


def test_texts_are_scored_without_references_as_a_task_scores_them():
    model = saved()
    scored = harness.score(write("texts.txt", "\n".join(TEXTS)), metrics=f"perplexity:model={model}")
    (run,) = harness.run(text_task(TEXTS), model)
    assert [each.value for each in scored.scores.values()] == [each.value for each in run.scores.values()]
    assert run.cache["computed"] == 0
    assert "model=ADAPTER:NAME" in cli("score", "--outputs", "texts.txt", "--metric", "perplexity").stderr


def test_a_stride_scores_each_token_once_with_more_context():
    model, tokens = tiny_model(), [0, *tiny_tokenizer().encode(PROSE[0])]
    result = harness.score(PROSE[:1], metrics=f"perplexity:model={saved(model=model)},window=8,stride=1")
    with torch.no_grad():
        logits = [model(torch.tensor([tokens[max(0, n - 8) : n]])).logits[0, -1] for n in range(1, len(tokens))]
    expected = torch.nn.functional.cross_entropy(torch.stack(logits), torch.tensor(tokens[1:]))
    assert result.scores["cross_entropy"].value == pytest.approx(float(expected), rel=1e-5)
    assert "window:8|stride:1" in result.scores["cross_entropy"].signature


def test_a_hangul_syllable_is_one_character_and_three_bytes():
    result = harness.score(["오늘날씨가좋다", "plain text"], metrics=f"perplexity:model={saved()}")
    ratios = [each["scores"]["bits_per_character"] / each["scores"]["bits_per_byte"] for each in result.samples()]
    assert ratios == pytest.approx([3, 1])


@pytest.mark.slow
def test_more_context_lowers_perplexity_on_real_text(data):
    text, model = wikitext.articles(data("wikitext2"))[0]["page"][:3000], hub_model("distilbert/distilgpt2")
    settings = ["window=16", "window=128", "window=128,stride=32", "window=1024"]
    metrics = [f"perplexity:model={model},{each},as=w{n}" for n, each in enumerate(settings)]
    scores = harness.score([text], metrics=metrics).scores
    assert scores["w0"].value > scores["w1"].value > scores["w2"].value > scores["w3"].value
