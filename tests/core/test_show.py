"""`show`: results, suites, and samples by a score."""

import csv
import json
from pathlib import Path

import pytest

import harness
from harness.report.samples import text_of
from support.command import cli
from support.fakes import Scripted
from support.files import task, write

TEXTS = ["ccc", "=1+1", None, "a", "bb", "dd"]


@harness.metric
def size(output):
    return len(output)


@pytest.fixture
def result():
    return harness.score(TEXTS, metrics=size).path


@pytest.mark.parametrize(
    ("flags", "ids"),
    [("", "345012"), ("--descending", "104532"), ("--top 2", "34"), ("--min 2 --max 3", "450"), ("--max 0", "")],
)
def test_samples_in_the_order_of_a_score(result, flags, ids):
    lines = cli("show", result, "--sort", "size", "--json", *flags.split()).stdout.splitlines()
    assert "".join(json.loads(line)["id"] for line in lines) == ids


def test_the_table_shows_the_text(result):
    assert cli("show", result, "--sort", "size").stdout.splitlines()[2].split() == ["3", "1.0000", "a"]


def test_exports_can_be_scored_again_and_stay_text(result):
    for name in ("kept.txt", "kept.jsonl", "kept.csv"):
        assert cli("show", result, "--sort", "size", "--min", 3, "--export", name).exit_code == 0
    assert [harness.score(name, metrics=size).scores["size"].value for name in ("kept.txt", "kept.jsonl")] == [3.5] * 2
    assert list(csv.reader(Path("kept.csv").read_text().splitlines()))[2] == ["1", "'=1+1", "4.0"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--sort sise", "'size'"), ("--min 0", "--sort"), ("--export mine.txt", "exists"), ("--export a.xlsx", ".csv")],
)
def test_refusals(result, flags, message):
    write("mine.txt", "precious")
    refusal = cli("show", result, *flags.split())
    assert (refusal.exit_code, message in refusal.stderr, Path("mine.txt").read_text()) == (2, True, "precious")


def test_a_text_with_a_line_break_is_not_split_in_two():
    refusal = cli("show", harness.score(["a\nb"], metrics=size).path, "--export", "a.txt")
    assert "spans lines" in refusal.stderr


def test_a_suite():
    suite = write("both.yaml", f"name: both\ntasks: [{task('a.yaml')}, {task('b.yaml')}]\n")
    path = Path(harness.run(suite, Scripted()).suites[0]["path"])
    assert "both: 0.3333" in cli("show", path.parent).stdout


def test_a_failed_output_is_not_shown_as_its_prompt():
    assert text_of({"outputs": [None], "prompt": "Say it"}) == ""
