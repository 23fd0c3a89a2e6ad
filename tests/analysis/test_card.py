"""`show FOLDER`: a model card's table."""

import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

import harness
from support.command import cli
from support.fakes import Chatting, Scripted
from support.files import task, write
from support.runs import error, marks, run


def table(*arguments):
    done = cli("show", *(arguments or ["results"]), "--format", "csv")
    assert done.exit_code == 0, done.output
    return list(csv.reader(io.StringIO(done.stdout)))


def test_tasks_are_rows_and_models_are_columns_of_percentages():
    run("alpha", marks(10))
    run("alpha", marks(75))
    run("beta", marks(50))
    run("beta", marks(1, 3), name="other")
    assert cli("show", "results", "--format", "markdown").stdout == (
        "| Task | Score | Setting | alpha | beta |\n"
        "| --- | --- | --- | ---: | ---: |\n"
        "| other | exact_match | 0-shot | - | 33.3 |\n"
        "| quiz | exact_match | 0-shot | 75.0 | 50.0 |\n"
        "\nScores are percentages.\n"
    )
    assert "75.0 [65.7, 82.5]" in cli("show", "results", "--intervals").stdout
    assert table("results/alpha", "--intervals") == [
        ["Task", "Score", "Setting", "alpha", "alpha low", "alpha high", "Notes"],
        ["quiz", "exact_match", "0-shot", "75.0", "65.7", "82.5", ""],
    ]
    assert table("results/alpha", "results/beta") == table()
    assert json.loads(cli("show", "results/alpha", "--json").stdout)["rows"][0]["cells"]["alpha"]["value"] == 0.75
    assert json.loads(cli("show", "results/alpha/quiz", "--json").stdout)["scores"]["exact_match"]["value"] == 0.75


def test_each_setting_has_its_row_and_partial_runs_are_marked():
    for settings in ({}, {"subset": 2}, {"limit": 1}, {"overrides": {"fewshot.count": 1}}):
        harness.run(task(), Chatting(), **settings)
    text = cli("show", "results", "--format", "markdown").stdout
    assert "| 0-shot, chat | 33.3 |" in text
    assert "| 1-shot, chat | 33.3 |" in text
    assert "| 0-shot, chat, first 1 | 100.0† |" in text
    assert [row[-1] for row in table() if "subset 2" in row[2]] == ["On a part of the task."]
    assert "\n† On a part of the task" in text


def test_scores_that_do_not_compare_never_share_a_row():
    run("alpha", marks(10))
    run("beta", marks(20), prompt="Another question {{ n }}")
    first, second = table()[1:]
    assert (first[3:], second[3:5]) == (["10.0", "", ""], ["", "20.0"])
    assert "differs from the first of its setting in" in second[-1]


def test_missing_samples_are_marked_and_other_scales_are_left_as_they_are():
    run("alpha", [None, *marks(99, 99)], extra=[error])
    text = cli("show", "results", "--all-scores").stdout
    assert "100.0‡" in text
    assert "error (lower is better)" in text
    assert " 1.00‡" in text
    assert "‡ With alpha, samples are missing in quiz (1 of 100)." in text


def test_a_suites_average_is_shown_only_with_the_scores_that_it_is_of():
    suite = write("suite.yaml", f"name: both\ntasks: [{task('z.yaml')}, {task('a.yaml', references='Paris')}]")
    harness.run(suite, Scripted(), cache=False)
    assert [(row[0], row[3]) for row in table()[1:]] == [("z", "33.3"), ("a", "100.0"), ("both", "66.7")]
    assert table("results/scripted/both") == table()
    harness.run("a.yaml", Scripted(lambda _: "Lima"), cache=False)
    assert [(row[0], row[3]) for row in table()[1:]] == [("z", "33.3"), ("a", "0.0")]


def test_a_name_stays_text_in_every_format():
    name = "=a|b <i> & $x_1$ 50% \\input{x}"
    run(name, marks(5))
    page = MarkdownIt("gfm-like").render(cli("show", "results", "--format", "markdown").stdout)
    assert "=a|b &lt;i&gt; &amp; $x_1$ 50% \\input{x}</th>" in page
    assert table()[0][3] == f"'{name}"
    assert cli("show", "results", "--format", "latex").stdout.splitlines()[:5] == [
        r"\begin{tabular}{lllr}",
        r"\hline",
        r"Task & Score & Setting & =a\textbar{}b \textless{}i\textgreater{} "
        r"\& \$x\_1\$ 50\% \textbackslash{}input\{x\} \\",
        r"\hline",
        r"quiz & exact\_match & 0-shot & 5.0 \\",
    ]


def test_a_damaged_result_is_left_out_with_a_warning():
    run("alpha", marks(5))
    run("beta", marks(5)).path.write_text("{")
    done = cli("show", "results")
    assert ("alpha" in done.stdout, "beta" in done.stdout, "left out" in done.stderr) == (True, False, True)


@pytest.mark.parametrize(
    "arguments", [["nowhere", "--format", "csv"], [".", "--format", "csv"], [".", "--format", "csv", "--sort", "x"]]
)
def test_no_table_is_made_of_nothing(arguments):
    assert cli("show", *arguments).exit_code == 2


def test_each_judge_has_a_row_and_a_later_one_hides_no_earlier(serve):
    judges = {name: f"openai:{name},base_url={serve(lambda *_, n=n: f'[[{n}]]').url}" for n, name in enumerate("xy", 1)}
    for model, judge in ("ax", "bx", "ay"):
        harness.run(task(metrics=None), Scripted(name=model), metrics={"name": "judge", "model": judges[judge]})
    assert [row[2:5] for row in table()[1:]] == [
        ["0-shot, plain, scored by openai:x", "1.0", "1.0"],
        ["0-shot, plain, scored by openai:y", "2.0", ""],
    ]


def test_shortened_prompts_and_replies_are_marked():
    harness.run(task(), Chatting(lambda _: harness.Generation("Pa", "length", truncated=True)))
    assert table()[1][-1] == (
        "With scripted, samples reached max_tokens in task (3 of 3). "
        "With scripted, samples were shortened to fit the window in task (3 of 3)."
    )


def test_a_score_with_other_options_stands_beside_the_tasks_own_and_the_average_stays():
    (result,) = harness.run(write("suite.yaml", f"name: one\ntasks: [{task()}]"), Scripted(lambda _: "paris"))
    harness.rescore(result, "exact_match:ignore_case=true")
    own, other, average = table()[1:]
    assert (own[3:], other[3], average[:2], average[3]) == (["0.0", ""], "33.3", ["one", "average"], "0.0")
    assert "differs from the first of its setting in" in other[4]
