"""A batch's draws follow transformers' own filters, and depend on the seed and the step alone."""

from types import SimpleNamespace

import pytest
import scipy.stats
import torch
import transformers

from harness import GenerationRequest, Prompt, RunError
from harness_hf.engine import sampling
from harness_hf.engine.sampling import next_tokens

LOGITS = 3 * torch.randn(1300, generator=torch.Generator().manual_seed(0))


def draw(seed=0, step=0, **settings):
    request = GenerationRequest(Prompt(), seed=seed, **{"temperature": 1.0} | settings)
    return SimpleNamespace(request=request, tokens=range(step), repetition_penalty=1)


@pytest.mark.parametrize("varied", ["seed", "step"])
@pytest.mark.parametrize("limits", [{}, {"top_k": 9}, {"top_p": 0.9}, {"top_p": 0.3}, {"top_k": 30, "top_p": 0.7}])
def test_draws_follow_the_filtered_distribution(limits, varied):
    scores, count = LOGITS[None] / 1.3, 6000
    for name, warper in (("top_k", transformers.TopKLogitsWarper), ("top_p", transformers.TopPLogitsWarper)):
        scores = warper(limits[name])(None, scores) if name in limits else scores
    expected = count * scores[0].double().softmax(0)
    draws = [draw(**{varied: number}, temperature=1.3, **limits) for number in range(count)]
    seen = torch.tensor(next_tokens(draws, LOGITS.expand(count, -1))).bincount(minlength=len(LOGITS))
    assert not seen[expected == 0].any()
    bins = [[*counts[expected >= 5], counts[expected < 5].sum() + 5] for counts in (seen, expected)]
    assert scipy.stats.chisquare(*bins).pvalue > 0.001


def test_a_draw_is_the_same_in_any_batch():
    logits = 3 * torch.randn(40, 1300, generator=torch.Generator().manual_seed(1))
    settings = [{"top_p": 0.5}, {"temperature": 0.0}, {"top_k": 3}, {}]
    draws = [draw(2**70 - number, number % 3, **settings[number % 4]) for number in range(40)]
    alone = [token for one, row in zip(draws, logits, strict=True) for token in next_tokens([one], row[None])]
    assert next_tokens(draws, logits) == alone == next_tokens(draws[::-1], logits.flip(0))[::-1]


def test_the_noise_is_splitmix64():
    """These are the generator's published first outputs for the seed 1234567."""
    bits = sampling._mixed(1234567 + torch.arange(1, 4) * sampling._INCREMENT)
    assert [value % 2**64 for value in bits.tolist()] == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@pytest.mark.parametrize("settings", [{"top_p": 0.0}, {"top_p": 1e-9}, {"top_k": 1}, {"temperature": 1e-60}])
def test_the_narrowest_settings_are_greedy(settings):
    draws = [draw(seed, **settings) for seed in range(50)]
    assert set(next_tokens(draws, LOGITS.expand(50, -1))) == {int(LOGITS.argmax())}


def test_tied_tokens_are_all_kept_and_impossible_ones_never():
    logits = torch.full((200, 700), -torch.inf).index_fill_(1, torch.tensor([3, 600, 699]), 2.0)
    assert set(next_tokens([draw(seed, top_p=0.1, top_k=1) for seed in range(200)], logits)) == {3, 600, 699}


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_logits_that_overflowed_are_an_error(value):
    with pytest.raises(RunError, match="NaN or infinity"):
        next_tokens([draw()], torch.tensor([[0.0, value]]))
