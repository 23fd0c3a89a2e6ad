"""Groups, `show --by` and the details of `list`."""

import json
import logging
from pathlib import Path

import harness
from harness.spec.find import find
from support.command import cli
from support.files import task, write

ROWS = [
    {"n": n, "Level": [10, 9, 2][n % 3], "meta": {"tags": ["all", *["even"] * (n % 2 == 0)]}, "note": n % 5 or None}
    for n in range(30)
]


def run(out, **keys):
    outputs = write("outputs.txt", "".join(f"the number is {n if n % 4 else 'none'}\n" for n in range(30)))
    keys |= {"prompt": "{{ n }}", "references": "the number is {{ n }}", "metrics": ["exact_match", "bleu"]}
    return cli("run", task(rows=ROWS, **keys), "--model", f"file:{outputs}", "--out", out)


def sliced(column):
    return json.loads(cli("show", "plain/outputs.txt/task", "--by", column, "--json").stdout)["groups"]


def test_a_slice_is_what_a_group_would_have_been():
    run("plain")
    printed = run("grouped", group="{{ Level }}").stdout
    groups, found = harness.load_result("grouped/outputs.txt/task").groups, sliced("level")
    assert list(found) == ["2", "9", "10"]
    for name, scores in groups.items():
        assert f"{scores['exact_match'].value:.4f}" in next(e for e in printed.splitlines() if e.split()[0] == name)
        for score, estimate in scores.items():
            assert found[name][score] | {"signature": ""} == estimate.model_dump(mode="json") | {"signature": ""}


def test_nested_columns_lists_and_gaps():
    run("plain")
    assert {name: own["bleu"]["n"] for name, own in sliced("meta.tags").items()} == {"all": 30, "even": 15}
    assert sliced("note")["(empty)"]["bleu"]["n"] == 6
    assert "Did you mean 'Level'?" in cli("show", "plain/outputs.txt/task", "--by", "levl").stderr


def test_list_shows_what_a_task_needs_and_its_file():
    tasks = {each["name"]: each for each in harness.catalog("tasks")}
    assert [name for name, each in tasks.items() if each["error"] or not each["size"]] == []
    assert {name: tasks[name]["needs"] for name in ("gsm8k", "piqa", "bfcl", "humaneval_js", "mt_bench", "spider")} == {
        "gsm8k": [],
        "piqa": ["log-probabilities"],
        "bfcl": ["tool calls"],
        "humaneval_js": ["sandbox with javascript"],
        "mt_bench": ["--metric judge:model=..."],
        "spider": ["sandbox", "data that you download"],
    }
    assert (tasks["demo"]["kind"], tasks["demo"]["size"]) == ("suite", 62)
    assert "name: mmlu\n" in Path(tasks["mmlu"]["file"]).read_text()
    assert tasks["mmlu"]["file"] in cli("list", "tasks", "mmlu").stdout


def test_each_listed_size_is_that_of_the_data(data, caplog):
    caplog.set_level(logging.ERROR)
    data("mmlu")
    tasks = [each for each in harness.catalog("tasks") if each["kind"] != "suite" and each["name"] != "spider"]
    files = {each["size"]: file for each in tasks if not (file := find(each["name"])).spec.dataset.hub}
    assert [file.spec.name for size, file in files.items() if len(file.read().views) != size] == []


def test_list_shows_options():
    assert "method explained | weighted" in " ".join(cli("list", "metrics", "judge").stdout.split())
    assert [each["name"] for each in harness.catalog("metrics") + harness.catalog("models") if each["error"]] == []
