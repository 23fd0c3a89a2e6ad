"""`calibrate`: its estimate, its coverage on real ratings, the sheet, and ratings as people save them."""

import contextlib
import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy import stats

import harness
from harness import InputError
from harness.spec.rated import RatedSet
from harness.stats.regression import mean_rating
from support.command import cli
from support.files import CAPITALS, jsonl, task, write

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(1, 6, size=300)
SCORES = 20 + 10 * (TRUTH + RNG.uniform(-1, 1, size=300))
RATED = sorted(RNG.choice(300, 60, replace=False).tolist())


def scored(ids=range(300), output="Reply {}, café", name="outputs.jsonl"):
    rows = [{"id": str(id), "output": output.format(n + 1), "score": SCORES[n]} for n, id in enumerate(ids)]
    return harness.score(jsonl(name, rows), metrics="column:column=score")


def calibrated(result, places=RATED):
    return harness.calibrate(result, {str(n): int(TRUTH[n]) for n in places})


def test_the_estimate_is_that_of_ppi_with_its_power_tuned():
    found, rest = calibrated(scored()), np.delete(SCORES, RATED)
    own, ratings = SCORES[RATED], TRUTH[RATED]
    power = np.cov(own, ratings)[0, 1] / ((1 + len(own) / len(rest)) * own.var(ddof=1))
    variance = (power * rest).var() / len(rest) + (ratings - power * own).var() / len(own)
    assert found.value == pytest.approx(power * rest.mean() + (ratings - power * own).mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * variance**0.5, rel=0.1)
    alone = stats.ttest_1samp(ratings, 0).confidence_interval()
    assert (found.ratings_alone["low"], found.ratings_alone["high"]) == pytest.approx(alone, abs=1e-4)
    assert found.ratings_saved == pytest.approx(ratings.var(ddof=1) / variance - 60, rel=0.25)
    assert (found.low < TRUTH.mean() < found.high, found.warnings) == (True, [])


def trials(scores, ratings):
    """Return the coverage over 1,000 runs of 1,000 samples with 100 rated, and the width beside Student's interval."""
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(1000):
        run, rated = rng.integers(len(scores), size=1000), rng.choice(1000, 100, replace=False)
        found = mean_rating(scores[run], rated, ratings[run][rated])
        low, high = (found.value, found.value) if found.low is None else (found.low, found.high)
        covered.append(low <= ratings.mean() <= high)
        widths.append([high - low, 2 * 1.984 * ratings[run][rated].std(ddof=1) / 10])
    ours, alone = np.mean(widths, axis=0)
    print(f"coverage {np.mean(covered):.1%}, width {ours / alone:.1%} of the ratings' alone")
    return np.mean(covered), ours / alone


@pytest.mark.parametrize(("name", "widest"), [("topical_chat", 0.85), ("mt_bench_pairs", 0.85), ("noise", 1.03)])
def test_it_covers_the_truth_on_real_ratings(data, name, widest):
    data("topical_chat"), data("mt_bench_pairs")
    rated, _ = RatedSet("topical_chat" if name == "noise" else name).load()
    rated = rated[::2] if name == "mt_bench_pairs" else rated
    scores = [each.sample.row.get("predict_scores", {}).get("overall", each.sample.row.get("gpt4")) for each in rated]
    scores = np.random.default_rng(1).random(len(rated)) if name == "noise" else np.array(scores, dtype=float)
    coverage, width = trials(scores, np.array([each.human["overall"] for each in rated]))
    assert (coverage >= 0.93, width <= widest) == (True, True)


@pytest.mark.parametrize(
    "case",
    ["wild scores", "a judge that is seldom wrong", "rare faults", "rare flags", "a ceiling", "a contrary score"],
)
def test_it_covers_the_truth_in_awkward_cases(case):
    rng = np.random.default_rng(2)
    quality = rng.normal(size=5000)
    scores, ratings = {
        "wild scores": (np.exp(3 * (quality + rng.normal(size=5000))), quality),
        "a judge that is seldom wrong": (quality > 0, quality > 0.05),
        "rare faults": (quality + rng.normal(size=5000), quality > -1.9),
        "rare flags": (quality > -1.8, quality > -1.9),
        "a ceiling": (quality + rng.normal(size=5000), np.where(quality > -1.6, 5, 1)),
        "a contrary score": (rng.normal(size=5000) - quality, quality.round()),
    }[case]
    assert trials(scores.astype(float), ratings.astype(float))[0] >= 0.93


def test_a_sheet_goes_out_blind_and_comes_back_rated():
    scored(output="<think>Hm</think>=Reply {}, café")
    folder = "results/outputs.jsonl/score"
    assert cli("calibrate", folder, "--export", "sheet.csv").exit_code == 0
    assert cli("calibrate", folder, "--export", "sheet.csv").exit_code == 2
    rows = list(csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines()))
    assert (len({row["id"] for row in rows}), list(rows[0])) == (100, ["id", "output", "rating"])
    assert rows[0]["output"] == f"'=Reply {int(rows[0]['id']) + 1}, café"
    jsonl("rated.jsonl", [row | {"rating": int(TRUTH[int(row["id"])])} for row in rows])
    found = json.loads(cli("calibrate", folder, "--ratings", "rated.jsonl", "--score", "column", "--json").stdout)
    assert (found["low"] < TRUTH.mean() < found["high"], found["rated"], found["warnings"]) == (True, 100, [])
    other = scored(output="Another model's {}", name="other.jsonl")
    assert "other outputs than this run's" in cli("calibrate", other.path, "--ratings", "rated.jsonl").stderr


def sheet_of(result):
    assert cli("calibrate", result.path, "--export", "sheet.csv").exit_code == 0
    return list(csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines()))


def test_the_sheet_leaves_out_thinking_that_has_the_runs_own_markers():
    file = jsonl("replies.jsonl", [f"<plan>Lyon?</plan>{row['capital']}" for row in CAPITALS])
    (result,) = harness.run(task(), f"file:{file},thinking_markers=[<plan>,</plan>]")
    assert {row["output"] for row in sheet_of(result)} == {row["capital"] for row in CAPITALS}


def test_a_run_with_nothing_to_rate_gets_no_sheet():
    result = harness.score(["", " "], references=["a", "b"], metrics="exact_match")
    assert "has no outputs to rate" in cli("calibrate", result.path, "--export", "sheet.csv").stderr


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in [["Ratings of Monday"], [], ["ID", "Rating"], *([int(id), rating] for id, rating in rows)]:
        book.active.append(row)
    book.save("ratings.xlsx")
    return "ratings.xlsx"


@pytest.mark.parametrize(
    "saved",
    [
        as_workbook,
        lambda rows: write("r.csv", "\ufeffRating ;Id\r\n;\r\n" + "".join(f"{r},0;{int(id)}\r\n" for id, r in rows)),
        lambda rows: write("r.tsv", "id\trating\n001\t\n" + "".join(f"{id}\t{r}\n" for id, r in reversed(rows))),
        lambda rows: jsonl("r.jsonl", [{"ID": float(id), "rating": r + gap} for id, r in rows for gap in (-1, 1)]),
    ],
)
def test_ratings_as_people_save_them_give_the_same_estimate(saved):
    result, rows = scored(f"{n:03}" for n in range(300)), [(f"{n:03}", int(TRUTH[n])) for n in RATED]
    assert harness.calibrate(result, saved(rows)).value == pytest.approx(harness.calibrate(result, dict(rows)).value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,grade\n5,1", "has no column 'rating'. Its columns are 'id', 'grade'"),
        ("id,rating\n5,good", "row 1: 'good' is not a number"),
        ("id,rating\n5,1\nMean,1", "row 2: the run has no sample with the id 'Mean'"),
        ("id,rating\n1.1,1", "could be '1.1' or '1.10'"),
        ("id,rating\n5,yes\n6,4", "Use one scale"),
        ("id,rating\n", "has no rows"),
        ("id,rating\n5,1", "10 is the least"),
    ],
)
def test_ratings_that_cannot_be_read_surely_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        harness.calibrate(scored(["1.1", "1.10", *range(2, 300)]), write("ratings.csv", text))


@pytest.mark.parametrize(
    ("places", "trait"),
    [
        (range(60), "place in the run"),
        (np.argsort(SCORES)[:60], "column"),
        (np.argsort(SCORES)[[*range(30), *range(270, 300)]], "column"),
    ],
)
def test_a_choice_that_is_not_random_is_warned_of(places, trait):
    (warning,) = calibrated(scored(), places).warnings
    assert trait in warning


def test_ratings_that_all_agree_still_leave_doubt():
    found = harness.calibrate(scored(), dict.fromkeys(map(str, RATED), "Yes"))
    assert (found.value, found.high) == (1, 1)
    assert found.low == pytest.approx(stats.binomtest(60, 60).proportion_ci(method="wilson").low)
    at_ceiling = harness.calibrate(scored(), dict.fromkeys(map(str, RATED), 5))
    assert (at_ceiling.value, at_ceiling.low, "nearly all ratings" in at_ceiling.warnings[0]) == (5, None, True)


def test_a_slip_and_a_second_column_of_ratings_are_warned_of(caplog):
    rows = [{"id": n, "rating": 44 if n == RATED[0] else int(TRUTH[n]), "Rating 2": 1} for n in RATED]
    harness.calibrate(scored(), jsonl("ratings.jsonl", rows))
    assert ("is 44, and all others are from 1 to 5" in caplog.text, "'Rating 2' is not read" in caplog.text) == (
        True,
    ) * 2


@pytest.mark.parametrize(
    ("output", "cell", "is_same"),
    [
        ("答案是对的", "答案是错的", False),
        ("x = -5", "x = 5", False),
        ("-5", "5", False),
        ("10", "1", False),
        ("a" * 200 + "b", "a" * 200 + "c", False),
        ("0.50", 0.5, True),
        ("1/2", "02-Jan", True),
        ("True", "TRUE", True),
        ("=1 +\r\n1", "'=1 +\n1", True),
        ("Go → café", "Go ? café", True),
        ("café", "cafÃ©", True),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café", True),
        ("A second rater's row", "", True),
    ],
)
def test_one_row_with_another_output_is_found_and_a_spreadsheets_changes_are_not(output, cell, is_same):
    rows = [{"id": n, "rating": int(TRUTH[n]), "output": output if n else cell} for n in range(40)]
    with contextlib.nullcontext() if is_same else pytest.raises(InputError, match="1 of 40 rows"):
        assert harness.calibrate(scored(output=output), jsonl("ratings.jsonl", rows)).rated == 40
