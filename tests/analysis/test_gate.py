"""`compare` on suites and folders, and as a gate."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.stats

import harness
from harness.analysis.compare import Comparison
from harness.analysis.gate import gate_of
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.paired import differences
from harness.stats.losses import Loss, holm_adjusted
from support.command import cli
from support.fakes import Scripted
from support.files import task, text_task, write
from support.runs import edit, error, marks, run


def two_models(**scores):
    """The folders results/new and results/old, with so many right answers of 100 in each task."""
    for name, pair in scores.items():
        for system, right in zip(("new", "old"), pair, strict=True):
            if right is not None:
                run(system, marks(right), name)


def verdicts(*paths, **settings):
    gate = harness.gate(*paths or ("results/new", "results/old"), **settings)
    return gate.passed, {change.task: change.verdict for change in gate.tasks}


def gate(*flags, paths=("results/new", "results/old")):
    return cli("compare", *paths, "--fail-if-worse", *flags)


def test_only_a_significant_loss_fails():
    two_models(fell=(40, 70), rose=(90, 60), wobbled=(68, 70), same=(50, 50))
    assert verdicts() == (False, {"fell": "worse", "rose": "better", "same": "cannot tell", "wobbled": "cannot tell"})
    done = gate()
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (1, "FAILED: fell is worse.")
    assert cli("compare", "results/new", "results/old").exit_code == 0
    fell = json.loads(gate("--json").stdout)["tasks"][0]
    assert (fell["gained"], fell["lost"], fell["difference"]["difference"]) == (0, 30, pytest.approx(-0.3))
    shutil.rmtree("results/new/fell"), shutil.rmtree("results/old/fell")
    assert (gate().exit_code, gate().stdout.splitlines()[-1]) == (0, "PASSED: no task is significantly worse.")


@pytest.mark.parametrize(
    ("margin", "verdict"), [(0, "worse"), (0.15, "worse"), (0.27, "tolerated"), (0.4, "tolerated")]
)
def test_the_loss_must_be_significantly_beyond_the_margin(margin, verdict):
    two_models(quiz=(40, 70))
    assert verdicts(margin=margin) == (verdict != "worse", {"quiz": verdict})
    assert gate("--margin", margin, paths=("results/new/quiz", "results/old/quiz")).exit_code == (verdict == "worse")


@pytest.mark.parametrize(("margin", "passed"), [(0.05, False), (0.15, True)])
def test_without_a_range_the_margin_is_a_share_of_the_seconds_value_and_lower_may_be_better(margin, passed):
    new, old = (
        run(name, [size + n % 3 for n in range(30)], extra=[error]) for name, size in (("new", 109), ("old", 99))
    )
    assert verdicts(new, old, score="error", margin=margin, custom_metrics=[error])[0] is passed
    assert verdicts(old, new, score="error")[1] == {"quiz": "better"}


def test_the_number_of_tasks_is_corrected_for():
    two_models(slipped=(63, 70))
    assert verdicts()[1]["slipped"] == "worse"
    alone = harness.gate("results/new", "results/old").tasks[0]
    two_models(**{f"same{number}": (50, 50) for number in range(4)})
    among_five = harness.gate("results/new", "results/old").tasks[-1]
    assert (among_five.verdict, among_five.p_value) == ("cannot tell", pytest.approx(5 * alone.p_value))
    assert alone.p_value == pytest.approx(scipy.stats.binomtest(0, 7).pvalue, abs=0.005)
    assert among_five.detectable > alone.detectable


def test_a_task_that_is_absent_or_does_not_compare_fails():
    two_models(dropped=(None, 50), added=(50, None), fine=(50, 50))
    run("new", marks(50), "reworded", prompt="Now {{ n }}"), run("old", marks(50), "reworded")
    run("new", [1] * 50 + [None] * 50, "flaky"), run("old", marks(50), "flaky")
    expected = {"added": "absent", "dropped": "absent", "flaky": "not comparable", "reworded": "not comparable"}
    assert verdicts() == (False, expected | {"fine": "cannot tell"})
    assert "dropped: the first has no run of it." in gate().stdout
    assert verdicts(shared_samples=True)[1]["reworded"] == "cannot tell"
    assert gate(paths=("results/new/reworded", "results/old/reworded")).exit_code == 1


def test_a_folder_stands_for_its_newest_runs_and_trials_do_not_count():
    two_models(quiz=(10, 70))
    run("new", marks(70), "quiz")
    run("new", marks(0), "quiz", limit=20), run("new", marks(0), "other", limit=20)
    assert verdicts() == (True, {"quiz": "cannot tell"})


def test_rescoring_an_old_run_or_leaving_shards_unmerged_hides_no_loss():
    good = run("new", marks(70))
    two_models(quiz=(10, 70))
    harness.rescore(harness.rescore(good, "chrf"), "bleu")
    assert gate().exit_code == gate(paths=("results/new/quiz", "results/old/quiz")).exit_code == 1
    for shard in ("1/2", "2/2"):
        harness.run("quiz.yaml", {"name": f"file:{good.model.name}", "as": "new"}, shard=shard)
    assert (gate().exit_code, "has not been joined" in gate().stderr) == (2, True)
    harness.merge(["results/new"])
    assert gate().exit_code == 0


def test_samples_that_only_the_second_measured_count_as_missing():
    run("new", [None] * 40 + [1] * 60), run("old", [1] * 60 + [None] * 40)
    assert verdicts() == (False, {"quiz": "not comparable"})


def test_a_task_that_is_too_small_to_fail_says_so():
    run("new", [0] * 5), run("old", [1] * 5)
    assert (gate().exit_code, "quiz: it has too few samples" in gate().stdout) == (0, True)


def test_a_perplexity_that_explodes_is_beyond_any_margin():
    file = text_task([f"text {number}" for number in range(12)])
    answers = {"new": lambda request: -20.0 - 9 * int(request.text[5:]), "old": lambda request: -7.0}
    new, old = (harness.run(file, Scripted(answer, name)) for name, answer in answers.items())
    assert verdicts(new, old, margin=0.02) == (False, {"texts": "worse"})


def test_an_evaluators_earlier_step_does_not_stand_in_for_a_later_one():
    for out, names in (("old", "ab"), ("new", "ab"), ("new", "a")):
        with harness.Evaluator([task(f"{name}.yaml") for name in names], Scripted(), out=out) as evaluator:
            evaluator.run()
    assert verdicts("new", "old") == (False, {"a": "cannot tell", "b": "absent"})


def test_a_run_of_earlier_weights_does_not_stand_in_for_one_that_failed():
    for name, revision in (("stale", "a"), ("fresh", "b")):
        for out in ("new", "old"):
            (result,) = harness.run(task(f"{name}.yaml"), Scripted(), out=out)
            edit(result, lambda stored, at=revision if out == "new" else "a": stored["model"].update(revision=at))
    assert verdicts("new", "old") == (False, {"fresh": "cannot tell", "stale": "absent"})


def test_suites_are_judged_by_their_own_scores():
    rows = [{"country": f"c{number}", "capital": "Paris"} for number in range(20)]
    task("one.yaml", rows, metrics=["exact_match", "chrf"]), task("two.yaml", rows)
    write("both.yaml", "name: both\ntasks: [{task: one.yaml, score: chrf}, two.yaml]\naverage: none\n")
    new, old = (harness.run("both.yaml", Scripted(lambda _, t=text: t, text)) for text in ("Parma", "Paris"))
    found = harness.gate("results/Parma/both", Path(old.suites[0]["path"])).tasks
    assert [(change.score, change.verdict) for change in found] == [("chrf", "worse"), ("exact_match", "worse")]
    for sides in (("results/Parma", "results/Paris"), (new, old)):
        assert harness.gate(*sides).tasks == found
    assert verdicts(old, new) == (True, {"one": "better", "two": "better"})
    with pytest.raises(harness.InputError, match="holds runs of Paris and Parma"):
        harness.gate("results", old)


def test_two_runs_need_no_timestamp_and_say_what_could_be_seen():
    two_models(quiz=(68, 70))
    said = cli("compare", "results/new/quiz", "results/old/quiz").stdout
    assert "In exact_match, the first gained 0 samples and lost 2. A loss of 0.06" in said
    assert cli("rescore", "results/new/quiz", "--metric", "chrf").exit_code == 0
    assert cli("reproduce", "results/new/quiz").exit_code == 0


@pytest.mark.parametrize("flags", [("--margin", "2"), ("--margin", "-0.1"), ("--margin", "nan"), ("--score", "exact")])
def test_bad_settings_are_bad_input(flags):
    two_models(quiz=(50, 50))
    assert gate(*flags).exit_code == gate(paths=("results/absent", "results/old")).exit_code == 2


def test_holms_adjustment():
    assert holm_adjusted([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_a_collapse_is_found_among_more_tasks_than_the_swaps_can_resolve():
    assert 5000 * Loss(0.3, 0, 0.02, 1e-4, 300).p_value < 0.05


@pytest.mark.slow
def test_a_ten_task_gate_passes_equal_models_and_catches_ten_points():
    """The models' answers are independent of each other, which is the hardest case."""
    rng, result = np.random.default_rng(0), run("any", marks(1, 2))
    metric = StoredMetrics().of_score(result, "exact_match").metric

    def compared(loss):
        new, old = (rng.random(1000) < accuracy for accuracy in (0.55 - loss, 0.55))
        scores = differences(metric, *([(int(mark), 1) for mark in side] for side in (new, old)))
        counts = int((new > old).sum()), int((new < old).sum())
        return Comparison(result, result, scores, {}, "exact_match", [], (), *counts)

    suites = [[compared(0) for _ in range(10)] for _ in range(100)]
    false_alarms = np.mean([not gate_of(suite, 0).passed for suite in suites])
    caught = np.mean([gate_of([compared(0.1), *suite[1:]], 0).tasks[0].fails for suite in suites])
    print(f"false alarms {false_alarms:.1%}, caught {caught:.1%}")
    assert (false_alarms <= 0.05, caught >= 0.9) == (True, True)
