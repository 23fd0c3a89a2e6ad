import math

import pytest

import harness
from harness import Likelihood
from support.fakes import Scripted
from support.files import choice_task, text_task


def values(file, answer):
    (result,) = harness.run(file, Scripted(answer), cache=False)
    return {name: score.value for name, score in result.scores.items()}


def test_normalising_by_characters_can_change_the_answer():
    assert values(choice_task(), lambda r: {"one": -3.0, "three": -4.0}[r.text]) == {"accuracy": 1, "accuracy_norm": 0}


def test_true_mass_survives_tiny_probabilities():
    file = choice_task(rows=[{"q": "Pick", "options": ["a", "b", "c"], "gold": [1, 2]}])
    found = values(file, lambda request: math.log({"a": 0.5, "b": 0.3, "c": 0.1}[request.text]) - 2000)
    assert found == pytest.approx({"accuracy": 0, "accuracy_norm": 0, "true_mass": 4 / 9})


def test_one_continuation_after_each_prompt():
    file = choice_task(prompt=["The cat", "The stone"], choices=None, continuation=" purred.", answer=0)
    model = Scripted(lambda request: -len(request.prompt.text))
    assert harness.run(file, model)[0].scores["accuracy"].value == 1
    assert [(r.prompt.text, r.delimiter + r.text) for r in model.asked] == [
        ("The cat", " purred."),
        ("The stone", " purred."),
    ]


def test_a_likelihood_task_asks_for_the_greedy_text():
    file = text_task(["yes", "no"], prompt="Say", metrics=["accuracy"])
    assert values(file, lambda request: Likelihood((-1.0,), greedy=request.text == "yes")) == {"accuracy": 0.5}
