"""`plugin check` finds each fault, and none in the built-in plugins."""

import itertools
import math
import random

import pytest

import harness
from harness import Generation, InputError, Likelihood, Model, Options
from support.command import cli
from support.models import saved, saved_encoder
from support.stub_server import prompt_of
from support.training import recipe, tiny_t5, train


@harness.metric
def noisy(output):
    return random.random()


@harness.metric
def ratio(output, references):
    return len(references[0]) / len(output)


@harness.metric
def coverage(output, references):
    return len(set(output) & set(references[0])) / len(references[0])


@harness.metric(bounds=(0, 1))
def unclipped(output, references):
    words = references[0].split()
    return sum(each in words for each in output.split()) / max(1, len(words))


@harness.metric
def never(output, references):
    return output == references


@harness.metric
def latin(output):
    return math.nan if output and not output.isascii() else 1


@harness.metric(bounds=(0, 1))
def percent(output, references):
    return 100 * (output in references)


@harness.metric
def errors(output, references):
    return output not in references


class Numbered(harness.Metric):
    def prepare(self, corpus):
        self.numbers = itertools.count()

    def measure(self, batch):
        return [(next(self.numbers), 1) for _ in batch]


class Normalised(harness.Metric):
    def measure(self, batch):
        return [(len(each.output) / max(1, *(len(other.output) for other in batch)), 1) for each in batch]


class Total(harness.Metric):
    def measure(self, batch):
        return [(each.output in each.references,) for each in batch]

    def summarize(self, totals):
        return {self.name: totals[0]}


@pytest.mark.parametrize(
    ("metric", "problem"),
    [
        (noisy, "not deterministic"),
        (Numbered, "depends on the order"),
        (Normalised, "depends on the batch"),
        (Total, "do not add up"),
        (ratio, "fails on '': ZeroDivisionError"),
        (coverage, "fails on an empty reference"),
        (unclipped, "leaves its bounds"),
        (never, "get the same scores"),
        (latin, "not finite on '고양이"),
        (percent, "leaves its bounds"),
        (errors, "right answers get 0 and wrong ones 1"),
    ],
)
def test_a_metrics_fault_is_found(metric, problem):
    (found,) = harness.check_plugin(metric)
    assert problem in found


class Faulty(Model):
    def generate(self, requests):
        if self.name == "broken":
            raise harness.RunError("no answer")
        texts = [each.prompt.text[: each.stop_index(each.prompt.text)] for each in requests]
        answers = {
            "order": sorted(texts),
            "seed": [
                text + str(each.temperature and random.random()) for text, each in zip(texts, requests, strict=True)
            ],
            "stops": [each.prompt.text for each in requests],
            "fewer": texts[1:],
        }
        yield dict(enumerate(map(Generation, answers.get(self.name, texts))))

    def loglikelihood(self, requests):
        value = {"padding": -len(requests), "sign": 0.5}.get(self.name, -1)
        yield dict.fromkeys(range(len(requests)), Likelihood((value,)))


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("broken", "`generate` fails"),
        ("order", "keep their order"),
        ("seed", "seed must decide"),
        ("stops", "not honoured"),
        ("fewer", "8 requests got answers for"),
        ("padding", "-1.0000 alone and -8.0000 in a batch"),
        ("sign", "no log-probabilities"),
    ],
)
def test_a_models_fault_is_found(fault, problem):
    (found,) = harness.check_plugin(Faulty(fault, Options()))
    assert problem in found


def test_the_command_checks_all_that_needs_no_model():
    done = cli("plugin", "check", "--allow", "uncontained-code")
    verdicts = {name.rstrip(":"): verdict for verdict, name, *_ in map(str.split, done.stdout.splitlines())}
    assert done.exit_code == 0
    unchecked = {name for name, verdict in verdicts.items() if verdict != "ok"}
    assert unchecked == {*WITH_A_MODEL, "blend", "column", "file", "hf", "lm_eval", "lm_eval_rows", "openai"}
    assert cli("plugin", "check", "tasks").exit_code == cli("plugin", "check", "blue").exit_code == 2


def trained(name):
    train(out="m", **recipe(name) | {"examples": 4})
    return {"model": "hf:m"}


WITH_A_MODEL = {
    "bartscore": lambda serve: {"model": tiny_t5()},
    "bertscore": lambda serve: {"model": saved_encoder(), "layer": 2, "idf": True},
    "cosine": lambda serve: {"model": saved_encoder(), "pooling": "mean"},
    "ctc": lambda serve: {"model": saved_encoder(), "layer": 2},
    "entropy": lambda serve: {"model": saved()},
    "gptscore": lambda serve: {"model": tiny_t5()},
    "judge": lambda serve: {"model": serve(lambda body, request: "[[3]]").model()},
    "kl_divergence": lambda serve: {"model": saved(), "of": saved()},
    "manplts": lambda serve: trained("manplts"),
    "moverscore": lambda serve: {"model": saved_encoder()},
    "perplexity": lambda serve: {"model": saved()},
    "storyer": lambda serve: trained("storyer"),
    "t5score": lambda serve: {"model": tiny_t5()},
    "unieval": lambda serve: {"model": tiny_t5()},
    "union": lambda serve: trained("union"),
}


@pytest.mark.parametrize("name", WITH_A_MODEL)
def test_a_built_in_metric_with_a_model_conforms(serve, name):
    found = harness.check_plugin({"name": name, **WITH_A_MODEL[name](serve)})
    # Whether a question is answered rightly is up to the weights, and these are random.
    assert [each for each in found if not (name == "unieval" and "right answers" in each)] == []


def test_the_built_in_adapters_conform(serve):
    served = serve(lambda body, request: prompt_of(body).split((body.get("stop") or ["\n"])[0])[0])
    assert [harness.check_plugin(each) for each in (saved(), tiny_t5(), served.model())] == [[], [], []]
    with pytest.raises(InputError, match="neither"):
        harness.check_plugin("file:outputs.txt")
