import collections

import pytest
import scipy.stats
import torch

import harness
from harness_hf.engine.draws import Detokenizer, Draw
from support.asking import adapter, generations
from support.files import task
from support.models import PROSE, tiny_model, tiny_tokenizer

PROMPTS = [line[:size] for line, size in zip(PROSE, range(5, 100, 12), strict=False)]


@pytest.mark.parametrize("architecture", ["gpt2", "t5"])
def test_greedy_text_is_transformers_own_whatever_the_checkpoint_prefers(architecture):
    model, tokenizer = tiny_model(architecture), tiny_tokenizer()
    expected = []
    for prompt in PROMPTS:
        tokens = tokenizer(prompt, return_tensors="pt").input_ids
        made = model.generate(tokens, max_new_tokens=12)[0, 1 if architecture == "t5" else tokens.shape[1] :]
        expected.append(tokenizer.decode(made, skip_special_tokens=True))
    model.generation_config.update(repetition_penalty=5.0, num_beams=3, no_repeat_ngram_size=1)
    assert [each.text for each in generations(adapter(model), PROMPTS, max_tokens=12)] == expected
    assert model.generation_config.num_beams == 3


def test_each_row_stops_by_itself():
    model, settings = adapter(tiny_model()), {"max_tokens": 30, "temperature": 2.0}
    whole = [each.text for each in generations(model, PROMPTS, **settings)]
    stopped = generations(model, PROMPTS, **settings, stop=("e",))
    assert [each.text for each in stopped] == [text.partition("e")[0] for text in whole]
    assert len({len(each.text) for each in stopped}) > 3


def test_a_stop_string_that_is_a_special_token():
    model = tiny_model(tie_word_embeddings=False)
    with torch.no_grad():
        model.transformer.ln_f.bias[0] = 50
        model.lm_head.weight[2, 0] = 50
    (stopped,) = generations(adapter(model), ["Hi"], max_tokens=5, stop=("<|end|>",))
    (unstopped,) = generations(adapter(model), ["Hi"], max_tokens=5)
    assert (stopped.text, stopped.finish_reason, unstopped.finish_reason) == ("", "stop", "length")


def test_stop_strings_in_long_thinking_are_passed_without_reading_it_all_again(monkeypatch):
    tokenizer, lengths = tiny_tokenizer(), []
    reply = "<think>" + "Let me see.\n\n" * 300 + "</think>It is 4."
    detokenizer = Detokenizer(tokenizer, (), (), harness.Thinking())
    decode = detokenizer.decode
    monkeypatch.setattr(detokenizer, "decode", lambda tokens, kept: lengths.append(len(tokens)) or decode(tokens, kept))
    request = harness.GenerationRequest(harness.Prompt(), 9000, ("\n\n",))
    draw, tokens = Draw(request, (5,), False, detokenizer, False, ""), iter(tokenizer.encode(reply + "\n\nNext"))
    while not draw.result:
        draw.add(next(tokens))
    assert (draw.result.text, tokenizer.decode(list(tokens))) == (reply, "Next")
    assert sum(length > 200 for length in lengths) < 10


def test_thirty_draws_are_distinct_and_the_same_each_time():
    file = task(generation={"temperature": 0.8, "samples": 30, "max_tokens": 12})
    runs = [({}, True), ({}, True), ({"batch_tokens": 3}, False)]
    first, *others = (
        next(harness.run(file, adapter(tiny_model(), **options), limit=1, cache=cache)[0].samples())["outputs"]
        for options, cache in runs
    )
    assert len(set(first)) == 30
    assert others == [first, first]


@pytest.mark.parametrize("limits", [{"top_k": 4}, {"top_p": 0.3}])
def test_draws_follow_the_models_distribution(limits):
    from transformers import TopKLogitsWarper, TopPLogitsWarper

    model, tokenizer = tiny_model(), tiny_tokenizer()
    logits = model(tokenizer("The", return_tensors="pt").input_ids).logits[:, -1].detach() / 0.7
    warp = TopKLogitsWarper(4) if "top_k" in limits else TopPLogitsWarper(0.3)
    expected = collections.Counter()
    for token, chance in enumerate(warp(None, logits)[0].double().softmax(0).tolist()):
        expected[tokenizer.decode([token], skip_special_tokens=True)] += 1500 * chance
    drawn = generations(adapter(model), ["The"] * 1500, max_tokens=1, temperature=0.7, **limits)
    seen = collections.Counter(each.text for each in drawn)
    assert seen.keys() == (+expected).keys()
    assert scipy.stats.chisquare([seen[text] for text in seen], [expected[text] for text in seen]).pvalue > 0.01
