"""Files as each released format stored them. They stand for users' own, and are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from support.fakes import Scripted


@pytest.fixture(autouse=True)
def _format_1(_own_folders):
    shutil.copytree(Path(__file__).parent / "formats/1", ".", dirs_exist_ok=True)


def test_a_result_opens_whole():
    (path,) = Path("results").rglob("result.json")
    result, stored = harness.load_result(path), json.loads(path.read_text())
    assert result.model_dump(mode="json", exclude_unset=True) == stored
    assert [sample["scores"]["exact_match"] for sample in result.samples()] == [1, 0, 1, 1]
    assert [each.ok for each in harness.verify("results")] == [True, True]
    assert harness.compare(path, path).scores["chrf"].p_value == 1
    assert harness.leaderboard("results").boards[0].rows[0].average.value == 3 / 4
    assert harness.rescore(path, "token_f1").scores["chrf"] == result.scores["chrf"]
    assert harness.reproduce(path).reproduced


def test_a_cache_still_answers():
    model = Scripted(lambda request: "not from the cache")
    (result,) = harness.run("capitals.yaml", model)
    assert (model.asked, result.scores["exact_match"].value) == ([], 1 / 4)
