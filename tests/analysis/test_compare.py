import json

import numpy as np
import pytest
import sacrebleu
import scipy.stats
from sacrebleu.significance import PairedTest

import harness
from support.command import cli
from support.runs import Median, edit, error, marks, run


def test_a_proportion_gets_the_exact_sign_test():
    first, second = [1] * 20 + [0] * 8 + [1] * 72, [0] * 20 + [1] * 8 + [1] * 72
    found = harness.compare(run("a", first), run("b", second)).scores["exact_match"]
    assert (found.first, found.second, found.difference) == pytest.approx((0.92, 0.8, 0.12))
    assert found.p_value == pytest.approx(scipy.stats.binomtest(20, 28).pvalue, abs=0.006)


def test_a_mean_agrees_with_the_paired_t_test():
    random = np.random.default_rng(0)
    shared = random.normal(0, 10, 300)
    first, second = shared + random.normal(0.1, 1, 300), shared + random.normal(0, 1, 300)
    found = harness.compare(run("a", first, extra=error), run("b", second, extra=error), score="error").scores["error"]
    expected = scipy.stats.ttest_rel(first, second)
    assert found.p_value == pytest.approx(expected.pvalue, abs=0.015)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()), abs=0.02)
    assert not found.higher_is_better


def test_bleu_agrees_with_sacrebleus_test(data):
    paths = [data(f"wmt22/generaltest2022.en-de.{name}.de") for name in ("hyp.Online-B", "hyp.Online-Y", "ref.A")]
    first, second, references = (path.read_text().split("\n")[:500] for path in paths)
    found = harness.compare(*harness.score_systems([first, second], references, metrics="bleu")).scores["bleu"]
    peer = PairedTest([("a", first), ("b", second)], {"bleu": sacrebleu.BLEU()}, [references], "ar", n_samples=4000)
    one, other = peer()[1]["BLEU"]
    assert found.difference == pytest.approx(one.score - other.score)
    assert 0.01 < other.p_value < 0.99
    assert found.p_value == pytest.approx(other.p_value, abs=0.03)


def test_a_copy_gets_a_p_of_1_in_every_kind_of_score():
    one, other = (run(name, [1, 0.3, 2, 1, 7], extra=["chrf", Median]) for name in "ab")
    found = harness.compare(one, other, custom_metrics=[Median])
    assert {name: (each.difference, each.p_value) for name, each in found.scores.items()} == dict.fromkeys(
        one.scores, (0, 1)
    )
    assert found.samples == []


def test_a_score_that_does_not_add_up_is_tested_too():
    one, other = (run(name, np.arange(40) + shift, extra=Median) for name, shift in [("a", 30), ("b", 0)])
    found = harness.compare(one, other, score="Median", custom_metrics=[Median]).scores["Median"]
    assert (found.difference, found.low, found.high) == (30, 30, 30)
    assert found.p_value < 0.01


def test_the_order_changes_only_the_sign():
    one, other = run("a", marks(30)), run("b", marks(60)[::-1])
    forth, back = (harness.compare(*pair).scores["exact_match"] for pair in [(one, other), (other, one)])
    assert (forth.difference, forth.low, forth.p_value) == pytest.approx((-back.difference, -back.high, back.p_value))


def test_the_samples_that_differ_most_come_with_their_texts():
    one, other = run("a", [1, 5, 2, 9], extra=error), run("b", [1, 4, 8, 6], extra=error)
    printed = json.loads(cli("compare", one.path, other.path, "--score", "error", "--top", 2, "--json").stdout)
    assert [(each["id"], each["difference"], each["second_outputs"]) for each in printed["samples"]] == [
        ("2", -6, ["8"]),
        ("3", 3, ["6"]),
    ]
    other.path.with_name("samples.jsonl").unlink()
    assert "cannot tell" in cli("compare", one.path, other.path).stdout


def test_lower_is_better_decides_who_wins():
    one, other = run("a", range(20), extra=error), run("b", range(1, 21), extra=error)
    assert cli("compare", one.path, other.path, "--score", "error", "--top", 0).stdout.split()[-1] == "first"


def test_only_samples_that_both_measured_are_paired(caplog):
    found = harness.compare(run("a", [1, None, 1, 0]), run("b", [1, 1, None, 1])).scores["exact_match"]
    assert (found.first, found.second, found.n) == (0.5, 1, 2)
    assert "2 of 4 samples are missing" in caplog.text


@pytest.mark.parametrize(("change", "cause"), [({"prompt": "Q{{ n }}"}, "prompt"), ({"limit": 50}, "limit")])
def test_runs_of_other_prompts_or_limits_compare_only_on_request(change, cause):
    one, other = run("a", marks(30)), run("b", marks(40), **change)
    outcome = cli("compare", one.path, other.path)
    assert outcome.exit_code == 2
    assert f"differ in {cause}" in outcome.stderr
    found = harness.compare(one, other, shared_samples=True).scores["exact_match"]
    assert found.difference == pytest.approx(-10 / change.get("limit", 100))


def test_other_data_is_never_paired():
    one, other = (harness.score(["a", "b"], references, metrics="chrf") for references in (["a", "b"], ["c", "d"]))
    with pytest.raises(harness.InputError, match="share no sample"):
        harness.compare(one, other, shared_samples=True)


def test_a_score_with_other_settings_is_left_out_with_the_reason():
    one, other = run("a", marks(3), extra="bleu"), run("b", marks(4), extra="bleu:tokenize=char")
    assert "tok 13a against char" in harness.compare(one, other).left_out["bleu"]
    assert cli("compare", one.path, other.path, "--score", "bleu").exit_code == 2


def test_a_result_that_its_statistics_do_not_bear_out_is_refused():
    one, other = run("a", marks(3)), run("b", marks(4))
    edit(other, lambda stored: stored["scores"]["exact_match"].update(value=0.05))
    assert "value is 0.05, but the statistics give 0.04" in cli("compare", one.path, other.path).stderr
