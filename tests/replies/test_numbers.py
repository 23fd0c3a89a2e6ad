from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import InputError, last_number
from support.fakes import Scripted
from support.files import task


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("It is 36 000.", 36000),
        ("1\u00a0250\u00a0000 €", 1250000),
        ("7\u202f500", 7500),
        (r"$1\,234\,567.5$", 1234567.5),
        (r"\boxed{36\ 000}", 36000),
        ("CHF 1'200", 1200),
        ("In 2023 400 came", 400),
        ("On day 3 100 people came", 100),
        ("It is 3x bigger", 3),
        (r"$$ - \frac{1}{2} $$", -0.5),
        ("The area is 18 cm$^2$.", 18),
        ("18 cm<sup>2</sup>", 18),
        ("It takes 2 and 1/2 hours", 2.5),
        ("He has 3 100-dollar bills", 100),
        (r"\boxed{3\frac{1}{2}}", 3.5),
        (r"so $-2 \tfrac{1}{4}$", -2.25),
        (r"\frac12", 0.5),
        (r"\dfrac{1,000}{8}", 125),
        (r"\frac{-1.5}{3}", -0.5),
        ("It is 12 ⅛ inches", 12.125),
        ("3⁄4", 0.75),
        (r"6.02 \cdot 10^{23}", 602 * 10**21),
        ("1.5 × 10⁻³ m", Fraction(3, 2000)),
        ("about 4 x 10^5 J", 400000),
        (r"\boxed{2{,}5}", 2.5),
        ("答えは－１２．５です", -12.5),
        ("温度は-3度", -3),
        ("The change is —7", -7),
        ("The answer—7—is final", 7),
        ("- first 3\n- then 7", 7),
        ("x = - 4", -4),
        (r"\boxed{x = -4}", -4),
        ("It grew by 5%-6%", 6),
        ("COVID-19", 19),
        (r"9.8 \text{ m/s}^2", 9.8),
        ("It is 30 m s^{-1}", 30),
        ("It makes 5 moles of CO_2", 5),
        (r"2^{10} = 1024", 1024),
        ("<<3^2=9>>9", 9),
        ("面积是πr²，答案是18", 18),
        ("So she has 16 - 3", 3),
        ("The answer is **42**", 42),
        ("Version A: 12, version B: 15", 15),
        (r"\sqrt{16} is 4", 4),
    ],
)
def test_the_number_is_read_whole(text, number):
    assert Fraction(last_number(text)) == Fraction(str(number))


@pytest.mark.parametrize(
    "text",
    [
        *(r"5\sqrt{2}", r"5 \sqrt 2", "5√2", "5*sqrt(2)", r"\sqrt[3]{8}", r"\sqrt{2} + 1", r"1 + \sqrt{2}"),
        *(r"2\pi", "3π", r"\pi/4", r"\frac{\sqrt{3}}{2}", r"\frac{1}{2} + \frac{1}{3}", r"\frac{1}{0}"),
        *("2^10", "10³", "2**5", "x^2", "3x^2", "2x + 1", "n+1", "3 + 4i", r"\log 2", r"\ln(2)", "101_2"),
        r"0.\overline{3}",
        *("10:30", "It is at 10:30.", "2,5", "on 12/25/2023", r"\boxed{2 + 3}", "(1, 2)", r"\boxed{(1,2)}"),
    ],
)
def test_a_part_of_an_expression_is_no_number(text):
    assert last_number(text) is None
    assert last_number(f"With 2 steps, we get {text if 'boxed' in text or ',' not in text else '3√2'}") is None


@given(st.integers(-(10**12), 10**12), st.sampled_from(["", ",", " ", "\u00a0", r"\,", "{,}", r",\!"]))
def test_thousands_may_be_set_apart_in_any_way(number, separator):
    written = f"{number:,}".replace(",", separator)
    assert last_number(f"Step 1: it is ${written}$.") == str(number)


def final_answer(reply):
    (sample,) = harness.run(task(extract="final_answer"), Scripted(lambda _: reply), limit=1, cache=False)[0].samples()
    return sample.get("extracted", sample["outputs"])[0]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"\boxed{40}, no: \boxed{46}. Check: 46 + 14 = 60", "46"),
        (r"So \boxed{46}. I put it in \boxed{} as asked, in 1 line.", "46"),
        (r"\boxed{\text{\$1,200 a month}} for 12 months", "1200"),
        (r"\boxed{x = \frac{1}{2}} as 2x = 1", "1/2"),
        (r"\boxed{5\sqrt{2}}, about 7", r"5\sqrt{2}"),
        (r"\boxed{\text{Paris}} in 1 word", "Paris"),
        (r"At first \boxed{40}. That was wrong. Final answer: 46 (not 40)", "46"),
        ("#### 24\n\nCheck: 24 / 4 = 6", "24"),
        ("The answer is 18 eggs, laid over 3 days.", "18"),
        ("The answer is 4 * 6 = 24. She had 4.", "24"),
        ("Answer: In 3 days he earns $84 from 2 shops.", "84"),
        ("Answer: In 3 days he walks 12 miles.", "12"),
        ("### Final Answer\n\n**35** boxes of 7", "35"),
        ("The answer is 5. Wait, no. The answer is 7, since 3 + 4 make it.", "7"),
        ("答案是18元，共3天。", "18"),
        ("<answer>12</answer> That took 3 steps.", "12"),
        ("To find the answer: add them.\n5 + 3 = 8", "8"),
        ("It comes to 18. I hope that this answer is helpful.", "18"),
        ("After 3 tries. Final answer: Paris", "Paris"),
        ("She has 3 and buys 4, so 7", "7"),
        ("I do not know.", ""),
        ("**Answer:**\n\nFirst, 16 - 7 = 9 eggs.\nThen 9 × 2 = $18.\n\nShe makes **$18**.", "18"),
        ("Answer: Janet has 16 eggs. She uses 7, leaving 9. She makes $18.", "18"),
        ("Answer:\n1. She has 16 eggs.\n2. She sells 9.\n3. She makes $18.", "18"),
        ("Let's find the answer:\n16 - 7 = 9\n9 * 2 = 18", "18"),
        ("#### 1. Eggs\n9\n\n**Answer:** 18\n\n#### 3. Check\n18/2=9", "18"),
        ("\\boxed{18}\n\nVerification of the final answer: 18/2 = 9.", "18"),
        ("The answer is 18.\n\nTo verify the answer: 18 / 2 = 9.", "18"),
        ("The answer is 18. If she ate 4, the answer would be 16.", "18"),
        ("The answer is 18. A common wrong answer is 20.", "18"),
        ("\\boxed{20}\n\nWait, that is wrong. The correct answer is 18.", "18"),
        ("Final answer: ~~20~~ 18", "18"),
        ("答：她每天赚18元（9个鸡蛋）。", "18"),
        ("The answer is—18.", "18"),
        (r"\boxed{- 5}", "-5"),
        ("The answer is negative 5.", "-5"),
    ],
)
def test_the_final_answer_is_the_boxed_or_stated_one(reply, answer):
    assert final_answer(reply) == answer


@pytest.mark.parametrize("reference", [r"5\sqrt{2}", "10:30", "2,5", r"\frac{\pi}{4}", "2^{10}", "(1, 2)", "x + 1"])
def test_a_reference_that_is_no_number_is_refused(reference):
    with pytest.raises(InputError, match=r"sample '1' holds no number.*use exact_match"):
        harness.score(["1", r"3\sqrt{2}"], ["1", reference], metrics="numeric_match")


@pytest.mark.parametrize("reference", ["3 or 5", "1 hour 30 minutes", "1,2,3", "between 2 and 4", "x > 3", "3万"])
def test_a_reference_of_several_numbers_is_warned_of(reference, caplog):
    harness.score(["1", "5"], ["1", reference], metrics="numeric_match")
    assert "that of sample '1'" in caplog.text


def test_a_reference_of_one_number_passes_unremarked(caplog):
    references = [
        "$1,200.50",
        "18 apples",
        r"3\frac{1}{2}",
        "4.2e3",
        r"4.2 \times 10^{3}",
        "2 + 2 = 4\n#### 4",
        "5 m^2",
    ]
    assert harness.score(references, references, metrics="numeric_match").scores["numeric_match"].value == 1
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize(
    ("ending", "number"),
    [("So it is -$1,200.50.", "-1200.50"), (r"\boxed{3 + 4}", None), ("7\n" + "The area is in cm^2.\n" * 30, "7")],
)
def test_long_working_does_not_change_the_last_number(ending, number):
    assert last_number(ending) == last_number("First 12, then 3/4 of it.\n" * 500 + ending) == number
