"""`meta --fit` and the metric `blend`."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import stats

import harness
from harness import InputError
from harness.report.blend import blend_text
from harness.result.blend import read_blend
from support.command import cli
from support.files import jsonl, write

PARTS = ["column:column=a,as=a", "column:column=b,as=b,higher_is_better=false"]


def invented(count=200, seed=0, scale=1):
    """People's rating is a - b and some noise. Four outputs share an input."""
    a, b, noise = np.random.default_rng(seed).normal(size=(3, count))
    columns = {
        "a": a,
        "b": 50 + 10 * b,
        "y": scale * (3 + a - b + noise),
        "noise": noise,
        "input": np.arange(count) // 4,
    }
    return [{"text": "x" * (1 + n % 7), **{name: own[n].item() for name, own in columns.items()}} for n in range(count)]


def rated_set(name, rows, **keys):
    spec = {"name": name, "dataset": jsonl(f"{name}.jsonl", rows), "output": "{{ text }}", "human": "{{ y }}"}
    spec |= {"input": "{{ input }}", "coefficient": "pearson"} | keys
    return write(f"{name}.yaml", yaml.safe_dump({key: value for key, value in spec.items() if value}))


def fit(sets, metrics=PARTS, **settings):
    harness.meta(sets, metrics, fit="blend.json", **settings)
    return read_blend(Path("blend.json"))


def blended(rows, metric="blend:file=blend.json"):
    return harness.score(jsonl("outputs.jsonl", rows), metrics=metric)


def test_the_blend_is_the_ridge_regression_and_predicts_ratings_on_their_own_scale():
    rows, new = ([e for e in invented(seed=n) if abs(e["a"]) < 2.5 and abs(e["b"] - 50) < 25] for n in (0, 1))
    blend = fit(rated_set("set", rows))
    x, y = np.array([[row["a"], row["b"]] for row in rows]), np.array([row["y"] for row in rows])
    z = stats.zscore(x)
    slopes = np.linalg.lstsq(np.vstack([z, 6**0.5 * np.eye(2)]), [*(y - y.mean()), 0, 0])[0]
    assert list(blend.formulas["overall"].weights.values()) == pytest.approx(slopes)
    expected = y.mean() + (np.array([[row["a"], row["b"]] for row in new]) - x.mean(0)) / x.std(0) @ slopes
    assert [each["scores"]["blend"] for each in blended(new).samples()] == pytest.approx(expected.tolist())
    (found,) = blend.agreement
    assert (found.verdict, found.blend.low < (2 / 3) ** 0.5 < found.blend.high) == ("better", True)
    assert found.best.value == pytest.approx(max(stats.pearsonr(x[:, 0], y)[0], -stats.pearsonr(x[:, 1], y)[0]))


def test_leaving_a_set_out_gives_what_a_blend_of_the_others_gives_there(caplog):
    sets = [rated_set(f"set{n}", invented(120, seed=n, scale=10**n)) for n in range(3)]
    left_out = next(each for each in fit(sets).agreement if (each.set, each.held_out) == ("set2", "set"))
    fit(sets[:2])
    (unseen,) = harness.meta(sets[2], "blend:file=blend.json")
    assert left_out.blend.value == pytest.approx(unseen.agreement[0].pearson.value)
    assert "fitted to" not in caplog.text
    renamed = write("renamed.yaml", Path(sets[1]).read_text().replace("name: set1", "name: renamed"))
    harness.meta([sets[0], renamed], "blend:file=blend.json")
    assert ["set0: blend was fitted to set0" in caplog.text, "renamed: blend was fitted to set1" in caplog.text] == [
        True
    ] * 2


def test_cross_validation_keeps_an_inputs_outputs_together():
    """Each input has a rating and twelve scores of its own, all noise. Only a leak could predict it."""
    values = np.random.default_rng(0).normal(size=(14, 13))
    rows = [
        {"text": "x", "input": n, "y": own[12]} | {f"p{k}": own[k] for k in range(12)} for n, own in enumerate(values)
    ]
    blend = fit(rated_set("set", rows * 20), [f"column:column=p{k},as=p{k}" for k in range(12)])
    assert blend.agreement[0].verdict == "no agreement"


def test_shuffled_ratings_show_no_agreement():
    rows, verdicts = invented(120), []
    for seed in range(20):
        ratings = np.random.default_rng(seed).permutation([row["y"] for row in rows]).tolist()
        file = rated_set("set", [row | {"y": rating} for row, rating in zip(rows, ratings, strict=True)])
        verdicts.append(fit(file).agreement[0].verdict)
    assert verdicts.count("no agreement") >= 19
    assert "shows no agreement" in cli("meta", file, "--metric", PARTS[0], "--fit", "blend.json").stdout


def test_a_blend_that_adds_nothing_says_so():
    rows = [row | {"b": other["b"]} for row, other in zip(invented(), invented(seed=1), strict=True)]
    done = cli(
        "meta", rated_set("set", rows), *(word for each in PARTS for word in ("--metric", each)), "--fit", "f.json"
    )
    assert re.search("The blend is (no better|worse) than its best part on set", done.stdout)


def test_preferences_are_fitted_by_the_difference_within_each_pair():
    rows = invented(400)
    pairs = [
        {"texts": ["x", "y"], "a": [one["a"], two["a"]], "b": [one["b"], two["b"]], "y": int(two["y"] > one["y"])}
        for one, two in zip(rows[::2], rows[1::2], strict=True)
    ]
    both = {name: [f"{{{{ {name}[{side}] }}}}" for side in (0, 1)] for name in ("texts", "a", "b")}
    keys = {"kind": "preferences", "output": both.pop("texts"), "columns": both, "input": None, "coefficient": None}
    (found,) = fit(rated_set("set", pairs, **keys)).agreement
    assert (found.coefficient, found.verdict, 0.74 < found.blend.value < 0.86) == ("accuracy", "better", True)


def test_each_aspect_gets_a_blend_and_one_can_be_chosen():
    several = rated_set("several", invented(), human={"first": "{{ a + noise }}", "second": "{{ noise - b / 10 }}"})
    formulas = fit(several).formulas
    assert formulas["first"].weights["a"] > 0.8 > 0.2 > abs(formulas["second"].weights["a"])
    assert list(blended(invented(5)).scores) == ["blend", "blend.first", "blend.second"]
    sets = [several, rated_set("single", invented(seed=1))]
    with pytest.raises(InputError, match="--aspect"):
        fit(sets)
    assert [(each.set, each.aspect) for each in fit(sets, aspect="first", parts="a").agreement[:2]] == [
        ("several", "first"),
        ("single", "overall"),
    ]


def test_a_wild_missing_or_empty_sample(caplog):
    fit(rated_set("set", invented()))
    rows = [{"text": text, "a": a, "b": 50} for text, a in [("x", 1e9), ("x", 99), ("x", None), ("", None), ("x", -99)]]
    wild, large, lacking, empty, least = (each["scores"]["blend"] for each in blended(rows).samples())
    assert (wild, lacking, empty) == (large, None, least)
    assert "3 of 5 samples have a part's score far outside" in caplog.text


def test_the_signature_follows_the_file_and_a_result_is_read_without_it():
    rows = invented(20)
    results = [fit(rated_set("set", invented(seed=seed))) and blended(rows) for seed in (0, 0, 1)]
    assert len({each.scores["blend"].signature for each in results}) == 2
    Path("blend.json").unlink()
    assert all(each.ok for each in harness.verify("results"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.update(signature=part["signature"].replace(".v1", ".v0")), "Fit the blend again"),
        (lambda part: part.update(score="other"), "one weight for each part"),
        (lambda part: part.update(metric={"name": "blend", "file": "blend.json"}), "cannot be a part"),
        (lambda part: part.update(metric={"name": "mine.py:a"}), "--allow uncontained-code"),
    ],
)
def test_a_file_that_no_longer_holds_is_refused(change, message):
    stored = fit(rated_set("set", invented())).model_dump()
    change(stored["parts"][0])
    write("blend.json", json.dumps(stored))
    with pytest.raises(InputError, match=message):
        blended(invented(5))


def test_a_mistake_is_found_before_any_metric_runs():
    file = rated_set("set", invented())
    for sets, settings, message in [
        (file, {"fit": write("notes.json", "{}")}, "is no blend to replace"),
        (file, {"fit": "f", "parts": ["c"]}, "no metric gives a score 'c'"),
        (file, {"fit": "f", "limit": 5}, "under 10 inputs"),
        ([file, f"{file}:training"], {"fit": "f"}, "share inputs"),
    ]:
        with pytest.raises(InputError, match=message):
            harness.meta(sets, PARTS, **settings)
    assert (Path("results").exists(), Path("notes.json").read_text()) == (False, "{}")


def test_a_fit_that_could_not_be_tested_fairly_is_refused():
    rows = [row | {"system": n % 4} for n, row in enumerate(invented())]
    with pytest.raises(InputError, match="every fold holds the same systems"):
        fit(rated_set("set", rows, system="{{ system }}"), level="system")
    with pytest.raises(InputError, match="set and copy share inputs"):
        fit([rated_set("set", rows), rated_set("copy", rows[100:])])


def test_sets_with_texts_in_common_or_another_aspect_are_warned_of(caplog):
    first, second = ([row | {"text": f"{n:040}"} for n, row in enumerate(invented(seed=seed))] for seed in (0, 1))
    sets = [rated_set("one", first, human={"fluency": "{{ y }}"}), rated_set("two", second[100:])]
    printed = blend_text(fit(sets))
    assert "one and two share 100% of their texts" in caplog.text
    assert "two is rated only on overall, which the fit takes for fluency" in caplog.text
    assert "two overall" in printed


def test_predictions_are_unbiased_where_a_part_is_often_missing():
    rows = [row | {"a": row["a"] if row["y"] > 3 else None} for row in invented(400)]
    fit(rated_set("set", rows))
    measured = [row for row in rows if row["a"] is not None]
    assert blended(measured).scores["blend"].value == pytest.approx(np.mean([row["y"] for row in measured]))


def test_a_flag_for_a_rare_fault_can_be_a_part():
    rows = [row | {"a": int(n % 33 == 0), "y": row["noise"] - 5 * (n % 33 == 0)} for n, row in enumerate(invented())]
    assert fit(rated_set("set", rows)).formulas["overall"].weights["a"] < -0.5


@pytest.mark.parametrize("direction", [1, -1])
def test_a_blend_that_length_beats_says_so(direction):
    rows = invented()
    assert fit(rated_set("set", rows)).agreement[0].beats_length
    rows = [row | {"text": "x" * round(200 + direction * 10 * row["y"])} for row in rows]
    assert "no better than the length of the output on set" in blend_text(fit(rated_set("set", rows)))


def test_a_part_from_a_file_is_found_from_any_folder_and_its_warnings_are_shown(caplog, monkeypatch):
    code = """import harness
class Mine(harness.Metric):
    flag_warnings = {"odd": "are odd"}
    def needs(self, kind): return ["outputs"]
    def measure(self, batch): return [harness.Measurement([each.row["a"], 1], flags=["odd"]) for each in batch]
"""
    Path("blends").mkdir()
    harness.meta(rated_set("set", invented()), f"{write('code/mine.py', code)}:Mine", fit="blends/blend.json")
    monkeypatch.chdir("blends")
    harness.score(jsonl("new.jsonl", invented(5)), metrics="blend:file=blend.json", allow=["uncontained-code"])
    assert "blend: 5 of 5 samples are odd" in caplog.text
