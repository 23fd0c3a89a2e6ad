import pytest
import torch

import harness
from harness import HarnessError, InputError
from harness_learned.english import sentences
from support import golden
from support.files import jsonl
from support.models import PROSE, hub_model, saved, tiny_model, tiny_tokenizer
from support.scoring import result
from support.training import t5_parts, tiny_t5

TEXTS = {"output": "It rose. It fell.", "source": "hi", "context": "a fact", "references": ["first", "second"]}


def yes(text, window=1024):
    """By the model itself."""
    model, tokenizer = t5_parts()
    source = torch.tensor([tokenizer.encode(text, truncation=True, max_length=window)])
    answers = [tokenizer.encode(word)[0] for word in (" Yes", " No")]
    with torch.no_grad():
        return model(source, decoder_input_ids=torch.tensor([[0]])).logits[0, 0, answers].softmax(0)[0].item()


def scored(texts=TEXTS, **options):
    return harness.score(jsonl("t.jsonl", [texts]), metrics={"name": "unieval", "model": tiny_t5(), **options})


def values(texts=TEXTS, **options):
    return {name.partition(".")[2]: score.value for name, score in scored(texts, **options).scores.items()}


def test_golden_values():
    cases, model = golden.LEARNED_CASES, hub_model("google/flan-t5-small")
    for case, scores in zip(cases, golden.scored(cases, "unieval", model=model), strict=True):
        assert sentences(case["hypothesis"]) == case["hypothesis_sentences"]
        expected = {f"unieval.{name}": value for name, value in case["unieval_flan_t5_small"].items()}
        assert scores == pytest.approx(expected, abs=1e-4), case["id"]


def test_dialogue():
    engaging = "Is this an engaging and informative response according to the dialogue history and fact?"
    expected = {
        "engagingness": sum(
            yes(f"question: {engaging} </s> response: {part} </s> dialogue history: hi </s> fact: a fact")
            for part in ("It rose.", "It fell.")
        ),
        "groundedness": yes(
            "question: Is this response consistent with knowledge in the fact? </s> response: It rose. It fell. "
            "</s> fact: a fact"
        ),
    }
    found = values(task="dialogue", dimensions=list(expected))
    assert found == pytest.approx(expected | {"overall": sum(expected.values()) / 2}, abs=1e-5)


def test_ones_own_question():
    options = {"question": "Is it kind?", "fields": ["reply:output", "model answer:reference"]}
    expected = yes("question: Is it kind? </s> reply: It rose. It fell. </s> model answer: first")
    assert values(**options) == pytest.approx({"custom": expected}, abs=1e-5)
    both = scored(dimensions=["kind", "fluency"], **options).scores
    assert ["Is it kind?" in each.signature for each in both.values()] == [True, False, True]
    assert all("weights:stand-in" in each.signature for each in both.values())


def test_a_long_input_loses_its_end_and_is_flagged():
    found = scored(TEXTS | {"source": PROSE[0] * 3}, task="fact", model=f"{tiny_t5()},window=90")
    opening = "question: Is this claim consistent with the document? </s> claim:"
    parts = [yes(f"{opening} {part} </s> document: {PROSE[0] * 3}", 90) for part in ("It rose.", "It fell.")]
    assert found.scores["unieval.consistency"].value == pytest.approx(sum(parts) / 2, abs=1e-5)
    assert found.counts["truncated"] == 1


def test_answers_that_begin_with_the_same_token_are_still_told_apart():
    model = saved("pieces", tiny_model("t5"), tiny_tokenizer("$A </s>"))
    assert values(model=model, task="fact")["consistency"] != 0.5


def test_an_empty_output_scores_0():
    assert set(values(TEXTS | {"output": " "}).values()) == {0}


def test_without_the_authors_weights_the_error_names_a_stand_in(monkeypatch):
    def absent(name, *arguments, **settings):
        raise OSError(f"403 for {name}")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", absent)
    with pytest.raises(HarnessError, match=r"MingZhong/unieval-fact.*name a stand-in.*model=hf:"):
        result("unieval", ["a"], sources=["b"], task="fact")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": "fluent"}, "no dimension 'fluent'"),
        ({"dimensions": "fluency", "question": "Why?"}, "one new word"),
        ({"question": "Why?", "fields": "document:source"}, "LABEL:ROLE"),
        ({"question": "Why?", "fields": "output"}, "LABEL:ROLE"),
        ({"fields": "a:output"}, "your own question"),
        ({"task": "dialogue"}, "context"),
        ({}, "needs references"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        scored({"output": "a", "source": "b"}, **options)
