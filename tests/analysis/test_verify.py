import json
from pathlib import Path

import pytest

import harness
from support.command import cli
from support.fakes import Scripted
from support.files import task, write
from support.runs import Median, edit, error, marks, restate, run


@pytest.fixture
def result():
    return run("a", marks(7, 12), group="{{ n % 2 }}", metrics=["exact_match", "bleu:as=b,order=1"])


def test_an_untouched_result_verifies_with_or_without_its_samples(result):
    assert cli("verify", result.path).stdout == f"verified {result.path}\n"
    result.path.with_name("samples.jsonl").unlink()
    assert json.loads(cli("verify", "results", "--json").stdout) == {
        "path": str(result.path),
        "ok": True,
        "problems": [],
    }


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda r: r["scores"]["exact_match"].update(value=0.59), "exact_match: value is 0.59"),
        (lambda r: r["scores"]["b"].update(value=58.3334), "b: value is 58.3334"),
        (lambda r: r["scores"]["b"].update(low=50), "b: low is 50"),
        (lambda r: r["scores"]["b"].update(n=1200), "b: n is 1200"),
        (lambda r: r["scores"]["exact_match"].update(higher_is_better=False), "higher_is_better is false"),
        (lambda r: r["groups"]["1"]["b"].update(value=99), "b in 1: value is 99"),
        (lambda r: r["groups"].pop("1"), "its groups"),
        (lambda r: r["scores"].update(made_up=r["scores"]["b"]), "made_up"),
        (lambda r: r["metrics"][1]["details"].update(brevity_penalty=0.5), "brevity_penalty is 0.5"),
        (lambda r: r["metrics"][1].update(version=2), "signature of b"),
        (lambda r: r["task"].update(fingerprint="0" * 64), "signature of exact_match"),
        (lambda r: r["dataset"].update(rows=13), "should have 13 samples"),
        (lambda r: r.pop("scores"), "not a whole result"),
    ],
)
def test_an_edited_result_fails(result, change, words):
    edit(result, change)
    outcome = cli("verify", result.path.parent)
    assert outcome.exit_code == 1
    assert words in outcome.stdout


@pytest.mark.parametrize("name", ["statistics.jsonl", "samples.jsonl"])
def test_an_edited_file_beside_it_fails(result, name):
    path = result.path.with_name(name)
    path.write_text(path.read_text().replace("1", "0", 1))
    assert "has changed" in harness.verify(result.path)[0].problems[0]


@pytest.mark.parametrize(
    ("lines", "words"),
    [([[1, 2]], "not as a run writes them"), ([{"id": "0", "rows": {}}] * 12, "1 distinct ids"), ([], "have 0")],
)
def test_nonsense_with_a_matching_hash_fails(result, lines, words):
    restate(result, lines)
    assert words in harness.verify(result.path)[0].problems[0]


def test_an_unknown_option_does_not_make_the_file_its_own_judge(result):
    edit(result, lambda stored: stored["metrics"][0]["options"].update(odd=1))
    assert "has no option 'odd'" in harness.verify(result.path)[0].problems[0]


def test_a_mean_needs_no_plugin_but_any_other_score_does():
    mean, median = (run(name, [3, 1, 2, None], extra=metric) for name, metric in [("a", error), ("b", Median)])
    assert harness.verify(mean.path)[0].ok
    assert "that metric's plugin" in harness.verify(median.path)[0].problems[0]
    assert harness.verify(median.path, custom_metrics=[Median])[0].ok


def test_a_suites_average_is_recomputed():
    suite = write("both.yaml", f"name: both\ntasks: [{task('one.yaml')}, {task('two.yaml')}]\n")
    path = Path(harness.run(suite, Scripted()).suites[0]["path"])
    Path("results/scripted").rename("renamed")
    assert [each.ok for each in harness.verify("renamed")] == [True] * 3
    Path("renamed").rename("results/scripted")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"value": 0.9}))
    assert "the average's value is 0.9" in harness.verify(path)[0].problems[0]


@pytest.mark.parametrize("command", ["verify", "reproduce", "show"])
def test_a_newer_format_is_refused(result, command):
    edit(result, lambda stored: stored.update(schema_version=2))
    outcome = cli(command, result.path)
    assert outcome.exit_code == 2
    assert "Upgrade metric-harness" in outcome.stderr


def test_a_folder_with_no_result_is_no_success():
    Path("empty").mkdir()
    assert cli("verify", "empty").exit_code == 2
