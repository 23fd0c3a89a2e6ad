"""Whatever a model writes, reading it raises nothing. `benchmarks/replies.py` measures how long it takes."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import GenerationRequest, Prompt, Thinking, last_number
from harness.extract.code import CodeContext, code
from harness.extract.final_answer import final_answer
from harness.extract.letter import letter
from harness_judge.verdicts import final_verdict

PIECES = [
    *("```", "```python\n", "~~~", "`", '"""', "'", '"', "\n", "\n\n", "\r\n", "\r", "    ", "\t", " ", "\0", "\ud800"),
    *("def f(x):\n", "class C:", "return x", "import os", "assert f(1)", "print(input())", "x = 1; y = 2", "@d\n", "#"),
    *("<think>", "</think>", "[THINK]", "[/THINK]", "<|channel|>final<|message|>", "<|START_RESPONSE|>", "> ", "1. "),
    *("\\boxed{", "}", "{", "\\frac", "\\frac{1}{", "\\times 10^", "\\sqrt", "$", "(", ")", "\\", "/", "^", "e", "="),
    *("0", "7", "000", ",", ".", "-", "−", "½", "²", "⁻", "٣", "９", "①", ":", "**", "####", "[[", "]]", "Rating: "),
    *("Answer: ", "The answer is ", "Final answer", "答案是", "<answer>", "</answer>", "A", "B.", "(c)", "I "),
]
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)
many = settings(max_examples=400)


@many
@given(replies)
def test_a_number_is_none_or_one_that_fraction_reads(reply):
    number = last_number(reply)
    assert number is None or Fraction(last_number(number)) == Fraction(number)
    assert isinstance(final_answer(reply), str | None)


@many
@given(replies)
def test_a_letter_or_a_verdict_is_none_or_well_formed(reply):
    assert letter(reply) in (None, *"ABCDEFGHIJ")
    assert (final_verdict(reply, [reply]) or "") in reply.upper()


@many
@given(replies, st.sampled_from([None, "f"]), st.booleans(), st.booleans())
def test_code_is_text(reply, entry_point, continues_prompt, is_chat):
    assert isinstance(code(reply, CodeContext("assert f(1)", entry_point, continues_prompt, is_chat)), str)


@many
@given(replies, st.booleans(), st.booleans())
def test_the_answer_is_a_part_of_the_reply_and_a_cut_is_at_a_stop(reply, starts_open, is_chat):
    thinking = Thinking(starts_open=starts_open)
    assert (thinking.answer(reply) or "") in reply
    end = GenerationRequest(Prompt(), stop=("\n", "A"), thinking=thinking, is_chat=is_chat).stop_index(reply)
    assert end is None or reply[end] in "\nA"


@pytest.mark.parametrize("loop", ["(", "-", "not ", "a.", "1 + ", "if x:\n "])
def test_code_that_is_nested_too_deeply_to_parse_is_returned_as_it_is(loop):
    block = f"def f(x):\n    return {loop * 9000}x\n"
    assert code(f"```python\n{block}```", CodeContext("assert f(1)")) == block
