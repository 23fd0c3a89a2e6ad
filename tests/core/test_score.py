"""`score`, on files and lists."""

import json
from pathlib import Path

import pytest

import harness
from harness import InputError
from support.command import cli
from support.files import jsonl, write


def matches(*texts, **settings):
    result = harness.score(*texts, metrics="exact_match", **settings)
    return [sample["scores"]["exact_match"] for sample in result.samples()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.txt", "a\n\nc\n"),
        ("o.de", "\ufeffa\r\n\r\nc"),
        ("o.txt", "a\n\nc\n\n"),
        ("o.jsonl", '"a"\n""\n"c"\n'),
        ("o.jsonl", '{"output": "a"}\n{"output": ""}\n{"output": "c"}\n'),
        ("o.csv", "Run 7\n\nn;Prediction\n1;a\n2;\n3;c\n"),
    ],
)
def test_a_blank_output_keeps_its_place(name, content):
    assert matches(write(name, content), write("r.txt", "a\nb\nc\n")) == [1, 0, 1]


def test_a_blank_last_output_is_an_output():
    assert matches(write("o.txt", "a\n\n"), write("r.txt", "a\nb\n")) == [1, 0]


@pytest.mark.parametrize(("outputs", "references"), [(2037, 2036), (2036, 2037)])
def test_unequal_counts_are_both_named(outputs, references):
    files = write("o.txt", "a\n" * outputs), write("r.txt", "a\n" * references)
    outcome = cli("score", "--outputs", files[0], "--references", files[1], "--metric", "bleu")
    assert outcome.exit_code == 2
    assert all(word in outcome.stderr for word in ("2036", "2037", *files))
    assert not Path("results").exists()


def test_ids_join_files_in_any_order():
    references = jsonl("r.jsonl", [{"id": 2, "references": ["x", "b"]}, {"id": 1, "references": ["a"]}])
    assert matches(jsonl("o.jsonl", [{"id": 1, "output": "a"}, {"id": 2, "output": "b"}]), references) == [1, 1]
    with pytest.raises(InputError, match="the id '1' is repeated"):
        matches(jsonl("o.jsonl", [{"id": 1, "output": "a"}] * 2), references)
    with pytest.raises(InputError, match=r"the id '2' is in r.jsonl, but not in o.jsonl"):
        matches(jsonl("o.jsonl", [{"id": 1, "output": "a"}, {"id": 3, "output": "b"}]), references)


def test_one_table_can_hold_everything():
    table = write("t.csv", "summary,reference 1,reference 2\na,a,\nb,x,b\nc,x,y\n")
    assert matches(table, columns={"output": "summary"}) == [1, 1, 0]
    with pytest.raises(InputError, match="--column output=NAME"):
        matches(table)
    with pytest.raises(InputError, match="Did you mean 'summary'"):
        matches(write("o.txt", "a\nb\nc"), table, columns={"output": "sumary"})


def test_several_systems_and_references():
    arguments = ["--references", write("r1.txt", "a\nb\n"), "--references", write("r2.txt", "x\ny\n")]
    arguments += ["--outputs", write("good.txt", "a\ny\n"), "--outputs", write("poor.txt", "a\nz\n")]
    good, poor = map(json.loads, cli("score", *arguments, "--metric", "exact_match", "--json").stdout.splitlines())
    assert (good["scores"]["exact_match"]["value"], poor["scores"]["exact_match"]["value"]) == (1, 0.5)
    assert good["scores"]["exact_match"]["signature"] == poor["scores"]["exact_match"]["signature"]


def test_other_references_give_another_signature():
    first, second = (harness.score(["a"], [text], metrics="bleu").scores["bleu"] for text in "ab")
    assert first.signature != second.signature


def test_text_is_scored_as_given():
    assert matches(["<think>x</think>a"], ["a"]) == [0]


def test_empty_texts_get_the_worst_score_and_a_warning():
    files = "--outputs", write("o.txt", "\n\nc\n"), "--references", write("r.txt", "\nb\nc\n")
    outcome = cli("score", *files, "--metric", "exact_match", "--json")
    assert json.loads(outcome.stdout)["scores"]["exact_match"]["value"] == pytest.approx(1 / 3)
    assert "2 of 3 samples have an empty output" in outcome.stderr
    assert "1 of 3 samples have an empty reference" in outcome.stderr


def test_a_name_is_text_in_the_terminal():
    files = [word for name in ("[red]a.txt", "b\x1b[2J.txt") for word in ("--outputs", write(name, "a"))]
    printed = cli("score", *files, "--references", "[red]a.txt", "--metric", "exact_match").stdout
    assert "[red]a.txt" in printed
    assert "b\\x1b[2J.txt" in printed


def test_decomposed_text_is_warned_of():
    files = "--outputs", write("o.txt", "\u1112\u1161\u11ab\nb\n"), "--references", write("r.txt", "한\nb\n")
    assert "1 of 2 samples have decomposed characters" in cli("score", *files, "--metric", "bleu").stderr
