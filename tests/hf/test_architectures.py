"""Recent families of models share prefixes, and equal their own forward pass."""

import copy
import itertools
import json
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import peft
import pytest
import torch
import transformers

import harness
from harness import Prompt
from harness_hf import HFModel
from harness_hf.options import HFOptions
from support.asking import RESOURCES, adapter, direct_logprobs, generations, likelihoods
from support.files import task
from support.models import (
    PROSE,
    RECENT_ARCHITECTURES,
    VISION_LANGUAGE,
    saved,
    tiny_model,
    tiny_tokenizer,
    tiny_vision_language_model,
)

SHOTS = PROSE[0][:110] + "\n"
QUESTIONS = [SHOTS + line[:size].rstrip() for line, size in zip(PROSE[1:], (45, 45, 12, 3, 30), strict=False)]
PAIRS = [(question, choice) for question in QUESTIONS for choice in (" a", " the", " no more", " and so on")]
PARTS_TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{% for part in m.content | selectattr('type', 'equalto', 'text') %}"
    "{{ part.text }}{% endfor %}<|end|>{% endfor %}{% if add_generation_prompt %}<assistant>\n{% endif %}"
)


def own_answers(model, tokenizer=None):
    """The log-probabilities of the pairs, and greedy replies, from the model's own passes over whole texts."""
    tokenizer, logprobs, texts = tokenizer or tiny_tokenizer(), [], []
    for prompt, text in PAIRS:
        logprobs += direct_logprobs(model, tokenizer.encode(prompt + text), len(tokenizer.encode(text)))
    for prompt in QUESTIONS:
        tokens = tokenizer.encode(prompt)
        for _ in range(3):
            tokens.append(int(model(input_ids=torch.tensor([tokens])).logits[0, -1].argmax()))
        texts.append(tokenizer.decode(tokens[-3:], skip_special_tokens=True))
    return pytest.approx(logprobs, abs=5e-4), texts


def answers(wrapped):
    logprobs = [value for each in likelihoods(wrapped, PAIRS) for value in each.logprobs]
    return logprobs, [each.text for each in generations(wrapped, QUESTIONS, max_tokens=3)]


@pytest.mark.parametrize("architecture", [*RECENT_ARCHITECTURES, "lfm2", "mamba", "bloom"])
def test_a_shared_prompt_is_read_once_and_logits_are_computed_only_where_scored(architecture):
    model, tokenizer = tiny_model(architecture), tiny_tokenizer()
    expected, wrapped = own_answers(model), adapter(model, batch_tokens=200)
    facts = wrapped.describe()
    assert facts["engine"] == ("packed" if architecture == "gpt_oss" else "own_cache")
    assert "generation" not in facts.get("engine_note", "")
    read, predicted = [], []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.extend(given[0].tolist()))
    model.get_output_embeddings().register_forward_hook(lambda *given: predicted.append(given[2].shape[1]))
    assert answers(wrapped) == expected
    opening = tokenizer.encode(SHOTS)[:10]
    assert [row[:10] for row in read].count(opening) == 2  # Once to score, and once to generate.
    assert sum(predicted) <= sum(len(tokenizer.encode(text)) for _, text in PAIRS) + 3 * len(QUESTIONS)


def test_a_cache_that_loses_its_state_sends_the_model_down_the_plain_path(monkeypatch):
    model = tiny_model("mamba")
    monkeypatch.setattr(transformers.Cache, "get_recurrent_state", lambda *given, **named: None)
    wrapped = adapter(model)
    assert (wrapped.describe()["engine"], "copy of its cache" in wrapped.describe()["engine_note"]) == ("plain", True)
    assert [value for each in likelihoods(wrapped, PAIRS) for value in each.logprobs] == own_answers(model)[0]


@pytest.mark.parametrize("architecture", ["mamba", "jamba", "qwen3_5_text"])
def test_in_16_bits_a_lost_state_is_not_taken_for_rounding(architecture):
    model = tiny_model(architecture).bfloat16()
    wrapped, exact = adapter(model), torch.tensor(answers(adapter(copy.deepcopy(model).float(), engine="plain"))[0])
    shared, plain = (torch.tensor(answers(each)[0]) - exact for each in (wrapped, adapter(model, engine="plain")))
    assert wrapped.describe()["engine"] == "own_cache"
    assert shared.abs().mean() < 2 * plain.abs().mean()


def test_a_state_that_is_kept_outside_the_cache_is_noticed_however_small():
    model, calls = tiny_model("lfm2").bfloat16(), itertools.count()
    model.model.layers[0].register_forward_hook(lambda layer, given, output: output + 0.01 * (next(calls) % 2))
    assert adapter(model).describe()["engine"] == "plain"


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_an_activated_lora_reads_whole_texts(architecture):
    settings = {"task_type": "CAUSAL_LM", "target_modules": ["q_proj", "v_proj"], "init_lora_weights": False}
    config = peft.LoraConfig(alora_invocation_tokens=tiny_tokenizer().encode("\n"), **settings)
    model = peft.get_peft_model(tiny_model(architecture), config).eval()
    assert answers(adapter(model)) == own_answers(model)


def test_prefixes_nested_without_end():
    model, texts = tiny_model("lfm2", max_position_embeddings=512), [" ".join(PROSE)[: 45 * n] for n in range(1, 12)]
    pairs = [("", text) for text in texts]
    for fast, plain in zip(*(likelihoods(adapter(model, engine=e), pairs) for e in ("auto", "plain")), strict=True):
        assert fast.logprobs == pytest.approx(plain.logprobs, abs=2e-4)


def loaded(**options):
    wrapped = HFModel("model", HFOptions(**options))
    return wrapped, wrapped.identify(RESOURCES)


@pytest.mark.parametrize("architecture", VISION_LANGUAGE)
def test_a_vision_language_checkpoint_runs_on_text(architecture):
    model = tiny_vision_language_model(architecture)
    saved(model=model)
    wrapped, identity = loaded()
    assert answers(wrapped) == own_answers(model)
    assert (wrapped.describe()["engine"] != "plain", identity.window) == (True, 128)


def saved_lora(model):
    model.name_or_path = model.config.name_or_path = "base"
    saved("base", model)
    adapted = peft.get_peft_model(model, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False))
    adapted.save_pretrained("model")
    return adapted.eval()


def test_an_adapter_of_a_whole_vision_language_model_is_applied():
    adapted = saved_lora(tiny_vision_language_model("qwen3_5"))
    assert answers(loaded()[0]) == own_answers(adapted)


def test_an_adapter_that_does_not_fit_its_base_is_refused():
    saved_lora(tiny_model("llama"))
    saved("base", tiny_model("llama", num_hidden_layers=3))
    with pytest.raises(harness.InputError, match="does not fit the LlamaForCausalLM"):
        likelihoods(loaded()[0], PAIRS)


def test_a_model_that_sees_the_future_cannot_score():
    model = tiny_model("llama")
    model.model.layers[0].mlp.register_forward_hook(lambda layer, given, output: output + output.mean(1, keepdim=True))
    with pytest.raises(harness.InputError, match="see those after it"):
        likelihoods(adapter(model), PAIRS)


def test_a_processors_template_that_wants_parts_is_given_them():
    model, tokenizer = tiny_vision_language_model("mistral3"), tiny_tokenizer()
    tokenizer.chat_template = None
    saved(model=model, tokenizer=tokenizer)
    Path("model/chat_template.json").write_text(json.dumps({"chat_template": PARTS_TEMPLATE}))
    (found,) = likelihoods(loaded(chat=True, system="Be brief.")[0], [("Why?", "So")])
    (spelt,) = likelihoods(adapter(model), [("<system>Be brief.<|end|><user>Why?<|end|><assistant>", "\nSo")])
    assert found.logprobs == pytest.approx(spelt.logprobs[1:], abs=1e-4)


@pytest.mark.slow
def test_mistral_commons_tokenizer_gives_its_own_tokens():
    pytest.importorskip("mistral_common", "1.11.5")
    model = tiny_model("mistral", vocab_size=131072)
    model.save_pretrained("model")
    shutil.copy(files("mistral_common") / "data/tekken_240911.json", "model/tekken.json")
    Path("model/chat_template.jinja").write_text("{{ bos_token }}[INST]{{ messages[0].content }}[/INST]")
    official = transformers.AutoTokenizer.from_pretrained("model")
    assert type(official).__name__ == "MistralCommonBackend"
    question = "Isn't 'The 1,234' ÉTÉ / été?"
    chat = official.apply_chat_template([{"role": "user", "content": question}])["input_ids"]
    for wrapped, prompt in [(loaded(chat=True)[0], chat), (adapter(model, official), official.encode(question))]:
        (found,) = likelihoods(wrapped, [(Prompt(question), " No")])
        tokens = prompt + official.encode(" No", add_special_tokens=False)
        assert found.logprobs == pytest.approx(direct_logprobs(model, tokens, 1), abs=1e-4)
    (result,) = harness.run(task(generation={"max_tokens": 2}), "hf:model", limit=2)
    assert result.counts["failed"] == 0


def test_the_check_for_a_gpu_runs_on_a_cpu():
    command = [sys.executable, "-m", "benchmarks.gpu", "--tiny", "--device", "cpu"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "The packed path agrees" in done.stdout
    assert done.stdout.splitlines()[-1].count(" s") == 3
