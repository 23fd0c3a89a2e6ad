"""Folders, adapters and objects, and the cache's view of them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

import harness
from harness import InputError
from harness_hf import Loader
from support.asking import adapter
from support.files import choice_task, write
from support.models import saved, tiny_model, tiny_tokenizer


def likelihoods(model):
    return next(harness.run(choice_task(), model)[0].samples())["loglikelihoods"]


@pytest.mark.parametrize("architecture", ["gpt2", "t5"])
def test_a_folder_answers_as_the_object_does(architecture):
    model = tiny_model(architecture)
    assert likelihoods(saved(model=model)) == pytest.approx(likelihoods(adapter(model)), abs=1e-5)


def test_new_weights_in_the_same_folder_are_noticed():
    before = likelihoods(saved())
    stat = Path("model/model.safetensors").stat()
    saved(model=tiny_model(seed=1))
    os.utime("model/model.safetensors", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert likelihoods("hf:model") != pytest.approx(before, abs=1e-2)


def test_training_an_object_is_noticed_and_its_mode_is_kept():
    model = tiny_model()
    wrapped = adapter(model.train())
    before = likelihoods(wrapped)
    assert model.training
    assert before == likelihoods(saved(model=model))
    with torch.no_grad():
        model.transformer.ln_f.weight += 1
    assert likelihoods(wrapped) != pytest.approx(before, abs=1e-2)


def test_a_peft_adapter_and_its_base():
    from peft import LoraConfig, get_peft_model

    base = likelihoods(saved("base", tiny_model("llama")))
    model = transformers.AutoModelForCausalLM.from_pretrained("base")
    tuned = get_peft_model(model, LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False))
    tuned.save_pretrained("lora")
    found = likelihoods("hf:lora")
    assert found != pytest.approx(base, abs=1e-2)
    assert found == pytest.approx(likelihoods(adapter(tuned)), abs=1e-4)
    with tuned.disable_adapter():
        assert likelihoods(adapter(tuned)) == pytest.approx(base, abs=1e-4)
    assert likelihoods(adapter(tuned.merge_and_unload())) == pytest.approx(found, abs=1e-3)
    saved("base", tiny_model("llama", seed=1))
    assert likelihoods("hf:lora") != pytest.approx(found, abs=1e-2)


def test_dtype_is_obeyed_and_recorded():
    for option, dtype in [("", "float32"), (",dtype=bfloat16", "bfloat16")]:
        (result,) = harness.run(choice_task(), saved() + ",device=cpu" + option)
        assert (result.model.details["dtype"], result.cache["computed"]) == (dtype, 2)


def test_remote_code_runs_only_when_asked_for():
    saved()
    config = json.loads(Path("model/config.json").read_text())
    write("model/config.json", json.dumps(config | {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    write("model/own.py", f"open({str(Path('ran').absolute())!r}, 'w').close()")
    with pytest.raises(InputError, match="trust_remote_code=true"):
        likelihoods("hf:model")
    assert not Path("ran").exists()


@pytest.mark.parametrize("kernel", ["maker/kernel", {"text_config": "maker/kernel"}])
def test_a_kernel_from_the_hub_is_remote_code(kernel, monkeypatch):
    saved()
    config = json.loads(Path("model/config.json").read_text())
    write("model/config.json", json.dumps(config | {"attn_implementation": kernel}))
    monkeypatch.delattr("harness_hf.loading.Loader._load")
    with pytest.raises(InputError, match="trust_remote_code=true"):
        likelihoods("hf:model")


def test_what_is_not_a_language_model_is_refused():
    transformers.AutoModel.from_config(tiny_model("llama").config).save_pretrained("headless")
    tiny_tokenizer().save_pretrained("headless")
    tiny_model().save_pretrained("untokenized")
    bert = transformers.BertConfig(hidden_size=12, num_hidden_layers=1, intermediate_size=8, vocab_size=400)
    saved("bert", transformers.BertForMaskedLM(bert))
    for name, message in [
        ("headless", "no weights for lm_head"),
        ("untokenized", "no tokenizer"),
        ("bert", "is an encoder"),
        ("./absent", "no folder"),
        ("headless,system=Hi", "needs chat=true"),
    ]:
        with pytest.raises(InputError, match=message):
            likelihoods(f"hf:{name}")
    assert likelihoods("hf:untokenized,tokenizer=headless") == likelihoods(saved())


def test_a_cached_run_does_not_import_torch():
    file, model = choice_task(), saved()
    (first,) = harness.run(file, model)
    script = f"import harness, sys; print(harness.run({file!r}, {model!r})[0].path, 'torch' in sys.modules)"
    path, imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert imported == "False"
    assert harness.load_result(path).model == first.model


def test_the_public_loader_gives_the_parts_and_runs_no_remote_code():
    saved()
    loader = Loader("model", device="cpu")
    assert (loader.config.model_type, loader.tokenizer.eos_token) == ("gpt2", "</s>")
    assert loader.load_model().lm_head.weight.device == loader.device
    config = json.loads(Path("model/config.json").read_text())
    write("model/config.json", json.dumps(config | {"attn_implementation": "maker/kernel"}))
    with pytest.raises(InputError, match="trust_remote_code=true"):
        Loader("model").load_model()
