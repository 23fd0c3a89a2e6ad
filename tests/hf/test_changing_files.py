"""A folder that changes during a run fails the run, and leaves nothing wrong in the cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import transformers

import harness
from harness import GenerationRequest, LikelihoodRequest, Prompt, RunError, TokenizeRequest
from harness_hf import HFModel
from harness_hf.engine.engine import Engine
from harness_hf.options import HFOptions
from support.command import command, install
from support.files import choice_task, write
from support.models import PROSE, chat_tokenizer, saved, tiny_model

ROWS = [{"q": line[:30], "options": ["one", "three"], "gold": 0} for line in PROSE[:4]]
CHANGED = "changed during the run"


def likelihoods(model, **settings):
    (result,) = harness.run(choice_task(rows=ROWS), model, **settings)
    return [value for sample in result.samples() for value in sample["loglikelihoods"]]


def after_identify(monkeypatch, change):
    identify = HFModel.identify

    def identify_then_change(self, resources):
        identity = identify(self, resources)
        change()
        return identity

    monkeypatch.setattr(HFModel, "identify", identify_then_change)


def after_first_answer(monkeypatch, change):
    score, changes = Engine.score, [change]

    def score_then_change(self, spans):
        for batch in score(self, spans):
            yield batch
            if batch and changes:
                changes.pop()()

    monkeypatch.setattr(Engine, "score", score_then_change)


@pytest.fixture
def folders():
    """`model`, an equal `original`, and `other`, in which every file differs."""
    saved()
    shutil.copytree("model", "original")
    other = tiny_model(seed=1, layer_norm_epsilon=0.5)
    other.generation_config.eos_token_id = 5
    saved("other", other, chat_tokenizer("{{ messages[-1].content }}", ["one"]))


@pytest.mark.parametrize("replace", [shutil.copy2, os.replace])
@pytest.mark.parametrize(
    "name", ["model.safetensors", "config.json", "generation_config.json", "tokenizer.json", "chat_template.jinja"]
)
def test_a_file_that_is_replaced_during_start_up_fails_the_run(name, replace, folders, monkeypatch):
    with monkeypatch.context() as patch:
        after_identify(patch, lambda: replace(f"other/{name}", f"model/{name}"))
        with pytest.raises(RunError, match=f"{name} {CHANGED}"):
            likelihoods("hf:model,chat=true")
    assert likelihoods("hf:original,chat=true") == likelihoods("hf:original,chat=true", cache=False)


@pytest.mark.parametrize(
    "change",
    [
        lambda: write("model/model.safetensors", "half written"),
        lambda: write("model/added_tokens.json", '{"one": 399}'),
        lambda: Path("model/chat_template.jinja").unlink(),
        lambda: shutil.rmtree("model"),
    ],
    ids=["damaged", "added", "deleted", "all deleted"],
)
def test_other_changes_during_start_up_are_named(change, folders, monkeypatch):
    after_identify(monkeypatch, change)
    with pytest.raises(RunError, match=CHANGED):
        likelihoods("hf:model")


@pytest.mark.parametrize("file", ["base/model.safetensors", "lora/adapter_model.safetensors", "words/tokenizer.json"])
def test_an_adapter_its_base_and_a_named_tokenizer_are_all_watched(file, monkeypatch):
    from peft import LoraConfig, get_peft_model

    saved("base", tiny_model("llama"))
    base = transformers.AutoModelForCausalLM.from_pretrained("base")
    get_peft_model(base, LoraConfig(target_modules=["q_proj"])).save_pretrained("lora")
    chat_tokenizer().save_pretrained("words")
    after_identify(monkeypatch, lambda: Path(shutil.copy(file, "copy")).replace(file))
    with pytest.raises(RunError, match=f"{Path(file).name} {CHANGED}"):
        likelihoods("hf:lora,tokenizer=words")


def test_weights_that_are_overwritten_in_mid_run_fail_it(folders, monkeypatch):
    with monkeypatch.context() as patch:
        after_first_answer(patch, lambda: shutil.copy2("other/model.safetensors", "model"))
        with pytest.raises(RunError, match=CHANGED):
            likelihoods("hf:model,batch_tokens=8")
    assert likelihoods("hf:original") == pytest.approx(likelihoods("hf:original", cache=False), abs=1e-4)


def test_weights_that_are_truncated_during_a_pass_do_not_kill_the_process():
    """`cp` empties its target first, and reading a mapped page of an empty file is a bus error."""
    script = f"""
import harness, os
from harness_hf.engine.engine import Engine
score = Engine.score
Engine.score = lambda self, spans: os.truncate("model/model.safetensors", 0) or score(self, spans)
harness.run({choice_task()!r}, {saved()!r})
"""
    done = subprocess.run([sys.executable, "-c", script], text=True, capture_output=True, check=False)
    assert (done.returncode, CHANGED in done.stderr) == (1, True)


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.describe(),
        lambda model: model.file("config.json"),
        lambda model: model.tokenize([TokenizeRequest("a")]),
        lambda model: next(iter(model.embeddings([(3, 4)], [1]))),
        lambda model: next(iter(model.generate([GenerationRequest(Prompt("a"), 2)]))),
        lambda model: next(iter(model.distributions([LikelihoodRequest(Prompt("a"), "b")]))),
    ],
    ids=["describe", "file", "tokenize", "embeddings", "generate", "distributions"],
)
def test_no_capability_answers_after_a_change(ask, folders):
    model = HFModel("model", HFOptions())
    likelihoods(model)
    shutil.copy("other/model.safetensors", "model")
    with pytest.raises(RunError, match=CHANGED):
        ask(model)


def test_an_adapter_that_is_run_again_loads_the_new_weights(folders):
    model = HFModel("model", HFOptions())
    likelihoods(model)
    shutil.rmtree("model")
    shutil.copytree("other", "model", ignore=shutil.ignore_patterns("token*"))
    chat_tokenizer().save_pretrained("model")
    assert likelihoods(model) == likelihoods("hf:model", cache=False)


@pytest.mark.parametrize(
    "change",
    [lambda: [write(f"model/{name}", "more") for name in ("log.txt", "results.json")], lambda: shutil.rmtree("model")],
    ids=["logs beside it", "an old checkpoint is deleted"],
)
def test_a_change_that_cannot_alter_a_loaded_model_is_allowed(change, folders, monkeypatch):
    expected = likelihoods("hf:original", cache=False)
    write("model/log.txt", "")
    after_first_answer(monkeypatch, change)
    assert likelihoods("hf:model,batch_tokens=8") == pytest.approx(expected, abs=1e-4)


OVERWRITTEN = """
import shutil
import harness
from harness_hf import HFModel

class Overwritten(HFModel):
    def loglikelihood(self, requests):
        shutil.copy("other/model.safetensors", "model")
        return super().loglikelihood(requests)

@harness.hookimpl
def harness_models():
    return [harness.Record("overwritten", "", Overwritten)]
"""


def test_a_worker_notices_too(folders):
    pytest.importorskip("distributed")
    install("overwritten", OVERWRITTEN)
    done = command("run", choice_task(), "--model", "overwritten:model", "--workers", "1")
    assert (done.returncode, CHANGED in done.stderr) == (1, True)
