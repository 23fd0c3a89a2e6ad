"""The bundled tasks on real outputs, verdict by verdict beside their makers' graders."""

import json
from pathlib import Path

import pytest
from sandbox_probes import needs_containment, with_toolchain

import harness
from support.code_tasks import lay_out_livecodebench, lay_out_spider, verdicts_of
from support.files import jsonl
from support.models import hub_model

pytestmark = needs_containment
TASKS = {"cpp": "humaneval_cpp", "java": "humaneval_java", "javascript": "humaneval_js"}


def run(task, outputs, **arguments):
    rows = [{"id": name, "outputs" if isinstance(own, list) else "output": own} for name, own in outputs.items()]
    (result,) = harness.run(task, f"file:{jsonl('outputs.jsonl', rows)}", **arguments)
    return result


def livecodebench(data, monkeypatch):
    problems = list(harness.read_rows(data("livecodebench/o1_mini_atcoder.jsonl.gz")))
    monkeypatch.setenv("HARNESS_DATA", str(Path("data").absolute()))
    lay_out_livecodebench(problems)
    return {problem["question_id"]: problem for problem in problems}


@pytest.mark.slow
def test_livecodebench_on_o1_minis_replies(data, monkeypatch):
    problems = livecodebench(data, monkeypatch)
    result = run("livecodebench", {name: problem["output"] for name, problem in problems.items()})
    passed = {name: each["verdict"] == "passed" for name, each in verdicts_of(result).items()}
    stored = {name: problem["passed"] for name, problem in problems.items()}
    assert (sum(stored.values()), len(stored)) == (204, 344)
    # These two print the right answers from a thread, for which the makers' grader does not wait.
    assert passed == stored | {"abc368_f": True, "abc382_c": True}
    assert all("Thread(target=solve).start()" in problems[name]["code"] for name in ("abc368_f", "abc382_c"))
    assert [e["id"] for e in result.samples() if e["extracted"][0].strip() != problems[e["id"]]["code"].strip()] == []


@pytest.mark.parametrize(("options", "column", "right"), [("", "exec_keep_distinct", 808), (None, "exec", 809)])
def test_spider_on_dail_sqls_queries(options, column, right, data):
    dataset, kept = lay_out_spider(data("spider/dev.jsonl").parent)
    stored = list(harness.read_rows(data("spider/dail_sql_gpt4_verdicts.jsonl")))
    outputs = {str(place): stored[number]["predicted"] for place, number in enumerate(kept)}
    metrics = [] if options is None else ["sql_execution"]
    result = run("spider", outputs, overrides={"dataset": dataset}, metrics=metrics)
    passed = [each["verdict"] == "passed" for each in verdicts_of(result).values()]
    assert passed == [stored[number][column] for number in kept]
    assert (sum(passed), len(passed)) == (right, 972)


@pytest.mark.parametrize(
    ("mode", "published"), [pytest.param("input", 0.3595, marks=pytest.mark.slow), ("output", 0.342125)]
)
def test_cruxeval_on_code_llamas_ten_draws(mode, published, data):
    stored = json.loads(data(f"cruxeval/codellama-7b_temp0.2_{mode}_scored.json").read_text())
    result = run(f"cruxeval_{mode}", stored["raw_generations"])
    draws = {sample["id"]: sample["details"]["pass_at_k"]["verdicts"] for sample in result.samples()}
    passed = {name: [draw["verdict"] == "passed" for draw in own] for name, own in draws.items()}
    assert passed == stored["raw_scored_generations"]
    assert result.scores["pass@1"].value == pytest.approx(published, abs=1e-12)


# The first lack a library, and the others fail their own tests.
LACKING = {"CPP/22", "CPP/137", "JavaScript/162"}
FAULTY = {"JavaScript/112", "JavaScript/155"}


def canonical(language, data, **arguments):
    """Check the canonical solutions' verdicts, and return how many pass."""
    rows = harness.read_rows(data(f"humaneval_x/{TASKS[language]}.jsonl.gz"))
    result = run(TASKS[language], {row["task_id"]: row["canonical_solution"] for row in rows}, **arguments)
    failed = {name: each for name, each in verdicts_of(result).items() if each["verdict"] != "passed"}
    assert {name: each["verdict"] for name, each in failed.items() if name not in LACKING} == dict.fromkeys(
        FAULTY & verdicts_of(result).keys(), "wrong_answer"
    )
    assert result.metrics[0].flags.get("missing_module", 0) == len(LACKING & failed.keys())
    return result.counts["samples"] - len(failed.keys() | (LACKING & verdicts_of(result).keys()))


@pytest.mark.parametrize(
    ("language", "limit", "passed"),
    [with_toolchain("javascript", None, 161), with_toolchain("java", 11, 11), with_toolchain("cpp", 23, 22)],
)
@pytest.mark.slow
def test_humaneval_x_on_canonical_solutions(language, limit, passed, data):
    assert canonical(language, data, limit=limit) == passed


@pytest.mark.slow
@pytest.mark.parametrize(("language", "passed"), [with_toolchain("java", 164), with_toolchain("cpp", 162)])
def test_humaneval_x_on_all_that_must_be_compiled(language, passed, data):
    assert canonical(language, data) == passed


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["cruxeval_input", "cruxeval_output", *TASKS.values(), "livecodebench", "spider"], ids=str
)
def test_a_real_chat_models_replies_run_through_to_a_score(name, data, monkeypatch):
    overrides = {"generation.max_tokens": 320}
    if name == "spider":
        overrides["dataset"] = lay_out_spider(data("spider/dev.jsonl").parent)[0]
    elif name == "livecodebench":
        livecodebench(data, monkeypatch)
    else:
        data("cruxeval" if name.startswith("crux") else "humaneval_x")
    model = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct") + ",chat=true"
    (result,) = harness.run(name, model, limit=8, overrides=overrides)
    score = result.scores[result.main_score]
    assert (score.n, score.missing) == (8, 0)
    assert any("```" in sample["outputs"][0] for sample in result.samples())
    assert not any("```" in sample.get("extracted", sample["outputs"])[0] for sample in result.samples())
