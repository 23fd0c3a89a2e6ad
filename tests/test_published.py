"""The results that the repository publishes."""

import csv
from pathlib import Path

import pytest

import harness
from support.models import hub_model

PUBLISHED = Path(__file__).parents[1] / "results/published"


def result(model, task):
    (path,) = PUBLISHED.glob(f"{model}/{task}/*/result.json")
    return harness.load_result(path)


def test_they_verify_and_hold_no_text_or_machine_path():
    assert [each.ok for each in harness.verify(PUBLISHED)] == [True] * (3 * 5 + 1 + 9)
    for path in PUBLISHED.rglob("result.json"):
        assert '": "/' not in path.read_text()
        assert next(harness.load_result(path).statistics()).keys() == {"id", "data", "prompt", "rows"}


def test_they_make_three_boards_on_which_all_are_ranked():
    found = harness.leaderboard(PUBLISHED)
    assert [[bool(row.rank) for row in board.rows] for board in found.boards] == [[True] * 3, [True], [True] * 9]
    assert found.left_out == []


@pytest.mark.parametrize(
    ("task", "score", "cited"),
    [
        ("arc_challenge", "accuracy_norm", 0.2270),
        ("piqa", "accuracy_norm", 0.6251),
        ("winogrande", "accuracy", 0.5162),
        ("lambada", "accuracy", 0.3256),
        ("lambada", "example_perplexity", 40.0554),
    ],
)
def test_gpt2_has_the_figures_that_are_cited_for_it(task, score, cited):
    assert result("openai-community_gpt2", task).scores[score].value == pytest.approx(cited, rel=1e-5, abs=5e-5)


def test_smollm2_is_within_three_points_of_the_ifeval_figure_on_its_card():
    scores = result("HuggingFaceTB_SmolLM2-135M-Instruct", "ifeval").scores
    prompts, instructions = scores["ifeval.prompt_strict"], scores["ifeval.instruction_strict"]
    assert prompts.n == 541
    assert (prompts.value + instructions.value) / 2 == pytest.approx(0.299, abs=0.03)


def test_wmt22_has_the_official_scores(data):
    with data("wmt22/automatic-scores.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        official = {(row["system"], row["metric"]): row["score"] for row in rows if row["pair"] == "en-de"}
    results = list(map(harness.load_result, PUBLISHED.glob("*/wmt22_en_de/*")))
    found = {(each.model.title, f"{name}-A"): score.value for each in results for name, score in each.scores.items()}
    assert len(found) == 18
    assert found == pytest.approx({key: float(official[key]) for key in found}, abs=1e-9)


def test_a_translation_result_reproduces(data):
    data("wmt22")
    assert harness.reproduce(result("Online-B", "wmt22_en_de")).reproduced


@pytest.mark.slow
def test_a_models_result_reproduces_with_an_empty_cache(data):
    data("winogrande/validation.arrow")
    hub_model("distilbert/distilgpt2")
    assert harness.reproduce(result("distilbert_distilgpt2", "winogrande")).reproduced
