"""The first release's cached answers are reused, unless one of its faults could have touched them."""

import json
from pathlib import Path

import pytest

import harness
from harness_hf import HFModel
from harness_hf.options import HFOptions
from support.asking import RESOURCES
from support.files import task, write
from support.models import chat_tokenizer, hub_model, saved, tiny_model

RELEASED_FIELDS = {"files", "options", "template", "libraries", "accelerator"}
TURNS = "{% for m in messages %}{{ m.role }}:{% generation %}{{ m.content }}{% endgeneration %}END{% endfor %}"
SOUND = TURNS.replace("END", "{{ eos_token }}")
CHAT = {"chat": True}


def identity(name="model", **options):
    return HFModel(name, HFOptions(**options)).identify(RESOURCES)


def is_reused(found):
    return found.key.keys() == RELEASED_FIELDS


@pytest.mark.parametrize(
    ("template", "special", "options", "expected"),
    [
        (SOUND, [], CHAT, True),
        (SOUND, ["<think>", "</think>"], CHAT, True),
        (SOUND + "<think></think>", [], CHAT, True),
        (SOUND + "<think>{{ strftime_now('%Y') }}", [], {}, True),
        (SOUND, ["[THINK]", "[/THINK]"], {}, False),
        (SOUND, ["<|channel|>", "<|message|>"], CHAT, False),
        (SOUND + "<think>", [], CHAT, False),
        (SOUND + "<|end|><|start|>assistant", [], CHAT, False),
        (SOUND + "{{ strftime_now('%Y') }}", [], CHAT, False),
        (TURNS.replace("END", "<|end|>"), [], CHAT, False),
        (SOUND + "{{ unknown() }}", [], CHAT, False),
    ],
)
def test_tokens_and_templates_decide_for_folders_and_objects(template, special, options, expected):
    tokenizer = chat_tokenizer(template, special)
    saved(tokenizer=tokenizer)
    in_memory = HFModel.from_object(tiny_model(), tokenizer, **options).identify(RESOURCES)
    assert [is_reused(identity(**options)), is_reused(in_memory)] == [expected, expected]


def test_an_end_of_turn_in_the_generation_settings_was_a_stop():
    model = tiny_model()
    model.generation_config.eos_token_id = [1, 2]
    saved(model=model, tokenizer=chat_tokenizer())
    assert is_reused(identity(chat=True))


@pytest.mark.parametrize(
    ("architecture", "options", "expected"),
    [
        ("llama", {"dtype": "bfloat16"}, False),
        ("llama", {"dtype": "float16", "device": "cpu"}, False),
        ("llama", {"device": "cuda"}, False),
        ("llama", {"device": "cpu"}, True),
        ("llama", {"device": "cuda", "dtype": "float32"}, True),
        ("llama", {"dtype": "bfloat16", "engine": "plain"}, True),
        ("t5", {"dtype": "bfloat16"}, True),
    ],
)
def test_packed_decoding_in_16_bits_is_done_again(architecture, options, expected):
    model = tiny_model(architecture).bfloat16()
    saved(model=model)
    assert is_reused(identity(**options)) is expected
    assert is_reused(HFModel.from_object(model, chat_tokenizer()).identify(RESOURCES)) is (architecture == "t5")


@pytest.mark.parametrize("is_half", [True, False])
def test_the_weights_decide_where_the_configuration_states_no_dtype(is_half):
    saved(model=tiny_model().half() if is_half else tiny_model())
    config = json.loads(Path("model/config.json").read_text())
    write("model/config.json", json.dumps(config | {"dtype": None}))
    assert is_reused(identity(device="cuda")) is not is_half


@pytest.mark.parametrize(
    ("name", "options", "prompt_format"),
    [
        ("distilbert/distilgpt2", {}, "plain"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", CHAT, "chat"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", CHAT | {"system": "Hi"}, "chat, system prompt fdda60cb3869"),
    ],
)
def test_real_models_keep_their_keys_and_signatures(name, options, prompt_format):
    hub_model(name)
    found = identity(name, dtype="float32", **options)
    assert (is_reused(found), found.prompt_format) == (True, prompt_format)
    assert found.key["options"] == {"dtype": "float32"} | options


@pytest.mark.parametrize(("temperature", "reused"), [(0.0, 2), (0.7, 0)])
def test_the_new_sampler_invalidates_only_sampled_replies(temperature, reused, monkeypatch):
    file, model = task(generation={"temperature": temperature, "max_tokens": 2}), saved()
    with monkeypatch.context() as patch:
        patch.setattr(HFModel, "version", 1)
        harness.run(file, model, limit=2)
    (result,) = harness.run(file, model, limit=2)
    assert (result.cache["reused"], result.versions["hf adapter"]) == (reused, "2")
