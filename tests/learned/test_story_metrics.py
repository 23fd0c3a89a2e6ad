"""UNION, MANPLTS and StoryER: their recipes on tiny models, and the weights that ship."""

import dataclasses
import json
import random
from importlib.resources import files
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

import harness
from harness import InputError
from harness_learned.storyer.outputs import ASPECTS
from harness_learned.training.loop import Loop
from support import stories
from support.files import jsonl, write
from support.models import hub_model, saved_encoder
from support.scoring import column, each, result
from support.training import recipe, train

GOOD = "Ann wanted a dog. She saved for months. Then she went to the shelter. She chose a puppy. It loved her."
BAD = "Ann wanted a dog. She did not want a dog. The bus was made of soup. She did not want a dog. He won the race."
JUMBLED = " ".join(random.Random(0).sample(GOOD.split(), len(GOOD.split())))
BACKBONES = dict.fromkeys(("union", "manplts"), "FacebookAI/roberta-large") | {"storyer": "facebook/bart-base"}


def test_the_score_is_the_heads_over_all_passages():
    train(out="m", **recipe("union"))
    halves = [" ".join([text] * 5) for text in stories.stories(2)]
    (sample,) = result("union", [" ".join(halves).upper()], model="hf:m").samples()
    texts = [text for text, _ in sample["details"]["union"]["passages"]]
    assert (len(texts), " ".join(texts)) == (2, " ".join(halves))
    model = peft.PeftModel.from_pretrained(transformers.AutoModel.from_pretrained("masked"), "m").eval()
    tokenizer, head = transformers.AutoTokenizer.from_pretrained("masked"), load_file("m/head.safetensors")
    states = torch.cat([model(torch.tensor([tokenizer(text).input_ids])).last_hidden_state[0] for text in texts])
    logit = states.mean(0) @ head["weight"][0] + head["bias"][0]
    assert sample["scores"]["union"] == pytest.approx((logit / 2).sigmoid().item(), abs=1e-5)


def test_an_empty_story_is_the_worst_and_a_cut_one_is_flagged(caplog):
    train(out="m", **recipe("union") | {"examples": 4})
    found = result("union", ["", " ... ", "字" * 400], sources=["A cat."] * 3, model="hf:m")
    assert [sample["scores"]["union"] for sample in found.samples()][:2] == [0, 0]
    assert found.counts["truncated"] == 1
    assert "2 of 3 samples have no words" in caplog.text
    assert "1 of 3 samples are shorter than" in caplog.text


def test_training_says_what_it_skips_and_how_little_it_holds_out(caplog):
    train(out="m", **recipe("union") | {"data": write("s.txt", "\n".join([*stories.stories(6), "A cat. It sat."]))})
    assert "1 of 7 stories are skipped" in caplog.text
    assert "only 2 of 6 inputs are held out" in caplog.text


def test_a_damaged_folder_is_named():
    train(out="m", **recipe("union") | {"examples": 4})
    write("m/head.safetensors", "half")
    with pytest.raises(InputError, match=r"head\.safetensors is damaged"):
        result("union", ["A cat."], model="hf:m")
    Path("m/adapter_model.safetensors").unlink()
    with pytest.raises(InputError, match="m has no adapter_model"):
        result("union", ["A cat."], model="hf:m")


def test_a_loop_is_seen_across_passages():
    train(out="m", **recipe("union") | {"examples": 4})
    opening, *others = stories.stories(12)
    (sample,) = result("union", [" ".join([opening, *others, opening])], model="hf:m").samples()
    first_sentence = opening.partition(".")[0]
    assert [text.count(first_sentence) for text, _ in sample["details"]["union"]["passages"]] == [1, 2]


def test_no_other_weights_are_taken():
    train(out="m", **recipe("union") | {"examples": 4})
    for metric, model in [("manplts", "hf:m"), ("storyer", "hf:m"), ("union", "hf:masked")]:
        with pytest.raises(InputError, match=f"harness train {metric}"):
            result(metric, ["A cat."], model=model)


def test_reconstruction_adds_to_the_loss_and_needs_its_head():
    options = recipe("union") | {"examples": 4, "rate": 1e-9}
    none, some, more = (
        train(out=str(weight), reconstruction=weight, **options)["stages"][0]["loss"][0] for weight in (0, 1, 2)
    )
    assert some > none + 1
    assert more - some == pytest.approx(some - none, abs=1e-3)
    with pytest.raises(InputError, match="no masked-LM head"):
        train(out="m", **options | {"backbone": saved_encoder()})


def test_the_checkpoint_with_the_lowest_held_out_loss_is_kept(monkeypatch):
    judge, weights, losses = Loop._judge, [], iter([0.5, 0.2, 0.9])

    def scripted(loop, stage):
        weights.append(loop._network.head.weight.detach().clone())
        judge(loop, dataclasses.replace(stage, validation_loss=lambda: next(losses)))

    monkeypatch.setattr(Loop, "_judge", scripted)
    (stage,) = train(out="m", **recipe("union") | {"batch": 2, "slips": 0})["stages"]
    assert stage["chosen_step"] == stage["checkpoints"][1]["step"] < stage["steps"]
    assert [torch.equal(load_file("m/head.safetensors")["weight"], each) for each in weights] == [False, True, False]


def test_slips_are_learnt_after_the_papers_recipe_which_is_kept():
    options = recipe("union") | {"examples": 16}
    train(out="paper", slips=0, **options)
    card = train(out="m", slips=8, **options)
    assert [(stage["name"], stage["examples"]) for stage in card["stages"]] == [("classifier", 16), ("slips", 8)]
    paper, kept, final = (each("union", [GOOD], model=f"hf:{name}") for name in ("paper", "m/classifier", "m"))
    assert paper == kept != final


def test_excluded_stories_are_counted_in_the_card():
    judged = write(
        "judged.txt", "\n".join(text.split(".")[0].lower() + " . they swam ." for text in stories.stories(3))
    )
    card = train(out="m", exclude=judged, **recipe("union") | {"examples": 4})
    assert card["excluded"] == {"sets": ["judged.txt"], "left_out": {"stories.txt": 3}}


def test_manplts_runs_from_plain_stories():
    options = recipe("manplts")
    del options["negative_data"]
    card = train(out="m", **options | {"epochs": 3})
    assert card["trained_on"] == ["stories.txt", "antonyms.txt"]
    assert len(card["filtering"]["accuracies"]) == 3
    generator = json.loads(Path("m/generator/card.json").read_text())["held_out"]
    assert generator["generator"]["story_nats"] < generator["untrained"]["story_nats"]
    for line in json.loads(Path("m/negatives.json").read_text())["stories"]:
        opening = line["story"].partition(" Then")[0]
        assert all(text.startswith(opening) and text != line["story"] for text in line["negatives"])
    with pytest.raises(InputError, match="differs in `rounds`"):
        train(out="m", **options | {"epochs": 3, "rounds": 1})


def test_storyer_learns_preferences_ratings_and_comments():
    card = train(out="m", **recipe("storyer") | {"examples": 200, "full": True})
    before, after = card["held_out"].values()
    assert after["pair_accuracy"] == 1
    assert after["rating_error"] < after["rating_error_by_mean"] / 2
    assert after["comment_nats"] < before["comment_nats"] / 2
    text = "A cat met the boat on night 77. The boat was hot. Then the onion left."
    options = {"model": "hf:m", "aspects": ["funny", "ending"], "comments": True}
    good, bad, empty = result("storyer", [text, text.replace("he ", "zzz "), ""], **options).samples()
    assert good["scores"]["storyer.preference"] > bad["scores"]["storyer.preference"]
    assert good["scores"]["storyer.ending"] > 3 > bad["scores"]["storyer.funny"]
    assert [max(own := e["details"]["storyer"]["confidences"], key=own.get) for e in (good, bad)] == ["ending", "funny"]
    assert list(good["details"]["storyer"]["comments"]) == ["ending", "funny"]
    assert empty["scores"] == {"storyer.preference": 0, "storyer.ending": 1, "storyer.funny": 1}


def test_storyer_gives_no_ratings_that_it_never_learnt():
    train(out="m", **recipe("storyer") | {"examples": 2, "comment_data": []})
    with pytest.raises(InputError, match=r"aspects=\[\]"):
        result("storyer", ["A cat."], model="hf:m")
    assert list(result("storyer", ["A cat."], model="hf:m", aspects=[]).scores) == ["storyer.preference"]
    for metric in ("t5score", "unieval"):
        with pytest.raises(InputError, match="trained for storyer"):
            result(metric, ["A cat."], ["A cat."], sources=["A cat."], model="hf:m")


def test_storyer_gives_nothing_for_a_loop_and_flags_a_short_story(caplog):
    hub_model(BACKBONES["storyer"])
    sentence = "Ann went to the shelter for a dog. "
    once, looped = result("storyer", [sentence, sentence * 100], aspects=[]).samples()
    assert looped["scores"] == once["scores"]
    assert looped["metric_flags"] == {"storyer": ["too_short"]}
    assert "constant" not in caplog.text


@pytest.mark.parametrize(
    ("metric", "change", "message"),
    [
        (
            "union",
            lambda: {"data": write("s.txt", "One sentence.\nAnd another.\n")},
            "A line of a text file is a whole",
        ),
        ("union", lambda: {"exclude": "stories.txt"}, "all of stories.txt overlaps"),
        ("union", lambda: {"data": stories.spoilt_set()}, "holds rated outputs"),
        ("manplts", lambda: {"data": [], "negative_data": []}, "nothing to train on"),
        ("manplts", lambda: {"negative_data": "stories.txt"}, "rated differently"),
        ("storyer", lambda: {"data": write("s.txt", "A cat.")}, "rated differently"),
        ("storyer", lambda: {"backbone": saved_encoder()}, "needs an encoder-decoder"),
        ("storyer", lambda: {"comment_data": jsonl("c.jsonl", [{"text": "A", "aspect": 1}])}, "item 1 has no 'rating'"),
        (
            "storyer",
            lambda: {"comment_data": write("c.csv", "Text,Aspect,Rating,Comment\nA,plot,1,B")},
            "'plot' is not",
        ),
        ("storyer", lambda: {"comment_data": write("c.csv", "Text,Aspect,Rating,Comment\nA,Sad,9,B")}, "'9' is not"),
    ],
)
def test_bad_input_is_refused(metric, change, message):
    with pytest.raises(InputError, match=message):
        train(out="m", **recipe(metric) | change())
    assert not Path("m/.unfinished/settings.json").exists()


@pytest.mark.parametrize("metric", BACKBONES)
def test_the_shipped_weights_are_small_and_kept_from_the_rated_sets(metric):
    folder = files("harness_weights") / metric
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 4e6
    card = json.loads((folder / "card.json").read_text())
    rated = {each["name"] for each in harness.catalog("sets") if "stories" in each["summary"]}
    assert set(card["excluded"]["sets"]) == rated
    assert set(card["excluded"]["left_out"]) == {each["name"] for each in card["corpora"]} - {"conceptnet_antonyms"}


@pytest.mark.parametrize("metric", BACKBONES)
def test_the_shipped_weights_prefer_a_good_story_however_it_is_written(metric, caplog):
    hub_model(BACKBONES[metric])
    # StoryER learnt what readers like, and not what is plausible.
    worse, gap = (JUMBLED, 0.05) if metric == "storyer" else (BAD, 0.1)
    found = each(metric, [GOOD, GOOD.lower().replace(".", " ."), worse])
    good, tokenised, bad = column(found, "storyer.preference" if metric == "storyer" else metric)
    assert good == tokenised
    assert good > bad + gap
    assert ("no better than a constant" in caplog.text) is (metric == "storyer")
    assert len(found[0]) == (1 + len(ASPECTS) if metric == "storyer" else 1)


def test_the_shipped_blend_still_fits_its_parts_and_prefers_a_good_story(caplog):
    hub_model(BACKBONES["union"]), hub_model("distilbert/distilgpt2")
    scored = harness.score([GOOD, BAD], metrics="blend:file=short_stories")
    good, bad = (record["scores"]["blend"] for record in scored.samples())
    assert good > 0 > bad
    assert "weights:locally-trained" in scored.scores["blend"].signature
    assert "differs from when it was fitted" not in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "rated", "score", "coefficient", "least"),
    [
        ("union", "union_roc", "union", "pearson", 0.48),
        ("manplts", "manplts_roc", "manplts", "spearman", 0.56),
        ("storyer", "storyer_wp", "storyer.preference", "spearman", 0.5),
    ],
)
def test_the_shipped_weights_agree_with_people(data, metric, rated, score, coefficient, least):
    data(metric), hub_model(BACKBONES[metric])
    (found,) = harness.meta(rated, metric)
    assert getattr(next(each for each in found.agreement if each.score == score), coefficient).value >= least
