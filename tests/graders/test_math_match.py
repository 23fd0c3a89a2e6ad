import concurrent.futures

import pytest

import harness
from support import scoring
from support.fakes import Scripted
from support.files import jsonl, task

RIGHT = [
    (r"So it is $\boxed{0.5}$.", r"\frac{1}{2}"),
    (r"\boxed{\dfrac{\sqrt3}{2}}", r"\frac{\sqrt{3}}{2}"),
    (r"The final answer is **25**.", "025"),
    (r"\[ \boxed{(x+1)^2} \]", "x^2+2x+1"),
    (r"\boxed{18}", r"Add them up to get $\boxed{18}$ in 3 days."),
    (r"\boxed{32}", r"\$32"),
    (r"\boxed{2}", "$2$"),
    ("1,000", "1000"),
    ("42 apples", "42"),
    (r"\boxed{0.00001}", "1e-05"),
    (r"\boxed{10000000000000000}", "1e+16"),
    (r"\boxed{-1+2e}", "2e-1"),
    ("Add 3.\n<answer>\n42\n</answer>", "42"),
    (r"It is <|begin_of_box|>\frac{1}{2}<|end_of_box|> after 3 steps.", "0.5"),
    *((reply, "25") for reply in ("**25**", "A: 25", "So 25", "€25", "25 L", "25.", "x = 25")),
    # Bare formulas, as `extract` leaves them.
    (r"3\sqrt{13}", r"\sqrt{117}"),
    ("x^2 + 1", "1+x^2"),
    (r"(3, \frac{\pi}{2})", r"\left( 3, \frac{\pi}{2} \right)"),
]
WRONG = [
    (r"3\sqrt{13}", "3"),
    ("2abc", "2"),
    (r"\boxed{0.33}", r"\frac13"),
    ("I do not know.", "1"),
    ("", "0"),
    (r"\boxed{(2, 1)}", "(1,2)"),
]


def test_answers_are_compared_by_their_value():
    outputs, references = zip(*RIGHT, *WRONG, strict=True)
    found = scoring.column(scoring.each("math_match", list(outputs), list(references)), "math_match")
    assert dict(zip(RIGHT + WRONG, found, strict=True)) == dict.fromkeys(RIGHT, 1) | dict.fromkeys(WRONG, 0)


def test_every_reference_solution_of_math500_is_right(data):
    solutions = [{"output": row["solution"]} for row in harness.read_rows(data("math500/test.jsonl"))]
    (result,) = harness.run("math500", "file:" + jsonl("solutions.jsonl", solutions))
    assert (result.scores["math_match"].value, result.scores["math_match"].n, len(result.groups)) == (1, 500, 7)


def test_qwens_draws_have_math_verifys_verdicts(data):
    rows = harness.read_rows(data("math500/qwen25_math_100x8.jsonl.gz"))
    keys = {"id": "{{ idx }}", "prompt": "{{ question }}", "references": "{{ answer }}", "metrics": ["math_match"]}
    file = task(rows=[{key: row[key] for key in ("idx", "question", "answer")} for row in rows], **keys)
    draws = [{"id": row["idx"], "output": text} for row in rows for text in row["responses"]]
    (result,) = harness.run(file, "file:" + jsonl("draws.jsonl", draws))
    assert result.scores["math_match"].value * 800 == pytest.approx(729)
    assert result.scores["math_match.pass@8"].value == 0.97
    single = scoring.each(
        "math_match", [each["output"] for each in draws], [r["answer"] for r in rows for _ in range(8)]
    )
    assert scoring.column(single, "math_match") == [verdict for row in rows for verdict in row["math_verify"]]


@pytest.mark.parametrize("name", ["aime24", "aime25"])
def test_aime_has_30_whole_numbers_and_a_padded_one_is_its_value(data, name):
    rows = harness.read_rows(data(f"aime/{name}.jsonl"))
    outputs = [{"id": row["id"], "output": rf"\boxed{{{row['expected_answer']}}}"} for row in rows]
    (result,) = harness.run(name, "file:" + jsonl("answers.jsonl", outputs))
    assert (result.scores["math_match"].value, result.scores["math_match"].n) == (1, 30)


def test_a_runaway_answer_costs_one_sample_even_in_a_thread(caplog):
    outputs = [r"\boxed{1}", r"\boxed{9^{9^{9^9}}}", r"\boxed{2}", r"\boxed{2}"]
    with concurrent.futures.ThreadPoolExecutor() as threads:
        result = threads.submit(scoring.result, "math_match", outputs, ["1", "1", "2", ""], timeout=1).result()
    assert [each["scores"]["math_match"] for each in result.samples()] == [1, 0, 1, None]
    assert "1 of 4 samples have an answer that ran past the limit" in caplog.text
    assert "cannot read the reference" in caplog.text


def test_equal_answers_vote_together_and_verdicts_are_cached(monkeypatch):
    replies = iter([r"\boxed{2}", r"\boxed{2}", r"\boxed{0.5}", r"\boxed{\frac12}", r"\boxed{2/4}", "No idea."] * 2)
    rows = [{"q": "a", "a": "1/2"}, {"q": "b", "a": "2"}]
    keys = {"prompt": "{{ q }}", "references": "{{ a }}", "metrics": ["math_match"]}
    file, model = (
        task(rows=rows, generation={"samples": 6, "temperature": 1}, **keys),
        Scripted(lambda _: next(replies)),
    )
    for _ in range(2):
        (result,) = harness.run(file, model)
        assert [each["scores"]["math_match.maj@6"] for each in result.samples()] == [1, 0]
        monkeypatch.setattr("harness_math.pool._started", None)
