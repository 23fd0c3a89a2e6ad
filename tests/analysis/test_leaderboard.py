import csv
import io
import json
import shutil
from pathlib import Path

import pytest
import scipy.stats
from markdown_it import MarkdownIt

import harness
from support.command import cli
from support.fakes import Scripted
from support.files import write
from support.runs import Median, edit, error, marks, restate, run


def board(**settings):
    (found,) = harness.leaderboard("results", **settings).boards
    return found


def ranks(**settings):
    return {row.system: row.rank for row in board(**settings).rows}


def test_systems_that_cannot_be_told_apart_share_a_rank_range():
    for name, right in [("low", 20), ("top", 90), ("twin", 58), ("mid", 60)]:
        run(name, marks(right))
    assert list(ranks().items()) == [("top", (1, 1)), ("mid", (2, 3)), ("twin", (2, 3)), ("low", (4, 4))]


def test_two_proportions_get_mcnemars_test():
    run("a", [1] * 20 + [0] * 8 + [1] * 72)
    run("b", [0] * 20 + [1] * 8 + [1] * 72)
    assert board().p_values[0][1] == pytest.approx(scipy.stats.chi2.sf((20 - 8 - 1) ** 2 / 28, 1))


def test_more_systems_make_the_same_gap_less_convincing():
    run("a", marks(57))
    run("b", marks(50))
    assert ranks()["a"] == (1, 1)
    for name in "cde":
        run(name, marks(50))
    assert ranks()["a"] == (1, 5)


def test_evidence_adds_up_over_tasks():
    for name in ("one", "two", "three"):
        run("a", marks(54), name)
        run("b", marks(50), name)
    assert ranks(tasks="one") == {"a": (1, 2), "b": (1, 2)}
    assert ranks() == {"a": (1, 1), "b": (2, 2)}
    assert board().formula == "(one exact_match + three exact_match + two exact_match) / 3"


def test_one_score_shown_twice_is_not_twice_the_evidence():
    for name, right in [("a", 54), ("b", 50)]:
        run(name, marks(right), extra="exact_match:as=again")
    assert ranks(tasks=["quiz:exact_match", "quiz:again"])["a"] == (1, 2)


@pytest.mark.parametrize(("metric", "order"), [(error, ["small", "large"]), (Median, ["large", "small"])])
def test_a_metrics_direction_decides(metric, order):
    run("large", range(40, 80), extra=metric)
    run("small", range(40), extra=metric)
    assert list(ranks(tasks=f"quiz:{metric.__name__}", custom_metrics=[Median]).items()) == [
        (order[0], (1, 1)),
        (order[1], (2, 2)),
    ]


def test_scores_on_other_scales_are_put_on_one():
    @harness.metric(higher_is_better=False, bounds=(1, 5))
    def grade(output):
        return float(output)

    run("a", marks(50), "right")
    run("a", [1, 3], "graded", extra=grade, score="grade")
    run("a", marks(25), "similar", metrics=["chrf"])
    run("a", [7, 9], "open", extra=error, score="error")
    found = board()
    assert found.rows[0].average.value == pytest.approx((0.5 + 0.75 + 0.25) / 3)
    assert found.formula.split(". ") == [
        "((5 - graded grade) / 4 + right exact_match + similar chrf / 100) / 3",
        "Left out for having no bounds: open error",
    ]


@pytest.mark.parametrize("averaging", ["macro", "micro"])
def test_a_suite_gives_the_average_that_its_run_gave(averaging):
    run("x", marks(10, 20), "one")
    run("x", marks(3, 60), "two")
    suite = write("s.yaml", f"name: s\naverage: {averaging}\ntasks: [{{task: one.yaml, weight: 3}}, two.yaml]\n")
    stored = harness.run(suite, Scripted(lambda request: str(len(request.prompt.text) % 2))).suites[0]
    (row,) = [row for row in board(suite=suite).rows if row.system == "scripted"]
    assert (row.average.value, row.average.low) == pytest.approx((stored["value"], stored["low"]))


@pytest.mark.parametrize(
    ("outputs", "change", "reason"),
    [
        (marks(100), {"limit": 10}, "it was run with --limit, on 10 of 100 samples"),
        (marks(100), {"prompt": "Easy {{ n }}"}, "in prompt (the task's `prompt`)"),
        (marks(100), {"version": 2}, "in task version (2 against 1)"),
        (marks(90, 90), {}, "in data (the SHA-256 of quiz.jsonl"),
        (marks(100), {"metrics": ["exact_match:ignore_case=true"]}, "in metric settings"),
        (marks(100), {"metrics": ["chrf"]}, "it has no score exact_match"),
        ([*marks(99, 99), None], {}, "1 of its 100 samples failed"),
    ],
)
def test_what_does_not_compare_is_shown_with_the_reason_and_not_ranked(outputs, change, reason):
    run("a", marks(50))
    run("b", marks(20))
    run("odd", outputs, **change)
    *ranked, odd = board().rows
    assert [row.rank for row in ranked] == [(1, 1), (2, 2)]
    assert (odd.system, odd.rank, odd.average, odd.coverage) == ("odd", None, None, 0)
    assert reason in odd.reason
    assert reason in cli("leaderboard", "results").stdout


def test_a_system_with_some_of_the_tasks_is_not_ranked():
    run("whole", marks(10), "one")
    run("whole", marks(10), "two")
    run("part", marks(99), "one")
    whole, part = board().rows
    assert (whole.rank, part.rank, part.coverage, part.reason) == ((1, 1), None, 1, "it has no result for two")
    assert list(ranks(tasks="one")) == ["part", "whole"]


def test_a_trial_of_another_task_unranks_no_one():
    run("a", marks(90))
    run("b", marks(10))
    run("a", marks(50), "trial", limit=5)
    assert ranks() == {"a": (1, 1), "b": (2, 2)}


def test_the_newest_run_that_counts_stands_for_a_system():
    old = run("a", marks(10))
    run("a", marks(20))
    trial = run("a", marks(30), limit=5)
    found = harness.leaderboard("results")
    assert found.boards[0].rows[0].cells[0].value == 0.2
    reasons = {each.path: each.reason for each in found.left_out}
    assert (reasons.keys(), "newer" in reasons[str(old.path)]) == ({str(old.path), str(trial.path)}, True)


def test_unrelated_tasks_get_boards_of_their_own():
    run("a", marks(10), "one")
    run("b", marks(10), "two")
    for reference in ("x", "y"):
        harness.score_systems(
            [write("p.txt", "x"), write("q.txt", "y")], write(f"{reference}.txt", reference), metrics="chrf"
        )
    boards = harness.leaderboard("results").boards
    assert [each.title for each in boards] == ["one", "score on x.txt, score on y.txt", "two"]


def test_two_checkpoints_of_one_name_are_two_systems():
    for text in ("x", "y"):
        harness.score(write("out.txt", text), ["x"], metrics="chrf")
    assert [row.system[:8] for row in board().rows] == ["out.txt@"] * 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda result: result.path.write_text('{"schema_version": 1, "ki'),
        lambda result: result.path.write_bytes(b"\xff\xfe\x00"),
        lambda result: result.path.with_name("statistics.jsonl").unlink(),
        lambda result: result.path.with_name("statistics.jsonl").write_text("{}"),
        lambda result: edit(result, lambda stored: stored["scores"]["exact_match"].update(value=1)),
        lambda result: edit(result, lambda stored: stored["scores"]["exact_match"].update(low=0.99, high=0.1)),
        lambda result: edit(result, lambda stored: stored["scores"]["exact_match"].update(low=0, high=0)),
        lambda result: edit(result, lambda stored: stored["scores"]["exact_match"].update(bounds=[0, 0.01])),
        lambda result: (result.path.unlink(), result.path.symlink_to(result.path.name)),
        lambda result: edit(result, lambda stored: stored["task"]["spec"].update(score=[1])),
        lambda result: edit(result, lambda stored: stored["dataset"].update(files=[{}])),
        lambda result: edit(result, lambda stored: stored.update(schema_version=2)),
    ],
)
def test_a_corrupt_result_is_reported_and_skipped(spoil):
    run("good", marks(50))
    bad = run("bad", marks(60))
    spoil(bad)
    outcome = cli("leaderboard", "results", "--format", "json")
    printed = json.loads(outcome.stdout)
    assert outcome.exit_code == 0
    assert f"{bad.path} is skipped" in outcome.stderr
    assert [row["system"] for row in printed["boards"][0]["rows"]] == ["good"]
    assert [each["path"] for each in printed["left_out"]] == [str(bad.path)]


def test_folders_of_many_people_are_gathered_and_links_are_followed():
    run("a", marks(90))
    shutil.move("results", "theirs")
    run("b", marks(10))
    Path("results/link").symlink_to(Path("theirs").absolute())
    Path("results/loop").symlink_to(Path("results").absolute())
    assert ranks() == {"a": (1, 1), "b": (2, 2)}
    assert harness.leaderboard(["results", "theirs"]).left_out == []


NAMES = [
    "<script>alert(1)</script>",
    "=1+1",
    "a|b\nc",
    "[x](http://example.org) *y* `z` &amp; _w_ www.a.org b@c.org \\",
    "\x1b[2Jx",
]


def test_names_stay_text_in_markdown():
    for name in NAMES[:4]:
        run(name, marks(50), "<b>")
    tokens = MarkdownIt("gfm-like").parse(cli("leaderboard", "results", "--format", "markdown").stdout)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert {"".join(child.content for child in children) for children in inline} >= {
        name.replace("\n", "\\n") for name in NAMES[:4]
    }


def test_names_stay_text_in_csv_and_a_terminal():
    for name in NAMES:
        run(name, [-1, -3], extra=error, score="error")
    cli("leaderboard", "results", "--output", "board.csv")
    rows = list(csv.DictReader(io.StringIO(Path("board.csv").read_text())))
    assert {row["system"] for row in rows} == {"'=1+1", *NAMES} - {"=1+1"}
    assert {(row["rank_best"], row["rank_worst"], row["quiz error"]) for row in rows} == {("1", "5", "-2.0")}
    assert "\x1b" not in harness.format_leaderboard(harness.leaderboard("results"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "there is no result.json in or below nowhere"),
        (["results", "--task", "quis"], "Did you mean 'quiz'?"),
        (["results", "--task", "quiz:exact"], "Did you mean 'exact_match'?"),
        (["results", "--suite", "core"], "no result is of a task in core"),
        (["results", "--suite", "piqa"], "is a task, not a suite"),
        (["results", "--output", "board.xlsx"], "needs --format"),
        (["results", "--output", "result.json"], "named like a stored result"),
    ],
)
def test_bad_arguments_are_explained(arguments, words):
    run("a", marks(1))
    outcome = cli("leaderboard", *arguments)
    assert outcome.exit_code == 2
    assert words in outcome.stderr


def test_one_file_cannot_turn_a_column_round():
    results = [run(name, [size] * 30, extra=error, score="error") for name, size in zip("abc", (9, 1, 2), strict=True)]
    edit(results[0], lambda stored: stored["scores"]["error"].update(higher_is_better=True))
    assert ranks() == {"b": (1, 1), "c": (2, 2), "a": None}


def test_samples_are_paired_by_id():
    one, other = run("a", marks(60)), run("b", marks(50))
    before = board().p_values, harness.compare(one.path, other.path).scores
    restate(other, list(other.statistics())[::-1])
    assert (board().p_values, harness.compare(one.path, other.path).scores) == before


@pytest.mark.parametrize("gaps", [[1e-13] * 100, [0.5] * 4 + [0] * 96], ids=["rounding", "four samples"])
def test_too_little_evidence_separates_no_one(gaps):
    run("a", range(100), extra=error, score="error")
    run("b", [n + gap for n, gap in enumerate(gaps)], extra=error, score="error")
    assert set(ranks().values()) == {(1, 2)}


def test_trials_have_no_say_in_a_columns_score():
    run("a", marks(90))
    for name in "bc":
        run(name, marks(90), limit=5, metrics=["chrf"])
    assert (board().columns[0].score, ranks()["a"]) == ("exact_match", (1, 1))


def test_a_suite_fixes_its_tasks_versions():
    for name, version in zip("abc", (1, 1, 2), strict=True):
        run(name, marks(90), version=version)
    assert ranks(suite=write("s.yaml", "name: s\ntasks: [quiz.yaml]\n")) == {"c": (1, 1), "a": None, "b": None}


def test_a_suites_own_task_outvotes_a_namesake():
    for name in "ab":
        run(name, marks(100), prompt="Easy {{ n }}")
    run("c", marks(50))
    assert ranks(suite=write("s.yaml", "name: s\ntasks: [quiz.yaml]\n")) == {"c": (1, 1), "a": None, "b": None}


def test_two_scores_of_one_task_do_not_narrow_its_interval():
    run("a", marks(50), extra="exact_match:as=again")
    (row,) = board(tasks=["quiz:exact_match", "quiz:again"]).rows
    assert row.average.low == pytest.approx(row.cells[0].low)


def test_two_columns_of_one_file_are_two_systems():
    file = write("both.csv", "A,B\nx,y\n")
    results = [harness.score(file, ["x"], metrics="chrf", columns={"output": name}) for name in "AB"]
    assert [row.system for row in harness.leaderboard(results).boards[0].rows] == [
        "both.csv,column=A",
        "both.csv,column=B",
    ]
