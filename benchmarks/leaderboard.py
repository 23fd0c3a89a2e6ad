"""The `leaderboard` command on 100 systems by 20 tasks of 1,000 samples, from start-up to the HTML page.

    python -m benchmarks.leaderboard

The results are invented: 16 tasks of right or wrong answers and 4 of BLEU counts. One is then corrupted. The exit
status is 1 if the command is too slow, or does not report and skip that one.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import harness
from harness.result.schema import Estimate, ModelRecord, Result
from harness.result.write import write_result
from harness.scoring.summarize import Summary, values_of
from harness_lexical.bleu import Bleu, BleuOptions
from harness_lexical.match import exact_match

SYSTEMS, TASKS, SAMPLES, MOST_SECONDS = 100, 20, 1000, 30
METRICS = [exact_match("exact_match", harness.Options(), None)] * 4 + [Bleu("bleu", BleuOptions(), None)]


def invented_rows(random: np.random.Generator, metric: harness.Metric, skill: float) -> list[list[float]]:
    if metric.name != "bleu":
        return [[float(right), 1.0] for right in random.random(SAMPLES) < skill]
    totals = random.integers(8, 40, size=(SAMPLES, 1)) - np.arange(4)
    matches = random.binomial(totals, skill ** np.arange(1, 5))
    return np.column_stack([totals[:, 0], totals[:, 0], matches, totals]).astype(float).tolist()


def store(template: Result, metric: harness.Metric, system: str, rows: list[list[float]], out: Path) -> Result:
    summary = Summary(metric, rows, [values_of(metric, [row]) for row in rows])
    estimate = Estimate(**summary.estimate(metric.scores()[0]), signature=template.scores[metric.name].signature)
    changes = {"model": ModelRecord(adapter="invented", name=system), "scores": {metric.name: estimate}}
    lines = (
        {"id": str(n), "data": "0" * 8, "prompt": "0" * 8, "rows": {metric.name: row}} for n, row in enumerate(rows)
    )
    return write_result(out / system / template.task.name, template.model_copy(update=changes), [], lines)


def invent(folder: Path) -> Result:
    random, texts = np.random.default_rng(0), folder / "texts.txt"
    texts.write_text("".join(f"text {n}\n" for n in range(SAMPLES)))
    for number in range(TASKS):
        metric, file = METRICS[number % len(METRICS)], folder / "task.yaml"
        spec = {"name": f"task{number:02}", "kind": "generate", "dataset": texts.name, "metrics": metric.name}
        file.write_text(json.dumps(spec | {"prompt": "{{ text }}", "references": "{{ text }}"}))
        (template,) = harness.run(file, f"file:{texts}", out=folder / "templates", cache=False)
        for system, skill in enumerate(np.linspace(0.3, 0.8, SYSTEMS)):
            last = store(template, metric, f"system{system:02}", invented_rows(random, metric, skill), folder / "all")
    return last


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corrupt = invent(folder).path
        corrupt.write_text(corrupt.read_text()[:100])
        command = [sys.executable, "-m", "harness", "leaderboard", folder / "all", "--output", folder / "board.html"]
        start = time.perf_counter()
        finished = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds, page = time.perf_counter() - start, (folder / "board.html").read_text()
    skipped, unranked = finished.stderr.count("is skipped"), page.count('class="unranked"')
    print(f"{SYSTEMS * TASKS} results in {seconds:.1f} s; a page of {len(page) / 1e6:.1f} MB")
    print(f"{skipped} reported and skipped, which leaves {unranked} of the systems unranked")
    sys.exit(seconds > MOST_SECONDS or (skipped, unranked) != (1, 1) or str(corrupt) not in finished.stderr)


if __name__ == "__main__":
    main()
