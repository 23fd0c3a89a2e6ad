"""The shared loop, through each recipe."""

import json
import time
from pathlib import Path

import filelock
import pytest
import torch
from safetensors.torch import load_file

import harness
from harness import InputError, RunError
from harness_learned.training.loop import Loop
from support.command import cli, start
from support.files import write
from support.models import saved, saved_encoder
from support.scoring import one, result
from support.training import recipe, train

RESUMED = ["ctc.discriminative", "unieval.summary", "t5score", "union", "manplts", "storyer"]
RECIPES = [*RESUMED, "ctc.regression", "unieval.dialogue", "storyer.led"]
QUICK = {"examples": 8}


def weights(folder):
    return {
        (file.name, key): each for file in Path(folder).glob("*.safetensors") for key, each in load_file(file).items()
    }


def assert_same_weights(first, second):
    assert weights(first)
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)


def without_times(card):
    return card | {"stages": [stage | {"seconds": 0} for stage in card["stages"]]}


@pytest.mark.parametrize("name", RECIPES)
def test_the_loss_falls_and_the_metric_loads_the_folder(serve, name):
    options = recipe(name, serve) | {"epochs": 4, "examples": 16}
    card = train(out="trained", **options)
    first = card["stages"][0]["loss"]
    assert sum(first[-3:]) < sum(first[:3])
    assert all(stage["steps"] == stage["planned_steps"] for stage in card["stages"])
    assert next(iter(card["held_out"].values())) != card["held_out"][card["stages"][-1]["name"]]
    chosen = {key: options[key] for key in ("aligner", "task") if key in options}
    texts = write("t.jsonl", '{"output": "A cat.", "reference": "The cat.", "source": "The cat sat.", "context": "A"}')
    scored = harness.score(texts, metrics={"name": options["metric"], "model": "hf:trained", **chosen})
    untaught = [key for key, each in scored.scores.items() if "weights:locally-trained" not in each.signature]
    assert untaught == ["unieval.understandability", "unieval.overall"] * (name == "unieval.dialogue")
    assert not Path("trained/.unfinished").exists()


@pytest.mark.parametrize(("name", "full"), [*((name, False) for name in RESUMED), ("t5score", True)])
def test_a_training_that_is_stopped_again_and_again_ends_as_an_unbroken_one(serve, monkeypatch, name, full):
    options = recipe(name, serve) | {"full": full, "examples": 12, "save_seconds": 0}
    whole = train(out="whole", **options)
    step, taken = Loop._step, []

    def twice(*arguments):
        if len(taken) % 3 == 2:
            taken.append("stop")
            raise KeyboardInterrupt
        taken.append("step")
        return step(*arguments)

    monkeypatch.setattr(Loop, "_step", twice)
    while not Path("broken/card.json").exists():
        try:
            broken = train(out="broken", **options)
        except KeyboardInterrupt:
            with pytest.raises(InputError, match=r"has no config\.json"):
                one("t5score", "a", "b", model="hf:broken")
    assert "stop" in taken
    cards = [whole, *(json.loads(each.read_text()) for each in Path("whole").glob("generator/card.json"))]
    assert taken.count("step") == sum(stage["steps"] for card in cards for stage in card["stages"])
    assert_same_weights("whole", "broken")
    assert without_times(broken) == without_times(whole)


def test_a_killed_command_goes_on():
    options = recipe("t5score") | {"epochs": 3, "save_seconds": 0}
    written = ",".join(f"{key}={value}" for key, value in options.items() if key != "metric")
    process = start("train", f"t5score:{written}", "--out", "killed")
    while process.poll() is None and not Path("killed/generative/card.json").exists():
        time.sleep(0.01)
    process.kill()
    process.communicate()
    assert not Path("killed/card.json").exists()
    resumed = cli("train", f"t5score:{written}", "--out", "killed")
    assert "going on from the checkpoint" in resumed.stderr
    assert "kendall" in resumed.stdout
    train(out="whole", **options)
    assert_same_weights("whole", "killed")


def test_the_seed_decides():
    options = recipe("t5score") | QUICK
    for seed in (1, 2):
        train(out=str(seed), seed=seed, **options)
    with pytest.raises(AssertionError):
        assert_same_weights("1", "2")


def test_a_time_budget_shortens_every_stage_and_leaves_a_model():
    card = train(out="m", minutes=1e-9, **recipe("t5score"))
    assert [(stage["steps"], stage["planned_steps"] > 1) for stage in card["stages"]] == [(1, True)] * 2
    assert one("t5score", "a", "b", model="hf:m")["t5score"] < 0


def test_bfloat16_trains():
    card = train(out="m", dtype="bfloat16", **recipe("t5score") | QUICK)
    assert card["held_out"]["contrastive"] != card["held_out"]["untrained"]


def test_the_card_names_the_data_and_meta_warns(caplog):
    options = recipe("t5score") | QUICK | {"data": "ranked.yaml:training"}
    card = train(out="m", **options)
    assert card["trained_on"] == ["ranked:training", "pairs.jsonl"]
    assert [len(each["files"][0]["sha256"]) for each in card["corpora"]] == [64, 64]
    for name, warns in {"ranked.yaml": True, "ranked.yaml:training": True, "ranked.yaml:held_out": False}.items():
        for model in ("hf:m", "hf:m/generative"):
            caplog.clear()
            harness.meta(name, f"t5score:model={model}")
            assert ("was trained on ranked:training" in caplog.text) == warns


def test_meta_knows_a_file_under_another_name(caplog):
    train(out="m", **recipe("t5score") | QUICK)
    renamed = write("other.yaml", Path("ranked.yaml").read_text().replace("name: ranked", "name: other"))
    harness.meta(renamed, "t5score:model=hf:m")
    assert "was trained on ranked" in caplog.text


def test_a_changed_backbone_shows(serve):
    train(out="t5score", **recipe("t5score") | QUICK)
    train(out="ctc", **recipe("ctc.regression", serve) | QUICK)
    before = result("t5score", ["a"], ["b"], model="hf:t5score").scores["t5score"].signature
    for folder in ("t5", "encoder"):
        write(f"{folder}/config.json", Path(folder, "config.json").read_text() + "\n")
    assert result("t5score", ["a"], ["b"], model="hf:t5score").scores["t5score"].signature != before
    with pytest.raises(InputError, match="over other weights"):
        result("ctc", ["a"], sources=["b"], aligner="regression", model="hf:ctc")


def test_a_model_that_is_trained_further_remembers_what_it_saw():
    options = recipe("t5score") | QUICK
    train(out="first", full=True, **options)
    card = train(out="second", **options | {"backbone": "hf:first", "data": []})
    assert card["trained_on"] == ["ranked", "pairs.jsonl"]
    assert [stage["name"] for stage in card["stages"]] == ["generative"]


def test_no_folder_is_overwritten(monkeypatch):
    options = recipe("t5score") | QUICK
    card = train(out="m", **options)
    monkeypatch.delattr(Loop, "_step")
    assert train(out="m", **options) == card
    with pytest.raises(InputError, match=r"differs in `seed` \(it was 0\)"):
        train(out="m", seed=1, **options)
    write("pairs.jsonl", Path("pairs.jsonl").read_text() + '{"source": "a", "reference": "b"}\n')
    with pytest.raises(InputError, match="differs in `corpora`"):
        train(out="m", **options)
    options = recipe("t5score") | QUICK
    write("ranked.yaml", Path("ranked.yaml").read_text().replace("{{ score }}", "{{ -score }}"))
    with pytest.raises(InputError, match="differs in `corpora`"):
        train(out="m", **options)
    with pytest.raises(InputError, match="holds other files"):
        train(out="t5", **options)
    assert json.loads(Path("m/card.json").read_text()) == card


def test_two_processes_cannot_share_a_folder():
    with filelock.FileLock(write("m/.unfinished/lock", "")), pytest.raises(InputError, match="another process"):
        train(out="m", **recipe("t5score"))


def test_a_full_disk_keeps_the_last_checkpoint(monkeypatch):
    options, save = recipe("t5score") | QUICK | {"save_seconds": 0}, torch.save

    def once(state, path):
        if Path("m/.unfinished/checkpoint.pt").exists():
            path.write_bytes(b"half")
            raise OSError(28, "No space left on device")
        save(state, path)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", once)
        with pytest.raises(RunError, match="Free some space"):
            train(out="m", **options)
    train(out="m", **options)
    train(out="whole", **options)
    assert_same_weights("whole", "m")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"backbone": saved_encoder()}, "needs an encoder-decoder"),
        (lambda: {"backbone": saved()}, "needs an encoder-decoder"),
        (lambda: {"backbone": "t5"}, "write hf:NAME"),
        (lambda: {"data": "wmt19_kk"}, "Did you mean 'wmt19_kk_en'"),
        (lambda: {"data": "pairs.jsonl"}, "goes in paraphrase_data=FILE"),
        (lambda: {"paraphrase_data": write("p.txt", "a\nb\n")}, "has no paraphrases"),
        (lambda: {"paraphrase_data": write("p.csv", "source,reference\na,b\n"), "data": []}, "1 distinct inputs"),
        (lambda: {"epoch": 2}, "Did you mean 'epochs'"),
        (lambda: {"metric": "bleu"}, "no training recipe 'bleu'"),
        (lambda: {"device": "abacus"}, "cannot be used"),
    ],
)
def test_bad_input_is_refused_and_does_not_block_the_folder(change, message):
    with pytest.raises(InputError, match=message):
        train(out="m", **recipe("t5score") | change())
    assert not Path("m/.unfinished/settings.json").exists()
