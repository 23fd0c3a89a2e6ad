"""`--metric FILE.py:FUNCTION`."""

import json
from pathlib import Path

import pytest

import harness
from harness.runtime import metric_file
from support.command import cli
from support.fakes import Scripted
from support.files import task, write

SOURCE = """
from pathlib import Path
Path("was_run").touch()

def short(output, most: int = 5):
    return (True if len(output) <= most else (False, f"{len(output)} characters")) if output else (None, "no text")
"""


def scored(metric, texts="Paris\nNairobi\n\n"):
    return harness.score(write("outputs.txt", texts), metrics=metric)


def test_a_plain_function_is_a_metric_whose_reasons_are_stored():
    result = scored(write("checks.py", SOURCE) + ":short")
    assert (result.scores["short"].value, result.scores["short"].missing) == (0.5, 1)
    reasons = [record.get("details", {}).get("short") for record in result.samples()]
    assert reasons == [None, {"reason": "7 characters"}, {"error": "no text"}]


def test_what_a_function_prints_stays_out_of_the_json():
    file = write("noisy.py", "print('loaded')\ndef noisy(output):\n    print(output)\n    return 1")
    done = cli("score", "--outputs", write("outputs.txt", "Paris"), "--metric", f"{file}:noisy", "--json")
    assert (json.loads(done.stdout)["scores"]["noisy"]["value"], "Paris" in done.stderr) == (1, True)


@pytest.mark.parametrize("spelling", ["my checks.py:short:most=9,as=s", "./my checks.py::short,most=9,as=s"])
def test_it_takes_options(spelling):
    write("my checks.py", SOURCE)
    assert scored(spelling).scores["s"].value == 1


def test_an_edit_of_the_code_changes_the_signature_and_other_line_ends_do_not():
    sources = SOURCE, SOURCE.replace("\n", "\r\n"), SOURCE.replace("<=", "< ")
    first, on_windows, edited = (scored(write("checks.py", each) + ":short") for each in sources)
    assert first.scores == on_windows.scores
    assert edited.scores["short"].value == 0
    with pytest.raises(harness.InputError, match="code"):
        harness.compare(first, edited)


def test_a_task_or_result_file_runs_no_code_without_permission():
    write("tasks/checks.py", SOURCE)
    file = task("tasks/own.yaml", dataset="../own.jsonl", metrics=["checks.py:short"])
    model = "file:" + write("outputs.txt", "a\nb\nc\n")
    refused = cli("run", file, "--model", model)
    assert (refused.exit_code, "--allow uncontained-code" in refused.stderr) == (2, True)
    assert cli("fetch", file).exit_code == 0
    assert not Path("was_run").exists()
    (result,) = harness.run(file, model, allow=["uncontained-code"])
    metric_file._module.cache_clear()
    Path("was_run").unlink()
    assert "--allow uncontained-code" in cli("reproduce", result.path).stderr
    for command in (["verify"], ["leaderboard"], ["compare", result.path], ["show", "--by", "code"]):
        assert cli(*command, result.path).exit_code == 0
    assert not Path("was_run").exists()
    assert cli("reproduce", result.path, "--allow", "uncontained-code").exit_code == 0


def test_a_class_in_a_file_imports_its_neighbours_and_its_cached_rows_follow_an_edit():
    write("folder/neighbour_of_a_metric.py", "UNIT = 1")
    source = (
        "import harness, neighbour_of_a_metric as n\nclass Own(harness.Metric):\n    costly = True\n"
        "    def measure(self, batch): return [(n.UNIT * {}, 1) for _ in batch]"
    )
    write("other/neighbour_of_a_metric.py", "UNIT = 10")
    for folder, factor, value in [("folder", 2, 2), ("folder", 3, 3), ("other", 4, 40)]:
        (result,) = harness.run(task(), Scripted(), metrics=write(f"{folder}/own.py", source.format(factor)) + ":Own")
        assert result.scores["Own"].value == value


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        (SOURCE, "absent.py:short", "there is no file absent.py"),
        (SOURCE, "checks.py:shrt", "Did you mean 'short'?"),
        (SOURCE, "checks.py", "needs a function's name after a colon. Known: short"),
        ("import harness\nclass C(harness.Metric):\n def summarize(self, totals): ...", "checks.py:C", "a plugin"),
        (SOURCE, "checks:short", "write checks.py:short"),
        ("def f(output, topic): ...", "checks.py:f", 'sample.row["topic"]'),
        ("def f(:", "checks.py:f", "line 1"),
        ("raise SystemExit", "checks.py:f", "cannot be run"),
        ("def f(output): return 'why', 1", "checks.py:f", "a number and a reason"),
    ],
)
def test_a_mistake_is_named(source, name, message):
    write("checks.py", source)
    done = cli("score", "--outputs", write("outputs.txt", "a\n"), "--metric", name)
    assert done.exit_code != 0
    assert message in done.stderr
