"""Grade the same replies with our graders and with the official code: `python -m benchmarks.graders`.

Each side runs in a fresh process, from rows and replies in memory to a verdict for each. Ours includes its checks of
the data and the start of its workers. Neither side's imports are timed, except for those of our workers.
"""

import dataclasses
import json
import random
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import harness
from benchmarks import data
from benchmarks.apart import apart, timed
from harness import Sample, TaskInfo
from harness.runtime.metrics import bind, choose
from harness.runtime.session import Session
from harness.spec.find import find

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.bfcl import official_checker, plausible_calls
from support.ifeval import official_grader

ROUNDS = 3
RUNAWAY = r"\boxed{9^{9^{9^9}}}"
Grader = Callable[[], list[Any]]
Race = tuple[Sequence[Sample], Grader]


def ours(name: str, samples: Sequence[Sample]) -> Grader:
    def grade() -> list[Any]:
        with Session(cache=False) as session:
            (bound,) = bind(session, choose(name), None)
            bound.metric.check(TaskInfo("generate", samples))
            return [bool(each.row[0]) for each in bound.metric.measure(samples)]

    return grade


def ifeval() -> Race:
    files = ("input_data", "responses_gpt4_20231107", "verdicts_gpt4_20231107")
    rows = zip(*(harness.read_rows(data.path(f"ifeval/{name}.jsonl")) for name in files), strict=True)
    samples = [Sample(outputs=(reply["response"],), row=row) for row, reply, stored in rows if not stored["unstable"]]
    official = official_grader(data.path("nltk_data"))
    return samples, lambda: [all(official(each.row, each.output)[0]) for each in samples]


def math_match(more: Sequence[str] = ()) -> Race:
    from math_verify import parse, verify

    pairs = [(row["solution"], row["answer"]) for row in harness.read_rows(data.path("math500/test.jsonl"))]
    for row in harness.read_rows(data.path("math500/qwen25_math_100x8.jsonl.gz")):
        pairs += [(reply, row["answer"]) for reply in row["responses"]]
    pairs[100:100] = [(reply, "1") for reply in more]
    samples = [Sample(outputs=(reply,), references=(answer,)) for reply, answer in pairs]
    return samples, lambda: [verify(parse(f"${answer}$"), parse(reply)) for reply, answer in pairs]


def tool_calls() -> Race:
    files = [file for file in data.path("bfcl/v4").iterdir() if "answer" not in file.name]
    functions = {row["id"]: row["function"] for file in files for row in harness.read_rows(file)}
    rng, official = random.Random(0), official_checker()
    samples = [
        dataclasses.replace(sample, outputs=("",), tool_calls=(plausible_calls(sample, rng),))
        for sample in (item.sample for item in find("bfcl").load(None).items)
        if "relevance" not in sample.group
    ]
    return samples, lambda: [
        official(functions[each.id], each.tool_calls[0], json.loads(each.references[0]), each.group) for each in samples
    ]


def race(title: str, name: str, samples: Sequence[Sample], theirs: Grader, rounds: int = ROUNDS) -> float:
    """Print both sides' median times, and return the ratio."""
    ours(name, samples[:0])()  # It imports the plugin.
    runs = [[apart(timed, side) for side in (ours(name, samples), theirs)] for _ in range(rounds)]
    if any(mine[2] != official[2] for mine, official in runs):
        sys.exit(f"{title}: the verdicts differ.")
    mine, official = (statistics.median(run[0] for run in side) for side in zip(*runs, strict=True))
    right = sum(runs[0][0][2])
    print(f"{title:28}{len(samples):8}{right:8}{mine:10.3f}{official:12.3f}{official / mine:8.1f}", flush=True)
    return float(official / mine)


def main() -> None:
    print(f"{'':28}{'replies':>8}{'right':>8}{'ours, s':>10}{'official, s':>12}{'ratio':>8}")
    ratios = [race(each.__name__, each.__name__, *each()) for each in (ifeval, math_match, tool_calls)]
    race("math_match with a runaway", "math_match", *math_match([RUNAWAY]), rounds=1)
    sys.exit("A grader is slower than the official code." if min(ratios) < 1 else 0)


if __name__ == "__main__":
    main()
