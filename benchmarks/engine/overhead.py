"""The harness's own cost: MMLU with a model that answers at once, and many long stored draws."""

import json
import logging
import os
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import harness
from benchmarks.commits import peak_mb

PROBLEMS, DRAWS, CHARACTERS = 500, 64, 16_000


class Instant(harness.Model):
    def loglikelihood(self, requests: Sequence[Any]) -> Iterator[dict[int, Any]]:
        for start in range(0, len(requests), 512):
            batch = enumerate(requests[start : start + 512], start)
            yield {n: harness.Likelihood((-1 - (len(r.prompt.text) + ord(r.text[-1])) % 7 / 8,)) for n, r in batch}


def mmlu(folder: Path) -> tuple[float, float]:
    """Return the seconds and the accuracy. A second call with the same folder finds every answer in the cache."""
    logging.disable(logging.WARNING)
    os.environ["HARNESS_CACHE"] = str(folder / "cache")
    start = time.perf_counter()
    (result,) = harness.run("mmlu", Instant("instant", harness.Options()), out=folder)
    return time.perf_counter() - start, result.scores["accuracy"].value


def write_draws(folder: Path) -> None:
    rng = random.Random(0)
    rows = [{"id": n, "question": f"What is {n} and {n}?", "answer": str(2 * n)} for n in range(PROBLEMS)]
    (folder / "problems.json").write_text(json.dumps(rows))
    task = {"name": "long", "version": 1, "kind": "generate", "dataset": "problems.json", "id": "{{ id }}"}
    task |= {"prompt": "{{ question }}", "references": "{{ answer }}", "extract": "last_number"}
    (folder / "task.yaml").write_text(json.dumps(task | {"metrics": ["numeric_match"]}))
    steps = [
        f"Then x \N{ALMOST EQUAL TO} {rng.random():.4f}, so wait, let me check step {n} again.\n" for n in range(999)
    ]
    with (folder / "draws.jsonl").open("w") as file:
        for row in rows:
            for _ in range(DRAWS):
                working = "".join(rng.choices(steps, k=CHARACTERS // len(steps[-1])))
                output = f"{working}The answer is {int(row['answer']) + rng.choice((0, 0, 1))}."
                file.write(json.dumps({"id": row["id"], "output": output}) + "\n")


def stored_draws(folder: Path, cache: Path) -> tuple[float, float, float]:
    """Return the seconds, the peak megabytes and the score."""
    os.environ["HARNESS_CACHE"] = str(cache)
    start = time.perf_counter()
    (result,) = harness.run(folder / "task.yaml", f"file:{folder / 'draws.jsonl'}", out=cache)
    return time.perf_counter() - start, peak_mb(), result.scores["numeric_match"].value
