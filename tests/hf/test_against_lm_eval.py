"""Real models on real data, beside lm-eval."""

import pytest

import harness
from support.models import hub_model


def lm_eval_samples(model, rows, **config):
    """lm-eval's scores and samples for a task of its own over the same rows."""
    import datasets
    import lm_eval
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.models.huggingface import HFLM

    splits = datasets.DatasetDict(test=datasets.Dataset.from_list(rows))
    task = ConfigurableTask(config={"task": "t", "test_split": "test", "custom_dataset": lambda **_: splits, **config})
    peer = HFLM(model.removeprefix("hf:"), device="cpu", dtype="float32", batch_size=16)
    found = lm_eval.evaluate(peer, {"t": task}, bootstrap_iters=0, log_samples=True)
    return found["results"]["t"], found["samples"]["t"]


def assert_same_choices(result, model, rows):
    scores, samples = lm_eval_samples(
        model,
        rows,
        output_type="multiple_choice",
        doc_to_text="{{query}}\nAnswer:",
        doc_to_choice="choices",
        doc_to_target="gold",
        metric_list=[{"metric": "acc"}, {"metric": "acc_norm"}],
    )
    for ours, theirs in zip(result.samples(), samples, strict=True):
        assert ours["loglikelihoods"] == pytest.approx([total for total, _ in theirs["filtered_resps"]], abs=1e-3)
    assert result.scores["accuracy"].value == scores["acc,none"]
    assert result.scores["accuracy_norm"].value == scores["acc_norm,none"]


def test_arc_easy_on_distilgpt2(data):
    rows, model = harness.read_rows(data("arc/arc_easy_test.jsonl"))[:200], hub_model("distilbert/distilgpt2")
    assert_same_choices(harness.run("arc_easy", model, limit=200)[0], model, rows)


def test_arc_easy_on_t5(data):
    rows, model = harness.read_rows(data("arc/arc_easy_test.jsonl"))[:20], hub_model("google-t5/t5-small")
    assert_same_choices(harness.run("arc_easy", model, limit=20)[0], model, rows)
