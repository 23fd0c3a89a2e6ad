"""The bundled demo suite."""

from importlib.resources import files

import pytest

import harness
from support.files import jsonl
from support.models import hub_model

DEMO = files("harness_tasks") / "demo"


def test_the_demos_own_answers_are_right():
    solutions = [row["solution"] for row in harness.read_rows(DEMO / "code.jsonl")]
    assert harness.run("demo_code", "file:" + jsonl("o.jsonl", solutions))[0].scores["pass@1"].value == 1
    assert all(eval(row["working"]) == int(row["result"]) for row in harness.read_rows(DEMO / "arithmetic.csv"))


def test_the_demo_runs_on_its_real_model():
    hub_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    results = harness.run("demo")
    facts, arithmetic, code, prose = (next(iter(result.scores.values())) for result in results)
    assert facts.low > 1 / 3
    assert min(arithmetic.value, code.value) > 0
    assert prose.high < 500
    assert results.suites[0]["value"] == pytest.approx((facts.value + arithmetic.value + code.value) / 3)
