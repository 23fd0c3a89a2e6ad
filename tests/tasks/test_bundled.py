"""Every bundled task and suite."""

import json
from importlib.resources import files

import pytest
import yaml

import harness
from harness.spec.find import SuiteFile, find
from support import wikitext
from support.hub_sets import hellaswag_rows, lay_out, local_task
from support.models import hub_model

FOUND = {each["name"]: find(each["name"]) for each in harness.catalog("tasks") if not each["name"].startswith("demo")}
TASKS = {name: file.spec for name, file in FOUND.items() if not isinstance(file, SuiteFile)}
UNPINNED = ("spider",)
"""The user downloads its folder."""


def pinned_files(spec):
    datasets = [spec.dataset, *([spec.fewshot.dataset] if spec.fewshot else [])]
    return [
        file
        for each in datasets
        if not each.hub and spec.name not in UNPINNED
        for file in each.files.values() or [each]
    ]


def test_every_file_is_listed_under_its_own_name():
    assert {path.stem for path in files("harness_tasks").glob("*.yaml")} == {*FOUND, "demo"}
    assert [name for name, file in FOUND.items() if file.spec.name != name] == []


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_credited_and_pinned(name):
    spec = TASKS[name]
    assert all([spec.licence, spec.citation, spec.description])
    assert "version" in yaml.safe_load((files("harness_tasks") / f"{name}.yaml").read_text())
    if name not in UNPINNED:
        assert len(spec.dataset.revision) == 40 if spec.dataset.hub else all(each.url for each in pinned_files(spec))


def test_addresses_and_hashes_are_those_of_the_datas_sources(data):
    def entries(value):
        if isinstance(value, dict) and "sha256" in value:
            yield value["url"], value["sha256"]
        elif isinstance(value, dict | list):
            yield from (
                pair for item in (value.values() if isinstance(value, dict) else value) for pair in entries(item)
            )

    known = set(entries(json.loads(data("SOURCES.json").read_text())))
    assert {(file.url, file.sha256) for spec in TASKS.values() for file in pinned_files(spec)} <= known


def runnable(name, data):
    if name == "wikitext2":
        return local_task(name, sorted(wikitext.articles(data("wikitext2")), key=lambda row: len(row["page"])))
    if name.endswith("_ai2"):
        return local_task(name, harness.read_rows(data(f"arc/{name.removesuffix('_ai2')}_validation.arrow")))
    if name == "hellaswag":
        return local_task(name, hellaswag_rows(data("hellaswag/requests.jsonl.gz")))
    if hub := TASKS[name].dataset.hub:
        lay_out(data(f"hub/{hub.partition('/')[0]}"))
    else:
        data(pinned_files(TASKS[name])[0].path)
    return name


@pytest.mark.slow
def test_every_task_runs_on_a_real_model(data):
    # distilgpt2 has no tools, a short window and no judge. Those tasks have their tests elsewhere.
    names = [name for name, spec in TASKS.items() if not (spec.tools or spec.turns or spec.io_tests or spec.database)]
    tasks = [runnable(name, data) for name in names]
    results = harness.run(tasks, hub_model("distilbert/distilgpt2"), limit=1, overrides={"generation.max_tokens": 128})
    assert [each.task.name for each in results] == names
    assert [each.task.name for each in results if each.scores[each.main_score].value is None] == []
    assert all(each.ok for each in harness.verify("results"))


def test_mmlu_has_its_57_subjects(data):
    data("mmlu")
    samples = [item.sample for item in FOUND["mmlu"].load(None).items]
    assert (len(samples), len({sample.group for sample in samples})) == (14042, 57)


@pytest.mark.slow
def test_a_chat_model_is_asked_for_code_in_words_and_its_block_is_run(data):
    data("mbpp/mbpp.jsonl")
    model = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct") + ",chat=true"
    (sample,) = harness.run("mbpp", model, limit=1)[0].samples()
    assert "Reply with Python" in sample["prompt"]
    assert "```" in sample["outputs"][0]
    assert "def " in sample["programs"][0]
    assert "```" not in sample["programs"][0]


@pytest.mark.parametrize(("name", "count"), [("arc_easy", 2376), ("arc_challenge", 1172)])
def test_arc_has_its_makers_questions_and_answers(data, name, count):
    """AI2's requests give each question's answer a second time, as the `label` of every choice's request."""
    requests = harness.read_rows(data(f"arc_ai2/{name}_test_requests.jsonl.gz"))
    right = {each["doc"]["id"]: each["request"]["continuation"] for each in requests if each["idx"] == each["label"]}
    samples = [item.sample for item in FOUND[name].load(None).items]
    assert len(samples) == count
    assert {each.row["id"]: " " + each.choices[each.answers[0]] for each in samples} == right
    assert {len(each.choices) for each in samples} == {3, 4, 5}
    assert FOUND[name].spec.version == FOUND["core"].spec.version == 2
