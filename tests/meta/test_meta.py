import json
import re

import numpy as np
import pytest
import scipy.stats
import yaml

import harness
from harness.spec.rated import RatedSet
from support.command import cli
from support.files import jsonl, write
from support.runs import edit, error
from support.stub_server import prompt_of

RANDOM = np.random.default_rng(0)
HUMAN = RANDOM.integers(1, 6, size=(30, 4)).astype(float)
GOOD, POOR = HUMAN + RANDOM.normal(0, 0.5, HUMAN.shape), HUMAN + RANDOM.normal(0, 5, HUMAN.shape)
ROWS = [
    {
        "doc": f"d{i}",
        "model": f"s{j}",
        "text": "x" * (1 + i * j % 7),
        "stars": HUMAN[i, j],
        "good": GOOD[i, j],
        "poor": POOR[i, j],
    }
    for i in range(30)
    for j in range(4)
]
BOTH = ["column:column=good,as=good", "column:column=poor,as=poor"]


def rated(rows=ROWS, **keys):
    spec = {"name": "mine", "dataset": jsonl("rows.jsonl", rows), "output": "{{ text }}", "human": "{{ stars }}"}
    spec |= {"input": "{{ doc }}", "system": "{{ model }}"} | keys
    return write("mine.yaml", yaml.safe_dump({key: value for key, value in spec.items() if value is not None}))


def entry(result, score, level="pooled", aspect=None):
    return next(x for x in result.agreement if (x.score, x.level) == (score, level) and aspect in (None, x.aspect))


def test_each_level_is_what_its_definition_says():
    (result,) = harness.meta(rated(), BOTH)
    tests = {"pearson": scipy.stats.pearsonr, "spearman": scipy.stats.spearmanr, "kendall": scipy.stats.kendalltau}
    for name, test in tests.items():
        each = [test(a, b).statistic for a, b in zip(POOR, HUMAN, strict=True) if len(set(b)) > 1]
        expected = {
            "pooled": test(POOR.ravel(), HUMAN.ravel()).statistic,
            "input": np.mean(each),
            "system": test(POOR.mean(axis=0), HUMAN.mean(axis=0)).statistic,
        }
        assert {level: getattr(entry(result, "poor", level), name).value for level in expected} == pytest.approx(
            expected, abs=1e-5
        )
    assert [entry(result, "poor", level).n for level in expected] == [120, len(each), 4]


def test_the_table_has_the_length_baseline_and_marks_the_better_metric():
    outcome = cli("meta", rated(), *(f"--metric={each}" for each in BOTH))
    assert {line.split()[0]: "*" in line for line in outcome.stdout.splitlines()[4:7]} == {
        "good": True,
        "poor": False,
        "length": False,
    }
    assert outcome.stdout.startswith(cli("show", outcome.stdout.split()[-1]).stdout.strip())


def test_the_result_is_stored_and_verified_like_any_other():
    printed = json.loads(cli("meta", rated(), "--metric", BOTH[0], "--json").stdout)
    result = harness.load_result(printed["path"])
    assert (printed["kind"], printed["agreement"][0]["kendall"].keys()) == ("meta", {"value", "low", "high"})
    assert next(result.statistics()).keys() == {"id", "data", "input", "system", "human", "rows"}
    assert harness.verify(result)[0].ok
    assert "is a result of `meta`" in cli("compare", result.path, result.path).stderr
    edit(result, lambda stored: stored["agreement"][0]["pearson"].update(value=0.99))
    assert "agreement.0.pearson.value is 0.99" in harness.verify(result)[0].problems[0]


def test_a_metric_that_is_better_when_lower_is_negated():
    (result,) = harness.meta(rated(output="{{ -stars }}"), error)
    assert entry(result, "error").pearson.value == pytest.approx(1)


def test_unrated_and_unmeasured_outputs_are_left_out():
    rows = [ROWS[0] | {"stars": None}, ROWS[1] | {"stars": "N/A"}, ROWS[2] | {"good": ""}, *ROWS[3:]]
    found = entry(harness.meta(rated(rows), BOTH[0])[0], "good")
    assert (found.n, found.pearson.value) == (
        117,
        pytest.approx(np.corrcoef(GOOD.ravel()[3:], HUMAN.ravel()[3:])[0, 1]),
    )


def test_a_constant_metric_has_no_correlation():
    assert entry(harness.meta(rated(output="same"), BOTH[0])[0], "length").spearman.value is None


def test_a_spreadsheets_csv_gives_the_clean_result():
    lines = [f"{r['doc']};{r['model']};{r['text']};{r['stars']};{r['good']}".replace(".", ",") for r in ROWS]
    table = write("saved.csv", "\ufeffOur ratings;;;;\r\n\r\nDoc;Model;Text;Stars;good\r\n" + "\r\n".join(lines))
    assert harness.meta(rated(dataset=table), BOTH[0])[0].agreement == harness.meta(rated(), BOTH[0])[0].agreement


def test_a_limit_keeps_whole_inputs():
    (result,) = harness.meta(rated(ROWS[::2] + ROWS[1::2]), BOTH[0], limit=5)
    assert (result.task.limit, entry(result, "good").n) == (20, 20)


PAIRS = [
    {"a": a, "b": b, "best": best, "stars": 1}
    for a, b, best in [("long one", "short", 0)] * 5 + [("x", "y", 1)] * 2 + [("x", "yy", 0)]
]


def pairs(rows=PAIRS):
    return rated(rows, kind="preferences", output=["{{ a }}", "{{ b }}"], human="{{ best }}", input=None, system=None)


def test_a_tie_earns_half_in_accuracy_and_counts_against_tau():
    found = entry(harness.meta(pairs(), "column:column=stars")[0], "length")
    assert (found.accuracy.value, found.kendall.value, found.n) == (6 / 8, (5 - 3) / 8, 8)


def test_a_pairwise_judge_sees_each_pair_once_in_each_order(serve):
    stub = serve(lambda body, request: "[[A]]" if re.search("<response_a>\n(long|x)", prompt_of(body)) else "[[B]]")
    (result,) = harness.meta(pairs(), {"name": "judge", "model": stub.model(), "baseline": "pair"})
    assert (entry(result, "judge.win_rate").accuracy.value, len(stub.bodies)) == (6 / 8, 6)


@pytest.mark.parametrize(
    ("make", "more", "words"),
    [
        (lambda: rated(human="{{ star }}"), [], "Did you mean 'stars'?"),
        (lambda: rated(human="{{ text }}"), [], "in row 1 of rows.jsonl: 'x' is not a number"),
        (lambda: rated([ROWS[0] | {"stars": "1,000"}]), [], "'1,000' is not a number"),
        (lambda: rated(human="{{ stars }},{{ stars }}"), [], "several raters are a list"),
        (lambda: rated([*ROWS, ROWS[0] | {"model": ""}]), [], "is blank in row 121, but not in all"),
        (lambda: rated(human="3"), [], "no two outputs are rated differently"),
        (lambda: rated(system=None), ["--level", "system"], "has no level 'system'"),
        (lambda: rated(), ["--metric", "bleu"], "needs references"),
        (lambda: rated(), ["--metric", "column:column=goood"], "Did you mean 'good'?"),
        (lambda: pairs([PAIRS[0] | {"best": 2}]), [], "must be 0 if the first output is preferred"),
        (lambda: pairs(), ["--coefficient", "pearson"], "has no coefficient"),
        (lambda: "sumeval", [], "Did you mean 'summeval'?"),
        (lambda: write("folder/ratings.csv", "a,b\n"), [], "a set is a YAML file"),
    ],
)
def test_mistakes_are_named(make, more, words):
    outcome = cli("meta", make(), "--metric", "column:column=stars,as=stars", *more)
    assert outcome.exit_code == 2
    assert words in outcome.stderr


SIZES = {
    "hanna": 960, "klue_sts": 519, "llmbar": 200, "llmbar_adversarial": 638, "manplts_roc": 300, "manplts_wp": 300,
    "mt_bench_pairs": 400, "openmeva_roc": 1000, "openmeva_wp": 1000, "qags_cnndm": 235, "qags_xsum": 239,
    "realsumm": 2400, "sfhot": 875, "sfres": 1181, "storyer_scary": 200, "storyer_wp": 200, "summeval": 1600,
    "topical_chat": 360, "union_roc": 400, "union_wp": 200, "wmt19_kk_en": 2 * 9728, "wmt21_ted_en_de": 529 * 13,
    "wmt21_ted_zh_en": 529 * 13, "yelp": 2928,
}  # fmt: skip


@pytest.mark.parametrize("name", [each["name"] for each in harness.catalog("sets")])
def test_a_bundled_set_has_its_published_size_and_every_rating(data, name):
    data("SOURCES.json")
    found = RatedSet(name)
    outputs, _ = found.load()
    assert (found.spec.name, len(outputs)) == (name, SIZES[name])
    assert all([found.spec.licence, found.spec.citation, *(None not in each.human.values() for each in outputs)])


@pytest.mark.parametrize(
    ("name", "metric", "where", "published"),
    [
        (
            "realsumm",
            "rouge:variants=1,stem=true",
            ("rouge1.recall", "input", None, "spearman"),
            pytest.approx(0.4975, abs=0.01),
        ),
        ("union_roc", "column:column=union", ("column", "pooled", None, "pearson"), 0.3687),
        ("topical_chat", "column:column=predict_scores.overall", ("column", "pooled", "overall", "spearman"), 0.6626),
        ("mt_bench_pairs", "column:column=gpt4", ("column", "pooled", None, "accuracy"), 0.81),
        ("llmbar", "column:column=gpt4", ("column", "pooled", None, "accuracy"), 0.955),
        (
            "manplts_roc",
            "column:column=manplts",
            ("column", "pooled", None, "spearman"),
            pytest.approx(0.558, abs=5e-4),
        ),
        ("hanna", "column:column=ChatGPT CH 1", ("column", "system", "coherence", "kendall"), 0.7333),
    ],
    ids=lambda value: value if value in list(SIZES) else "",
)
def test_published_figures_are_reproduced(data, name, metric, where, published):
    data("SOURCES.json")
    assert round(getattr(entry(harness.meta(name, metric)[0], *where[:3]), where[3]).value, 4) == published


def test_the_ted_penalties_are_googles(data):
    data("wmt21_ted_mqm")
    outputs, _ = RatedSet("wmt21_ted_en_de").load()
    means = [
        np.mean([each.human["mqm"] for each in outputs if each.system == name]) for name in ("Facebook-AI", "Nemo")
    ]
    assert means == pytest.approx([-1.06, -2.14], abs=0.005)


def test_merged_input_cells_are_refused():
    write("r.csv", "doc,text,score\nA,x,1\n,y,2\n")
    keys = "input: '{{ doc }}'\noutput: '{{ text }}'\nhuman: '{{ score }}'"
    with pytest.raises(harness.InputError, match=r"blank in row 2.*merged cells"):
        harness.meta(write("s.yaml", f"name: s\ndataset: r.csv\n{keys}"), "chrf")
