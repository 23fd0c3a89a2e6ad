import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.digest import file_sha256
from support.command import cli
from support.fakes import Scripted
from support.files import CAPITALS, jsonl, task, text_task, write
from support.models import saved, tiny_model
from support.runs import edit, error, marks, restate, run

ROWS = [{"text": f"Sentence number {n}."} for n in range(4)]


@pytest.fixture
def result():
    return harness.run(text_task(ROWS, prompt="Read: "), saved())[0]


def test_a_result_alone_reproduces_past_the_cache(result, monkeypatch):
    Path("texts.yaml").unlink()
    shutil.copy(result.path, "result.json")
    monkeypatch.setattr("harness.runtime.cache.Cache.get", lambda self, *_: {} if not self.path else 1 / 0)
    outcome = cli("reproduce", "result.json")
    assert outcome.exit_code == 0
    assert outcome.stdout.splitlines()[-1].startswith("reproduced (tolerance 0.0001")
    assert len(list(Path("results").rglob("result.json"))) == 1


def test_it_works_from_another_folder_and_can_keep_the_new_result(result, monkeypatch):
    path = result.path.absolute()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    found = harness.reproduce(path, out="again")
    assert (found.reproduced, found.ingredients, found.samples) == (True, {}, {})
    assert harness.load_result(found.path).cache["reused"] == 0


def test_a_metrics_model_is_found_where_its_task_or_the_command_named_it():
    saved("tasks/judge")
    saved("other")
    file = task("tasks/quiz.yaml", dataset={"path": "../quiz.jsonl"}, metrics=["perplexity:model=hf:judge"])
    answers = write("answers.txt", "Paris\nLima\nMombasa\n")
    (result,) = harness.run(file, f"file:{answers}", metrics=["perplexity:model=hf:other,as=other"])
    assert len(result.metrics) == 2
    assert harness.reproduce(result).reproduced


def test_a_changed_row_is_named(result):
    jsonl("texts.jsonl", [*ROWS[:2], {"text": "Another."}, ROWS[3]])
    outcome = cli("reproduce", result.path)
    assert outcome.exit_code == 1
    assert "Differs in data: the SHA-256 of texts.jsonl" in outcome.stdout
    assert "Samples with another data row (1): 2" in outcome.stdout
    assert "prompt" not in outcome.stdout


@pytest.mark.parametrize("url", [None, "http://127.0.0.1:9/never-asked"])
def test_a_changed_row_of_pinned_data_is_named(url):
    path = Path(jsonl("data/set/rows.jsonl", CAPITALS))
    file = task(dataset={"path": "set/rows.jsonl", "sha256": file_sha256(path), "url": url}, id="{{ code }}")
    (result,) = harness.run(file, "file:" + write("o.txt", "Paris\nLima\nRome"))
    path.write_text(path.read_text().replace("Nairobi", "Rome"))
    found = harness.reproduce(result)
    assert (found.reproduced, list(found.ingredients), found.samples) == (False, ["data"], {"data": ["ke"]})


def test_the_same_rows_saved_another_way_reproduce(result):
    Path("texts.jsonl").write_text(Path("texts.jsonl").read_text().replace("\n", "\r\n"))
    assert harness.reproduce(result).reproduced


def test_a_changed_prompt_is_named(result):
    text_task(ROWS, prompt="See: ")
    stored = harness.reproduce(result)
    assert stored.reproduced
    assert "has since changed in prompt" in stored.notes[0]
    today = harness.reproduce(result, task="texts.yaml")
    assert (today.reproduced, list(today.ingredients), today.samples) == (False, ["prompt"], {"prompt": list("0123")})


def test_a_prompt_that_was_edited_in_the_result_is_named(result):
    edit(result, lambda stored: stored["task"]["spec"].update(prompt=["See: "]))
    printed = json.loads(cli("reproduce", result.path, "--json").stdout)
    assert (printed["reproduced"], list(printed["ingredients"])) == (False, ["prompt"])


def test_changed_weights_are_named(result):
    saved(model=tiny_model(seed=1))
    found = harness.reproduce(result)
    assert (found.reproduced, list(found.ingredients), found.samples) == (
        False,
        ["model_revision"],
        {"score": list("0123")},
    )
    assert "weights" in found.ingredients["model_revision"]


def test_another_dtype_is_named_and_the_tolerance_decides(result):
    found = harness.reproduce(result, model="hf:model,dtype=bfloat16")
    assert (found.reproduced, found.ingredients) == (False, {"dtype": "float32 against bfloat16"})
    assert harness.reproduce(result, model="hf:model,dtype=bfloat16", tolerance=0.5).reproduced


def test_other_versions_are_named_even_when_the_scores_agree(result):
    edit(result, lambda stored: stored["versions"].update(torch="1.0"))
    found = harness.reproduce(result.path)
    assert found.reproduced
    assert found.ingredients["library_version"].startswith("torch 1.0 against")


def test_another_version_of_a_metric_is_named():
    result = run("a", [1, 2], extra=error)
    later = harness.metric(version=2, higher_is_better=False)(lambda output: float(output))
    later.__name__ = "error"
    found = harness.reproduce(result, custom_metrics=[later])
    assert (found.reproduced, found.ingredients) == (False, {"metric_version": "error.v1 against error.v2"})


def test_an_edited_score_is_not_reproduced_and_is_said_to_be_edited():
    result = run("a", marks(3, 10), limit=8)
    edit(result, lambda stored: stored["scores"]["exact_match"].update(value=0.9))
    found = harness.reproduce(result.path)
    assert (found.reproduced, found.scores) == (False, {"exact_match": (0.9, 3 / 8)})
    assert "fails `verify`" in found.notes[0]


def test_a_result_of_score_reproduces_from_its_files():
    outputs, references = write("o.csv", "summary\na b\nc d\n"), write("r.txt", "a b\nc e\n")
    result = harness.score(outputs, references, metrics="chrf", columns={"output": "summary"})
    assert harness.reproduce(result).reproduced
    write("o.csv", "summary\na b\nc e\n")
    found = harness.reproduce(result)
    assert (found.reproduced, list(found.ingredients), found.samples) == (False, ["outputs_file"], {"score": ["1"]})
    Path("o.csv").unlink()
    assert "made from o.csv, which is neither here" in cli("reproduce", result.path).stderr


def test_what_was_only_in_memory_must_be_given_again():
    with pytest.raises(harness.InputError, match="in memory"):
        harness.reproduce(harness.score(["a"], ["a"], metrics="chrf"))
    (result,) = harness.run(task(), Scripted())
    with pytest.raises(harness.InputError, match="Scripted, is not installed"):
        harness.reproduce(result)
    assert harness.reproduce(result, model=Scripted()).reproduced


def test_a_result_file_cannot_turn_on_remote_code(result):
    edit(result, lambda stored: stored["model"]["options"].update(trust_remote_code=True))
    outcome = cli("reproduce", result.path)
    assert outcome.exit_code == 2
    assert "a file cannot set this option" in outcome.stderr


def test_statistics_that_were_invented_are_not_reproduced():
    result = run("a", marks(50))
    rows = [line["rows"] for line in result.statistics()]
    restate(result, [line | {"rows": row} for line, row in zip(result.statistics(), rows[::-1], strict=True)])
    assert harness.verify(result.path)[0].ok
    assert not harness.reproduce(result.path).reproduced


def test_another_model_that_scores_the_same_is_no_reproduction():
    (result,) = harness.run(task(), Scripted())
    found = harness.reproduce(result, model=Scripted(name="other"))
    assert (found.reproduced, list(found.ingredients)) == (False, ["model"])


def test_a_given_tasks_metrics_replace_the_stored_ones():
    result = run("a", marks(3, 10))
    found = harness.reproduce(
        result,
        task=task(
            "quiz.yaml",
            [{"n": n} for n in range(10)],
            prompt="Question {{ n }}",
            references="1",
            metrics="exact_match:strip=false",
        ),
    )
    assert (found.reproduced, list(found.ingredients)) == (False, ["metric_settings"])
