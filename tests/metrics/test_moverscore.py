import string

import numpy as np
import pytest
import torch
import transformers
from scipy.optimize import linprog

from harness import InputError
from support import golden
from support.models import hub_model, saved_encoder
from support.scoring import column, each, one, result

DISTILBERT = "distilbert/distilbert-base-uncased"


@pytest.mark.parametrize("key", ["no_idf", "idf"])
def test_golden_values(key):
    hub_model(DISTILBERT)
    found = golden.scored(golden.REFERENCE_CASES, "moverscore", idf=key == "idf")
    expected = [case["moverscore_v2"][key]["mean"] for case in golden.REFERENCE_CASES]
    assert column(found, "moverscore") == pytest.approx(expected, abs=1e-4)


def test_the_linear_form_is_that_of_the_released_package():
    texts, model = ("a cat sat", "the dog ran"), saved_encoder()
    plain, linear = (one("moverscore", *texts, model=model, linear=form)["moverscore"] for form in (False, True))
    assert linear == pytest.approx(2 - 1 / plain)


def ngram_vectors(text, size, stop_words):
    """Version 1 as its paper describes it, from transformers' own hidden states."""
    tokenizer, model = (
        kind.from_pretrained(DISTILBERT) for kind in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    with torch.no_grad():
        states = torch.cat(model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states[-5:])
    states = torch.nn.functional.normalize(states.double(), dim=-1)
    means = torch.cat([states.amin(0), states.mean(0), states.amax(0)], dim=-1)
    pieces = tokenizer.convert_ids_to_tokens(tokenizer.encode(text))
    kept = means[[not (each in (*string.punctuation, *stop_words) or each.startswith("##")) for each in pieces]]
    grams = torch.stack([kept[start : start + size].mean(0) for start in range(len(kept) - size + 1)])
    return torch.nn.functional.normalize(grams, dim=-1)


@pytest.mark.parametrize("size", [1, 2])
def test_version_1_solves_the_papers_linear_programme(size):
    model, texts = hub_model(DISTILBERT), ("The harbourmaster reopened the port.", "On Monday, the docks opened again!")
    costs = torch.cdist(*(ngram_vectors(text, size, ["the"]) for text in texts)).square().numpy()
    rows, columns = costs.shape
    sums = np.vstack([np.kron(np.eye(rows), np.ones(columns)), np.kron(np.ones(rows), np.eye(columns))])
    distance = linprog(costs.ravel(), A_eq=sums, b_eq=[1 / rows] * rows + [1 / columns] * columns).fun
    found = result("moverscore", texts[:1], texts[1:], model=model, version=1, ngram=size, stop_words=["the"])
    assert found.scores["moverscore"].value == pytest.approx(1 - distance, abs=1e-4)
    assert "weights:stand-in" in found.scores["moverscore"].signature


def test_version_1_has_no_default_model():
    with pytest.raises(InputError, match="not on the hub"):
        result("moverscore", ["a"], ["b"], version=1)


@pytest.mark.parametrize(("options", "worst"), [({}, 0), ({"linear": True}, -1), ({"version": 1}, -3)])
def test_a_text_with_no_words_gets_the_worst_score(options, worst):
    outputs, references = ["", "...", "a cat"], ["a dog", "the cat", "the dog"]
    found = column(each("moverscore", outputs, references, model=saved_encoder(), idf=True, **options), "moverscore")
    assert found[:2] == [worst, worst]
    assert worst < found[2] < 1


def test_a_text_whose_words_are_in_every_text_is_missing():
    found = result("moverscore", ["cat", "cat sat"], ["a dog", "the cat"], model=saved_encoder(), idf=True)
    assert (found.scores["moverscore"].n, found.scores["moverscore"].missing) == (1, 1)
    with pytest.raises(InputError, match="with one pair every word weighs 0"):
        result("moverscore", ["cat"], ["dog"], model=saved_encoder(), idf=True)
