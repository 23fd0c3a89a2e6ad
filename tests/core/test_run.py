"""Running tasks: the cache, the stored files, suites and rescoring."""

import json
import math
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

import harness
from harness import Generation, InputError, Likelihood, PartialRunError
from support.command import cli
from support.fakes import Scripted
from support.files import CAPITALS, choice_task, jsonl, task, write


def test_a_second_run_asks_nothing_and_gives_the_same_scores():
    model = Scripted()
    first, second = (harness.run(task(), model)[0] for _ in range(2))
    assert len(model.asked) == 3
    assert first.scores == second.scores
    assert (first.cache, second.cache) == ({"reused": 0, "computed": 3}, {"reused": 3, "computed": 0})
    assert first.path != second.path


@pytest.mark.parametrize(
    "change",
    [
        {"prompt": "The capital of {{ country }}:"},
        {"generation": {"temperature": 0.5}},
        {"generation": {"max_tokens": 3}},
        {"generation": {"stop": "."}},
        {"fewshot": 1},
    ],
)
def test_a_changed_request_is_asked_again(change):
    model = Scripted()
    before, after = (harness.run(task(**keys), model)[0] for keys in ({}, change))
    assert len(model.asked) == 6
    assert before.scores["exact_match"].signature != after.scores["exact_match"].signature


def test_another_model_and_no_cache_get_no_stored_answer():
    harness.run(task(), Scripted())
    for model, cache in [(Scripted(lambda _: "Oslo", name="other"), True), (Scripted(lambda _: "Oslo"), False)]:
        assert harness.run(task(), model, cache=cache)[0].scores["exact_match"].value == 0
    assert harness.run(task(), Scripted(lambda _: "Oslo"))[0].scores["exact_match"].value == pytest.approx(1 / 3)


def test_draws_are_averaged_within_a_sample():
    jsonl("out.jsonl", [{"id": "fr", "output": text} for text in ("Paris", "Nice", "Paris", "Paris")])
    (result,) = harness.run(task(id="{{ code }}"), "file:out.jsonl", limit=1)
    assert (result.scores["exact_match"].value, result.scores["exact_match"].n) == (0.75, 1)


def test_a_failed_answer_is_missing_counted_and_asked_again():
    answers = {"France": Generation("", error="overloaded"), "Peru": Generation("Lima", "length"), "Kenya": "?"}
    model = Scripted(lambda request: answers[request.prompt.text[11:-1]])
    (result,) = harness.run(task(), model)
    score = result.scores["exact_match"]
    assert (score.value, score.n, score.missing) == (0.5, 2, 1)
    assert (result.counts["failed"], result.counts["finish_length"]) == (1, 1)
    assert next(result.samples())["error"] == "overloaded"
    harness.run(task(), model)
    assert [request.prompt.text for request in model.asked[3:]] == ["Capital of France:"]


def test_nan_is_never_a_choice():
    with pytest.raises(PartialRunError, match="NaN"):
        harness.run(choice_task(), Scripted(lambda _: math.nan))


@pytest.mark.parametrize(
    ("text", "raw", "value", "unfinished"),
    [
        ("<think>3\n\nor 4</think>\n\n7\n\n8", "<think>3\n\nor 4</think>\n\n7", 1, 0),
        ("<think>It is\n\n7", "<think>It is\n\n7", 0, 1),
        ("7\n\n8", "7", 1, 0),
    ],
)
def test_stops_and_scores_apply_to_the_answer_not_the_thinking(text, raw, value, unfinished):
    file = task(references="7", generation={"stop": ["\n\n"]}, metrics=["numeric_match"])
    (result,) = harness.run(file, Scripted(lambda _: text), limit=1)
    assert next(result.samples())["outputs"] == [raw]
    assert result.scores["numeric_match"].value == value
    assert result.counts.get("unfinished_thinking", 0) == unfinished


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("o.jsonl", '{"id": "ke", "output": "?"}\n{"id": "fr", "output": "Paris"}\n{"id": "pe", "output": "Lima"}'),
        ("o.jsonl", '"Paris"\n"Lima"\n"?"\n'),
        ("o.csv", "ID;Output\nke;?\npe;Lima\nfr;Paris\n"),
        ("o.txt", "Paris\r\nLima\r\n\r\n"),
        ("o.txt", "Paris\nLima\n?\n\n\n"),
    ],
)
def test_outputs_made_elsewhere(name, content):
    (result,) = harness.run(task(id="{{ code }}"), f"file:{write(name, content)}")
    assert [sample["scores"]["exact_match"] for sample in result.samples()] == [1, 1, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "xx", "output": "a"}], "no sample with the id 'xx'"),
        ([{"id": "fr", "output": "a"}], "no output for the id 'pe'"),
        (["a", "b"], "has 2 items, but the task has 3"),
        (["a", "b", "c", "d"], "has 4 items, but the task has 3"),
        ([{"answer": "a"}], "no column 'output'"),
    ],
)
def test_outputs_that_do_not_fit_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        harness.run(task(id="{{ code }}"), f"file:{jsonl('o.jsonl', rows)}")


def test_the_stored_files():
    file = task(id="{{ code }}", group="{{ country | length > 4 }}")
    outcome = cli("run", file, "--model", f"file:{write('o.txt', 'Paris')}", "--limit", 1, "--json", "--out", "out")
    printed = json.loads(outcome.stdout)
    path = Path(printed.pop("path"))
    assert path.parts[:3] == ("out", "o.txt", "task")
    assert {each.name for each in path.parent.iterdir()} == {"result.json", "samples.jsonl", "statistics.jsonl"}
    assert json.loads(path.read_text()) == printed
    jsonschema.validate(printed, json.loads((files("harness") / "schemas/result.schema.json").read_text()))
    assert printed["task"]["limit"] == 1
    assert printed["groups"]["True"]["exact_match"]["value"] == 1
    # The hashes are pinned: stored results are compared with new ones by them.
    assert list(harness.load_result(path).statistics()) == [
        {"id": "fr", "group": "True", "data": "1daae4a6", "prompt": "c5478e3e", "rows": {"exact_match": [1, 1]}}
    ]
    assert "exact_match   1.0000   [0.2065, 1.0000]" in cli("show", path.parent).stdout


def test_results_are_strict_json_whatever_the_text_or_number():
    (result,) = harness.run(choice_task(), Scripted(lambda request: -math.inf if request.text == "three" else -1.0))
    assert next(result.samples())["loglikelihoods"] == [-1, None]
    text = "a\u2028b\ud800\x1b"
    (result,) = harness.run(task(), Scripted(lambda _: text), limit=1)
    (line,) = result.path.with_name("samples.jsonl").read_text().splitlines()
    assert json.loads(line)["outputs"] == [text]


def test_a_name_cannot_leave_the_results_folder():
    (result,) = harness.run(task(name="../../up"), Scripted(name="../.."))
    assert result.path.resolve().parents[3] == Path("results").resolve()


def test_a_damaged_or_newer_result_is_refused():
    (result,) = harness.run(task(), Scripted())
    write(result.path.with_name("samples.jsonl"), "{}\n")
    with pytest.raises(InputError, match="has changed"):
        harness.rescore(result, "bleu")
    write(result.path, result.path.read_text().replace('"schema_version": 1', '"schema_version": 99'))
    with pytest.raises(InputError, match="Upgrade"):
        harness.load_result(result.path)


def test_an_unwritable_folder_is_found_before_inference():
    model = Scripted()
    with pytest.raises(InputError, match="cannot write results"):
        harness.run(task(), model, out=Path(write("a_file", "")) / "below")
    assert model.asked == []


def test_rescore_needs_neither_the_model_nor_the_data():
    metrics = ["exact_match", "bleu:order=1,as=unigrams"]
    (direct,) = harness.run(task(group="{{ code }}"), Scripted(), metrics=metrics)
    (first,) = harness.run(task(group="{{ code }}"), Scripted())
    Path("task.jsonl").unlink()
    again = harness.rescore(first.path, metrics[1], cache=False)
    assert (again.scores, again.groups, again.files) == (direct.scores, direct.groups, direct.files)
    assert again.path.parents[1] == first.path.absolute().parents[1]
    assert harness.load_result(first.path).scores.keys() == {"exact_match"}


def test_rescore_keeps_token_likelihoods():
    model = Scripted(lambda request: Likelihood((-1.0, -len(request.text))))
    (result,) = harness.run(choice_task(), model)
    assert harness.rescore(result, "accuracy:as=again").scores["again.accuracy_norm"].value == 0
    assert result.scores["accuracy"].value == 1


def suite(average, members=("small.yaml", "large.yaml")):
    task("small.yaml", CAPITALS[:1])
    task("large.yaml", [{"country": f"c{n}", "capital": "Paris" if n < 3 else "?"} for n in range(9)])
    return write("suite.yaml", json.dumps({"name": "both", "tasks": members, "average": average}))


@pytest.mark.parametrize(("average", "weights"), [("macro", (0.5, 0.5)), ("micro", (0.1, 0.9))])
def test_a_suites_score_and_interval_use_the_same_weights(average, weights):
    results = harness.run(suite(average), Scripted())
    scores = [(weight, result.scores["exact_match"]) for weight, result in zip(weights, results, strict=True)]
    stored = json.loads(Path(results.suites[0]["path"]).read_text())
    assert stored["value"] == pytest.approx(weights[0] + weights[1] / 3)
    assert stored["value"] - stored["low"] == pytest.approx(math.hypot(*(w * (s.value - s.low) for w, s in scores)))
    assert stored["high"] - stored["value"] == pytest.approx(math.hypot(*(w * (s.high - s.value) for w, s in scores)))


def test_scores_on_different_scales_are_not_averaged():
    file = suite("macro", ["small.yaml", {"task": "large.yaml", "score": "bleu"}])
    (summary,) = harness.run(file, Scripted(), metrics="bleu").suites
    assert summary["value"] is None
    assert "scale" in summary["reason"]


def test_one_tasks_failure_does_not_lose_the_others():
    task("absent.yaml", dataset="absent.csv")
    file = suite("macro", ["absent.yaml", "small.yaml", "large.yaml"])
    with pytest.raises(PartialRunError) as caught:
        harness.run(file, Scripted(lambda request: {}["crash"] if "France" in request.prompt.text else "Paris"))
    assert caught.value.failures.keys() == {"absent", "small"}
    assert [harness.load_result(each.path).task.name for each in caught.value.results] == ["large"]
    assert caught.value.results.suites == []
    outcome = cli("run", "absent.yaml", "small.yaml", "--model", f"file:{write('o.txt', 'Paris')}", "--json")
    assert outcome.exit_code == 1
    assert json.loads(outcome.stdout)["task"]["name"] == "small"


@pytest.mark.parametrize("arguments", [("--debug", "show", "absent"), ("show", "absent", "--debug")])
def test_debug_shows_the_traceback(arguments):
    assert "Traceback" in cli(*arguments).stderr
