"""Programs graded each second in each language, beside a plain loop of subprocesses that nothing contains.

HARNESS_DATA=... python -m benchmarks.languages [WORK ...]

The plain loop runs once by itself, and once on as many threads as the harness has workers. Our time is that of a whole
`harness.run` from a file of outputs, with no cache. Every side must give the same verdicts.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness

DATA = Path(os.environ["HARNESS_DATA"]).resolve()
WORKERS = len(os.sched_getaffinity(0))
COMPILED = 60
TIMEOUT_SECONDS = 5
PLAIN = {
    "js": ("main.js", [["node", "main.js"]]),
    "cpp": ("main.cpp", [["g++", "-std=gnu++17", "-w", "main.cpp", "-o", "main"], ["./main"]]),
    "java": ("Main.java", [["javac", "Main.java"], ["java", "Main"]]),
}
Check = Callable[[dict], bool]


def run(command: Sequence[str], folder: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, cwd=folder, input=stdin.replace("\r", ""), capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", "")


def with_tests(language: str) -> Check:
    name, commands = PLAIN[language]

    def passes(sample: dict) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_text(f"{sample['programs'][0]}\n{sample['tests']}")
            steps = (run(command, folder) for command in commands)
            return all(not step.returncode and "Assertion failed" not in step.stderr for step in steps)

    return passes


def on_inputs(sample: dict) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.py").write_text(sample["programs"][0])
        runs = ((run([sys.executable, "main.py"], folder, each["input"]), each) for each in sample["io_tests"])
        return all(not done.returncode and done.stdout.split() == test["output"].split() for done, test in runs)


def outputs_file(outputs: dict[str, str]) -> str:
    Path("outputs.jsonl").write_text("".join(json.dumps({"id": key, "output": e}) + "\n" for key, e in outputs.items()))
    return "file:outputs.jsonl"


def humaneval_x(language: str) -> tuple[dict, Check]:
    rows = harness.read_rows(DATA / f"humaneval_x/humaneval_{language}.jsonl.gz")
    model = outputs_file({row["task_id"]: row["canonical_solution"] for row in rows})
    limit = None if language == "js" else COMPILED
    return {"tasks": f"humaneval_{language}", "model": model, "limit": limit}, with_tests(language)


def contest_problems() -> tuple[dict, Check]:
    path = DATA / "livecodebench/o1_mini_atcoder.jsonl.gz"
    spec = {"name": "contest", "kind": "generate", "dataset": str(path), "id": "{{ question_id }}"}
    spec |= {"prompt": "{{ question_content }}", "io_tests": "{{ tests }}", "metrics": ["pass_at_k"]}
    Path("contest.yaml").write_text(json.dumps(spec))
    model = outputs_file({row["question_id"]: row["code"] for row in harness.read_rows(path)})
    return {"tasks": "contest.yaml", "model": model}, on_inputs


def timed(work: Callable[[], list]) -> tuple[float, list]:
    start = time.perf_counter()
    done = work()
    return time.perf_counter() - start, done


def side_by_side(name: str) -> None:
    arguments, passes = contest_problems() if name == "stdin" else humaneval_x(name)
    harness.run(**arguments | {"limit": 1}, cache=False)  # The harness imports its parts on first use.
    ours, (result,) = timed(lambda: harness.run(**arguments, cache=False))
    samples = list(result.samples())
    with ThreadPoolExecutor(WORKERS) as threads:
        parallel, verdicts = timed(lambda: list(threads.map(passes, samples)))
    plain, _ = timed(lambda: list(map(passes, samples)))
    differing = [
        sample["id"] for sample, passed in zip(samples, verdicts, strict=True) if sample["scores"]["pass@1"] != passed
    ]
    rates = "".join(f"{len(samples) / seconds:12.2f}" for seconds in (ours, plain, parallel))
    print(
        f"{name:8}{len(samples):9}{rates}  {'verdicts differ on ' + ', '.join(differing) if differing else ''}",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HARNESS_DATA"] = str(DATA)
        print(f"{'':8}{'programs':>9}{'harness':>12}{'plain loop':>12}{f'{WORKERS} threads':>12}")
        for name in sys.argv[1:] or [*PLAIN, "stdin"]:
            side_by_side(name)


if __name__ == "__main__":
    main()
