"""Replies with their right readings, each through a whole run. Those of code are in `tests/code/test_replies.py`."""

from fractions import Fraction

import pytest

import harness
from support.fakes import Scripted
from support.files import task
from support.golden import REPLY_CASES


def cases(*methods):
    chosen = [case for case in REPLY_CASES if case["method"] in methods]
    return pytest.mark.parametrize("case", chosen, ids=[f"{case['method']}-{case['kind']}" for case in chosen])


def read(case, extract=None, **keys):
    (result,) = harness.run(task(extract=extract, **keys), Scripted(lambda _: case["output"]), limit=1)
    (sample,) = result.samples()
    assert sample["outputs"] == [case["output"]]
    return sample.get("extracted", sample["outputs"])[0], sample["scores"]


@cases("last_number", "final_answer")
def test_numbers(case):
    assert Fraction(read(case, case["method"])[0]) == Fraction(case["expected"])


@cases("numeric_match")
@pytest.mark.parametrize("extract", [None, "last_number", "final_answer"])
def test_wrong_numbers(case, extract):
    _, scores = read(case, extract, references=case["reference"], metrics=["numeric_match"])
    assert scores["numeric_match"] == case["expected"]


@cases("letter")
def test_letters(case):
    assert read(case, "letter")[0] == (case["expected"] or "")


@cases("thinking")
def test_thinking(case):
    assert read(case)[0] == case["expected"]
