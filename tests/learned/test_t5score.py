import statistics

import pytest
import torch

import harness
from harness import InputError
from support.files import jsonl
from support.models import hub_model
from support.scoring import column, each, result
from support.training import recipe, t5_parts, tiny_t5, train

OUTPUT, REFERENCES, SOURCE = "The cat sat.", ["A cat sat down.", "It sat."], "Le chat."


def mean_logprob(given, text):
    """By the model's own loss."""
    model, tokenizer = t5_parts()
    source, target = (torch.tensor([tokenizer.encode(each)]) for each in (given, text))
    with torch.no_grad():
        return -model(source, labels=target).loss.item()


@pytest.mark.parametrize(
    ("against", "sides"), [("reference", [REFERENCES]), ("source", [[SOURCE]]), ("both", [REFERENCES, [SOURCE]])]
)
def test_it_is_the_models_own_likelihood(against, sides):
    precision = statistics.fmean(statistics.fmean(mean_logprob(x, OUTPUT) for x in side) for side in sides)
    recall = statistics.fmean(statistics.fmean(mean_logprob(OUTPUT, x) for x in side) for side in sides)
    found = result("t5score", [OUTPUT], [REFERENCES], [SOURCE], model=tiny_t5(), against=against).scores
    assert [score.value for score in found.values()] == pytest.approx(
        [(precision + recall) / 2, precision, recall], abs=1e-4
    )
    assert "weights:stand-in" in found["t5score"].signature


def test_a_blank_source_is_refused():
    with pytest.raises(InputError, match="sample '1' has no source"):
        result("t5score", ["a", "b"], sources=["c", ""], model=tiny_t5(), against="source")


def test_a_source_in_an_unknown_script_is_warned_of(caplog):
    result("t5score", ["A long English sentence."], sources=["猫"], model=tiny_t5(), against="source")
    assert "does not suit these texts" in caplog.text


def test_the_contrastive_stage_learns_what_people_prefer():
    options = recipe("t5score") | {"epochs": 5, "paraphrase_data": []}
    train(out="dislikes", **options)
    jsonl("rated.jsonl", [row | {"score": -row["score"]} for row in harness.read_rows("rated.jsonl")])
    train(out="likes", **options)
    reference = "The onion and the cat left 7 of the clock by the ferry."
    for model, sign in {"hf:dislikes": 1, "hf:likes": -1}.items():
        plain, odd = column(
            each("t5score", [reference, reference.replace("the", "zzz")], [reference] * 2, model=model), "t5score"
        )
        assert sign * (plain - odd) > 0


def test_the_shipped_adapter_works_at_first_use():
    hub_model("google/flan-t5-small")
    outputs = ["The shop opens at nine.", "The shop never closes.", "Nine shop at the.", ""]
    scored = result("t5score", outputs, ["The store opens at nine o'clock."] * 4)
    best, *others, empty = column([sample["scores"] for sample in scored.samples()], "t5score")
    assert best > max(others) >= min(others) > empty
    assert "weights:locally-trained|model:hf:harness_weights:t5score@" in scored.scores["t5score"].signature
