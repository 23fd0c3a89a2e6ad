import pytest

import harness
from harness import InputError
from support.files import jsonl


@pytest.mark.parametrize(
    ("metric", "output", "reference", "value"),
    [
        ("exact_match", " Paris\n", "Paris", 1),
        ("exact_match:strip=false", " Paris", "Paris", 0),
        ("exact_match", "paris", "Paris", 0),
        ("exact_match:ignore_case=true,ignore_punctuation=true", "“paris.”", "Paris", 1),
        ("exact_match", "\u1112\u1161\u11ab", "한", 1),
        ("exact_match", "", "", 0),
        ("numeric_match", "$29.00", "29", 1),
        ("numeric_match", "So 1,000.", "1000", 1),
        ("numeric_match", "1/2", ".5", 1),
        ("numeric_match", "2.5e3", "2,500", 1),
        ("numeric_match", "−3", "3", 0),
        ("numeric_match", "1,2,3", "3", 1),
        ("numeric_match", "9007199254740993", "9007199254740992", 0),
        ("numeric_match", "no number", "0", 0),
        ("numeric_match", "9" * 5000, "9", 0),
        ("numeric_match:tolerance=0.01", "101", "100", 1),
        ("numeric_match:tolerance=0.01", "101.1", "100", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_match(metric, output, reference, value):
    (score,) = harness.score([output], [reference], metrics=metric).scores.values()
    assert score.value == value


def test_a_reference_without_a_number_is_refused():
    with pytest.raises(InputError, match="holds no number"):
        harness.score(["1"], ["one"], metrics="numeric_match")


@pytest.mark.parametrize(
    ("system", "correct"),
    [("6b_finetuning", 286), ("6b_verification", 515), ("175b_finetuning", 458), ("175b_verification", 742)],
)
def test_gsm8k_stored_solutions(data, system, correct):
    data("gsm8k/test.jsonl")
    stored = [row[system] for row in harness.read_rows(data("gsm8k/example_model_solutions.jsonl"))]
    (result,) = harness.run("gsm8k", "file:" + jsonl("o.jsonl", [each["solution"] for each in stored]))
    verdicts = [sample["scores"]["numeric_match"] for sample in result.samples()]
    assert verdicts == [each["is_correct"] for each in stored]
    assert sum(verdicts) == correct
