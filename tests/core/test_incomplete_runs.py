"""A score that lacks samples, or whose replies never ended, says so wherever it is shown."""

import json
import math
from pathlib import Path

import pytest

import harness
from harness import Generation, InputError, Likelihood, PartialRunError
from support.command import cli
from support.fakes import Scripted
from support.files import choice_task, jsonl, task, write
from support.runs import marks, run
from support.stub_server import prompt_of, refusal


def quiz(count=100):
    return task("quiz.yaml", [{"n": n} for n in range(count)], prompt="{{ n }}", references="1")


@pytest.mark.parametrize("missing", [20, 99])
def test_a_proportions_interval_covers_any_outcome_of_the_missing_samples(missing):
    score = run("m", [1] * (100 - missing) + [None] * missing).scores["exact_match"]
    assert (score.value, score.n, score.missing) == (1, 100 - missing, missing)
    assert score.low == pytest.approx(run("worst", marks(100 - missing)).scores["exact_match"].low)
    score = run("n", [0] * (100 - missing) + [None] * missing).scores["exact_match"]
    assert score.high == pytest.approx(run("best", marks(missing)).scores["exact_match"].high)
    assert all(each.ok for each in harness.verify("results"))


@pytest.mark.parametrize("metric", ["token_f1", "bleu", "chrf"])
def test_so_does_that_of_any_bounded_score(metric):
    references = [f"the {n} cats sat on the old mat" for n in range(50)]
    outputs = [text if n % 5 else text.replace("old", "new") for n, text in enumerate(references[:40])]
    score, worst, best = (
        harness.score(outputs + rest, references, metrics=metric).scores[metric]
        for rest in ([None] * 10, [""] * 10, references[40:])
    )
    assert score.low <= worst.value < best.value <= score.high


def test_past_max_missing_the_result_is_stored_and_the_exit_status_is_1(serve):
    stub = serve(lambda body, request: refusal(400, "the prompt is too hard") if int(prompt_of(body)) >= 80 else "1")
    write("all.yaml", f"name: all\ntasks: [{quiz()}]\n")
    done = cli("run", "all.yaml", "--model", stub.model())
    assert (done.exit_code, len(list(Path("results").rglob("*.json")))) == (1, 2)
    assert "the prompt is too hard" in done.stderr
    assert "over --max-missing 0.05" in done.stderr
    assert "average of quiz exact_match (20 missing)" in done.stdout
    (suite,) = Path("results").rglob("suite.json")
    assert json.loads(suite.read_text())["tasks"][0]["missing"] == 20
    assert "(20 missing)" in cli("show", suite).stdout.splitlines()[-1]
    assert cli("run", "all.yaml", "--model", stub.model(), "--max-missing", 0.2).exit_code == 0


def test_every_command_that_scores_takes_the_limit():
    outputs, references = jsonl("o.jsonl", ["a", None]), write("r.txt", "a\nb\n")
    scoring = ["score", "--outputs", outputs, "--references", references, "--metric", "chrf"]
    assert [cli(*scoring, *more).exit_code for more in ([], ["--max-missing", 0.5], ["--max-missing", 5])] == [1, 0, 2]
    assert cli("rescore", run("m", [1, None]).path, "--metric", "chrf").exit_code == 1
    for shard in ("1/2", "2/2"):
        harness.run(quiz(4), "file:" + jsonl("four.jsonl", ["1", None] * 2), shard=shard, out="shards")
    assert cli("merge", "shards").exit_code == 1


def test_from_python_the_limit_applies_only_if_it_is_given():
    file = "file:" + jsonl("o.jsonl", ["1", None])
    assert harness.run(quiz(2), file)[0].scores["exact_match"].missing == 1
    with pytest.raises(PartialRunError) as raised:
        harness.run(quiz(2), file, max_missing=0.05)
    assert raised.value.results[0].path.exists()
    with pytest.raises(InputError, match="from 0 to 1"):
        harness.run(quiz(2), file, max_missing=math.nan)


def test_replies_that_end_inside_their_thinking_are_marked_wherever_they_are_shown():
    remedy = "Raise `generation.max_tokens`"
    whole, some = run("whole", marks(8, 10)), run("some", [1] * 8 + ["<think>Hm"] * 2)
    never = run("never", ["<think>Hm"] * 10)
    assert "10 (10 unfinished)" in cli("show", never.path).stdout
    assert remedy in cli("show", never.path).stdout
    assert remedy in cli("compare", whole.path, some.path).stdout
    cli("show", never.path, "--export", "page.html")
    assert remedy in Path("page.html").read_text()
    found = harness.leaderboard("results")
    rows = {row.system: row for row in found.boards[0].rows}
    assert (rows["never"].rank, bool(rows["some"].rank), rows["whole"].cells[0].note) == (None, True, None)
    for format in ("table", "markdown", "csv", "json", "html"):
        text = harness.format_leaderboard(found, format)
        assert "10 of 10 samples ended inside their thinking" in text
        assert "2 of 10 samples ended inside their thinking" in text
    write("all.yaml", f"name: all\ntasks: [{quiz(2)}]\n")
    (suite,) = harness.run("all.yaml", Scripted(lambda _: Generation("<think>Hm", "length"))).suites
    assert "(2 unfinished)" in cli("show", suite["path"]).stdout.splitlines()[-1]


def test_choices_that_tie_are_counted_and_warned_of(caplog):
    (result,) = harness.run(choice_task(), Scripted(lambda _: -1.0))
    assert result.counts["tied_choices"] == 1
    assert "tie as the likeliest" in caplog.text
    (result,) = harness.run(choice_task(), Scripted(lambda request: -len(request.text), "by length"))
    assert ("tied_choices" in result.counts, result.metrics[0].flags) == (False, {"tied": 1})


@pytest.mark.parametrize(
    ("logprob", "words"), [(-math.inf, "probability of 0"), (2.5, "above 0"), (math.inf, "above 0")]
)
def test_likelihoods_that_no_model_could_give_are_failed_samples(logprob, words, caplog):
    rows = [{"q": q, "options": ["one", "three"], "gold": 0} for q in ("broken", "sound")]
    model = Scripted(lambda r: Likelihood((logprob,)) if r.prompt.text == "broken" else -1 / len(r.text))
    score = harness.run(choice_task(rows=rows), model)[0].scores["accuracy"]
    assert (score.value, score.n, score.missing) == (0, 1, 1)
    assert words in caplog.text
