"""Grade the same programs with pass_at_k and with the human-eval package, and compare their speed.

    HARNESS_DATA=... python -m benchmarks.sandbox [--copies 5] [--workers N] [--rounds 3]

Each side runs in a fresh process, from a file of completions to a file of verdicts. Imports are not timed;
starting the workers is. CPU time includes every descendant.
"""

import argparse
import contextlib
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TIMEOUT_SECONDS = 5.0
TARGET = 5


def with_harness(samples, problems, workers):
    from harness import run

    # The harness imports its parts on first use.
    run("humaneval", f"file:{samples}", limit=1, out=samples.parent / "results", cache=False)

    def grade():
        metric = {"name": "pass_at_k", "processes": workers, "timeout": TIMEOUT_SECONDS}
        (result,) = run("humaneval", f"file:{samples}", metrics=metric, out=samples.parent / "results", cache=False)
        return [
            draw["verdict"] == "passed" for row in result.samples() for draw in row["details"]["pass_at_k"]["verdicts"]
        ]

    return grade


def with_human_eval(samples, problems, workers):
    from human_eval.evaluation import evaluate_functional_correctness

    def grade():
        evaluate_functional_correctness(str(samples), [1], workers, TIMEOUT_SECONDS, str(problems))
        return [json.loads(line)["passed"] for line in Path(f"{samples}_results.jsonl").read_text().splitlines()]

    return grade


SIDES = {"harness": with_harness, "human-eval": with_human_eval}


def measure(grade):
    """In this process. `os.times` counts a descendant once it has been waited for."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    with contextlib.redirect_stdout(sys.stderr):
        passed = grade()
    return {"wall": time.perf_counter() - wall, "cpu": sum(os.times()[:4]) - cpu, "passed": passed}


def run_side(side, samples, workers):
    command = [sys.executable, __file__, "--side", side, "--samples", str(samples), "--workers", str(workers)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{side} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def write_samples(problems, path, copies):
    """A comment makes each copy distinct, so that none is graded only once."""
    with gzip.open(problems, "rt") as lines, path.open("w") as file:
        for row in map(json.loads, lines):
            for copy in range(copies):
                completion = f"{row['canonical_solution']}\n    # copy {copy}\n"
                print(json.dumps({"task_id": row["task_id"], "completion": completion}), file=file)


def report(runs, workers):
    verdicts = runs["harness"][0]["passed"]
    if any(run["passed"] != verdicts for some in runs.values() for run in some):
        sys.exit("The verdicts differ.")
    print(f"{len(verdicts)} programs, {sum(verdicts)} passed on both sides; {workers} workers")
    print(f"{'median of ' + str(len(runs['harness'])):<14}{'wall s':>9}{'CPU s':>9}")
    times = {side: [statistics.median(run[key] for run in runs[side]) for key in ("wall", "cpu")] for side in runs}
    times["ratio"] = [theirs / ours for ours, theirs in zip(times["harness"], times["human-eval"], strict=True)]
    for name, (wall, cpu) in times.items():
        print(f"{name:<14}{wall:>9.2f}{cpu:>9.2f}")
    if times["ratio"][0] < TARGET:
        sys.exit(f"The sandbox is less than {TARGET} times as fast.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--copies", type=int, default=5)
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    parser.add_argument("--samples", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    problems = Path(os.environ.get("HARNESS_DATA", ""), "humaneval/HumanEval.jsonl.gz")
    if not problems.is_file():
        parser.error("set HARNESS_DATA to a folder that holds humaneval/HumanEval.jsonl.gz")
    if options.side:
        print(json.dumps(measure(SIDES[options.side](options.samples, problems, options.workers))))
        return
    runs = {side: [] for side in SIDES}
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples.jsonl")
        write_samples(problems, samples, options.copies)
        for side in list(SIDES) * options.rounds:
            runs[side].append(run_side(side, samples, options.workers))
    report(runs, options.workers)


if __name__ == "__main__":
    main()
