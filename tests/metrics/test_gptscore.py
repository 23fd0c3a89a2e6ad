import pytest
import torch

import harness
from harness import InputError
from harness_likelihood.catalogue import ASPECTS, TASKS
from support import golden
from support.files import write
from support.models import PROSE, hub_model, saved, tiny_model, tiny_tokenizer
from support.scoring import column, one, result

SETTINGS = {
    "ref_to_hyp": {"direction": "precision"},
    "hyp_to_ref": {"direction": "recall"},
    "ref_to_hyp_instructed": {"direction": "precision", "task": "Rewrite the text so that it keeps the same facts."},
    "src_to_hyp": {"direction": "faithfulness"},
}


@pytest.fixture
def model():
    return saved(model=tiny_model(n_positions=512))


def mean_logprob(prompt, text):
    tokenizer = tiny_tokenizer()
    tokens, start = tokenizer.encode(prompt + text), len(tokenizer.encode(prompt.rstrip(" ")))
    labels = torch.tensor([[-100] * start + tokens[start:]])
    with torch.no_grad():
        return -tiny_model(n_positions=512)(torch.tensor([tokens]), labels=labels).loss.item()


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("google/flan-t5-small", "gptscore_flan_t5_small"),
        ("openai-community/gpt2", "not_official_gpt2_all_target_tokens"),
    ],
)
def test_golden_values(name, key):
    cases = golden.LEARNED_CASES
    metrics = [{"name": "gptscore", "model": hub_model(name), "as": label, **own} for label, own in SETTINGS.items()]
    outputs, references, sources = (column(cases, role) for role in ("hypothesis", "reference", "source"))
    found = harness.score(outputs, references, sources=sources, metrics=metrics)
    assert [each["scores"] for each in found.samples()] == [pytest.approx(case[key], abs=1e-4) for case in cases]


def test_the_prompt_holds_the_task_the_aspect_and_the_demonstrations(model):
    examples = write("examples.csv", "Input;Output\nA long tale.;A tale.\n")
    options = {"task": "Summarisation", "aspect": "fluency", "demonstrations": examples}
    found = result("gptscore", ["It sat."], sources=["The cat sat."], model=model, **options)
    prompt = f"{TASKS['summarization']} {ASPECTS['fluency']}\nA long tale. Tl;dr A tale.\nThe cat sat. Tl;dr "
    assert found.scores["gptscore"].value == pytest.approx(mean_logprob(prompt, "It sat."), abs=1e-4)


def test_f_is_the_mean_of_both_directions_for_the_best_reference(model):
    def f(reference):
        forward = mean_logprob(f"Be brief.\nx = y\n{reference} = ", "It sat.")
        return (forward + mean_logprob("Be brief.\ny = x\nIt sat. = ", reference)) / 2

    references, options = ["The cat sat.", "A dog ran off."], {"demonstrations": [["x", "y"]], "joiner": " = "}
    found = one("gptscore", "It sat.", references, model=model, aspect="Be brief.", **options)
    assert found["gptscore"] == pytest.approx(max(map(f, references)), abs=1e-4)


def test_a_long_source_loses_its_end_and_not_the_instruction(model):
    source = " ".join(PROSE)
    found = [
        result("gptscore", ["It sat."], sources=[text], model=model, task=task)
        for text, task in [(source, "story"), (source + " The end.", "story"), (source, "dialogue")]
    ]
    first, longer, other = (each.scores["gptscore"].value for each in found)
    assert first == longer != other
    assert found[0].counts["truncated"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the model that scores"),
        ({"model": "hf:absent", "aspect": "fluencey"}, "'fluencey' is not built in"),
        ({"model": "hf:absent", "demonstrations": [{"input": "a"}]}, "needs an `input` and an `output`"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        result("gptscore", ["a"], ["b"], **options)
