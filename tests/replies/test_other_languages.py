"""`extract` on SQL, JSON and Python assertions, and the parts of code with braces."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.extract import brace_program
from harness.extract.assertion import asserted
from harness.extract.braces import joined, parts
from harness.extract.code import CodeContext
from harness.extract.code import code as python_code
from harness.extract.other_languages import code

QUERY = "SELECT name\nFROM fruit WHERE note = 'a;\n\nb'"


@pytest.mark.parametrize(
    "reply",
    [
        QUERY,
        f" {QUERY}\n\nThis gives the names.",
        f"{QUERY}\nThe query gives the names.",
        f"With this table, select the names:\n\n{QUERY}\n\nDone.",
        f"```sql\nCREATE TABLE a (b);\n```\nThen:\n```sql\nSELECT 1\n```\nBetter:\n```SQL\n{QUERY}\n```\n```\n"
        f"name\n```",
        f"Use `{QUERY}` here.",
        f"Answer: **{QUERY}**",
        f"<sql>\n{QUERY}\n</sql>",
        json.dumps({"why": "Select is easy.", "sql": QUERY}),
        f"First: SELECT a FROM b;\n\nThat is wrong. Better:\n{QUERY}\n\nThe SELECT takes the names FROM it.",
        f"```sql\n{QUERY}\n```\nIt starts with\n```sql\nSELECT name\n```",
        f"```\n{QUERY}\n```",
        f"{QUERY}\n```\nThat was a base model.",
    ],
)
@pytest.mark.parametrize("is_chat", [False, True])
def test_the_query_in_a_reply(reply, is_chat):
    assert code(reply, CodeContext(is_chat=is_chat, language="sql", labels=["sql"])) == QUERY


@pytest.mark.parametrize("query", ["SELECT a\n\nFROM t\n\nWHERE b;", "WITH t AS (\nSELECT 1\n)\n\nSELECT * FROM t"])
def test_a_query_goes_on_after_a_blank_line(query):
    assert code(f"{query}\n\nDone.", CodeContext(language="sql")) == query


@pytest.mark.parametrize(
    "reply",
    [
        "```python\nprint(input())\n```\nQuicker:\n```python\nSCRIPT```",
        "```python\nSCRIPT```\nHere\n```python\ntext = open(0).read()\n```\nreads it.",
        "Here it is:\n\nSCRIPT\nDone, it prints.",
    ],
)
def test_a_whole_python_program_beats_its_draft_and_a_quoted_line(reply):
    script = "text = open(0).read()\nprint(text)\n"
    assert python_code(reply.replace("SCRIPT", script), CodeContext()) == script


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"a": "```json\\n1\\n```"}', '{"a": "```json\\n1\\n```"}'),
        ('Draft:\n```json\n{}\n```\nFinal:\n```json\n{"a": 1}\n```\n```python\nx = 1\n```', '{"a": 1}'),
        ('As in [1], it is {"a": [1, "}"]}. Anything else?', '{"a": [1, "}"]}'),
        ('Here: {"a": {"b": 1},}', '{"a": {"b": 1},}'),
        ('{"a": {"b": 1}, "c', '{"a": {"b": 1}, "c'),
        ("I cannot.", "I cannot."),
    ],
)
def test_the_json_in_a_reply_is_never_a_part_of_a_broken_value(reply, expected):
    assert code(reply, CodeContext(language="json", labels=["json"])) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "assert f('a == b', [1]) == {'c': 2}",
        " f('a == b', [1]) == {'c': 2}  # a comment",
        "[THOUGHT]\nassert f(0) == 0\n[/THOUGHT]\n[ANSWER]\nassert f('a == b', [1]) == {'c': 2}\n"
        "[/ANSWER] assert f(1) == 1",
        "In [ANSWER] and [/ANSWER] tags:\n[ANSWER]assert {'c': 2} == f('a == b', [1]), 'why'[/ANSWER]",
        "We have `assert f(??) == 1`.\n```python\ndef f(x, y):\n    pass\n\n"
        "assert f('a == b', [1]) == {'c': 2}\n```\nIt asserts it.",
        "assert f('a == b', [1]) == {'c': 2};",
        "$\\boxed{assert f('a == b', [1]) == {'c': 2}}$",
        "```python\nassert f('a == b', [1]) == {'c': 2}\n```\nNote that `assert f('', []) == {}` holds too.",
        "So the answer is `assert f('a == b', [1]) == {'c': 2}`.",
        "The assertion:\n```\nf('a == b', [1]) == {'c': 2}\n```",
    ],
)
def test_the_sides_of_an_assertion(reply):
    assert (asserted(reply, "call"), asserted(reply, "value")) == ("f('a == b', [1])", "{'c': 2}")


def test_a_side_may_stand_alone_and_prose_is_no_answer():
    assert asserted("'assert x == [ANSWER]'", "value") == "'assert x == [ANSWER]'"
    assert asserted("It returns:\n\n```python\n[1,\n 2]\n```", "value") == "[1,\n 2]"
    assert asserted("I assert that it is hard to say.", "value") is None


@given(
    st.lists(st.sampled_from([*"{}();\n\"'`/#\\", "/*", "*/", "int f", "class A", "const a = ", "main"])).map("".join)
)
def test_the_parts_of_any_text_add_up_to_it(text):
    assert joined(parts(text)) == text
    for before in ("int f(int x) {\n", "class A {\n int f() {\n"):
        assert isinstance(brace_program.program(before, text, "", "int main() {}"), str)
    assert isinstance(code(text, CodeContext("f(1)", language="cpp", labels=["cpp"])), str)
