import statistics

import pytest
import torch

from harness import InputError
from support import golden
from support.models import PROSE, hub_model, saved, tiny_model, tiny_tokenizer
from support.scoring import one, result

PARTS = {"faithfulness": ".faithfulness", "precision": ".precision", "recall": ".recall", "f": ""}
OUTPUT, REFERENCES = "The cat sat.", ["A cat sat down.", " It sat "]


@pytest.fixture
def model():
    return saved(model=tiny_model("bart"), tokenizer=tiny_tokenizer("<s> $A </s>"))


def mean_logprob(given, text):
    """By the model's own loss, with both texts cut at the end."""
    tokenizer = tiny_tokenizer("<s> $A </s>")
    source, target = (tokenizer.encode(each, truncation=True, max_length=128) for each in (given, text))
    with torch.no_grad():
        return -tiny_model("bart")(torch.tensor([source]), labels=torch.tensor([target])).loss.item()


def test_golden_values():
    hub_model("facebook/bart-large-cnn")
    cases = golden.REFERENCE_CASES
    for case, scores in zip(cases, golden.scored(cases, "bartscore"), strict=True):
        expected = {"bartscore" + part: case["bartscore"][key] for key, part in PARTS.items()}
        assert scores == pytest.approx(expected, abs=1e-4), case["id"]


@pytest.mark.parametrize(("combine", "choose"), [("average", statistics.fmean), ("best", max)])
def test_several_references(model, combine, choose):
    precisions = [mean_logprob(reference, OUTPUT) for reference in REFERENCES]
    recalls = [mean_logprob(OUTPUT, reference) for reference in REFERENCES]
    expected = {
        "bartscore.precision": choose(precisions),
        "bartscore.recall": choose(recalls),
        "bartscore": choose(map(statistics.fmean, zip(precisions, recalls, strict=True))),
    }
    assert one("bartscore", OUTPUT, REFERENCES, model=model, combine=combine) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("side", ["decoder", "encoder"])
def test_prompts_are_averaged(model, side):
    source, prompts = PROSE[0][:80], ["In short", "That is"]
    pairs = [(f"{source} {each},", OUTPUT) if side == "encoder" else (source, f"{each}, {OUTPUT}") for each in prompts]
    found = result("bartscore", [OUTPUT], sources=[source], model=model, prompts=prompts, prompt_side=side)
    assert list(found.scores) == ["bartscore.faithfulness"]
    expected = statistics.fmean(mean_logprob(*pair) for pair in pairs)
    assert found.scores["bartscore.faithfulness"].value == pytest.approx(expected, abs=1e-4)


def test_long_texts_are_cut_at_the_end_and_counted(model):
    long = " ".join(PROSE)
    found = result("bartscore", [OUTPUT, long, OUTPUT], sources=[long, OUTPUT, OUTPUT], model=model)
    expected = [mean_logprob(long, OUTPUT), mean_logprob(OUTPUT, long), mean_logprob(OUTPUT, OUTPUT)]
    assert [each["scores"]["bartscore.faithfulness"] for each in found.samples()] == pytest.approx(expected, abs=1e-4)
    assert found.counts["truncated"] == 2


def test_an_empty_output_gets_the_stated_score(model):
    assert set(one("bartscore", "", "A cat.", model=model).values()) == {-12}


def test_a_direction_needs_its_texts(model):
    with pytest.raises(InputError, match="give --references or --sources"):
        result("bartscore", [OUTPUT], model=model)
    with pytest.raises(InputError, match="has no source text"):
        result("bartscore", [OUTPUT], ["A cat."], model=model, directions=["faithfulness"])
    with pytest.raises(InputError, match="--references"):
        result("bartscore", [OUTPUT], sources=["A cat."], model=model, directions=["recall"])
