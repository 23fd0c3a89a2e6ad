"""KoBEST beside lm-eval's own task files, which are given the makers' rows in the hub's columns."""

import random

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm_eval.api.model import LM
from sklearn.metrics import f1_score

import harness
from harness import Likelihood, Options, Sample, TaskInfo
from harness_likelihood.macro_f1 import MacroF1
from support.fakes import Chatting, Scripted
from support.lm_eval_tasks import evaluate, every_split, peer_task, requests

HUB_COLUMNS = {
    "boolq": {"Text": "paragraph", "Question": "question", "Answer": "label"},
    "copa": {"sentence": "premise", "1": "alternative_1", "2": "alternative_2", "Answer": "label"},
    "hellaswag": {f"choice{n}": f"ending_{n}" for n in range(1, 5)},
    "sentineg": {"Text": "sentence", "Label": "label"},
    "wic": {"Target": "word", "SENTENCE1": "context_1", "SENTENCE2": "context_2", "ANSWER": "label"},
}


def logprob(text):
    return -random.Random(text).random()


class Peer(LM):
    def loglikelihood(self, asked):
        return [(logprob("".join(each.arguments)), False) for each in asked]

    generate_until = loglikelihood_rolling = None


def test_the_suite_has_lm_evals_prompts_and_scores_on_every_row(data):
    data("kobest")
    model = Scripted(lambda request: logprob(request.prompt.plain() + request.prompt.delimiter + request.text))
    results, expected, texts = harness.run("kobest", model, cache=False), [], set()
    for name, columns in HUB_COLUMNS.items():
        table = pd.read_csv(data(f"kobest/{name}_test.tsv"), sep="\t").rename(columns=columns)
        table["label"] = table["label"].astype(int) - (name == "copa")
        rows = table[list({*columns.values(), "label", *{"question", "context"} & {*table}})].to_dict("records")
        peer = peer_task(f"kobest/kobest_{name}.yaml", every_split(rows))
        texts |= set(requests(peer))
        expected.append((evaluate(Peer(), peer, None)[0], len(rows)))
    assert {(each.prompt.plain(), each.prompt.delimiter + each.text) for each in model.asked} == texts
    assert [size for _, size in expected] == [1404, 1000, 500, 397, 1260]
    for result, (scores, _) in zip(results, expected, strict=True):
        names = {"macro_f1": "f1,none", "accuracy": "acc,none", "accuracy_norm": "acc_norm,none"}
        shared = {ours: scores[theirs] for ours, theirs in names.items() if theirs in scores}
        assert {name: result.scores[name].value for name in shared} == pytest.approx(shared, abs=1e-12)
    assert results.suites[0]["value"] == pytest.approx(
        sum(scores["f1,none"] * size for scores, size in expected) / 4561
    )


def test_by_letter_a_shuffle_leaves_the_classes_as_they_are(data):
    data("kobest")
    model = Chatting(lambda request: "Answer: " + ("A" if "A. 긍정" in request.prompt.text else "B"))
    for shuffle in (False, True):
        (result,) = harness.run("kobest_sentineg", model, overrides={"answer_by": "letter", "shuffle_choices": shuffle})
        truth = [each["row"]["Label"] for each in result.samples()]
        assert result.scores["macro_f1"].value == pytest.approx(f1_score(truth, ["1"] * 397, average="macro"))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=12))
def test_macro_f1_is_scikit_learns(pairs):
    samples = [
        Sample(
            choices=tuple("wxyz"), answers=(true,), likelihoods=tuple(Likelihood((-(n != chosen),)) for n in range(4))
        )
        for true, chosen in pairs
    ]
    metric = MacroF1("f1", Options(), None)
    metric.check(TaskInfo("choice", samples))
    totals = list(map(sum, zip(*metric.measure(samples), strict=True)))
    assert metric.summarize(totals)["f1"] == pytest.approx(f1_score(*zip(*pairs, strict=True), average="macro"))


def test_several_draws_give_votes_for_accuracy_and_none_for_f1(data):
    data("kobest")
    model = Chatting(lambda request: "Answer: " + "AB"[request.seed % 2])
    several = {"answer_by": "letter", "generation.samples": 3, "generation.temperature": 1}
    (result,) = harness.run("kobest_sentineg", model, overrides=several, subset=20)
    assert result.scores.keys() == {"macro_f1", "accuracy", "accuracy.maj@3", "accuracy.pass@3"}
