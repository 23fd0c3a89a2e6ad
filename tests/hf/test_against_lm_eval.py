"""Real models on real data, beside lm-eval."""

from importlib.resources import files

import pytest
import yaml

import harness
from harness_tasks.readers import olmo_requests
from support import wikitext
from support.fakes import Scripted
from support.files import task
from support.hub_sets import local_task
from support.lm_eval_model import peer_model
from support.models import hub_model


def lm_eval_samples(model, rows, **config):
    """lm-eval's scores and samples for a task of its own over the same rows."""
    import datasets
    import lm_eval
    from lm_eval.api.task import ConfigurableTask

    splits = datasets.DatasetDict(test=datasets.Dataset.from_list(rows))
    made = ConfigurableTask(config={"task": "t", "test_split": "test", "custom_dataset": lambda **_: splits, **config})
    found = lm_eval.evaluate(peer_model(model), {"t": made}, bootstrap_iters=0, log_samples=True)
    return found["results"]["t"], found["samples"]["t"]


def peer_config(name):
    """One of lm-eval's own tasks, less its data."""
    config = yaml.safe_load((files("lm_eval") / "tasks" / name).read_text())
    return {key: config[key] for key in ("output_type", "doc_to_text", "doc_to_target", "metric_list")}


def arc_easy(data):
    return olmo_requests({"data": data("arc_ai2/arc_easy_test_requests.jsonl.gz")})


def assert_same_choices(result, model, rows):
    scores, samples = lm_eval_samples(
        model,
        rows,
        output_type="multiple_choice",
        doc_to_text="{{query}}",
        doc_to_choice="choices",
        doc_to_target="gold",
        metric_list=[{"metric": "acc"}, {"metric": "acc_norm"}],
    )
    for ours, theirs in zip(result.samples(), samples, strict=True):
        assert ours["loglikelihoods"] == pytest.approx([total for total, _ in theirs["filtered_resps"]], abs=1e-3)
    assert result.scores["accuracy"].value == scores["acc,none"]
    assert result.scores["accuracy_norm"].value == scores["acc_norm,none"]


@pytest.mark.slow
def test_arc_easy_on_distilgpt2(data):
    rows, model = arc_easy(data)[:200], hub_model("distilbert/distilgpt2")
    assert_same_choices(harness.run("arc_easy", model, limit=200)[0], model, rows)


@pytest.mark.slow
def test_arc_easy_on_t5(data):
    rows, model = arc_easy(data)[:20], hub_model("google-t5/t5-small")
    assert_same_choices(harness.run("arc_easy", model, limit=20)[0], model, rows)


@pytest.mark.slow
def test_lambada_on_distilgpt2(data):
    rows, model = harness.read_rows(data("lambada/lambada_test.jsonl"))[:100], hub_model("distilbert/distilgpt2")
    (result,) = harness.run("lambada", model, limit=100)
    scores, samples = lm_eval_samples(model, rows, **peer_config("lambada/lambada_openai.yaml"))
    for ours, theirs in zip(result.samples(), samples, strict=True):
        assert (ours["loglikelihoods"][0], ours["greedy"][0]) == pytest.approx(theirs["filtered_resps"][0], abs=1e-3)
    assert result.scores["accuracy"].value == scores["acc,none"]
    assert result.scores["example_perplexity"].value == pytest.approx(scores["perplexity,none"], rel=1e-5)


def test_wikitext_is_cleaned_as_lm_eval_cleans_it(data):
    from lm_eval.tasks.wikitext.preprocess_wikitext import wikitext_detokenizer

    rows = wikitext.articles(data("wikitext2"))
    (result,) = harness.run(local_task("wikitext2", rows), Scripted(lambda request: -1.0))
    assert len(rows) == 62
    assert [sample["text"] for sample in result.samples()] == list(map(wikitext_detokenizer, rows))


@pytest.mark.slow
def test_wikitext_on_gpt2(data):
    from lm_eval.tasks.wikitext import preprocess_wikitext as peer

    rows = sorted(wikitext.articles(data("wikitext2")), key=lambda row: len(row["page"]))[2:6]
    model = hub_model("openai-community/gpt2")
    (result,) = harness.run(local_task("wikitext2", rows), model)
    config = {"output_type": "loglikelihood_rolling", "doc_to_text": "", "doc_to_target": peer.wikitext_detokenizer}
    metrics = [{"metric": name} for name in ("word_perplexity", "byte_perplexity", "bits_per_byte")]
    scores, _ = lm_eval_samples(model, rows, **config, process_results=peer.process_results, metric_list=metrics)
    for name in ("word_perplexity", "bits_per_byte"):
        assert result.scores[name].value == pytest.approx(scores[f"{name},none"], rel=1e-5)


@pytest.mark.slow
def test_gsm8k_generations_on_smollm2(data):
    rows, model = harness.read_rows(data("gsm8k/test.jsonl"))[:3], hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    prompt, stops = "Question: {{question}}\nAnswer:", ["\n\n", "Question:"]
    file = task(rows=rows, prompt=prompt, references="{{answer}}", generation={"max_tokens": 24, "stop": stops})
    _, samples = lm_eval_samples(
        model,
        rows,
        doc_to_text=prompt,
        doc_to_target="answer",
        generation_kwargs={"until": stops, "max_gen_toks": 24, "do_sample": False},
    )
    assert [each["outputs"] for each in harness.run(file, model)[0].samples()] == [each["resps"][0] for each in samples]
