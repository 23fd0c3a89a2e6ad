"""Whole commands on lm-eval's own tasks, start-up included: `harness run lm-eval:NAME` beside `lm-eval run`.

HARNESS_DATA=... python -m benchmarks.lm_eval_commands [WORK ...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M"
SUBJECTS = ("mmlu_anatomy", "mmlu_astronomy", "mmlu_college_biology", "mmlu_marketing")


@dataclass(frozen=True)
class Work:
    tasks: tuple[str, ...]
    model: str
    limit: int
    pilot_limit: int
    """The size of the shorter runs that find lm-eval's best batch size."""
    batch_sizes: tuple[int, ...]
    shots: int | None = None


WORK = {
    "arc_easy": Work(("arc_easy",), SMOLLM2, 1200, 96, (4, 16, 64)),
    "gsm8k": Work(("gsm8k",), SMOLLM2, 64, 16, (1, 4, 16), shots=5),
    "mmlu": Work(SUBJECTS, SMOLLM2, 50, 4, (1, 4, 16), shots=5),
}
CACHED = Work(("arc_easy",), "distilbert/distilgpt2", 300, 0, ())
REPEATS = 3


def timed(program: str, *arguments: object) -> tuple[float, str]:
    command = [str(Path(sys.executable).with_name(program)), "run", *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return time.perf_counter() - start, done.stdout


def ours(work: Work, limit: int) -> tuple[float, dict[str, float]]:
    names, shots = [f"lm-eval:{each}" for each in work.tasks], [] if work.shots is None else ["--shots", work.shots]
    seconds, output = timed("harness", *names, "--model", f"hf:{work.model}", "--limit", limit, *shots, "--json")
    results = map(json.loads, output.splitlines())
    return seconds, {f"{r['task']['name']} {name}": e["value"] for r in results for name, e in r["scores"].items()}


def theirs(work: Work, limit: int, batch_size: int, *more: str) -> tuple[float, dict[str, float]]:
    folder, shots = tempfile.mkdtemp(dir="."), [] if work.shots is None else ["--num_fewshot", work.shots]
    model = ["--model_args", f"pretrained={work.model},dtype=float32", "--device", "cpu", "--batch_size", batch_size]
    seconds, _ = timed("lm-eval", "--tasks", *work.tasks, *model, "--limit", limit, *shots, "-o", folder, *more)
    results = json.loads(next(Path(folder).rglob("results_*.json")).read_text())["results"]
    return seconds, {
        f"lm-eval:{task} {key.removesuffix(',none').replace(',', '.')}": value
        for task, scores in results.items()
        for key, value in scores.items()
        if "," in key and "_stderr" not in key
    }


def report(name: str, our_seconds: float, their_seconds: float, note: str) -> None:
    print(f"{name:10}{our_seconds:9.1f} s{their_seconds:9.1f} s{their_seconds / our_seconds:8.2f}  {note}", flush=True)


def side_by_side(name: str, work: Work) -> None:
    ours(work, 1)  # This downloads the model, converts the data, and indexes the catalogue.
    pilots = {size: theirs(work, work.pilot_limit, size)[0] for size in work.batch_sizes}
    best = min(pilots, key=pilots.__getitem__)
    (our_seconds, our_scores), (their_seconds, their_scores) = ours(work, work.limit), theirs(work, work.limit, best)
    gap = max(abs(our_scores[key] - value) for key, value in their_scores.items())
    tried = ", ".join(f"{size}: {seconds:.0f} s" for size, seconds in pilots.items())
    report(name, our_seconds, their_seconds, f"batch size {best} ({tried}); the scores differ by {gap:.1g}")


def cached() -> None:
    runs = [(ours(CACHED, CACHED.limit), theirs(CACHED, CACHED.limit, 16, "-c", "peer")) for _ in range(1 + REPEATS)]
    our_seconds, their_seconds = (statistics.median(run[side][0] for run in runs[1:]) for side in (0, 1))
    report("cached", our_seconds, their_seconds, f"the median of {REPEATS}")


def main() -> None:
    owners = list(Path(os.environ["HARNESS_DATA"], "hub").resolve().iterdir())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HARNESS_CACHE=f"{folder}/cache", HF_DATASETS_CACHE=f"{folder}/datasets")
        for owner in owners:
            Path(owner.name).symlink_to(owner)  # `datasets` reads OWNER/NAME from here, in place of the hub.
        print(f"{'':10}{'harness':>11}{'lm-eval':>11}{'ratio':>8}")
        for name in sys.argv[1:] or [*WORK, "cached"]:
            cached() if name == "cached" else side_by_side(name, WORK[name])


if __name__ == "__main__":
    main()
